package embed_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/zab"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

func value(size int) []byte { return bytes.Repeat([]byte("v"), size) }

// smallMemoryOn gives one node room for a tree of 100 KiB.
func smallMemoryOn(id int) embedtest.Option {
	return embedtest.WithConfig(func(c *embed.Config) {
		if c.ID == id {
			c.MaxTreeBytes = 100 * kib
		}
	})
}

// addZnodes creates the given number of znodes under /data, and returns the first error.
func addZnodes(ctx context.Context, c *client.Client, count, size int) error {
	data := value(size)
	for range count {
		if _, err := c.Create(ctx, "/data/n", data, client.Sequential, client.Parents); err != nil {
			return err
		}
	}
	return nil
}

func requireLockWorks(t *testing.T, ctx context.Context, c *client.Client) {
	t.Helper()
	hold, err := recipe.Lock(ctx, c, "/locks/job")
	require.NoError(t, err)
	require.NoError(t, hold.Release())
}

// requireAllRunAndAgree waits until every node has applied every write.
func requireAllRunAndAgree(t *testing.T, cluster *embedtest.Cluster) {
	t.Helper()
	cluster.Settle()
	want := cluster.Node(cluster.Leader()).Status()
	for _, n := range want.Nodes {
		require.NoError(t, cluster.Node(n.ID).Err())
		require.Equal(t, want.TreeBytes, cluster.Node(n.ID).Status().TreeBytes)
	}
}

func TestSmallestVoterStopsGrowthOnEveryNodeUntilThereIsRoom(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		time.Sleep(time.Second)
		wantRefusal(t, addZnodes(ctx, cluster.Connect(1), 20, 10*kib), client.ErrNoSpace, "memory of node 2 (MaxTreeBytes")
		cluster.Settle()
		for id := 1; id <= 4; id++ {
			status := cluster.Node(id).Status()
			require.True(t, status.Full)
			require.Equal(t, zab.StateLimit{Bytes: 100 * kib, Node: 2, Resource: zab.Memory}, status.StateLimit)
			require.ErrorIs(t, addZnodes(ctx, cluster.Connect(id), 1, 0), client.ErrNoSpace)
			require.ErrorIs(t, addZnodes(ctx, cluster.Dial(id), 1, 0), client.ErrQuotaExceeded)
		}

		c := cluster.Dial(3)
		require.NoError(t, c.DeleteAll(ctx, "/data"))
		require.NoError(t, addZnodes(ctx, c, 5, 10*kib))
		requireAllRunAndAgree(t, cluster)
	}, smallMemoryOn(2), embedtest.WithObservers(1))
}

func TestFullTreeAcceptsWhatDoesNotGrowIt(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		const path = "/data/n0000000000"
		require.NoError(t, addZnodes(ctx, cluster.Connect(1), 1, 200*kib))
		for _, c := range []*client.Client{cluster.Connect(1), cluster.Dial(1)} {
			_, err := c.Set(ctx, path, value(200*kib), tree.AnyVersion)
			require.NoError(t, err)
			_, err = c.Set(ctx, path, value(200*kib+1), tree.AnyVersion)
			require.ErrorIs(t, err, client.ErrQuotaExceeded)
			_, err = c.Create(ctx, "/data", nil)
			require.ErrorIs(t, err, client.ErrNodeExists, "clients rely on this when they create parents")
			_, err = c.Create(ctx, "/large", value(10*kib), client.Ephemeral)
			require.ErrorIs(t, err, client.ErrQuotaExceeded)

			_, err = c.Multi(ctx, client.DeleteOp(path, tree.AnyVersion), client.CreateOp(path, value(200*kib)))
			require.NoError(t, err)
			_, err = c.Multi(ctx, client.CheckOp(path, tree.AnyVersion), client.CreateOp("/new", nil))
			require.ErrorIs(t, err, client.ErrQuotaExceeded)
			refused, _ := errors.AsType[*tree.MultiError](err)
			require.Equal(t, 1, refused.Index)

			requireLockWorks(t, ctx, c)
		}
	}, smallMemoryOn(1))
}

func TestSessionThatFillsTheTreeWithEphemeralsIsStoppedAndOthersStillLock(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		c := cluster.Connect(1)
		var err error
		for i := 0; err == nil && i < 1000; i++ {
			_, err = c.Create(ctx, fmt.Sprint("/e", i), value(3*kib), client.Ephemeral)
		}
		require.ErrorIs(t, err, client.ErrNoSpace)
		requireLockWorks(t, ctx, cluster.Connect(1))
		require.NoError(t, c.Close())
		require.NoError(t, addZnodes(ctx, cluster.Connect(1), 1, kib))
	}, smallMemoryOn(1))
}

