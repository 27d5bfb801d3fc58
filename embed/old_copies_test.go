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
	m.configure = func(cfg *embed.Config) {
		var err error
		cfg.ClientListener, err = m.site.network.Host(m.addr).Listen(addr)
		require.NoError(m.site, err)
	}
	return addr
}

func TestRestartFromOldCopiesEndsOnlySessionsThatSawLaterWrites(t *testing.T) {
	onSite(t, false, func(s *site) {
		all := s.machines(listOf("a", 1, 2, 3))
		addr := all[0].serveClients()
		s.bootstrap(all...)
		dial := func() *client.Client {
			c, err := client.Dial(s.within(longWait), addr,
				client.WithDialer(s.network.Host("client").Dial), client.WithSessionTimeout(time.Minute))
			require.NoError(s, err)
			s.Cleanup(func() { c.Close() })
			return c
		}
		early, late := dial(), dial()
		mustCreate(s.T, s.Context(), early, "/early-lock", client.Ephemeral)
		time.Sleep(shortWait)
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
		time.Sleep(shortWait)

		require.False(s, all[1].has("/late-lock"))
		require.Error(s, holding.Err(), "a client still believes that it holds a lock that is free")
		require.Equal(s, client.Expired, late.State())
		require.True(s, znodeExists(s.T, s.within(longWait), early, "/early-lock"))
	})
}

// Node 1 is restored, but is down while the others bootstrap. Later node 2 loses its disk. Nodes 1 and 2 are then a
// majority that is empty or restored, but must not bootstrap a second time.
func TestRestoredNodeThatMissedTheBootstrapDoesNotBootstrapWithAWipedNode(t *testing.T) {
	onSite(t, false, func(s *site) {
		backup, all := s.lostEnsemble()
		for _, m := range all {
			m.restore(backup, embed.RestoreOptions{})
		}
		late, emptied, intact := all[0], all[1], all[2]
		s.start(emptied, intact)
		intact.write("/since")
		time.Sleep(shortWait)

		emptied.stop()
		emptied.dir = s.TempDir()
		emptied.start()
		time.Sleep(shortWait)
		s.network.Isolate(intact.addr)
		emptied.start()
		late.start()
		s.wantNoService(late, emptied)
	})
}
