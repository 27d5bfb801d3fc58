package embed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDiskLostDuringAListEditFoundsNoSecondEnsemble(t *testing.T) {
	onSite(t, false, func(s *site) {
		n1, n2, n3 := s.three()
		edited := listOf("a", 1, 4, 5)
		n4 := s.machine(4, edited).start()
		n5 := s.machine(5, edited).start()
		time.Sleep(patience)
		require.Equal(s, 3, n4.Status().Leader, "a new voter first catches up as an observer")

		n1.loseDisk()
		n1.startWith(edited)
		time.Sleep(patience)
		s.wantOneEnsemble(n2, n3, n1, n4, n5)
	})
}

func TestWholeNewListThatStartsBlankAtOnceFoundsNoSecondEnsemble(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		n1.loseDisk()
		blank := s.machines(listOf("a", 1, 4, 5))
		s.start(blank...)
		time.Sleep(patience)

		s.wantOneEnsemble(n2, n3)
		for _, m := range blank {
			if m.Ready(s.within(moment)) == nil {
				s.wantOneEnsemble(n2, m)
			} else {
				m.wantReason("another ensemble", "empty directory")
			}
		}
	})
}

func TestFounderOfOneThatLosesItsDiskRejoins(t *testing.T) {
	onBothSites(t, func(s *site) {
		alone := listOf("a", 1)
		grown := listOf("a", 1, 2, 3)
		n1 := s.machine(1, alone)
		s.found(n1)
		n2 := s.machine(2, grown).start()
		n3 := s.machine(3, grown).start()
		s.wantReady(n2, n3)
		if s.dynamic {
			require.NoError(s, n1.request(grown))
		} else {
			n1.startWith(grown)
		}
		time.Sleep(patience)
		require.Equal(s, grown, n2.addresses())

		n1.loseDisk()
		n1.startWith(alone)
		s.wantOneEnsemble(n1, n2, n3)
		require.True(s, n1.Status().Voter)
	})
}

func TestBlankNodeThatHasHeardOfAnEnsembleNeverBootstraps(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		s.stop(n1, n2, n3)
		n1.loseDisk()
		n2.loseDisk()
		s.start(n1, n2, n3)
		s.wantNoService(n1, n2, n3)

		// Now all three are blank, but two of them know better.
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
		s.found(n1, n2, n3)
	})
}

func TestYoungerEnsembleCannotStopAnOlderOne(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()

		// The younger ensemble has a voter 1 at a1 too, while the older one's is down.
		n1.stop()
		s.network.Isolate("a2", "a3")
		younger := s.machines(map[int]string{1: "a1", 2: "b2", 3: "b3"})
		s.found(younger...)
		younger[0].stop()
		s.network.Heal()
		n1.start()
		s.wantReady(n1)

		check := n1.undisturbed()
		time.Sleep(patience)
		check()
		s.wantOneEnsemble(n1, n2, n3)
	})
}

func TestStrayEnsembleThatListsAnothersNodesCannotStopIt(t *testing.T) {
	onBothSites(t, func(s *site) {
		// The stray is even the older, but only its list names the others, not its membership.
		stray := s.machines(listOf("b", 1, 2, 3))
		s.found(stray...)
		n1, n2, n3 := s.three()
		check := n1.undisturbed()

		stray[0].startWith(map[int]string{1: "b1", 2: "a2", 3: "a3"})
		stray[1].startWith(map[int]string{1: "a1", 2: "b2", 3: "b3"})
		time.Sleep(patience)
		check()
		s.wantOneEnsemble(n1, n2, n3)
	})
}

func TestYoungerEnsembleYieldsOnceTheOlderReachesIt(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.three()
		n1.loseDisk()
		s.network.Isolate("a2", "a3")
		younger := s.machines(listOf("a", 1, 4, 5))
		s.found(younger...)

		s.network.Heal()
		time.Sleep(patience)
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
