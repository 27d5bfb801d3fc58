package zab_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// onEachRole runs test three times, after fillDisks: with a leader, a follower and a standalone node as its subject.
func onEachRole(t *testing.T, test func(e *ensemble, subject *node, entries []string)) {
	for role, voters := range map[string]int{"leader": 3, "follower": 3, "standalone": 1} {
		t.Run(role, func(t *testing.T) {
			scenario(t, voters, func(e *ensemble) {
				entries := e.fillDisks()
				subject := e.leader()
				if role == "follower" {
					subject = e.followers()[0]
				}
				test(e, subject, entries)
			}, snapshotEvery(10), func(e *ensemble) { e.scrubPause = 100 })
		})
	}
}

func TestCorruptionOnAnIdleNodeIsFoundAndRepairedWithoutAnElection(t *testing.T) {
	for kind, corrupt := range corruptions {
		t.Run(kind, func(t *testing.T) {
			onEachRole(t, func(e *ensemble, victim *node, entries []string) {
				diskID := e.wantUndamaged(victim)
				epoch := victim.Status().Epoch

				corrupt(e, victim)
				release := e.stall(victim, "incomplete-") // a repair writes a snapshot
				// Stop waiting once the damage is found, because a leader whose snapshot hangs for a minute hands over.
				require.Eventually(e, func() bool { return victim.Status().Damaged }, 6*time.Minute, time.Second)

				release(nil)
				e.settle()
				e.wantRepaired(victim, diskID)
				require.Equal(e, epoch, victim.Status().Epoch)

				e.commit(victim, "after")
				e.crash(victim)
				back := e.start(victim.id)
				require.False(e, back.Status().Damaged)
				e.wantEverywhere(append(entries, "after")...)
			})
		})
	}
}

func TestCorruptCopyOfMetaIsRepairedBeforeTheOtherIsCorrupted(t *testing.T) {
	for name, first := range map[string]int{"first copy": 0, "second copy": blockSize} {
		t.Run(name, func(t *testing.T) {
			onEachRole(t, func(e *ensemble, victim *node, entries []string) {
				diskID := e.wantUndamaged(victim)
				epoch := victim.Status().Epoch

				e.flipBit(victim, "data/meta", first+headerField)
				e.awaitScrub()
				require.Equal(e, epoch, victim.Status().Epoch)

				e.crash(victim)
				e.flipBit(victim, "data/meta", blockSize-first+headerField)
				back := e.start(victim.id)
				e.wantEverywhere(entries...)
				e.wantRepaired(back, diskID)
			})
		})
	}
}

func TestRecordCorruptedOnEveryRunningNodeIsRepairedFromTheirStates(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "first", "second", "third")
		epoch := e.leader().Status().Epoch
		diskIDs := e.diskIDs()

		for _, n := range e.nodes {
			e.corruptRecord(n, "second")
		}
		e.awaitScrub()

		e.wantAllRepaired(diskIDs)
		require.Equal(e, epoch, e.leader().Status().Epoch)
	})
}
