package zab_test

// These tests cover the corner cases of recovery in which Apache ZooKeeper has lost data. The comment on each test
// gives the matching tickets in ZooKeeper's issue tracker.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/zab"
)

var errPowerCut = errors.New("power cut")

// ZOOKEEPER-3911, 4646
func TestLeaderServesOnlyOnceAQuorumHasItsHistoryOnDisk(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, behind, other := e.leader(), e.followers()[0], e.followers()[1]
		e.crash(behind)
		e.commit(leader, "a")
		e.crash(other)
		e.settle()

		e.isolate(behind)
		release := e.stall(e.start(behind.id), "log-")
		e.network.Heal()
		_, err := leader.Link(e.within(time.Second))
		require.ErrorIs(e, err, context.DeadlineExceeded)

		release(nil)
		require.NoError(e, leader.Sync(e.within(time.Second)))
	})
}

// waysToLag has a setup for each kind of sync. Each leaves one node down and behind, and returns that node and the
// committed entries.
var waysToLag = map[string]func(e *ensemble) (n *node, committed []string){
	"DIFF": func(e *ensemble) (*node, []string) {
		n := e.followers()[0]
		e.crash(n)
		e.commit(e.leader(), "a", "b")
		return n, []string{"a", "b"}
	},
	"TRUNC+DIFF": func(e *ensemble) (*node, []string) {
		n := e.leaveUncommitted("lost")
		e.commit(e.leader(), "a", "b")
		return n, []string{"a", "b"}
	},
	"SNAP": func(e *ensemble) (*node, []string) {
		n := e.followers()[0]
		e.crash(n)
		e.commit(e.leader(), numbered(25)...)
		return n, numbered(25)
	},
}

// atEachStepOfCatchUp runs a scenario once for each disk operation, other than reads, that a lagging node makes while
// it starts and catches up. The leader needs that node for its quorum. inject is called before the chosen operation,
// and an error from it fails that operation and all later ones. recovery is called once the ensemble has settled. No
// committed entry may be lost.
func atEachStepOfCatchUp(
	t *testing.T,
	inject func(e *ensemble, id int) error,
	recovery func(e *ensemble, id, leader, other int),
) {
	for mode, fallBehind := range waysToLag {
		t.Run(mode, func(t *testing.T) {
			stride := int32(1)
			if testing.Short() {
				stride = 5
			}
			for step, reached := int32(1), true; reached; step += stride {
				scenario(t, 3, func(e *ensemble) {
					n, committed := fallBehind(e)
					leader, other := e.leader(), e.followers()[0]
					e.crash(other)
					e.settle()

					var steps atomic.Int32
					var injected atomic.Pointer[error]
					back, _ := e.tryStart(n.id, func(op faultfs.Op, _ string) error {
						if op != faultfs.Read && op != faultfs.Size && steps.Add(1) == step {
							err := inject(e, n.id)
							injected.Store(&err)
						}
						if err := injected.Load(); err != nil {
							return *err
						}
						return nil
					})
					e.settle()
					reached = steps.Load() >= step
					if !reached {
						require.Equal(e, mode, back.Status().LastSync)
						require.Greater(e, step, int32(10))
					}

					recovery(e, n.id, leader.id, other.id)
					e.wantEverywhere(committed...)
					require.Len(e, e.followers(), 1)
				}, snapshotEvery(10))
			}
		})
	}
}

// ZOOKEEPER-4643, 4785, 2872, 1653, 2307
func TestPowerCutAtAnyStepOfCatchUpLosesNothing(t *testing.T) {
	atEachStepOfCatchUp(t, func(*ensemble, int) error { return errPowerCut }, func(e *ensemble, id, leader, other int) {
		e.crash(e.nodes[id], e.nodes[leader])
		e.start(id)
		e.start(other)
	})
}

