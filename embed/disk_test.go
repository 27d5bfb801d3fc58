package embed_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// hung is a sync time that outlasts every test.
const hung = 24 * time.Hour

// syncTimes holds how long a sync takes on each node's disk, by id.
type syncTimes [6]atomic.Int64

// set changes the sync time of the given nodes, including that of syncs that are in progress.
func (s *syncTimes) set(d time.Duration, ids ...int) {
	for _, id := range ids {
		s[id].Store(int64(d))
	}
}

// wait blocks for the node's sync time plus up to a fifth at random, since real disks are never exactly equal.
func (s *syncTimes) wait(ctx context.Context, id int) {
	began := time.Now()
	factor := 1 + rand.Float64()/5
	for ctx.Err() == nil && float64(time.Since(began)) < factor*float64(s[id].Load()) {
		time.Sleep(10 * time.Millisecond)
	}
}

func onSlowDisks(t *testing.T, voters int, test func(*testing.T, context.Context, *embedtest.Cluster, *syncTimes)) {
	synctest.Test(t, func(t *testing.T) {
		var disks syncTimes
		cluster := embedtest.NewCluster(t, voters, embedtest.WithConfig(func(cfg *embed.Config) {
			id := cfg.ID
			cfg.FS = faultfs.Wrap(cfg.FS, func(op faultfs.Op, _ string) error {
				if op == faultfs.Sync {
					disks.wait(t.Context(), id)
				}
				return nil
			})
		}))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		test(t, ctx, cluster, &disks)
	})
}

func readyWithinASecond(ctx context.Context, node *embed.Node) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return node.Ready(ctx)
}

func TestNodeStopsWithinASecondOfLosingItsDataDirectory(t *testing.T) {
	for name, lose := range map[string]func(dir string) error{
		"removed": os.RemoveAll,
		"renamed": func(dir string) error { return os.Rename(dir, dir+".old") },
		"emptied": func(dir string) error {
			entries, err := os.ReadDir(dir)
			for i := 0; err == nil && i < len(entries); i++ {
				err = os.Remove(filepath.Join(dir, entries[i].Name()))
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "data")
				node := start(t, embed.Config{Dir: dir})
				c := connect(t, node)
				mustCreate(t, t.Context(), c, "/before")
				time.Sleep(2 * time.Second)
				synctest.Wait()

				require.NoError(t, lose(dir))
				time.Sleep(time.Second)

				require.ErrorContains(t, node.Err(), "has been removed or renamed")
				require.ErrorContains(t, node.Err(), dir)
				_, err := c.Create(t.Context(), "/after", nil)
				require.Error(t, err)
			})
		})
	}
}

// newestSegment returns the path and the content of a log's last file.
func newestSegment(t *testing.T, disk txnlog.FS, dir string) (path string, content []byte) {
	t.Helper()
	names, err := disk.List(dir)
	require.NoError(t, err)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "log-") })
	path = filepath.Join(dir, names[len(names)-1])
	file, err := disk.Open(path)
	require.NoError(t, err)
	defer file.Close()
	size, err := file.Size()
	require.NoError(t, err)
	content = make([]byte, size)
	_, err = file.ReadAt(content, 0)
	require.NoError(t, err)
	return path, content
}

func TestPowerCutThatCorruptsTheBlockBeingWrittenLosesNoAcknowledgedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const blockSize = 4 << 10
		disk := txnlog.NewMemFS()
		c := connect(t, start(t, embed.Config{FS: disk, Dir: "data"}))
		mustCreate(t, t.Context(), c, "/jobs")
		for range 50 {
			mustCreate(t, t.Context(), c, "/jobs/", client.Sequential)
			synctest.Wait()
		}
		crashed := disk.AfterCrash(nil)

		// One more write shows which block the disk would have been writing.
		mustCreate(t, t.Context(), c, "/next")
		path, before := newestSegment(t, crashed, "data")
		samePath, after := newestSegment(t, disk, "data")
		require.Equal(t, path, samePath)
		offset := 0
		for slices.Equal(before[offset:offset+blockSize], after[offset:offset+blockSize]) {
			offset += blockSize
		}
		file, err := crashed.Open(path)
		require.NoError(t, err)
		_, err = file.WriteAt(slices.Repeat([]byte{0xa5}, blockSize), int64(offset))
		require.NoError(t, err)
		require.NoError(t, file.Close())

		node := start(t, embed.Config{FS: crashed, Dir: "data"})
		jobs, _, err := connect(t, node).Children(t.Context(), "/jobs")
		require.NoError(t, err)
		require.Len(t, jobs, 50)
		require.False(t, node.Status().Damaged)
	})
}

