package embed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDiskLostDuringAPeersEditBootstrapsNoSecondEnsemble(t *testing.T) {
	onSite(t, false, func(s *site) {
		n1, n2, n3 := s.startThree()
		edited := listOf("a", 1, 4, 5)
		n4 := s.machine(4, edited).start()
		n5 := s.machine(5, edited).start()
		time.Sleep(longWait)
		require.Equal(s, 3, n4.Status().Leader, "a new voter first catches up as an observer")

		n1.loseDisk()
		n1.startWith(edited)
		time.Sleep(longWait)
		s.wantOneEnsemble(n2, n3, n1, n4, n5)
	})
}

func TestNewPeersThatAllStartUninitialisedBootstrapNoSecondEnsemble(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		n1.loseDisk()
		uninitialised := s.machines(listOf("a", 1, 4, 5))
		s.start(uninitialised...)
		time.Sleep(longWait)

		s.wantOneEnsemble(n2, n3)
		for _, m := range uninitialised {
			if m.Ready(s.within(shortWait)) == nil {
				s.wantOneEnsemble(n2, m)
			} else {
				m.wantReason("another ensemble", "empty directory")
			}
		}
	})
}

func TestOriginalLoneVoterThatLosesItsDiskRejoins(t *testing.T) {
	onBothSites(t, func(s *site) {
		alone := listOf("a", 1)
		grown := listOf("a", 1, 2, 3)
		n1 := s.machine(1, alone)
		s.bootstrap(n1)
		n2 := s.machine(2, grown).start()
		n3 := s.machine(3, grown).start()
		s.wantReady(n2, n3)
		if s.dynamic {
			require.NoError(s, n1.requestVoters(grown))
		} else {
			n1.startWith(grown)
		}
		time.Sleep(longWait)
		require.Equal(s, grown, n2.addresses())

		n1.loseDisk()
		n1.startWith(alone)
		s.wantOneEnsemble(n1, n2, n3)
		require.True(s, n1.Status().Voter)
	})
}

func TestUninitialisedNodeThatHasHeardOfAnEnsembleNeverBootstraps(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		s.stop(n1, n2, n3)
		n1.loseDisk()
		n2.loseDisk()
		s.start(n1, n2, n3)
		s.wantNoService(n1, n2, n3)

		// Now all three are uninitialised, but two of them remember having heard of the ensemble.
		n3.loseDisk()
		n3.start()
		s.wantNoService(n1, n2, n3)
		s.start(n1, n2, n3)
		s.wantNoService(n1, n2, n3)
		n1.startWith(listOf("a", 1))
		s.wantNoService(n1)
		n1.wantReason("has heard of cluster", "stop every node and remove every directory")

		for _, m := range []*machine{n1, n2, n3} {
			m.loseDisk()
		}
		n1.peers = n2.peers
		s.bootstrap(n1, n2, n3)
	})
}

func TestYoungerEnsembleCannotStopAnOlderOne(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()

		// While the older ensemble's voter 1 is down, a younger ensemble starts with its own voter 1 at the same address.
		n1.stop()
		s.network.Isolate("a2", "a3")
		younger := s.machines(map[int]string{1: "a1", 2: "b2", 3: "b3"})
		s.bootstrap(younger...)
		younger[0].stop()
		s.network.Heal()
		n1.start()
		s.wantReady(n1)

		check := n1.watchForDisruption()
		time.Sleep(longWait)
		check()
		s.wantOneEnsemble(n1, n2, n3)
	})
}

func TestForeignEnsembleThatListsAnothersNodesCannotStopIt(t *testing.T) {
	onBothSites(t, func(s *site) {
		// The foreign ensemble is the older of the two. Its Peers list the other's nodes, but its membership does not.
		foreign := s.machines(listOf("b", 1, 2, 3))
		s.bootstrap(foreign...)
		n1, n2, n3 := s.startThree()
		check := n1.watchForDisruption()

		foreign[0].startWith(map[int]string{1: "b1", 2: "a2", 3: "a3"})
		foreign[1].startWith(map[int]string{1: "a1", 2: "b2", 3: "b3"})
		time.Sleep(longWait)
		check()
		s.wantOneEnsemble(n1, n2, n3)
	})
}

func TestYoungerEnsembleYieldsOnceTheOlderReachesIt(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		n1.loseDisk()
		s.network.Isolate("a2", "a3")
		younger := s.machines(listOf("a", 1, 4, 5))
		s.bootstrap(younger...)

		s.network.Heal()
		time.Sleep(longWait)
		s.wantNoService(younger...)
		for _, m := range younger {
			m.wantReason("another ensemble", "give this node an empty directory")
		}

		s.stop(younger...)
		n1.start()
		s.wantOneEnsemble(n2, n3, n1)
	})
}

func TestFirstStartSaysThatItNeedsEveryVoterWithTheSameList(t *testing.T) {
	onBothSites(t, func(s *site) {
		all := s.machines(listOf("a", 1, 2, 3))
		s.start(all[0], all[1])
		all[0].wantReason("a first start needs every voter")

		all[2].startWith(listOf("a", 1, 2, 3, 4))
		all[0].wantReason("nodes [3]", "different Peers")

		all[2].startWith(all[0].peers)
		s.wantReady(all...)
	})
}
