package client_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/tree"
)

// pipelineReadsAndWrites checks that each read sees exactly the writes before it.
func pipelineReadsAndWrites(t *testing.T, ctx context.Context, c *client.Client) {
	path := create(t, c, "/n", "", client.Sequential)
	require.True(t, exists(t, c, path))
	tooLarge := make([]byte, client.MaxDataSize+1)
	var reads [100][]*client.Pending[client.Node]
	for version := range reads {
		if version%2 == 0 {
			reads[version] = append(reads[version], c.GetAsync(ctx, path))
		}
		if version%3 == 0 {
			reads[version] = append(reads[version], c.GetAsync(ctx, path, client.Linearizable))
		}
		if version%5 == 0 {
			c.SetAsync(ctx, path, tooLarge, tree.AnyVersion)
			c.SyncAsync(ctx)
		}
		c.SetAsync(ctx, path, nil, int32(version))
	}
	require.EqualValues(t, len(reads), await(t, ctx, c.GetAsync(ctx, path)).Stat.Version)
	for version, pending := range reads {
		for _, read := range pending {
			require.EqualValues(t, version, await(t, ctx, read).Stat.Version)
		}
	}
}

func TestReadSeesItsSessionsEarlierWritesAndNoneOfItsLaterOnes(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		pipelineReadsAndWrites(t, ctx, server.Connect())
	})
}

func TestSessionOrderHoldsOnLeaderFollowersAndObservers(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		for _, delay := range []time.Duration{0, 5 * time.Millisecond} {
			cluster.Delay(delay)
			for id := 1; id <= 4; id++ {
				pipelineReadsAndWrites(t, ctx, cluster.Connect(id))
				pipelineReadsAndWrites(t, ctx, cluster.Dial(id))
			}
		}
	}, embedtest.WithObservers(1))
}

func TestLinearizableReadAndSyncSeeWhatAPlainReadMayMiss(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		writer := cluster.Connect(cluster.Leader())
		for _, id := range []int{followerOf(cluster), 4} {
			reader := cluster.Connect(id)
			cluster.Delay(20*time.Millisecond, id)

			path := create(t, writer, "/n", "", client.Sequential)
			require.False(t, exists(t, reader, path))
			require.True(t, exists(t, reader, path, client.Linearizable))

			set(t, writer, path, "new")
			require.Empty(t, get(t, reader, path))
			require.NoError(t, reader.Sync(ctx))
			require.Equal(t, "new", get(t, reader, path))
		}
	}, embedtest.WithObservers(1))
}

func TestWaitingSessionDoesNotBlockOtherSessions(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		id := followerOf(cluster)
		busy, other := cluster.Connect(id), cluster.Connect(id)
		cluster.Delay(20 * time.Millisecond)
		busy.CreateAsync(ctx, "/a", nil)
		queued := busy.ExistsAsync(ctx, "/a")

		require.False(t, exists(t, other, "/a"))
		require.True(t, await(t, ctx, queued).Exists)
	})
}

func TestGoroutinesSharingClientsLoseNoUpdate(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		clients := []*client.Client{server.Connect(), server.Connect()}
		create(t, clients[0], "/tally", "")
		addOne := func(old []byte) ([]byte, error) { return append(old, '|'), nil }
		var workers sync.WaitGroup
		for i := range 8 {
			workers.Go(func() {
				for range 10 {
					assert.NoError(t, errOf(clients[i%2].Update(ctx, "/tally", addOne)))
					assert.NoError(t, clients[i%2].Sync(ctx))
				}
			})
		}
		workers.Wait()
		require.Len(t, get(t, clients[0], "/tally"), 80)
	})
}
