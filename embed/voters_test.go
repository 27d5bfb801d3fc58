package embed_test

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

func TestPeersEditTakesEffectWhileALeavingNodeLeads(t *testing.T) {
	ownLines := map[string]func(*embed.Config){
		"by name":     nil,
		"by wildcard": func(cfg *embed.Config) { cfg.Peers[cfg.ID] = wildcard },
	}
	for name, ownLine := range ownLines {
		t.Run(name, func(t *testing.T) {
			onSite(t, false, func(s *site) {
				old := s.machines(listOf("a", 1, 2, 3))
				edited := listOf("a", 1, 2, 4, 5, 6)
				added := s.machines(edited)[2:]
				for _, m := range slices.Concat(old, added) {
					m.configure = ownLine
				}
				s.bootstrap(old...)

				voters := slices.Concat(added, old[:2])
				for _, m := range voters {
					m.startWith(edited)
					time.Sleep(shortWait)
				}
				time.Sleep(longWait)
				require.Equal(s, []int{1, 2, 4, 5, 6}, votersOf(old[0].Node))
				s.stop(old...)
				s.wantOneEnsemble(added...)
			})
		})
	}
}

// stallWrites returns a flag. From the machine's next start on, its syncs hang while that flag is set.
func (m *machine) stallWrites() *atomic.Bool {
	stalled := new(atomic.Bool)
	m.configure = func(cfg *embed.Config) {
		cfg.FS = faultfs.Wrap(cfg.FS, func(op faultfs.Op, _ string) error {
			for op == faultfs.Sync && stalled.Load() && m.site.Context().Err() == nil {
				time.Sleep(100 * time.Millisecond)
			}
			return nil
		})
	}
	return stalled
}

func TestNewVoterGetsNoVoteBeforeItHasCaughtUp(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		edited := listOf("a", 1, 2, 4)
		n4 := s.machine(4, edited)
		stalled := n4.stallWrites()
		s.network.Isolate("a4") // or it could catch up before its disk stalls
		n4.start()
		stalled.Store(true)
		s.network.Heal()
		n3.write("/missed")

		if s.dynamic {
			require.ErrorIs(s, n1.requestVoters(edited), zab.ErrNoNewQuorum)
		} else {
			s.wantReady(n1.startWith(edited))
			s.wantReady(n2.startWith(edited))
		}
		time.Sleep(longWait)
		require.Equal(s, []int{1, 2, 3}, votersOf(n1.Node))

		stalled.Store(false)
		time.Sleep(longWait)
		if s.dynamic {
			require.NoError(s, n1.requestVoters(edited))
		}
		require.Equal(s, []int{1, 2, 4}, votersOf(n1.Node))
		n3.stop()
		n2.loseDisk()
		n2.start()
		s.wantOneEnsemble(n1, n2, n4)
		require.True(s, n4.has("/missed"))
	})
}

func TestPromotedObserversCarryOnWithoutTheFirstVoter(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1 := s.machine(1, listOf("a", 1))
		s.bootstrap(n1)
		n2 := s.machine(2, n1.peers).start()
		n3 := s.machine(3, n1.peers).start()
		s.wantReady(n2, n3)

		grown := listOf("a", 1, 2, 3)
		if s.dynamic {
			require.NoError(s, n1.requestVoters(grown))
		} else {
			for _, m := range []*machine{n2, n3, n1} {
				m.startWith(grown)
			}
		}
		time.Sleep(longWait)
		require.NoError(s, n1.SafeToStop(s.Context()))
		n1.stop()
		s.wantOneEnsemble(n2, n3)
		s.start(n2, n3)
		s.wantOneEnsemble(n2, n3)
	})
}

func TestObserverThatListsOnlyAFollowerJoins(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		observer := s.machine(9, listOf("a", 1)).start()
		s.wantOneEnsemble(observer, n3)
		require.False(s, observer.Status().Voter)

		n1.stop()
		require.NoError(s, n3.HandOver(s.within(longWait), 2))
		s.wantOneEnsemble(observer, n2, n3)
	})
}