// ZOOKEEPER-2355, 3642, 5094
func TestBrokenConnectionAtAnyStepOfCatchUpLeavesNoHole(t *testing.T) {
	atEachStepOfCatchUp(t, func(e *ensemble, id int) error {
		for peer := range e.peers {
			e.network.Cut(host(id), host(peer))
		}
		return nil
	}, func(e *ensemble, id, _, _ int) {
		e.crash(e.nodes[id])
		e.start(id)
	})
}

// ZOOKEEPER-4685, 4394, 1551, 3104, and the gaps that a TLA+ model found in the ZAB paper
func TestLearnerThatSynchronisesDuringWritesAppliesEachOnceAndCausesNoElection(t *testing.T) {
	for _, every := range []int{0, 10} {
		scenario(t, 3, func(e *ensemble) {
			leader, away := e.leader(), e.followers()[0]
			epoch := leader.Status().Epoch
			e.crash(away)
			for id := 1; id <= 4; id++ {
				e.network.SetDelay(host(leader.id), host(id), 3*time.Millisecond)
			}
			slowDisk := func(faultfs.Op, string) error {
				time.Sleep(time.Millisecond)
				return nil
			}
			entries := numbered(400)
			for i, entry := range entries {
				if i == 50 {
					e.start(away.id).onDisk(slowDisk)
					e.start(4).onDisk(slowDisk)
				}
				e.propose(leader, entry)
				time.Sleep(time.Millisecond)
			}
			e.wantEverywhere(entries...)
			require.Equal(e, epoch, leader.Status().Epoch)
		}, snapshotEvery(every))
	}
}

// ZOOKEEPER-4925, 2418
func TestNodeThatCaughtUpPassesOnAWholeHistory(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old, successor, last := e.leader(), e.followers()[0], e.followers()[1]
		e.crash(successor)
		e.commit(old, "a", "b")
		e.crash(last)
		e.commit(e.start(successor.id), "c")
		e.crash(old)

		e.start(last.id)

		e.wantEverywhere("a", "b", "c")
		require.Equal(e, successor.id, e.leader().id)
	})
}

// ZOOKEEPER-2845, 1489, 1558
func TestTruncatedRecordIsNeverAppliedAndLaterOnesSurviveARestart(t *testing.T) {
	for _, every := range []int{0, 1} {
		scenario(t, 3, func(e *ensemble) {
			e.commit(e.leader(), "a")
			old := e.leaveUncommitted("lost")
			e.commit(e.start(old.id), "b", "c")

			e.crash(e.nodes[1], e.nodes[2], e.nodes[3])
			alone := e.start(old.id)
			e.settle()
			require.NotContains(e, alone.all(), "lost")
			e.start(old.id%3 + 1)
			e.wantEverywhere("a", "b", "c")
		}, snapshotEvery(every))
	}
}

// ZOOKEEPER-4712, 3598
func TestNodeDoesNotVoteUntilTheWritesOfItsOldRoleAreOnDisk(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, busy, cut := e.leader(), e.followers()[0], e.followers()[1]
		release := e.stall(busy, "log-")
		e.network.Block(host(leader.id), host(cut.id))
		e.propose(leader, "in flight")
		e.crash(leader)
		e.settle()
		require.Empty(e, e.inRole(zab.Leading))

		release(nil)

		e.wantEverywhere("in flight")
		require.Equal(e, busy.id, e.leader().id)
	})
}

// ZOOKEEPER-4882
func TestRecordThatTheDiskRefusedIsNeitherAppliedNorReported(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		failing := e.followers()[0]
		release := e.stall(failing, "log-")
		e.commit(e.leader(), "a")
		broken := errors.New("input/output error")
		release(broken)

		<-failing.Done()
		require.ErrorIs(e, failing.Err(), broken)
		require.Empty(e, failing.all())

		e.crash(failing)
		e.start(failing.id)
		e.wantEverywhere("a")
	})
}

