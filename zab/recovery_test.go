package zab_test

// The corners of recovery in which ZooKeeper has lost data. The numbers are its
// ticket keys.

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

// lagging sets up each way of being behind, and returns the node, which is down.
var lagging = map[string]func(e *ensemble) (n *node, committed []string){
	"DIFF": func(e *ensemble) (*node, []string) {
		n := e.followers()[0]
		e.crash(n)
		e.commit(e.leader(), "a", "b")
		return n, []string{"a", "b"}
	},
	"TRUNC+DIFF": func(e *ensemble) (*node, []string) {
		n := e.strand("lost")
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

// atEachStepOfCatchUp runs a story once for each write and sync that a catch-up
// makes. The lagging node is all that the leader has for a quorum. strike is called
// before that operation, and aftermath once the dust has settled.
func atEachStepOfCatchUp(t *testing.T, strike func(e *ensemble, id int) error, aftermath func(e *ensemble, id, leader, other int)) {
	for mode, fallBehind := range lagging {
		t.Run(mode, func(t *testing.T) {
			for step, reached := int32(1), true; reached; step++ {
				scenario(t, 3, func(e *ensemble) {
					n, committed := fallBehind(e)
					leader, other := e.leader(), e.followers()[0]
					e.crash(other)
					e.settle()

					var steps atomic.Int32
					var verdict atomic.Pointer[error]
					back, _ := e.tryStart(n.id, func(op faultfs.Op, _ string) error {
						if op != faultfs.Read && op != faultfs.Size && steps.Add(1) == step {
							err := strike(e, n.id)
							verdict.Store(&err)
						}
						if err := verdict.Load(); err != nil {
							return *err
						}
						return nil
					})
					e.settle()
					if reached = steps.Load() >= step; !reached {
						require.Equal(e, mode, back.Status().LastSync)
						require.Greater(e, step, int32(10))
					}

					aftermath(e, n.id, leader.id, other.id)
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
func TestBrokenLinkAtAnyStepOfCatchUpLeavesNoHole(t *testing.T) {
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

// ZOOKEEPER-4685, 4394, 1551, 3104, and the holes that TLA+ found in the paper
func TestLearnerThatJoinsAmidWritesAppliesEachOnceAndCausesNoElection(t *testing.T) {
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
		old, heir, last := e.leader(), e.followers()[0], e.followers()[1]
		e.crash(heir)
		e.commit(old, "a", "b")
		e.crash(last)
		e.commit(e.start(heir.id), "c")
		e.crash(old)

		e.start(last.id)

		e.wantEverywhere("a", "b", "c")
		require.Equal(e, heir.id, e.leader().id)
	})
}

// ZOOKEEPER-2845, 1489, 1558
func TestTruncatedRecordNeverSurfacesAndLaterOnesSurviveARestart(t *testing.T) {
	for _, every := range []int{0, 1} {
		scenario(t, 3, func(e *ensemble) {
			e.commit(e.leader(), "a")
			old := e.strand("lost")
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
func TestNodeDoesNotVoteUntilItsOldRoleIsOnDisk(t *testing.T) {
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
		old := e.strand("lost")
		e.commit(e.leader(), "a")
		e.isolate(old)
		back := e.start(old.id)
		full := errors.New("no space left on device")
		var writes atomic.Int32
		back.onDisk(func(op faultfs.Op, _ string) error {
			if op == faultfs.Write && writes.Add(1) > 1 { // the first is its promise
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
		synctest.Wait() // higher has stored its epoch, and waits for lower's promise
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
			time.Sleep(time.Second) // in which the leader takes its snapshot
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
func TestHangingDialAndGarbageCostOnlyTheirConnections(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old, survivor := e.leader(), e.followers()[0]
		greeting := fmt.Sprintf("zooid\x01\x09%c", survivor.id)
		for _, garbage := range []string{"", "z", "GET / HTTP/1.1\r\n\r\n", greeting + "\x00\x00\x00\x01short", greeting + "\xff\xff\xff\xff...."} {
			conn, err := e.network.Host("stranger").Dial(e.Context(), host(survivor.id))
			require.NoError(e, err)
			defer conn.Close()
			_, err = conn.Write([]byte(garbage))
			require.NoError(e, err)
		}
		e.isolate(old)

		require.NoError(e, survivor.Sync(e.within(500*time.Millisecond)))
	})
}