func TestDisksReplacedOneByOneAsSoonAsEachIsReadyKeepTheQuorum(t *testing.T) {
	onBothSites(t, func(s *site) {
		all := s.machines(listOf("a", 1, 2, 3))
		for _, from := range all {
			for _, to := range all {
				s.network.SetDelay(from.addr, to.addr, 20*time.Millisecond)
			}
		}
		s.bootstrap(all...)
		for _, m := range slices.Concat(all, all) {
			m.crash()
			m.disk = txnlog.NewMemFS()
			s.wantReady(m.start())
			require.True(s, m.Status().Voter)
		}
		s.wantOneEnsemble(all...)
	})
}

func TestReadyNamesTheVotersThatHaveLostTheirData(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		n3.stop()
		n1.loseDisk()
		n1.start()
		time.Sleep(shortWait)
		n2.wantReason("nodes [1] have lost their data", "until a majority admits them")

		n3.start()
		s.wantOneEnsemble(n1, n2, n3)
	})
}

func TestReadyTellsAVoterThatNobodyCanDialToCheckItsAddress(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, _, _ := s.startThree()
		n1.configure = func(cfg *embed.Config) { cfg.ListenAddr = "wrong port" }
		n1.start()
		time.Sleep(longWait)
		n1.wantReason("no peer has dialled this node", "check that the other voters list the right address")

		n1.configure = nil
		s.wantReady(n1.start())
	})
}

func TestChangeMembersRefusesAnAddressThatCannotWork(t *testing.T) {
	mistakes := map[string]string{"typo": "a44", "closed port": "a4:1", "another node's": "a5", "another ensemble's": "b"}
	for name, addr := range mistakes {
		for _, id := range []int{4, 1, 3} { // a new voter, a follower and the leader
			t.Run(fmt.Sprint(name, " for node ", id), func(t *testing.T) {
				onSite(t, true, func(s *site) {
					n1, n2, n3 := s.startThree()
					grown := listOf("a", 1, 2, 3, 4)
					n4 := s.machine(4, grown).start()
					n5 := s.machine(5, listOf("a", 1, 2, 3, 5)).start()
					s.wantReady(n4, n5)
					s.bootstrap(s.machine(id, map[int]string{id: "b"}))
					check := n2.watchForDisruption()
					time.Sleep(shortWait)

					wrong := maps.Clone(grown)
					wrong[id] = addr
					err := n2.requestVoters(wrong)
					require.ErrorIs(s, err, zab.ErrNoNewQuorum)
					require.ErrorContains(s, err, fmt.Sprintf("cannot reach node %d at %q", id, addr))
					time.Sleep(longWait)
					check()

					require.NoError(s, n2.requestVoters(grown))
					s.wantOneEnsemble(n1, n2, n3, n4)
				})
			})
		}
	}
}

func TestChangeMembersRefusesAnAddressThatAnObserverCannotBind(t *testing.T) {
	onSite(t, true, func(s *site) {
		n1, _, _ := s.startThree()
		observer := s.machine(4, n1.peers).start()
		s.wantReady(observer)
		s.bootstrap(s.machine(1, map[int]string{1: "taken"}))
		check := observer.watchForDisruption()

		require.ErrorIs(s, n1.requestVoters(map[int]string{1: "a1", 2: "a2", 3: "a3", 4: "taken"}), zab.ErrNoNewQuorum)
		require.NoError(s, observer.Err())
		check()
		require.NoError(s, n1.requestVoters(listOf("a", 1, 2, 3, 4)))
	})
}

func TestMembersNeverShowsAHalfDoneChange(t *testing.T) {
	onSite(t, true, func(s *site) {
		n1, n2, n3 := s.startThree()
		next := listOf("a", 3, 4, 5)
		n4 := s.machine(4, next).start()
		n5 := s.machine(5, next).start()
		s.wantReady(n4, n5)
		for id := 1; id <= 5; id++ {
			s.network.SetDelay(fmt.Sprint("a", id), "a3", 50*time.Millisecond)
		}
		before := n3.Members()
		done := make(chan error, 1)
		go func() { done <- n3.requestVoters(next) }()

		sawHalfDone := false
		for len(done) == 0 {
			synctest.Wait()
			if n3.Status().Changing {
				sawHalfDone = true
				for _, m := range []*machine{n1, n2, n3, n4, n5} {
					require.Equal(s, before, m.Members(), "node %d", m.id)
				}
			}
			time.Sleep(time.Millisecond)
		}
		require.NoError(s, <-done)
		require.True(s, sawHalfDone)
		require.Equal(s, next, n3.addresses())
	})
}
