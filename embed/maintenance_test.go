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
		s.bootstrap(all...)
		observer := s.machine(9, all[0].peers).start()
		holding := observer.connect().Context()
		for _, asker := range append(all, observer) {
			for _, to := range []int{1, 2, 3, 2, 2, 1, 3} {
				time.Sleep(time.Second) // lets the previous hand-over finish everywhere
				require.NoError(s, asker.HandOver(s.within(longWait), to), "node %d asks", asker.id)
				require.Equal(s, to, asker.Status().Leader)
			}
		}
		require.NoError(s, context.Cause(holding))
	})
}

func TestHandOverToANodeThatCannotLeadFailsWithoutAnElection(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		observer := s.machine(9, n1.peers).start()
		s.wantReady(observer)
		n1.crash()
		check := n2.watchForDisruption()
		for _, asker := range []*machine{n2, n3, observer} {
			for _, to := range []int{observer.id, n1.id, 77} {
				require.ErrorContains(s, asker.HandOver(s.within(longWait), to), "not a voter that follows")
			}
			for _, to := range []int{-1, 256} {
				require.ErrorContains(s, asker.HandOver(s.within(longWait), to), "from 1 to 255")
			}
		}
		time.Sleep(shortWait)
		check()
	})
}

func TestHandOverToAnyVoterActsOnlyOnALeaderThatCanBeReplaced(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		check := n1.watchForDisruption()
		require.NoError(s, n1.HandOver(s.within(longWait), 0))
		n2.stop()
		time.Sleep(shortWait)
		require.ErrorContains(s, n3.HandOver(s.within(longWait), 0), "not a majority")
		check()

		s.wantReady(n2.start())
		require.NoError(s, n3.HandOver(s.within(longWait), 0))
		require.Contains(s, []int{1, 2}, n3.Status().Leader)
	})
}

func TestLeaderIsNotSafeToStopWhileItsFollowersCannotReachEachOther(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		require.NoError(s, n3.SafeToStop(s.Context()))

		s.network.Block(n1.addr, n2.addr)
		s.network.Block(n2.addr, n1.addr)
		time.Sleep(shortWait)
		require.ErrorContains(s, n3.SafeToStop(s.Context()), "node 1 does not hear node 2")
		require.Regexp(s, "^503 ", get(n3.Handler(), "/safe-to-stop"))

		s.network.Heal()
		time.Sleep(longWait)
		require.Equal(s, checkPassed, get(n3.Handler(), "/safe-to-stop"))
	})
}

func TestSafeToStopCountsOnlyVotersThatAreUpAndAdmitted(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		observer := s.machine(9, n1.peers).start()
		s.wantReady(observer)
		for _, m := range []*machine{n1, n2, n3, observer} {
			require.NoError(s, m.SafeToStop(s.Context()), "node %d", m.id)
		}

		n1.loseDisk()
		require.ErrorContains(s, n2.SafeToStop(s.Context()), "node 1 is unreachable")
		require.NoError(s, observer.SafeToStop(s.Context()))

		n1.startWith(map[int]string{1: "elsewhere", 2: "a2", 3: "a3"})
		time.Sleep(shortWait)
		require.ErrorContains(s, n3.SafeToStop(s.Context()), "node 1 has not been admitted yet")

		s.wantReady(n1.startWith(n2.peers))
		require.NoError(s, n2.SafeToStop(s.Context()))
		require.NoError(s, n2.Close())
		require.ErrorIs(s, n2.SafeToStop(s.Context()), embed.ErrStopped)
	})
}

func TestHandOverToAVoterThatHasJustGoneSilentFailsWithoutAnElection(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		check := n2.watchForDisruption()
		s.network.Isolate(n1.addr)
		require.Error(s, n3.HandOver(s.within(longWait), n1.id))
		check()
	})
}

func TestHandOversInQuickSuccessionEachReachTheirVoter(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		observer := s.machine(9, n1.peers).start()
		s.wantReady(observer)
		for range 10 {
			for _, asker := range []*machine{n1, n2, n3, observer} {
				for _, to := range []int{1, 2, 3, 2, 2, 1, 3} {
					require.NoError(s, asker.HandOver(s.within(longWait), to), "node %d asks", asker.id)
					require.Equal(s, to, asker.Status().Leader)
				}
			}
		}
	})
}
