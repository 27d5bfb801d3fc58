package zab_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// callsOnALeader lists the calls that [ensemble.exercise] causes on a leader that takes a snapshot after each record.
var callsOnALeader = []string{"Apply", "Digest", "Snapshot", "WriteTo", "StateSize", "Answer", "done"}

// exercise makes a leader apply a record, and answer a question of its own.
func (e *ensemble) exercise(leader *node, traps *traps) {
	link, err := leader.Link(e.within(time.Second))
	require.NoError(e, err)
	require.NoError(e, link.Propose([]byte("a")))
	synctest.Wait()
	_ = link.Ask([]byte("?"), func([]byte) { traps.pass(leader.id, "done") }) // a panic may have ended the link
	synctest.Wait()
}

// disrupt makes a node reconnect to its peers in both directions.
func (e *ensemble) disrupt(n *node) {
	e.isolate(n)
	e.settle()
	e.network.Heal()
	for _, other := range e.nodes {
		if other != n {
			e.crash(other)
			e.start(other.id)
		}
	}
	e.settle()
}

func TestLeaderThatHangsHandsOverAndCloses(t *testing.T) {
	for _, call := range callsOnALeader {
		t.Run(call, func(t *testing.T) {
			traps, setup := withTraps()
			scenario(t, 3, func(e *ensemble) {
				hung, other := e.leader(), e.followers()[0]
				epoch := hung.Status().Epoch
				release := traps.hang(e, call, hung.id)
				e.exercise(hung, traps)
				time.Sleep(3 * time.Second)
				if call != "WriteTo" && call != "StateSize" { // the node can serve without these, so it waits longer
					require.NotEqual(e, hung, e.leader())
					require.ErrorContains(e, hung.Ready(e.within(time.Second)), "has hung")
				}
				time.Sleep(time.Minute)
				require.NotEqual(e, hung, e.leader())
				require.Equal(e, epoch+1, other.Status().Epoch)
				require.ErrorContains(e, hung.Ready(e.within(time.Second)), "has hung")
				require.Contains(e, hung.Status().Hung, "has hung")

				require.ErrorContains(e, hung.Close(), "has not returned")
				traps.on(call, nil, hung.id)
				e.start(hung.id)
				e.commit(other, "b")
				release() // the abandoned call must not disturb the directory's new owner
				e.wantEverywhere("a", "b")
				require.NoError(e, e.nodes[hung.id].Ready(e.within(time.Second)))
			}, setup, snapshotEvery(1))
		})
	}
}

func TestNodeThatHangsWhileItJoinsFailsReadyAndCloses(t *testing.T) {
	for _, call := range []string{"Restore", "OnMembers", "OnLink"} {
		t.Run(call, func(t *testing.T) {
			traps, setup := withTraps()
			scenario(t, 3, func(e *ensemble) {
				e.commit(e.leader(), numbered(10)...)
				traps.hang(e, call, 4)
				n := e.start(4)
				time.Sleep(15 * time.Second)
				require.ErrorContains(e, n.Ready(e.within(time.Second)), "has hung")
				require.ErrorContains(e, n.Close(), "has not returned")
				traps.on(call, nil, 4)
				e.start(4)
				e.wantEverywhere(numbered(10)...)
			}, setup, snapshotEvery(2))
		})
	}
}

func TestCloseReleasesTheCallersOfAHungNode(t *testing.T) {
	traps, setup := withTraps()
	scenario(t, 1, func(e *ensemble) {
		n := e.leader()
		traps.hang(e, "Apply", n.id)
		committed := make(chan error)
		go func() { committed <- n.Commit(e.Context(), []byte("a")) }()
		time.Sleep(time.Minute)
		require.Equal(e, zab.Leading, n.Status().Role, "there is nobody to hand over to")
		require.ErrorContains(e, n.Close(), "has not returned")
		require.ErrorIs(e, <-committed, zab.ErrOutcomeUnknown)
	}, setup)
}

func TestHungNodeVotesButDoesNotWin(t *testing.T) {
	traps, setup := withTraps()
	scenario(t, 3, func(e *ensemble) {
		leader, healthy, hung := e.leader(), e.followers()[0], e.followers()[1] // the higher id wins an even election
		release := traps.hang(e, "Apply", hung.id)
		e.commit(leader, "a")
		e.settle()
		epoch := leader.Status().Epoch
		e.crash(leader)
		e.commit(healthy, "b")
		require.Equal(e, healthy, e.leader())
		require.Equal(e, epoch+1, healthy.Status().Epoch)

		release()
		e.wantEverywhere("a", "b")
		require.NoError(e, hung.Ready(e.within(time.Second)))
	}, setup)
}

func TestHungNodeWithTheOnlyCopyPassesItOn(t *testing.T) {
	traps, setup := withTraps()
	scenario(t, 3, func(e *ensemble) {
		leader, behind, hung := e.leader(), e.followers()[0], e.followers()[1]
		traps.hang(e, "Apply", hung.id)
		e.crash(behind)
		e.commit(leader, "a")
		e.settle()
		e.crash(leader)
		behind = e.start(behind.id)
		e.commit(behind, "b")
		require.Equal(e, []string{"a", "b"}, behind.all())
	}, setup)
}

