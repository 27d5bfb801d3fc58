package embed_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

// cloneMethods holds the ways to clone node 1 of {a1, a2, a3} to the host "clone".
var cloneMethods = map[string]func(original *machine) *machine{
	"file copy": func(original *machine) *machine {
		clone := original.cloneOn(original.disk.Copy())
		clone.peers = map[int]string{1: "clone", 2: "a2", 3: "a3"}
		return clone
	},
	"block image at a new address": func(original *machine) *machine {
		clone := original.cloneOn(original.disk.AfterCrash(nil))
		clone.peers = map[int]string{1: "clone", 2: "a2", 3: "a3"}
		return clone
	},
	"block image with the same Peers": func(original *machine) *machine {
		clone := original.cloneOn(original.disk.AfterCrash(nil))
		clone.configure = func(cfg *embed.Config) { cfg.ListenAddr = "clone" }
		return clone
	},
}

func TestClonedFollowerMakesNoQuorumWithTheOtherFollower(t *testing.T) {
	for name, cloneOf := range cloneMethods {
		t.Run(name, func(t *testing.T) {
			onBothSites(t, func(s *site) {
				n1, n2, n3 := s.startThree()
				clone := cloneOf(n1)
				clone.addr = "clone"
				check := n3.watchForDisruption()

				n2.stop()
				s.network.Isolate("a2", "clone")
				s.start(clone, n2)
				s.wantNoService(clone, n2)
				n1.write("/meanwhile")

				s.network.Heal()
				time.Sleep(longWait)
				check()
				s.wantOneEnsemble(n1, n2, n3)
				require.True(s, n2.has("/meanwhile"))
				require.True(s, n1.Status().Voter)
				require.Error(s, clone.Ready(s.within(shortWait)))
			})
		})
	}
}

func TestCloneThatEveryNodeHearsDoesNotReplaceItsOriginal(t *testing.T) {
	for name, cloneOf := range cloneMethods {
		t.Run(name, func(t *testing.T) {
			onBothSites(t, func(s *site) {
				n1, n2, n3 := s.startThree()
				clone := cloneOf(n1)
				clone.addr = "clone"
				check := n3.watchForDisruption()
				clone.start()
				time.Sleep(longWait)
				n2.start()
				time.Sleep(longWait)
				check()

				require.Error(s, clone.Ready(s.within(shortWait)))
				clone.stop()
				n3.stop()
				s.wantOneEnsemble(n1, n2)
			})
		})
	}
}

// wantRollbackToWait commits writes on a and b while c is down, crashes a, and calls rollBack to return b's disk to
// an earlier state. b and c must then refuse to serve until a is back, because only a has those writes.
func (s *site) wantRollbackToWait(a, b, c *machine, rollBack func()) {
	s.Helper()
	c.stop()
	var paths []string
	for i := range 100 {
		paths = append(paths, fmt.Sprint("/n", i))
	}
	a.write(paths...)
	highest := a.token()
	a.crash()
	b.stop()
	rollBack()

	s.start(b, c)
	s.wantNoService(b, c)
	c.wantReason(fmt.Sprintf("nodes [%d] have been copied, moved or rolled back", b.id), "every voter is present")

	a.start()
	s.wantOneEnsemble(a, b, c)
	require.True(s, b.has("/n99"))
	require.Greater(s, c.token(), highest)
}

func TestNodeRolledBackToAFileCopyWaitsForTheNodeWithLaterData(t *testing.T) {
	onBothSites(t, func(s *site) {
		c, b, a := s.startThree()
		saved := b.disk.Copy()
		s.wantRollbackToWait(a, b, c, func() { b.disk = saved })
	})
}

func TestNodeRolledBackToARealCopyWaitsForTheNodeWithLaterData(t *testing.T) {
	onSite(t, false, func(s *site) {
		all := s.machines(listOf("a", 1, 2, 3))
		c, b, a := all[0], all[1], all[2]
		b.dir = s.TempDir()
		s.bootstrap(all...)
		b.stop()
		saved := s.copyDir(b.dir)
		s.wantReady(b.start())

		s.wantRollbackToWait(a, b, c, func() {
			require.NoError(s, os.RemoveAll(b.dir))
			require.NoError(s, os.CopyFS(b.dir, os.DirFS(saved)))
		})
	})
}

func TestRollbackToABlockImageIsNoticedByAPeerThatSawTheNodeRestart(t *testing.T) {
	onBothSites(t, func(s *site) {
		c, b, a := s.startThree()
		image := b.disk.AfterCrash(nil)
		s.wantReady(b.start())
		time.Sleep(shortWait)
		s.wantRollbackToWait(a, b, c, func() { b.disk = image })
	})
}

