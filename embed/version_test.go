package embed_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// A futureMachine stands in for the tree of a later release.
type futureMachine struct{}

func (futureMachine) Apply([]txnlog.Record) error { return nil }
func (futureMachine) Snapshot() io.WriterTo       { return strings.NewReader("") }
func (futureMachine) Restore(io.Reader) error     { return nil }
func (futureMachine) Digest() uint64              { return 0 }

// startFutureRelease returns a lone voter that has put newer rules in force.
func startFutureRelease(t *testing.T, cfg zab.Config) *zab.Replicator {
	t.Helper()
	cfg.MachineVersion = state.LatestRules + 1
	cfg.Logger = quiet
	future, err := zab.Start(cfg, futureMachine{})
	require.NoError(t, err)
	t.Cleanup(func() { future.Close() })
	require.NoError(t, future.Commit(t.Context(), nil))
	require.Equal(t, cfg.MachineVersion, future.Status().MachineVersion)
	return future
}

func TestEveryNodeReportsTheVersionsInForce(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, _ context.Context, cluster *embedtest.Cluster) {
		cluster.Wipe(1)
		cluster.Restart(1)
		cluster.Settle()
		cluster.Restart(2)
		cluster.Settle()

		for id := 1; id <= 4; id++ {
			status := cluster.Node(id).Status()
			require.Equal(t, core.Protocol, status.Version, "node %d", id)
			require.Equal(t, state.LatestRules, status.MachineVersion, "node %d", id)
		}
	}, embedtest.WithObservers(1))
}

func TestStartRefusesTheDirectoryOfALaterRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := txnlog.NewMemFS()
		require.NoError(t, startFutureRelease(t, zab.Config{FS: disk}).Close())

		_, err := embed.Start(embed.Config{FS: disk, Logger: quiet})

		require.ErrorContains(t, err, "this node is too old")
	})
}

func TestNodeThatJoinsTheEnsembleOfALaterReleaseStopsAndSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := transport.NewNetwork()
		peers := map[int]string{1: "future"}
		future := startFutureRelease(t, zab.Config{
			ID: 1, Peers: peers, Transport: network.Host("future"), FS: txnlog.NewMemFS(),
		})

		node := start(t, embed.Config{
			ID: 2, Observer: true, Peers: peers, Transport: network.Host("old"), FS: txnlog.NewMemFS(),
		})
		time.Sleep(time.Second)

		require.ErrorContains(t, node.Err(), "this node is too old")
		require.ErrorContains(t, readyWithinASecond(t.Context(), node), "this node is too old")
		require.NoError(t, future.Commit(t.Context(), nil))
	})
}