func TestMachineThatIsSlowEverywhereCausesNoElection(t *testing.T) {
	traps, setup := withTraps()
	scenario(t, 3, func(e *ensemble) {
		epoch := e.leader().Status().Epoch
		traps.on("Apply", sleeps(7*time.Second), 1, 2, 3)
		e.commit(e.leader(), numbered(10)...)
		require.Equal(e, epoch, e.leader().Status().Epoch)
	}, setup)
}

func TestSlowAnswersCauseAtMostOneElectionForEachVoter(t *testing.T) {
	traps, setup := withTraps()
	scenario(t, 3, func(e *ensemble) {
		epoch := e.leader().Status().Epoch
		traps.on("Answer", sleeps(4*time.Second), 1, 2, 3)
		for range 12 { // longer than a node remembers a slow call
			link, err := e.leader().Link(e.within(time.Second))
			require.NoError(e, err)
			require.NoError(e, link.Ask([]byte("?"), func([]byte) {}))
			time.Sleep(70 * time.Second)
		}
		require.Equal(e, epoch+2, e.leader().Status().Epoch)
	}, setup)
}

func TestLongRestoreIsNotAHang(t *testing.T) {
	traps, setup := withTraps()
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), numbered(10)...)
		traps.on("each read of Restore", sleeps(time.Second), 4)
		n := e.start(4)
		time.Sleep(30 * time.Second)
		require.Empty(e, n.all(), "the restore is still running")
		require.Empty(e, n.Status().Hung)
		require.NoError(e, n.Ready(e.within(5*time.Minute)))
	}, setup, snapshotEvery(2))
}

func TestHungFileSystemKeepsTheDirectoryLockedUntilItReturns(t *testing.T) {
	for _, file := range []string{"log", "incomplete"} {
		t.Run(file, func(t *testing.T) {
			scenario(t, 3, func(e *ensemble) {
				hung := e.leader()
				release := e.stall(hung, file)
				e.propose(hung, "a")
				time.Sleep(65 * time.Second)
				require.NotEqual(e, hung, e.leader())
				require.Contains(e, hung.Status().Hung, "file system")

				require.ErrorContains(e, hung.Close(), "the directory stays locked")
				_, err := e.tryStart(hung.id)
				require.ErrorIs(e, err, txnlog.ErrLocked)
				release(nil)
				synctest.Wait()
				e.start(hung.id)
				e.wantEverywhere("a")
			}, snapshotEvery(1))
		})
	}
}

var transportCalls = []string{"Dial", "Accept", "Read", "Write", "Close"}

func TestHungTransportStopsNeitherTheOthersNorClose(t *testing.T) {
	for _, call := range transportCalls {
		t.Run(call, func(t *testing.T) {
			traps, setup := withTraps()
			scenario(t, 3, func(e *ensemble) {
				hung := e.leader()
				other := e.followers()[0].id
				traps.hang(e, call, hung.id)
				e.disrupt(hung)
				e.commit(e.nodes[other], "a")
				require.ErrorContains(e, hung.Close(), "transport has not returned")
				traps.on(call, nil, hung.id)
				e.start(hung.id)
				e.wantEverywhere("a")
			}, setup)
		})
	}
}

func panics() { panic("the host's bug") }

func TestPanicStopsOnlyTheNode(t *testing.T) {
	for _, call := range append(append([]string{"OnLink"}, callsOnALeader...), transportCalls...) {
		t.Run(call, func(t *testing.T) {
			traps, setup := withTraps()
			scenario(t, 3, func(e *ensemble) {
				n := e.leader()
				e.commit(n, "first")
				traps.on(call, panics, n.id)
				if call != "Read" && call != "Write" { // these panic before the record could commit
					e.exercise(n, traps)
				}
				e.disrupt(n)
				require.ErrorContains(e, n.Err(), "panic: the host's bug")
				<-n.Done()
				traps.on(call, nil, n.id)
				n = e.start(n.id)
				e.commit(n, "last")
				e.wantEverywhere(n.all()...)
				require.Equal(e, "first", n.all()[0])
			}, setup, snapshotEvery(1))
		})
	}
}

func TestPanicInTheFileSystemStopsOnlyTheNode(t *testing.T) {
	for _, file := range []string{"log", "incomplete"} {
		scenario(t, 1, func(e *ensemble) {
			n := e.leader()
			n.onDisk(func(op faultfs.Op, path string) error {
				if op == faultfs.Sync && strings.Contains(path, file) {
					panics()
				}
				return nil
			})
			e.propose(n, "a")
			require.ErrorContains(e, n.Err(), "panic: the host's bug")
			<-n.Done()
			e.start(n.id)
			e.wantEverywhere("a")
		}, snapshotEvery(1))
	}
}

func TestPanicDuringStartIsAnError(t *testing.T) {
	for _, call := range []string{"Restore", "Listen"} {
		traps, setup := withTraps()
		scenario(t, 3, func(e *ensemble) {
			e.commit(e.leader(), "a")
			e.settle()
			e.crash(e.nodes[1])
			traps.on(call, panics, 1)
			_, err := e.tryStart(1)
			require.ErrorContains(e, err, "panic: the host's bug")
			traps.on(call, nil, 1)
			e.start(1)
			e.wantEverywhere("a")
		}, setup, snapshotEvery(1))
	}
}