func TestEmptyNodeWithAVotersIDDoesNotReplaceThatVoterWhileItRestarts(t *testing.T) {
	impostors := map[string]func(*embed.Config){
		"own address": func(cfg *embed.Config) { cfg.Peers[1] = "impostor" },
		"same Peers":  func(cfg *embed.Config) { cfg.ListenAddr = "impostor" },
	}
	for name, configure := range impostors {
		t.Run(name, func(t *testing.T) {
			onBothSites(t, func(s *site) {
				n1, n2, n3 := s.startThree()
				impostor := s.machine(1, n1.peers)
				impostor.addr = "impostor"
				impostor.configure = configure
				impostor.start()
				n1.stop()
				time.Sleep(longWait)
				if name == "own address" {
					impostor.wantReason("does not vote yet", `recorded as "a1"`, "list its new address")
				} else {
					impostor.wantReason("no peer has dialled this node at its address")
				}

				s.wantReady(n1.start())
				require.Equal(s, n1.peers, n3.addresses())
				n3.stop()
				s.wantOneEnsemble(n1, n2)
				require.False(s, impostor.Status().Voter)
			})
		})
	}
}

// neverDials is a transport that fails the test if its node dials addr.
type neverDials struct {
	transport.Transport
	t    *testing.T
	addr string
}

func (n neverDials) Dial(ctx context.Context, addr string) (net.Conn, error) {
	if addr == n.addr {
		n.t.Errorf("a copy dials the original at %s", addr)
	}
	return n.Transport.Dial(ctx, addr)
}

func TestCopyOfAWholeEnsembleNeverDisturbsTheOriginal(t *testing.T) {
	copiers := map[string]func(*txnlog.MemFS) *txnlog.MemFS{
		"file copies":  (*txnlog.MemFS).Copy,
		"block images": func(disk *txnlog.MemFS) *txnlog.MemFS { return disk.AfterCrash(nil) },
	}
	// second is the address that the copy of node 1 lists for node 2: that of the copy, or that of the original.
	for _, second := range []string{"b2", "a2"} {
		for name, copyOf := range copiers {
			t.Run(name+" listing "+second, func(t *testing.T) {
				onBothSites(t, func(s *site) {
					originals := s.machines(listOf("a", 1, 2, 3))
					s.bootstrap(originals...)
					var copies []*machine
					for _, m := range originals {
						clone := m.cloneOn(copyOf(m.disk))
						// A copy that lists an original may learn the other originals' addresses from it, so this
						// check applies only if no copy lists one.
						if second == "b2" {
							clone.configure = func(cfg *embed.Config) { cfg.Transport = neverDials{cfg.Transport, s.T, "a3"} }
						}
						copies = append(copies, clone)
					}
					check := originals[1].watchForDisruption()

					copies[0].startWith(map[int]string{1: "b1", 2: second, 3: "b3"})
					copies[1].startWith(listOf("b", 1, 2, 3))
					copies[2].startWith(listOf("b", 1, 2, 3))
					time.Sleep(longWait)
					check()
					s.wantQuorumWithoutEach(originals...)
					require.Equal(s, listOf("a", 1, 2, 3), originals[0].addresses())

					copies[0].startWith(listOf("b", 1, 2, 3))
					s.wantOneEnsemble(copies...)
					copies[0].write("/staging")
					originals[0].write("/production")
					require.False(s, originals[1].has("/staging"))
					require.False(s, copies[1].has("/production"))
				})
			})
		}
	}
}

// A wildcard can be bound on any host, so binding it does not prove that a node is the one at its recorded address.
func TestCloneThatListsItselfByAWildcardMakesNoQuorum(t *testing.T) {
	onBothSites(t, func(s *site) {
		all := s.machines(listOf("a", 1, 2, 3))
		n1, n2, n3 := all[0], all[1], all[2]
		n1.peers = map[int]string{1: wildcard, 2: "a2", 3: "a3"}
		s.bootstrap(all...)
		clone := n1.cloneOn(n1.disk.AfterCrash(nil))
		clone.addr = "clone"

		n2.stop()
		s.network.Isolate("a2", "clone")
		s.start(clone, n2)
		s.wantNoService(clone, n2)

		clone.stop()
		s.network.Heal()
		s.wantOneEnsemble(n1, n2, n3)
	})
}
