package embed_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/hooks"
	"github.com/zooid/zooid/tree"
)

func TestLeaderLimitsTheLogThatItKeepsForANodeThatSynchronisesSlowly(t *testing.T) {
	// catchUp returns the number of writes that the slow node makes to its own log while it catches up.
	catchUp := func(pinBytes int64) int64 {
		var slow, logged atomic.Int64
		onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
			leader, newcomer, _ := roles(cluster)
			c := cluster.Connect(leader)
			write := func(n int) {
				for range n {
					_, err := c.Set(ctx, "/", make([]byte, 1000), tree.AnyVersion)
					require.NoError(t, err)
					time.Sleep(time.Millisecond)
				}
			}
			cluster.Crash(newcomer)
			write(50)
			slow.Store(int64(newcomer))
			cluster.Restart(newcomer)
			time.Sleep(time.Second)
			write(200)
			time.Sleep(20 * time.Second)
			slow.Store(0)

			_, stat, err := cluster.Connect(newcomer).Get(ctx, "/", client.Linearizable)
			require.NoError(t, err)
			require.EqualValues(t, 250, stat.Version)
		}, embedtest.WithConfig(func(c *embed.Config) {
			limits := &hooks.Of(c.Transport).Limits
			*limits = core.DefaultLimits()
			limits.PinBytes = pinBytes
			limits.CacheBytes = 0
			limits.BatchBytes = 4000
			limits.WindowBytes = 1
			c.SnapshotEvery = 10
			id := int64(c.ID)
			c.FS = faultfs.Wrap(c.FS, func(op faultfs.Op, path string) error {
				if slow.Load() != id {
					return nil
				}
				switch {
				case op == faultfs.Sync && strings.Contains(path, "incomplete"):
					time.Sleep(2 * time.Second)
				case op == faultfs.Write && strings.Contains(path, "log"):
					logged.Add(1)
				}
				return nil
			})
		}))
		return logged.Load()
	}
	require.Greater(t, catchUp(1<<30), int64(40), "with the log kept, the node gets many batches")
	require.Less(t, catchUp(20_000), int64(10), "otherwise it starts again from a later snapshot")
}
