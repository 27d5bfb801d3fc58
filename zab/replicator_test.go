package zab_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/base/setting"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

func TestRecordsFromAnyNodeAreAppliedEverywhereInOneOrder(t *testing.T) {
	for _, voters := range []int{1, 2, 3, 5} {
		scenario(t, voters, func(e *ensemble) {
			entries := numbered(20)
			for i, entry := range entries {
				n := e.nodes[i%voters+1]
				e.commit(n, entry)
				require.Contains(e, n.all(), entry)
			}
			e.wantEverywhere(entries...)
		})
	}
}

func TestPipelinedProposalsKeepTheirOrder(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		entries := numbered(5000)
		e.propose(e.followers()[0], entries...)
		e.wantEverywhere(entries...)
	})
}

func TestCommittedRecordsSurviveAPowerCutEverywhere(t *testing.T) {
	for _, every := range []int{0, 7} {
		scenario(t, 3, func(e *ensemble) {
			entries := numbered(30)
			e.commit(e.leader(), entries...)
			e.crash(e.nodes[1], e.nodes[2], e.nodes[3])
			e.start(1)
			e.start(2)
			e.wantEverywhere(entries...)
		}, snapshotEvery(every))
	}
}

func TestMinorityCommitsNothing(t *testing.T) {
	scenario(t, 5, func(e *ensemble) {
		old, follower := e.leader(), e.followers()[0]
		e.isolate(old, follower)

		require.ErrorIs(e, old.Commit(e.within(time.Minute), []byte("lost")), zab.ErrOutcomeUnknown)
		err := old.Commit(e.within(time.Second), []byte("never sent"))
		require.ErrorIs(e, err, context.DeadlineExceeded)
		require.NotErrorIs(e, err, zab.ErrOutcomeUnknown)

		e.commit(e.leader(), "kept")
		e.network.Heal()
		e.wantEverywhere("kept")
	})
}

func TestDeposedLeaderCompletesNoBarrier(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		old := e.leader()
		e.isolate(old)
		require.ErrorIs(e, old.Sync(e.within(time.Minute)), context.DeadlineExceeded)

		e.commit(e.leader(), "news")
		e.network.Heal()
		require.NoError(e, old.Sync(e.within(time.Minute)))
		require.Equal(e, []string{"news"}, old.all())
	})
}

func TestBarrierWaitsForALaggingFollower(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		leader, slow := e.leader(), e.followers()[0]
		e.network.SetDelay(host(leader.id), host(slow.id), 100*time.Millisecond)
		e.commit(leader, "news")
		require.Empty(e, slow.all())

		require.NoError(e, slow.Sync(e.Context()))
		require.Equal(e, []string{"news"}, slow.all())
	})
}

func TestLeaderAnswersQuestionsOnlyWithAQuorum(t *testing.T) {
	scenario(t, 5, func(e *ensemble) {
		leader, asker := e.leader(), e.followers()[0]
		link, err := asker.Link(e.Context())
		require.NoError(e, err)
		answers := make(chan string, 2)
		collect := func(answer []byte) { answers <- string(answer) }

		require.NoError(e, link.Ask([]byte("yes"), collect))
		require.Equal(e, fmt.Sprint("yes, says ", leader.id), <-answers)

		e.isolate(leader, asker)
		require.NoError(e, link.Ask([]byte("no"), collect))
		<-link.Done()
		require.Empty(e, answers)
		require.ErrorIs(e, link.Propose(nil), zab.ErrLinkEnded)
	})
}

func TestObserverFollowsAndProposesButDoesNotCountTowardsAQuorum(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		e.commit(e.leader(), "before")
		observer := e.start(4)
		e.commit(observer, "through the observer")
		e.wantEverywhere("before", "through the observer")
		require.Equal(e, zab.Observing, observer.Status().Role)
		require.False(e, observer.Status().Voter)

		leader := e.leader()
		e.isolate(leader, observer)
		logged := observer.Status().Logged
		e.propose(leader, "uncommitted")
		require.Equal(e, logged, observer.Status().Logged, "an observer gets only committed records")
		e.settle()
		require.Equal(e, zab.Looking, leader.Status().Role)
	})
}

func TestCounterRollsOverIntoANewEpoch(t *testing.T) {
	for _, voters := range []int{1, 3} {
		scenario(t, voters, func(e *ensemble) {
			for i := 0; e.leader().Status().Epoch < 4; i++ {
				require.Less(e, i, 40)
				e.propose(e.leader(), fmt.Sprint(i))
				require.LessOrEqual(e, e.nodes[1].Status().Logged.Counter(), uint32(10))
				require.Len(e, e.nodes[1].all(), i+1)
				e.settle()
			}
		}, func(e *ensemble) { e.limits.Counter = 10 })
	}
}

