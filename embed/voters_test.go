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

func TestListEditHappensWhileALeavingNodeLeads(t *testing.T) {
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
					m.tune = ownLine
				}
				s.found(old...)

				voters := slices.Concat(added, old[:2])
				for _, m := range voters {
					m.startWith(edited)
					time.Sleep(moment)
				}
				time.Sleep(patience)
				require.Equal(s, []int{1, 2, 4, 5, 6}, votersOf(old[0].Node))
				s.stop(old...)
				s.wantOneEnsemble(added...)
			})
		})
	}
}

// stallWrites returns a flag that makes the syncs of the machine's next run hang while it is set.
func (m *machine) stallWrites() *atomic.Bool {
	stalled := new(atomic.Bool)
	m.tune = func(cfg *embed.Config) {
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
		n1, n2, n3 := s.three()
		edited := listOf("a", 1, 2, 4)
		n4 := s.machine(4, edited)
		stalled := n4.stallWrites()
		n4.start()
		stalled.Store(true)
		n3.write("/missed")

		if s.dynamic {
			require.ErrorIs(s, n1.request(edited), zab.ErrNoNewQuorum)
		} else {
			s.wantReady(n1.startWith(edited))
			s.wantReady(n2.startWith(edited))
		}
		time.Sleep(patience)
		require.Equal(s, []int{1, 2, 3}, votersOf(n1.Node))

		stalled.Store(false)
		time.Sleep(patience)
		if s.dynamic {
			require.NoError(s, n1.request(edited))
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
		s.found(n1)
		n2 := s.machine(2, n1.peers).start()
		n3 := s.machine(3, n1.peers).start()
		s.wantReady(n2, n3)

		grown := listOf("a", 1, 2, 3)
		if s.dynamic {
			require.NoError(s, n1.request(grown))
		} else {
			for _, m := range []*machine{n2, n3, n1} {
				m.startWith(grown)
			}
		}
		time.Sleep(patience)
		require.NoError(s, n1.SafeToStop(s.Context()))
		n1.stop()
		s.wantOneEnsemble(n2, n3)
		s.start(n2, n3)
		s.wantOneEnsemble(n2, n3)
	})
}

func TestObserverThatListsOnlyAFollowerJoins(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		observer := s.machine(9, listOf("a", 1)).start()
		s.wantOneEnsemble(observer, n3)
		require.False(s, observer.Status().Voter)

		n1.stop()
		require.NoError(s, n3.HandOver(s.within(patience), 2))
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
		s.found(all...)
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
		n1, n2, n3 := s.three()
		n3.stop()
		n1.loseDisk()
		n1.start()
		time.Sleep(moment)
		n2.wantReason("nodes [1] have lost their data", "until a majority admits them")

		n3.start()
		s.wantOneEnsemble(n1, n2, n3)
	})
}

func TestReadyTellsAVoterThatNobodyCanDialToCheckItsAddress(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, _, _ := s.three()
		n1.tune = func(cfg *embed.Config) { cfg.ListenAddr = "wrong port" }
		n1.start()
		time.Sleep(patience)
		n1.wantReason("no peer has dialled this node", "check that the other voters list the right address")

		n1.tune = nil
		s.wantReady(n1.start())
	})
}

func TestChangeMembersRefusesAnAddressThatCannotWork(t *testing.T) {
	mistakes := map[string]string{"typo": "a44", "closed port": "a4:1", "another node's": "a5", "another ensemble's": "b"}
	for name, addr := range mistakes {
		for _, id := range []int{4, 1, 3} { // a new voter, a follower and the leader
			t.Run(fmt.Sprint(name, " for node ", id), func(t *testing.T) {
				onSite(t, true, func(s *site) {
					n1, n2, n3 := s.three()
					grown := listOf("a", 1, 2, 3, 4)
					n4 := s.machine(4, grown).start()
					n5 := s.machine(5, listOf("a", 1, 2, 3, 5)).start()
					s.wantReady(n4, n5)
					s.found(s.machine(id, map[int]string{id: "b"}))
					check := n2.undisturbed()
					time.Sleep(moment)

					wrong := maps.Clone(grown)
					wrong[id] = addr
					err := n2.request(wrong)
					require.ErrorIs(s, err, zab.ErrNoNewQuorum)
					require.ErrorContains(s, err, fmt.Sprintf("cannot reach node %d at %q", id, addr))
					time.Sleep(patience)
					check()

					require.NoError(s, n2.request(grown))
					s.wantOneEnsemble(n1, n2, n3, n4)
				})
			})
		}
	}
}

func TestChangeMembersRefusesAnAddressThatAnObserverCannotBind(t *testing.T) {
	onSite(t, true, func(s *site) {
		n1, _, _ := s.three()
		observer := s.machine(4, n1.peers).start()
		s.wantReady(observer)
		s.found(s.machine(1, map[int]string{1: "taken"}))
		check := observer.undisturbed()

		require.ErrorIs(s, n1.request(map[int]string{1: "a1", 2: "a2", 3: "a3", 4: "taken"}), zab.ErrNoNewQuorum)
		require.NoError(s, observer.Err())
		check()
		require.NoError(s, n1.request(listOf("a", 1, 2, 3, 4)))
	})
}

func TestMembersNeverShowsAHalfDoneChange(t *testing.T) {
	onSite(t, true, func(s *site) {
		n1, n2, n3 := s.three()
		next := listOf("a", 3, 4, 5)
		n4 := s.machine(4, next).start()
		n5 := s.machine(5, next).start()
		s.wantReady(n4, n5)
		for id := 1; id <= 5; id++ {
			s.network.SetDelay(fmt.Sprint("a", id), "a3", 50*time.Millisecond)
		}
		before := n3.Members()
		done := make(chan error, 1)
		go func() { done <- n3.request(next) }()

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