// ZOOKEEPER-3701
func TestNodeThatCannotTruncateStopsTakingPart(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old := e.leaveUncommitted("lost")
		e.commit(e.leader(), "a")
		e.isolate(old)
		back := e.start(old.id)
		full := errors.New("no space left on device")
		var writes atomic.Int32
		back.onDisk(func(op faultfs.Op, _ string) error {
			if op == faultfs.Write && writes.Add(1) > 1 { // the first write stores the epoch that it has accepted
				return full
			}
			return nil
		})
		e.network.Heal()

		<-back.Done()
		require.ErrorIs(e, back.Err(), full)
		require.Empty(e, back.all())
		e.commit(e.leader(), "b")
	})
}

// ZOOKEEPER-3608, 1343, 582
func TestNewEpochIsAboveOneThatWasOnlyPromised(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old, lower, higher := e.leader(), e.followers()[0], e.followers()[1]
		promised := old.Status().Epoch + 1
		release := e.stall(lower, "meta")
		e.crash(old)
		synctest.Wait() // higher has stored the new epoch, and waits for lower to accept it
		release(errPowerCut)
		e.crash(lower, higher)

		e.start(old.id)
		e.start(higher.id)
		e.settle()

		require.Greater(e, e.leader().Status().Epoch, promised)
	})
}

// ZOOKEEPER-2959
func TestObserversDoNotCompleteAQuorumOfDiscovery(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.start(4)
		e.start(5)
		e.settle()
		release := e.stall(e.followers()[0], "meta")
		e.crash(e.leader())
		e.settle()
		require.Empty(e, e.inRole(zab.Leading))

		release(nil)
		e.commit(e.nodes[4], "a")
	})
}

// ZOOKEEPER-3109
func TestWinnerGivesUpAsSoonAsItsVoterHasGone(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old, voter, winner := e.leader(), e.followers()[0], e.followers()[1]
		release := e.stall(voter, "meta")
		e.crash(old)
		synctest.Wait()
		release(errPowerCut)
		e.crash(voter)

		e.start(old.id)

		require.NoError(e, winner.Sync(e.within(200*time.Millisecond)))
	})
}

// ZOOKEEPER-1697
func TestSnapshotThatTakesMinutesGetsThroughWhileWritesGoOn(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, away := e.leader(), e.followers()[0]
		epoch := leader.Status().Epoch
		e.crash(away)
		entries := numbered(200)
		for i := range 20 {
			entries[i] += strings.Repeat(".", 100<<10)
		}
		for interval := range slices.Chunk(entries[:30], 10) {
			e.commit(leader, interval...)
			time.Sleep(time.Second) // lets the leader take a snapshot
		}

		began := time.Now()
		back := e.start(away.id, func(op faultfs.Op, path string) error {
			if op == faultfs.Write && strings.Contains(path, "incomplete") && time.Since(began) < 2*time.Minute {
				time.Sleep(5 * time.Second)
			}
			return nil
		})
		for _, entry := range entries[30:] {
			e.commit(leader, entry)
			time.Sleep(time.Second)
		}

		e.wantEverywhere(entries...)
		require.Equal(e, "SNAP", back.Status().LastSync)
		require.Equal(e, epoch, leader.Status().Epoch)
	}, snapshotEvery(10))
}

// ZOOKEEPER-3756, 3769
func TestHangingDialAndGarbageAffectOnlyTheirOwnConnections(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old, survivor := e.leader(), e.followers()[0]
		greeting := fmt.Sprintf("zooid\x01\x09%c", survivor.id)
		shortFrame, hugeFrame := greeting+"\x00\x00\x00\x01short", greeting+"\xff\xff\xff\xff...."
		for _, garbage := range []string{"", "z", "GET / HTTP/1.1\r\n\r\n", shortFrame, hugeFrame} {
			conn, err := e.network.Host("outsider").Dial(e.Context(), host(survivor.id))
			require.NoError(e, err)
			defer conn.Close()
			_, err = conn.Write([]byte(garbage))
			require.NoError(e, err)
		}
		e.isolate(old)

		require.NoError(e, survivor.Sync(e.within(500*time.Millisecond)))
	})
}