func TestRecordOverTheLimitIsRefusedAndOneAtItIsReplicated(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		follower := e.followers()[0]
		require.ErrorContains(e, follower.Commit(e.Context(), make([]byte, zab.MaxRecordSize+1)), "over the limit")
		require.NoError(e, follower.Commit(e.Context(), make([]byte, zab.MaxRecordSize)))
		require.Len(e, follower.all(), 1)
	})
}

func TestAnswerOverTheLimitArrivesEmptyAndDoesNotEndTheLink(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		link, err := e.followers()[0].Link(e.Context())
		require.NoError(e, err)
		answers := make(chan []byte, 1)
		require.NoError(e, link.Ask([]byte("everything"), func(answer []byte) { answers <- answer }))
		select {
		case answer := <-answers:
			require.Empty(e, answer)
		case <-link.Done():
			e.Fatal("the link has ended")
		}
	}, func(e *ensemble) { e.answerPadding = 2 * zab.MaxRecordSize })
}

func TestEmptyRecordIsReplicatedAndSurvivesARestart(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		follower := e.followers()[0]
		e.commit(follower, "", "after")
		e.crash(follower)
		e.start(follower.id)
		e.wantEverywhere("", "after")
	})
}

func TestReplicaWhoseStateDivergesStops(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		diverged := e.leader()
		diverged.add("applied here alone")
		e.commit(diverged, "a")

		<-diverged.Done()
		require.ErrorContains(e, diverged.Err(), "diverged")
		e.wantEverywhere("a")
		require.NoError(e, e.leader().Err())
	})
}

func TestDirectoryOfAnotherEnsembleIsRefused(t *testing.T) {
	scenario(t, 3, func(e *ensemble) {
		n := e.nodes[1]
		e.crash(n)
		_, err := zab.Start(zab.Config{FS: n.disk, Dir: "data"}, &journal{})
		require.ErrorContains(e, err, "belongs to an ensemble of the voters [1 2 3], but this node is configured as standalone")
		e.start(1)
	})
}

func TestBadConfigurationNamesItsCause(t *testing.T) {
	fs, pair := txnlog.NewMemFS(), map[int]string{1: "127.0.0.1:1", 2: "127.0.0.1:2"}
	for want, cfg := range map[string]zab.Config{
		"Dir: neither Dir nor FS is set":             {},
		"ID: must be from 1 to 255, but is 256":      {ID: 256, FS: fs},
		"ID: must be from 1 to 255, but is 0":        {Peers: pair, FS: fs},
		"Peers: node 3 is not among the voters":      {ID: 3, Peers: pair, FS: fs},
		"Observer: an observer needs Peers":          {ID: 1, Peers: pair, Observer: true, FS: fs},
		"Peers: an id must be from 1 to 255":         {ID: 1, Peers: map[int]string{1: "a", 300: "b"}, FS: fs},
		"Peers: node 2 has no address":               {ID: 1, Peers: map[int]string{1: "a", 2: " "}, FS: fs},
		"Peers: nodes 1 and 2 have the same address": {ID: 1, Peers: map[int]string{1: "a", 2: "a "}, FS: fs},
		"Founders: lists the voters [1]":             {ID: 1, Peers: pair, Founders: []zab.Member{{ID: 1, Addr: "a"}}, FS: fs},
		"SnapshotEvery: must not be negative":        {SnapshotEvery: -1, FS: fs},
		"ListenAddr: is set, but":                    {ListenAddr: "127.0.0.1:1", FS: fs},
	} {
		_, err := zab.Start(cfg, &journal{})
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(*setting.Error))
	}
	_, err := zab.Start(zab.Config{ID: 1, Peers: map[int]string{1: "0.0.0.0:0"}, FS: fs}, &journal{})
	require.ErrorIs(t, err, transport.ErrUnprotected)
}

func TestTakenPortFailsTheStartAndFreesTheDirectory(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	cfg := zab.Config{
		ID: 1, Peers: map[int]string{1: taken.Addr().String()}, Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
	}
	_, err = zab.Start(cfg, &journal{})
	require.ErrorContains(t, err, "Peers: listening for peers")
	require.NoError(t, taken.Close())

	cfg.ListenAddr = "127.0.0.1:0"
	r, err := zab.Start(cfg, &journal{})
	require.NoError(t, err)
	require.NoError(t, r.Commit(t.Context(), []byte("a")))
	require.NoError(t, r.Close())
	require.ErrorIs(t, r.Commit(t.Context(), []byte("b")), zab.ErrStopped)
}

func TestWaitingForALeaderNamesTheMissingPeers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEnsemble(t, 3)
		e.start(1)
		_, err := e.start(2).Link(e.within(time.Minute))
		require.ErrorContains(t, err, `node 3 at "node3" is missing`)
		require.ErrorContains(t, err, "a first start needs every voter")

		e.commit(e.start(3), "bootstrapped")
	})
}
