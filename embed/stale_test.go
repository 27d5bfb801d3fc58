package embed_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
)

func TestCopyTakenWhenThereWasOneVoterWaitsForAPeerWithLaterData(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1 := s.machine(1, listOf("a", 1))
		s.bootstrap(n1)
		n1.stop()
		saved := n1.disk.Copy()
		three := listOf("a", 1, 2, 3)
		n2, n3 := s.machine(2, three), s.machine(3, three)
		s.start(n1.startWith(three), n2, n3)
		time.Sleep(longWait)
		if s.dynamic {
			require.NoError(s, n1.requestVoters(three))
		}
		time.Sleep(shortWait)
		require.Equal(s, three, n2.addresses())
		n1.write("/later")
		time.Sleep(shortWait)

		s.stop(n3, n1)
		n1.disk = saved
		s.wantNoService(n1.start())
		n1.wantReason("node 2 has later writes")

		n3.start()
		s.wantOneEnsemble(n1, n2, n3)
		require.True(s, n1.has("/later"))
	})
}

func TestOldMachinesThatRebootDoNotStopTheEnsembleThatMovedAway(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		s.stop(n1, n2, n3)
		moved := map[int]string{1: "b1", 2: "b2", 3: "a3"}
		b1, b2 := n1.cloneOn(n1.disk.Copy()), n2.cloneOn(n2.disk.Copy())
		b1.startWith(moved)
		b2.startWith(moved)
		n3.startWith(moved)
		s.wantOneEnsemble(b1, b2, n3)
		b1.write("/since")

		s.start(n1, n2)
		time.Sleep(longWait)
		b1.stop()
		time.Sleep(shortWait)
		b1.start()
		time.Sleep(longWait)
		s.wantOneEnsemble(b1, b2, n3)
		s.wantNoService(n1, n2)
	})
}

func TestSecondRestoreOfABackupThatHasBeenUsedWaitsForEveryVoter(t *testing.T) {
	onSite(t, false, func(s *site) {
		backup, all := s.lostEnsemble()
		for _, m := range all {
			m.restore(backup, embed.RestoreOptions{})
		}
		s.start(all...)
		s.wantOneEnsemble(all...)
		s.stop(all[0], all[1])
		all[0].restore(backup, embed.RestoreOptions{})
		all[1].restore(backup, embed.RestoreOptions{})
		s.start(all[0], all[1])
		time.Sleep(longWait)
		all[2].stop()
		s.start(all[0], all[1])
		s.wantNoService(all[0], all[1])
		all[0].wantReason("may have later data", "every node in Peers")

		all[2].restore(backup, embed.RestoreOptions{})
		all[2].start()
		s.wantOneEnsemble(all...)
	})
}

func TestChangingOwnAddressToAWildcardWithAVoterDownKeepsTheQuorum(t *testing.T) {
	onSite(t, false, func(s *site) {
		n1, n2, n3 := s.startThree()
		n3.stop()
		n1.peers = map[int]string{1: wildcard, 2: "a2", 3: "a3"}
		n1.start()
		assert.NoError(s, n1.Ready(s.within(longWait)))
		assert.NoError(s, n2.Ready(s.within(shortWait)))
	})
}

func TestRefusedRestoreDoesNotTakeEffectLater(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		backup := n1.backup()
		check := n3.watchForDisruption()
		n1.stop()
		n1.restore(backup, embed.RestoreOptions{})
		n1.start()
		time.Sleep(longWait)
		check()
		// Node 2 now loses its disk, while node 3 is still running with all the data.
		n3.write("/later")
		n2.loseDisk()
		n2.start()
		s.wantNoService(n1, n2)
	})
}

func TestOldCopyOfALoneVoterWaitsWhileItsObserverHasLaterData(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1 := s.machine(1, listOf("a", 1))
		s.bootstrap(n1)
		o := s.machine(9, n1.peers).start()
		s.wantReady(o)
		n1.stop()
		saved := n1.disk.Copy()
		s.wantReady(n1.start())
		n1.write("/later")
		time.Sleep(shortWait)
		n1.stop()
		n1.disk = saved
		s.wantNoService(n1.start())
		n1.wantReason("node 9 has later writes")
	})
}

func TestObserverThatMissedTwoMovesIsToldToStartEmpty(t *testing.T) {
	onSite(t, false, func(s *site) {
		n1, n2, n3 := s.startThree()
		o := s.machine(9, n1.peers).start()
		s.wantReady(o)
		o.stop()
		for range 2 {
			s.stop(n1, n2, n3)
			for _, m := range []*machine{n1, n2, n3} {
				m.disk = m.disk.Copy()
			}
			s.start(n1, n2, n3)
			s.wantOneEnsemble(n1, n2, n3)
		}
		s.wantNoService(o.start())
		o.wantReason("only with an empty directory")
	})
}

func TestOneOldVolumeRejoinsTheEnsembleThatMovedFromIt(t *testing.T) {
	onSite(t, false, func(s *site) {
		n1, n2, n3 := s.startThree()
		s.stop(n1, n2, n3)
		old := n1.disk
		for _, m := range []*machine{n1, n2, n3} {
			m.disk = m.disk.Copy()
		}
		s.start(n1, n2, n3)
		s.wantOneEnsemble(n1, n2, n3)
		n1.stop()
		n1.disk = old
		assert.NoError(s, n1.start().Ready(s.within(longWait)))
	})
}

func TestOldVolumesThatAreMountedAgainYieldToTheEnsembleThatMovedFromThem(t *testing.T) {
	onSite(t, false, func(s *site) {
		n1, n2, n3 := s.startThree()
		s.stop(n1, n2, n3)
		old1, old2 := n1.disk, n2.disk
		for _, m := range []*machine{n1, n2, n3} {
			m.disk = m.disk.Copy()
		}
		s.start(n1, n2, n3)
		s.wantOneEnsemble(n1, n2, n3)
		n1.write("/since")
		time.Sleep(shortWait)
		s.stop(n1, n2)
		n1.disk, n2.disk = old1, old2
		s.start(n1, n2)
		time.Sleep(longWait)
		s.wantNoService(n1, n2)
		// Either node may hear node 3 first. The other then yields because that one has.
		reasons := errors.Join(n1.Ready(s.within(shortWait)), n2.Ready(s.within(shortWait)))
		require.ErrorContains(s, reasons, "was started from copies of this ensemble's directories, and has node 3")
		n1.wantReason("another ensemble")
		n2.wantReason("another ensemble")
		s.start(n1, n2)
		time.Sleep(longWait)
		s.wantNoService(n1, n2)
	})
}
