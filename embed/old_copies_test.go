package embed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/txnlog"
)

// serveClients makes a machine open a client port at each start, and returns its address.
func (m *machine) serveClients() string {
	addr := m.addr + ":2181"
	m.tune = func(cfg *embed.Config) {
		var err error
		cfg.ClientListener, err = m.site.network.Host(m.addr).Listen(addr)
		require.NoError(m.site, err)
	}
	return addr
}

func TestOnlyASessionThatHasSeenMoreThanTheCopiesHoldIsEndedByThem(t *testing.T) {
	onSite(t, false, func(s *site) {
		all := s.machines(listOf("a", 1, 2, 3))
		addr := all[0].serveClients()
		s.found(all...)
		dial := func() *client.Client {
			c, err := client.Dial(s.within(patience), addr, client.WithDialer(s.network.Host("client").Dial), client.WithSessionTimeout(time.Minute))
			require.NoError(s, err)
			s.Cleanup(func() { c.Close() })
			return c
		}
		early, late := dial(), dial()
		mustCreate(s.T, s.Context(), early, "/early-lock", client.Ephemeral)
		time.Sleep(moment)
		var copies []*txnlog.MemFS
		for _, m := range all {
			copies = append(copies, m.disk.Copy())
		}
		mustCreate(s.T, s.Context(), late, "/late-lock", client.Ephemeral)
		holding := late.Context()

		s.stop(all...)
		for i, m := range all {
			m.disk = copies[i]
		}
		s.start(all...)
		s.wantReady(all...)
		time.Sleep(moment)

		require.False(s, all[1].has("/late-lock"))
		require.Error(s, holding.Err(), "a client believes in a lock that is free")
		require.Equal(s, client.Expired, late.State())
		require.True(s, present(s.T, s.within(patience), early, "/early-lock"))
	})
}

// Node 1 is restored, but misses the start. Later one disk is lost, and its node and node 1 are a
// majority that is empty or restored.
func TestRestoredNodeThatMissedTheStartDoesNotStartAgainWithAnEmptiedOne(t *testing.T) {
	onSite(t, false, func(s *site) {
		backup, all := s.lostEnsemble()
		for _, m := range all {
			m.restore(backup, embed.RestoreOptions{})
		}
		late, emptied, keeper := all[0], all[1], all[2]
		s.start(emptied, keeper)
		keeper.write("/since")
		time.Sleep(moment)

		emptied.stop()
		emptied.dir = s.TempDir()
		emptied.start()
		time.Sleep(moment)
		s.network.Isolate(keeper.addr)
		emptied.start()
		late.start()
		s.wantNoService(late, emptied)
	})
}
