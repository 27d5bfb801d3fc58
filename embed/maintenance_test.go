package embed_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
)

func TestHandOverToANamedVoterWorksFromAnyNode(t *testing.T) {
	onBothSites(t, func(s *site) {
		all := s.machines(listOf("a", 1, 2, 3))
		s.found(all...)
		observer := s.machine(9, all[0].peers).start()
		holding := observer.connect().Context()
		for _, asker := range append(all, observer) {
			for _, to := range []int{1, 2, 3, 2, 2, 1, 3} {
				time.Sleep(time.Second) // each hand-over starts from an ensemble at rest
				require.NoError(s, asker.HandOver(s.within(patience), to), "node %d asks", asker.id)
				require.Equal(s, to, asker.Status().Leader)
			}
		}
		require.NoError(s, context.Cause(holding))
	})
}

func TestHandOverToANodeThatCannotLeadFailsWithoutAnElection(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		observer := s.machine(9, n1.peers).start()
		s.wantReady(observer)
		n1.crash()
		check := n2.undisturbed()
		for _, asker := range []*machine{n2, n3, observer} {
			for _, to := range []int{observer.id, n1.id, 77} {
				require.ErrorContains(s, asker.HandOver(s.within(patience), to), "not a voter that serves")
			}
			for _, to := range []int{-1, 256} {
				require.ErrorContains(s, asker.HandOver(s.within(patience), to), "from 1 to 255")
			}
		}
		time.Sleep(moment)
		check()
	})
}

func TestHandOverToAnyVoterActsOnlyOnALeaderThatCanBeReplaced(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		check := n1.undisturbed()
		require.NoError(s, n1.HandOver(s.within(patience), 0))
		n2.stop()
		time.Sleep(moment)
		require.ErrorContains(s, n3.HandOver(s.within(patience), 0), "not a majority")
		check()

		s.wantReady(n2.start())
		require.NoError(s, n3.HandOver(s.within(patience), 0))
		require.Contains(s, []int{1, 2}, n3.Status().Leader)
	})
}

func TestLeaderIsNotSafeToStopWhileItsFollowersCannotReachEachOther(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		require.NoError(s, n3.SafeToStop(s.Context()))

		s.network.Block(n1.addr, n2.addr)
		s.network.Block(n2.addr, n1.addr)
		time.Sleep(moment)
		require.ErrorContains(s, n3.SafeToStop(s.Context()), "node 1 does not hear node 2")
		require.Regexp(s, "^503 ", get(n3.Handler(), "/safe-to-stop"))

		s.network.Heal()
		time.Sleep(patience)
		require.Equal(s, passed, get(n3.Handler(), "/safe-to-stop"))
	})
}

func TestSafeToStopCountsOnlyVotersThatAreUpAndAdmitted(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		observer := s.machine(9, n1.peers).start()
		s.wantReady(observer)
		for _, m := range []*machine{n1, n2, n3, observer} {
			require.NoError(s, m.SafeToStop(s.Context()), "node %d", m.id)
		}

		n1.loseDisk()
		require.ErrorContains(s, n2.SafeToStop(s.Context()), "node 1 is unreachable")
		require.NoError(s, observer.SafeToStop(s.Context()))

		n1.startWith(map[int]string{1: "elsewhere", 2: "a2", 3: "a3"})
		time.Sleep(moment)
		require.ErrorContains(s, n3.SafeToStop(s.Context()), "node 1 has not been admitted yet")

		s.wantReady(n1.startWith(n2.peers))
		require.NoError(s, n2.SafeToStop(s.Context()))
		require.NoError(s, n2.Close())
		require.ErrorIs(s, n2.SafeToStop(s.Context()), embed.ErrStopped)
	})
}

func TestHandOverToAVoterThatHasJustGoneSilentFailsWithoutAnElection(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		check := n2.undisturbed()
		s.network.Isolate(n1.addr)
		require.Error(s, n3.HandOver(s.within(patience), n1.id))
		check()
	})
}

func TestHandOversInQuickSuccessionEachReachTheirVoter(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		observer := s.machine(9, n1.peers).start()
		s.wantReady(observer)
		for range 10 {
			for _, asker := range []*machine{n1, n2, n3, observer} {
				for _, to := range []int{1, 2, 3, 2, 2, 1, 3} {
					require.NoError(s, asker.HandOver(s.within(patience), to), "node %d asks", asker.id)
					require.Equal(s, to, asker.Status().Leader)
				}
			}
		}
	})
}
