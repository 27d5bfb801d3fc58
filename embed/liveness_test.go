package embed_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/tree"
)

func TestIsolatedHolderStopsBeforeItsEphemeralIsDeleted(t *testing.T) {
	onLeaderAndFollower(t, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, other int) {
		holder, contender := cluster.Connect(subject), cluster.Connect(other)
		mustCreate(t, ctx, holder, "/lock", client.Ephemeral)
		var released client.OneShot
		znodeExists(t, ctx, contender, "/lock", &released)
		time.Sleep(timeout / 2)

		cluster.Isolate(subject)
		cut := time.Now()
		sent := holder.CreateAsync(ctx, "/sent", nil)
		queued := holder.GetAsync(ctx, "/lock")
		require.ErrorIs(t, failureOf(ctx, queued), client.ErrSuspended)
		stopped := time.Now()
		require.ErrorIs(t, context.Cause(holder.Context()), client.ErrSuspended)
		require.WithinRange(t, stopped, cut.Add(timeout*4/10), cut.Add(timeout*2/3))
		require.ErrorIs(t, failureOf(ctx, holder.GetAsync(ctx, "/lock")), client.ErrSuspended)
		require.ErrorIs(t, failureOf(ctx, holder.GetAsync(ctx, "/lock", client.Linearizable)), client.ErrSuspended)

		_, err := released.Wait(ctx)
		require.NoError(t, err)
		require.GreaterOrEqual(t, time.Since(stopped), timeout/3)
		mustCreate(t, ctx, contender, "/lock", client.Ephemeral)

		cluster.Heal()
		awaitState(t, ctx, holder, client.Expired)
		cluster.Settle()
		require.ErrorIs(t, failureOf(ctx, sent), client.ErrSessionExpired)
		require.NotErrorIs(t, failureOf(ctx, sent), client.ErrOutcomeUnknown)
		require.ErrorIs(t, holder.Sync(ctx), client.ErrSessionExpired)
		require.False(t, znodeExists(t, ctx, contender, "/sent"))
	})
}

func TestSessionThatResumesInTimeKeepsItsEphemeralsWatchesAndWrites(t *testing.T) {
	onLeaderAndFollower(t, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, _ int) {
		holder := cluster.Connect(subject)
		mustCreate(t, ctx, holder, "/lock", client.Ephemeral)
		var created client.OneShot
		znodeExists(t, ctx, holder, "/later", &created)
		seq := newSequenceWriter(t, ctx, holder)

		cluster.Isolate(subject)
		seq.add(ctx, 3)
		awaitState(t, ctx, holder, client.Suspended)
		seq.add(ctx, 3)
		synced := holder.SyncAsync(ctx)
		cluster.Heal()

		require.NoError(t, failureOf(ctx, synced))
		require.Equal(t, client.Reconnected, holder.State())
		seq.verify(t, ctx, holder)
		time.Sleep(2 * timeout)
		require.True(t, znodeExists(t, ctx, holder, "/lock"))
		mustCreate(t, ctx, holder, "/later")
		_, err := created.Wait(ctx)
		require.NoError(t, err)
	})
}

func TestPausedHolderReadsNothingStaleAndLearnsOfItsExpiry(t *testing.T) {
	onLeaderAndFollower(t, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, other int) {
		holder, contender := cluster.Connect(subject), cluster.Connect(other)
		mustCreate(t, ctx, holder, "/lock", client.Ephemeral)
		cluster.Pause(subject)
		time.Sleep(2 * timeout)
		mustCreate(t, ctx, contender, "/lock", client.Ephemeral)

		require.ErrorIs(t, failureOf(ctx, holder.GetAsync(ctx, "/lock")), client.ErrSuspended)
		fenced := holder.DeleteAsync(ctx, "/lock", tree.AnyVersion)
		cluster.Resume(subject)
		require.ErrorIs(t, failureOf(ctx, fenced), client.ErrSessionExpired)
		require.True(t, znodeExists(t, ctx, contender, "/lock"))
	})
}

func TestLeaderThatWakesFromAPauseExpiresNoSession(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, _ context.Context, cluster *embedtest.Cluster) {
		c := cluster.Connect(1)
		cluster.Pause(1)
		time.Sleep(3 * timeout)
		cluster.Resume(1)
		cluster.Settle()
		require.Equal(t, client.Reconnected, c.State(), "the client is told that its lease ran out")
	})
}

func TestSessionsAndEphemeralsSurviveElections(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		holder := cluster.Connect(4, client.WithSessionTimeout(2*time.Second))
		live := holder.Context()
		mustCreate(t, ctx, holder, "/lock", client.Ephemeral)
		for range 3 {
			leader := cluster.Leader()
			cluster.Isolate(leader)
			time.Sleep(3 * time.Second)
			cluster.Heal()
			cluster.Restart(leader)
			cluster.Settle()
			cluster.Restart(cluster.Leader())
			cluster.Settle()
		}
		require.NoError(t, live.Err())
		require.True(t, znodeExists(t, ctx, holder, "/lock"))
	}, embedtest.WithObservers(1))
}

func TestSessionsOutliveALongLossOfQuorum(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		c := cluster.Connect(1)
		mustCreate(t, ctx, c, "/lock", client.Ephemeral)
		cluster.Crash(2)
		cluster.Crash(3)
		time.Sleep(3 * timeout)
		require.Equal(t, client.Suspended, c.State())

		cluster.Restart(2)
		awaitState(t, ctx, c, client.Reconnected)
		require.True(t, znodeExists(t, ctx, c, "/lock"))
	})
}

func TestCrashedNodesEphemeralsAreDeletedInOneTransactionAfterTheTimeout(t *testing.T) {
	onLeaderAndFollower(t, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, other int) {
		witness, holder := cluster.Connect(other), cluster.Connect(subject)
		var gone [3]client.OneShot
		for i := range gone {
			mustCreate(t, ctx, holder, fmt.Sprint("/", i), client.Ephemeral)
			znodeExists(t, ctx, witness, fmt.Sprint("/", i), &gone[i])
		}
		cluster.Crash(subject)
		crashed := time.Now()

		zxids := map[int64]bool{}
		for i := range gone {
			event, err := gone[i].Wait(ctx)
			require.NoError(t, err)
			zxids[event.Zxid] = true
		}
		require.Len(t, zxids, 1)
		require.WithinRange(t, time.Now(), crashed.Add(timeout), crashed.Add(timeout+time.Second))
		require.Equal(t, 1, cluster.Node(other).Status().Sessions)
	})
}

func TestShortestSessionTimeoutHoldsOnASlowNetwork(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, _ context.Context, cluster *embedtest.Cluster) {
		_, follower, _ := roles(cluster)
		cluster.Delay(10 * time.Millisecond)
		c := cluster.Connect(follower, client.WithSessionTimeout(time.Nanosecond))
		require.Equal(t, 400*time.Millisecond, c.SessionTimeout())
		time.Sleep(5 * time.Second)
		require.Equal(t, client.Connected, c.State())
	}, embedtest.WithConfig(func(cfg *embed.Config) { cfg.MinSessionTimeout = 400 * time.Millisecond }))
}

func TestNewLeaderDeletesATTLZnodeCreatedUnderTheOldLeader(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		leader, follower, _ := roles(cluster)
		c := cluster.Connect(follower)
		mustCreate(t, ctx, c, "/lease", client.WithTTL(time.Second))
		cluster.Crash(leader)
		time.Sleep(3 * time.Second)
		require.False(t, znodeExists(t, ctx, c, "/lease"))
	})
}
