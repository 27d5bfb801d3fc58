package zab_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/zab"
)

func TestAmongEqualsTheHighestIDLeads(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		higher := e.followers()[1]
		e.crash(e.leader())
		e.settle()
		require.Equal(e, higher.id, e.leader().id)
	})
}

func TestLongerHistoryBeatsAHigherID(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		lower, higher := e.followers()[0], e.followers()[1]
		e.crash(higher)
		e.commit(e.leader(), "a")
		e.crash(e.leader())
		e.start(higher.id)

		e.wantEverywhere("a")
		require.Equal(e, lower.id, e.leader().id)
	})
}

func TestLaterEpochBeatsALongerHistory(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old := e.leaveUncommitted("lost")
		survivor := e.followers()[0]
		e.crash(e.leader())
		e.start(old.id)

		e.wantEverywhere()
		require.Equal(e, survivor.id, e.leader().id)
	})
}

// ZOOKEEPER-1732
func TestReturningNodeDoesNotDeposeTheLeader(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old := e.leader()
		e.isolate(old)
		e.settle()
		before := e.leader().Status()

		e.network.Heal()
		e.settle()

		require.Equal(e, before.ID, old.Status().Leader)
		require.Equal(e, before.Epoch, old.Status().Epoch)
	})
}

func TestFollowerCutOffFromTheLeaderAloneCausesNoElection(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, cut := e.leader(), e.followers()[0]
		epoch := leader.Status().Epoch
		e.network.Block(host(leader.id), host(cut.id))
		e.settle()

		e.commit(leader, "a")
		require.Equal(e, epoch, leader.Status().Epoch)
		require.Equal(e, zab.Looking, cut.Status().Role)
	})
}

func TestOnlyNodeThatReachesAQuorumIsElected(t *testing.T) {
	scenario(t, 5, func(e *ensemble) {
		const hub = 1
		for from := 2; from <= 5; from++ {
			for to := 2; to <= 5; to++ {
				e.network.Block(host(from), host(to))
			}
		}
		e.settle()

		require.Equal(e, hub, e.leader().id)
		e.commit(e.nodes[5], "through the hub")
	})
}

func TestKilledLeaderIsReplacedWithoutATimeout(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		survivor, began := e.followers()[0], time.Now()
		e.crash(e.leader())
		require.NoError(e, survivor.Sync(e.Context()))
		require.Zero(e, time.Since(began))
	})
}

func TestSilentLeaderIsReplacedWithinHalfASecond(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		survivor, began := e.followers()[0], time.Now()
		e.leader().hooks.Pause()
		require.NoError(e, survivor.Sync(e.Context()))
		require.Greater(e, time.Since(began), 250*time.Millisecond)
		require.Less(e, time.Since(began), 500*time.Millisecond)
	})
}

func TestPauseOfTheWholeEnsembleCausesNoElection(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		epoch := e.leader().Status().Epoch
		for _, n := range e.nodes {
			n.hooks.Pause()
		}
		time.Sleep(time.Minute)
		for _, n := range e.nodes {
			n.hooks.Resume()
		}
		e.settle()
		require.Equal(e, epoch, e.leader().Status().Epoch)
	})
}

func TestSlowNetworkCausesNoElection(t *testing.T) {
	slow := func(e *ensemble) {
		for from := range e.peers {
			for to := range e.peers {
				e.network.SetDelay(host(from), host(to), 50*time.Millisecond)
			}
		}
	}
	scenario(t, 3, func(e *ensemble) {
		epoch := e.leader().Status().Epoch
		for began := time.Now(); time.Since(began) < 10*time.Minute; time.Sleep(time.Second) {
			e.commit(e.followers()[0], "a")
		}
		require.Equal(e, epoch, e.leader().Status().Epoch)
	}, slow)
}

func TestHandOverCommitsWhatWasProposed(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old := e.leader()
		for _, f := range e.followers() {
			e.network.SetDelay(host(old.id), host(f.id), 20*time.Millisecond)
		}
		entries := numbered(100)
		e.propose(old, entries...)

		require.NoError(e, old.HandOver(e.within(time.Second)))

		require.Equal(e, zab.Following, old.Status().Role)
		e.wantEverywhere(entries...)
	})
}

func TestCloseLeavesASuccessorInPlace(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old, began := e.leader(), time.Now()
		require.NoError(e, old.Close())
		synctest.Wait()
		require.NotEqual(e, old.id, e.leader().id)
		require.Zero(e, time.Since(began))
		require.NoError(e, old.Close())
	})
}

func TestLeaderThatCannotBeReplacedDoesNotHandOver(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader := e.leader()
		e.crash(e.followers()[0])
		e.settle()
		require.ErrorContains(e, leader.HandOver(e.Context()), "not a majority")
		e.commit(leader, "still leading")
	})
}

func TestDialsThatCrossCauseNoSecondSyncAttempt(t *testing.T) {
	for range 20 {
		scenario(t, 3, func(e *ensemble) {
			require.Equal(e, uint32(1), e.leader().Status().Epoch, "bootstrapping took one election")
			cut := e.followers()[0]
			e.isolate(cut)
			e.settle()

			e.network.Heal() // the pending dials of both ends now succeed at the same time

			link, err := cut.Link(e.Context())
			require.NoError(e, err)
			e.settle()
			require.NoError(e, link.Propose(nil))
		})
	}
}