func TestEquallySlowDisksCauseNoElection(t *testing.T) {
	for _, each := range []time.Duration{1500 * time.Millisecond, 2100 * time.Millisecond, 12 * time.Second} {
		t.Run(each.String(), func(t *testing.T) {
			onSlowDisks(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, disks *syncTimes) {
				cluster.Delay(time.Millisecond)
				c := cluster.Connect(1)
				epoch := cluster.Node(1).Status().Epoch

				disks.set(each, 1, 2, 3)
				var creates []*client.Pending[string]
				for i := range 1200 {
					creates = append(creates, c.CreateAsync(ctx, fmt.Sprint("/n", i), nil))
					time.Sleep(100 * time.Millisecond)
				}

				for _, create := range creates {
					require.NoError(t, failureOf(ctx, create))
				}
				require.Equal(t, epoch, cluster.Node(1).Status().Epoch)
			})
		})
	}
}

func TestWinnerOfAnElectionWithAHungDiskCostsUnderThreeSeconds(t *testing.T) {
	onSlowDisks(t, 5, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, disks *syncTimes) {
		require.NoError(t, cluster.Node(5).HandOver(ctx, 5))
		c := cluster.Connect(1)
		time.Sleep(time.Second)

		disks.set(hung, 4) // among equals the highest id wins
		cluster.Crash(5)
		crashedAt := time.Now()
		mustCreate(t, ctx, c, "/after")

		require.Less(t, time.Since(crashedAt), 3*time.Second)
	})
}

func TestLeaderWhoseDiskAloneIsSlowIsReplaced(t *testing.T) {
	for name, each := range map[string]time.Duration{"very slow": 3 * time.Second, "hung": hung} {
		t.Run(name, func(t *testing.T) {
			onSlowDisks(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, disks *syncTimes) {
				leader, follower, _ := roles(cluster)
				writes := newSequenceWriter(t, ctx, cluster.Connect(follower))

				disks.set(each, leader)
				writes.add(ctx, 10)
				time.Sleep(3 * time.Second)
				require.NotEqual(t, leader, cluster.Leader())

				epoch := cluster.Node(follower).Status().Epoch
				for range 30 {
					writes.add(ctx, 1)
					time.Sleep(time.Second)
				}
				writes.verify(t, ctx, writes.client)
				require.Equal(t, epoch, cluster.Node(follower).Status().Epoch, "one election is enough")
			})
		})
	}
}

func TestLeaderWithAHungDiskStaysWhenNoOtherQuorumExistsAndIsNotReady(t *testing.T) {
	onSlowDisks(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, disks *syncTimes) {
		leader, follower, third := roles(cluster)
		node := cluster.Node(leader)
		c := cluster.Connect(follower)
		epoch := node.Status().Epoch
		cluster.Crash(third)

		disks.set(hung, leader)
		create := c.CreateAsync(ctx, "/patient", nil)
		time.Sleep(30 * time.Second)

		require.Equal(t, zab.Leading, node.Status().Role)
		stalled := fmt.Sprintf("the disk of node %d has stalled", leader)
		require.ErrorContains(t, readyWithinASecond(ctx, node), stalled)
		require.Regexp(t, "^503 .*"+stalled, get(node.Handler(), "/ready"))

		disks.set(0, leader)
		require.NoError(t, failureOf(ctx, create))
		require.NoError(t, readyWithinASecond(ctx, node))
		require.Equal(t, epoch, node.Status().Epoch)
	})
}

func TestFollowerWithAHungDiskLeavesAndReturnsWhenTheDiskRecovers(t *testing.T) {
	onSlowDisks(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, disks *syncTimes) {
		leader, follower, _ := roles(cluster)
		node := cluster.Node(follower)
		c := cluster.Connect(leader)
		epoch := node.Status().Epoch

		disks.set(hung, follower)
		mustCreate(t, ctx, c, "/meanwhile")
		time.Sleep(11 * time.Second)

		for range 20 {
			require.Equal(t, zab.Looking, node.Status().Role)
			require.Error(t, readyWithinASecond(ctx, node))
		}

		disks.set(0, follower)
		require.True(t, znodeExists(t, ctx, cluster.Connect(follower), "/meanwhile"))
		require.Equal(t, epoch, node.Status().Epoch)
	})
}

func TestFollowerThatLeftBecauseOfItsDiskSaysSo(t *testing.T) {
	onSlowDisks(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, disks *syncTimes) {
		leader, follower, _ := roles(cluster)

		disks.set(hung, follower)
		mustCreate(t, ctx, cluster.Connect(leader), "/meanwhile")
		time.Sleep(11 * time.Second)

		require.ErrorContains(t, readyWithinASecond(ctx, cluster.Node(follower)), "disk has stalled")
	})
}
