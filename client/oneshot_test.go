package client_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
)

func requireDataChanged(t *testing.T, server *testserver.Server, zxid int64, got client.Event) {
	t.Helper()
	if server.External() && got.Zxid == 0 { // ZooKeeper 3.8 gives an event no zxid
		zxid = 0
	}
	require.Equal(t, client.Event{Type: client.NodeDataChanged, Path: "/a", Zxid: zxid}, got)
}

func TestOneShotFiresForTheFirstChangeToWhatItsReadSaw(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		var created, data, stat, list, deleted client.OneShot
		require.False(t, exists(t, c, "/a", &created))
		create(t, c, "/a", "")
		require.True(t, fired(&created), "the event comes before the reply")

		get(t, c, "/a", &data)
		exists(t, c, "/a", &stat)
		children(t, c, "/a", &list)
		await(t, ctx, c.SetACLAsync(ctx, "/a", acl.Open(), 0))
		zxid := set(t, c, "/a", "first").Mzxid
		set(t, c, "/a", "second")
		require.False(t, fired(&list))
		create(t, c, "/a/b", "")
		children(t, c, "/a/b", &deleted)
		require.NoError(t, c.Delete(ctx, "/a/b", 0))

		require.Equal(t, client.NodeCreated, await(t, ctx, &created).Type)
		requireDataChanged(t, server, zxid, await(t, ctx, &data))
		require.Equal(t, await(t, ctx, &data), await(t, ctx, &stat))
		require.Equal(t, client.NodeChildrenChanged, await(t, ctx, &list).Type)
		require.Equal(t, client.NodeDeleted, await(t, ctx, &deleted).Type)
	})
}

func TestOneShotQueuedBehindAWriteFiresOnlyForLaterWrites(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		var changed client.OneShot
		c.CreateAsync(ctx, "/a", nil)
		c.GetAsync(ctx, "/a", &changed)
		stat := set(t, c, "/a", "")
		requireDataChanged(t, server, stat.Mzxid, await(t, ctx, &changed))
	})
}

func TestFailedReadAndStoppedOneShotWatchNothing(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		var failed, stopped, queued client.OneShot
		require.ErrorIs(t, errOfRead(c.Get(ctx, "/a", &failed)), client.ErrNoNode)
		require.ErrorIs(t, errOfRead(c.Children(ctx, "/a", &failed)), client.ErrNoNode)
		exists(t, c, "/a", &stopped)
		stopped.Stop()
		c.ExistsAsync(ctx, "/a", &queued, client.Linearizable)
		queued.Stop()

		create(t, c, "/a/b", "", client.Parents)
		require.False(t, fired(&failed) || fired(&stopped) || fired(&queued))
	})
}

func TestOneShotPrefersItsEventToAnEndedContext(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		ended, cancel := context.WithCancel(ctx)
		cancel()
		var created client.OneShot
		exists(t, c, "/a", &created)
		require.ErrorIs(t, errOf(created.Wait(ended)), context.Canceled)

		create(t, c, "/a", "")
		for range 20 {
			require.Equal(t, "/a", await(t, ended, &created).Path)
		}
	})
}

func TestDefaultWatcherGetsStatesAndOneEventPerChangeInOrder(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		events := make(chan string, 10)
		c := server.Connect(client.WithWatcher(func(e client.Event) {
			if e.Type == client.StateChanged {
				events <- e.State.String()
			} else {
				events <- fmt.Sprint(e.Type, " ", e.Path)
			}
			if e.State.Final() {
				close(events)
			}
		}))
		create(t, c, "/a", "")
		get(t, c, "/a", client.DefaultWatch)
		children(t, c, "/a", client.DefaultWatch)
		children(t, c, "/", client.DefaultWatch)
		require.NoError(t, c.Delete(ctx, "/a", 0))
		create(t, c, "/a", "")
		require.NoError(t, c.Close())

		var got []string
		for e := range events {
			got = append(got, e)
		}
		require.Equal(t, []string{"connecting", "connected", "deleted /a", "children changed /", "closed"}, got)
	})
}

func TestDefaultWatcherMayUseAndCloseItsClient(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		var c *client.Client
		closed := make(chan error)
		c = server.Connect(client.WithWatcher(func(e client.Event) {
			if e.Type == client.NodeCreated {
				closed <- errors.Join(c.Delete(ctx, e.Path, 0), c.Close())
			}
		}))
		exists(t, c, "/a", client.DefaultWatch)
		create(t, server.Connect(), "/a", "")
		require.NoError(t, <-closed)
	})
}

func TestWatchesAreRemovedWhenStoppedOrClosed(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		c := cluster.Connect(1, client.WithWatcher(func(client.Event) {}))
		watches := func() int { return cluster.Node(1).Status().Watches }
		var once client.OneShot
		exists(t, c, "/a", &once)
		exists(t, c, "/b", &once)
		events := follow(t, c.Watch(ctx, "/a"))
		events.next()
		require.Equal(t, 3, watches())

		create(t, c, "/a", "")
		once.Stop()
		events.stop()
		require.Zero(t, watches())

		get(t, c, "/a", client.DefaultWatch)
		children(t, c, "/a", new(client.OneShot))
		follow(t, c.Watch(ctx, "/", client.Recursive)).next()
		require.NoError(t, c.Close())
		require.Zero(t, watches())
	})
}
