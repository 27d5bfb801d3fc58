package embed_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

func TestAcceptedWriteIsReplicatedAndReplayedUnderALowerLimit(t *testing.T) {
	const least = 1 << 10
	limits := map[int]int{1: 1 << 20, 2: least, 3: least}
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		c := cluster.Dial(1)
		value := make([]byte, limits[1]-24-1) // the largest value that fits in a request
		_, err := c.Set(ctx, "/", value, tree.AnyVersion)
		require.NoError(t, err)
		require.NoError(t, c.Close())

		limits[1] = least
		for id := range limits {
			cluster.Restart(id)
		}
		for id := range limits {
			data, _, err := cluster.Connect(id).Get(ctx, "/", client.Linearizable)
			require.NoError(t, err)
			require.Equal(t, len(value), len(data))
		}
	}, embedtest.WithConfig(func(cfg *embed.Config) { cfg.ClientPort.MaxRequestSize = limits[cfg.ID] }))
}

func TestSessionWhoseEphemeralPathsExceedOneRecordIsClosedAndReplayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := embed.Config{FS: txnlog.NewMemFS()}
		node := start(t, cfg)
		c := connect(t, node)
		before := node.Status().Znodes
		const nameSize = 60 << 10
		for i := range zab.MaxRecordSize/nameSize + 1 {
			mustCreate(t, t.Context(), c, fmt.Sprint("/", i, strings.Repeat("x", nameSize)), client.Ephemeral)
		}
		require.NoError(t, c.Close())
		require.NoError(t, node.Close())

		node = start(t, cfg)
		require.NoError(t, connect(t, node).Sync(t.Context()))
		require.Equal(t, before, node.Status().Znodes)
	})
}

func TestOldSnapshotsArePurgedWithoutBeingAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := embed.Config{FS: txnlog.NewMemFS(), Dir: "data", SnapshotEvery: 5}
		c := connect(t, start(t, cfg))
		for range 50 {
			mustCreate(t, t.Context(), c, "/", client.Sequential)
			synctest.Wait()
		}
		files, err := cfg.FS.List(cfg.Dir)
		require.NoError(t, err)
		require.Len(t, slices.DeleteFunc(files, func(name string) bool { return !strings.HasPrefix(name, "snapshot") }), 2)
	})
}
