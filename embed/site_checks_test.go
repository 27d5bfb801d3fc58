package embed_test

import (
	"context"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/recipe"
)

func (s *site) wantReady(all ...*machine) {
	s.Helper()
	for _, m := range all {
		require.NoError(s, m.Ready(s.within(longWait)), "node %d at %s", m.id, m.addr)
	}
}

// wantOneEnsemble checks that the machines form one working ensemble: all are ready, have /kept, and see a lock that
// is taken through the first.
func (s *site) wantOneEnsemble(all ...*machine) {
	s.Helper()
	s.wantReady(all...)
	holder := all[0].connect()
	defer holder.Close()
	lock, err := holder.Create(s.within(longWait), "/lock-", nil, client.Ephemeral, client.Sequential)
	require.NoError(s, err)
	for _, m := range all {
		require.True(s, m.has("/kept"), "node %d at %s lacks an acknowledged write", m.id, m.addr)
		require.True(s, m.has(lock), "node %d at %s does not see that the lock is held", m.id, m.addr)
	}
}

// wantNoService checks that none of the machines opens a session within longWait.
func (s *site) wantNoService(all ...*machine) {
	s.Helper()
	ctx := s.within(longWait)
	var waiting sync.WaitGroup
	for _, m := range all {
		waiting.Go(func() {
			_, err := m.Connect(ctx)
			assert.Error(s, err, "node %d at %s serves", m.id, m.addr)
		})
	}
	waiting.Wait()
}

// wantReason checks that the machine is not ready, and that the error from Ready contains each of parts.
func (m *machine) wantReason(parts ...string) {
	m.site.Helper()
	err := m.Ready(m.site.within(shortWait))
	for _, part := range parts {
		require.ErrorContains(m.site, err, part, "node %d at %s", m.id, m.addr)
	}
}

// watchForDisruption takes a lock through m. The function that it returns checks that the lock is still held, and
// that there has been no election and no change of the members.
func (m *machine) watchForDisruption() (check func()) {
	m.site.Helper()
	c := m.connect()
	hold, err := recipe.Lock(m.site.within(longWait), c, "/held")
	require.NoError(m.site, err)
	holding := c.Context()
	epoch := m.Status().Epoch
	members := m.Members()
	return func() {
		m.site.Helper()
		require.NoError(m.site, context.Cause(holding))
		require.Equal(m.site, epoch, m.Status().Epoch, "there was an election")
		require.Equal(m.site, members, m.Members())
		require.NoError(m.site, hold.Release())
	}
}

// wantQuorumWithoutEach stops each voter in turn and checks that the others keep serving, which shows that all are
// active voters.
func (s *site) wantQuorumWithoutEach(voters ...*machine) {
	s.Helper()
	for i, m := range voters {
		m.stop()
		s.wantOneEnsemble(slices.Concat(voters[:i], voters[i+1:])...)
		s.wantReady(m.start())
	}
}