func TestNodeThatRestartsFarOverItsLimitGrantsLocksAndDeletes(t *testing.T) {
	var limit int64
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		require.NoError(t, addZnodes(ctx, cluster.Connect(1), 30, 100*kib))
		limit = 100 * kib
		cluster.Restart(1)
		c := cluster.Connect(1)
		cluster.Settle()
		require.ErrorIs(t, addZnodes(ctx, c, 1, 0), client.ErrNoSpace)
		requireLockWorks(t, ctx, c)
		require.NoError(t, c.DeleteAll(ctx, "/data"))
		require.NoError(t, addZnodes(ctx, c, 1, 0))
	}, embedtest.WithConfig(func(c *embed.Config) { c.MaxTreeBytes = limit }))
}

func TestLimitOfAVoterThatIsNotHeardStillCounts(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		time.Sleep(time.Second)
		cluster.Stop(3)
		cluster.Restart(2) // it now knows of node 3 only through node 1
		c := cluster.Connect(2)
		time.Sleep(time.Second)
		wantRefusal(t, addZnodes(ctx, c, 20, 10*kib), client.ErrNoSpace, "memory of node 3")
	}, smallMemoryOn(3))
}

func TestDefaultLimitFollowsGOMEMLIMIT(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, _ context.Context, cluster *embedtest.Cluster) {
		limitWith := func(memory int64) int64 {
			defer debug.SetMemoryLimit(debug.SetMemoryLimit(memory))
			time.Sleep(10 * time.Second)
			return cluster.Node(1).Status().StateLimit.Bytes
		}
		require.EqualValues(t, 128*mib, limitWith(512*mib))
		require.Positive(t, limitWith(math.MaxInt64), "the machine's memory is a limit too")
	})
}

func TestGrowthIsRefusedBeforeTheDiskFillsAndOtherWritesNeverEnd(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		cluster.LimitDisk(1, 96*mib)
		c := cluster.Connect(1)
		time.Sleep(time.Second)
		wantRefusal(t, addZnodes(ctx, c, 100, 512*kib), client.ErrNoSpace, "disk of node 1")
		data := value(512 * kib)
		for range 250 { // more than the disk can hold
			_, err := c.Set(ctx, "/data/n0000000000", data, tree.AnyVersion)
			require.NoError(t, err)
		}
		require.NoError(t, c.DeleteAll(ctx, "/data"))
		require.NoError(t, addZnodes(ctx, c, 1, 512*kib))
	})
}

func TestEnsembleOutlastsAnotherProgramFillingOneDisk(t *testing.T) {
	onLeaderAndFollower(t, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, other int) {
		c := cluster.Connect(other)
		require.NoError(t, addZnodes(ctx, c, 1, mib/2))
		cluster.LimitDisk(subject, 1)
		data := value(mib / 2)
		for range 40 { // more than the node has preallocated
			_, err := c.Set(ctx, "/data/n0000000000", data, tree.AnyVersion)
			require.NoError(t, err)
		}
		time.Sleep(20 * time.Second)
		wantRefusal(t, addZnodes(ctx, c, 1, 0), client.ErrNoSpace, fmt.Sprint("disk of node ", subject))
		requireLockWorks(t, ctx, c)
		require.Error(t, readyWithinASecond(ctx, cluster.Node(subject)))

		cluster.LimitDisk(subject, 0)
		time.Sleep(time.Second)
		require.NoError(t, addZnodes(ctx, c, 1, 0))
		requireAllRunAndAgree(t, cluster)
	})
}

func TestFollowerWaitsForRoomForTheLeadersSnapshot(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		leader, follower, _ := roles(cluster)
		cluster.Stop(follower)
		c := cluster.Connect(leader)
		for range 4 {
			require.NoError(t, addZnodes(ctx, c, 5, kib))
			cluster.Settle() // lets each snapshot finish, so that the leader purges the log that the follower lacks
		}
		cluster.LimitDisk(follower, 1)
		cluster.Restart(follower)
		time.Sleep(10 * time.Second)
		require.Equal(t, zab.Looking, cluster.Node(follower).Status().Role)

		cluster.LimitDisk(follower, 0)
		requireAllRunAndAgree(t, cluster)
		require.Equal(t, "SNAP", cluster.Node(follower).Status().LastSync)
	}, embedtest.WithConfig(func(c *embed.Config) { c.SnapshotEvery = 5 }))
}

func TestRestartOnAFullDiskSkipsTheSnapshotOfDeletedZnodes(t *testing.T) {
	snapshotEvery := math.MaxInt
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		c := cluster.Connect(1)
		require.NoError(t, addZnodes(ctx, c, 100, 512*kib))
		require.NoError(t, c.DeleteAll(ctx, "/data"))
		cluster.Stop(1)

		snapshotEvery = 90 // which the replay reaches while the tree is large
		cluster.FillDisk(1, 4*mib)
		cluster.Restart(1)
		c = cluster.Connect(1)
		time.Sleep(10 * time.Second)
		require.NoError(t, addZnodes(ctx, c, 1, kib))
		requireAllRunAndAgree(t, cluster)
	}, embedtest.WithConfig(func(c *embed.Config) { c.SnapshotEvery = snapshotEvery }))
}
