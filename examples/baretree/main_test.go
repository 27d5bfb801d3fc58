package main

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/watch"
)

func TestEphemeralLivesWhileRenewedAndThenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out))

		var printed string
		_, err := fmt.Sscanf(out.String(), `node 1 holds /worker with a timeout of 1s, and node 2 watches it
after 2s of renewals, node 2 has had 0 events
%s after the last renewal, node 2 sees /worker deleted
`, &printed)
		require.NoError(t, err, out.String())
		outlived, err := time.ParseDuration(printed)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, outlived, leaseTimeout)
		assert.Less(t, outlived, leaseTimeout*5/4)
	})
}

func startEnsemble(t *testing.T, network *transport.Network) (leader, follower *node) {
	nodes := map[int]*node{}
	for id := 1; id <= 3; id++ {
		n, err := startNode(inMemory(id, network))
		require.NoError(t, err)
		t.Cleanup(func() { n.Close() })
		nodes[id] = n
	}
	require.NoError(t, nodes[1].Sync(t.Context()))
	id := nodes[1].Status().Leader
	return nodes[id], nodes[id%3+1]
}

func TestNewLeaderTakesOverRenewalAndExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		network := transport.NewNetwork()
		leader, follower := startEnsemble(t, network)
		worker, err := follower.claim(ctx, "/worker")
		require.NoError(t, err)

		network.Isolate(strconv.Itoa(leader.Status().ID))
		require.NoError(t, worker.hold(ctx, 3*leaseTimeout))
		_, err = follower.claim(ctx, "/worker")
		require.ErrorIs(t, err, errNotClaimed)

		time.Sleep(2 * leaseTimeout)
		assert.ErrorIs(t, worker.renew(ctx), errNotRenewed)
		_, err = follower.claim(ctx, "/worker")
		assert.NoError(t, err)
	})
}

func TestRestoringASnapshotKeepsSessionsAndFiresMissedWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		leader, _ := startEnsemble(t, transport.NewNetwork())
		kept, err := leader.claim(ctx, "/kept")
		require.NoError(t, err)
		_, err = leader.claim(ctx, "/dropped")
		require.NoError(t, err)

		laggard := newState()
		catchUp := func() {
			var written bytes.Buffer
			_, err := leader.state.Snapshot().WriteTo(&written)
			require.NoError(t, err)
			require.NoError(t, laggard.Restore(&written))
			require.Equal(t, leader.state.Digest(), laggard.Digest())
		}
		catchUp()
		keptChanged, err := laggard.watchData("/kept")
		require.NoError(t, err)
		droppedChanged, err := laggard.watchData("/dropped")
		require.NoError(t, err)

		require.NoError(t, kept.hold(ctx, 2*leaseTimeout))
		catchUp()
		assert.True(t, laggard.owns(kept.token, "/kept"))
		assert.Empty(t, keptChanged)
		assert.Equal(t, watch.Deleted, <-droppedChanged)
	})
}
