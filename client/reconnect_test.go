package client_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/tree"
)

func TestReconnectionKeepsTheSessionItsCredentialsAndItsWaitingWrites(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect(as("ann:a"))
		create(t, c, "/a", "old", client.Ephemeral, client.WithACL(acl.CreatorAll()))
		first := c.Context()

		reconnect := server.Disconnect(c)
		require.ErrorIs(t, context.Cause(first), client.ErrSuspended)
		require.ErrorIs(t, errOfRead(c.Get(ctx, "/a")), client.ErrSuspended)
		write := c.SetAsync(ctx, "/a", []byte("new"), 0)
		sync := c.SyncAsync(ctx)
		reconnect()

		require.Equal(t, c.SessionID(), await(t, ctx, write).EphemeralOwner)
		await(t, ctx, sync)
		require.Equal(t, "new", get(t, c, "/a"))
		require.Equal(t, client.Reconnected, c.State())
		require.NoError(t, c.Context().Err())
	})
}

func TestOneShotsFireForChangesMissedWhileDisconnectedAndOtherwiseRemain(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, writer := server.Connect(), server.Connect()
		watchAll := func(dir string) map[client.EventType]*client.OneShot {
			create(t, c, dir+"/deleted", "", client.Parents)
			var created, deleted, data, list client.OneShot
			exists(t, c, dir+"/new", &created)
			get(t, c, dir+"/deleted", &deleted)
			get(t, c, dir, &data)
			children(t, c, dir, &list)
			return map[client.EventType]*client.OneShot{
				client.NodeCreated:         &created,
				client.NodeDeleted:         &deleted,
				client.NodeDataChanged:     &data,
				client.NodeChildrenChanged: &list,
			}
		}
		change := func(dir string) {
			await(t, ctx, writer.MultiAsync(ctx,
				client.CreateOp(dir+"/new", nil), client.DeleteOp(dir+"/deleted", 0), client.SetOp(dir, nil, 0)))
		}
		missed, later := watchAll("/missed"), watchAll("/later")

		reconnect := server.Disconnect(c)
		change("/missed")
		reconnect()
		exists(t, c, "/")
		for want := range missed {
			require.True(t, fired(missed[want]), "the event comes before any reply")
			require.Equal(t, want, await(t, ctx, missed[want]).Type)
			require.False(t, fired(later[want]))
		}
		change("/later")
		for want := range later {
			require.Equal(t, want, await(t, ctx, later[want]).Type)
		}
	})
}

func TestMoreWatchesThanFitInAnyRequestAreRestored(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, writer := server.Connect(), server.Connect()
		path := func(i int) string { return fmt.Sprint("/", i, strings.Repeat("x", 16<<10)) }
		watches := make([]client.OneShot, 300)
		for i := range watches {
			exists(t, c, path(i), &watches[i])
		}
		server.Disconnect(c)()
		for i := 0; i < len(watches); i += 13 {
			create(t, writer, path(i), "")
			require.Equal(t, client.NodeCreated, await(t, ctx, &watches[i]).Type)
		}
	})
}

func TestExpiryIsFinalAndEndsEverything(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, other := server.Connect(client.WithSessionTimeout(3*time.Second)), server.Connect()
		create(t, c, "/a", "mine", client.Ephemeral)
		var never, gone client.OneShot
		exists(t, c, "/never", &never)
		exists(t, other, "/a", &gone)
		events := follow(t, c.Watch(ctx, "/a"))
		events.next()

		server.Expire(c)
		require.Equal(t, client.Expired, c.State())
		events.want("stale /a=mine")
		events.wantEnd(client.ErrSessionExpired)
		for _, err := range []error{
			context.Cause(c.Context()), errOf(never.Wait(ctx)), c.Delete(ctx, "/a", 0), errOfRead(c.Get(ctx, "/")),
		} {
			require.ErrorIs(t, err, client.ErrSessionExpired)
			require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
		}
		require.Equal(t, client.NodeDeleted, await(t, ctx, &gone).Type)
	})
}

func TestClientOfASurvivingNodeSeesNothingOfALeadersCrash(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		leader := cluster.Leader()
		c := cluster.Dial(followerOf(cluster))
		create(t, c, "/a", "")
		events := follow(t, c.Watch(ctx, "/a"))
		events.next()
		cluster.Delay(5 * time.Millisecond)
		var writes [200]*client.Pending[tree.Stat]
		var reads [len(writes)]*client.Pending[client.Node]
		for i := range writes {
			time.Sleep(time.Millisecond)
			if i == len(writes)/2 {
				cluster.Crash(leader)
			}
			writes[i] = c.SetAsync(ctx, "/a", nil, int32(i))
			reads[i] = c.GetAsync(ctx, "/a", client.Linearizable)
		}
		for i := range writes {
			require.Equal(t, await(t, ctx, writes[i]), await(t, ctx, reads[i]).Stat)
		}
		for version := int32(0); int(version) < len(writes); {
			version = events.want("data changed /a=").Stat.Version
		}
		require.Equal(t, client.Connected, c.State())
	})
}

func TestClientOfACrashedLeaderMovesWithoutASuspension(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, _ context.Context, cluster *embedtest.Cluster) {
		leader := cluster.Leader()
		c := cluster.Dial(leader)
		create(t, c, "/a", "mine", client.Ephemeral)
		cluster.Crash(leader)
		require.Equal(t, "mine", get(t, c, "/a"))
		time.Sleep(2 * c.SessionTimeout())
		require.Equal(t, "mine", get(t, c, "/a"))
		require.Equal(t, client.Connected, c.State())
	})
}

func TestLinearizableReadOnAnIsolatedNodeIsAnsweredByAnother(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, _ context.Context, cluster *embedtest.Cluster) {
		id := followerOf(cluster)
		c, writer := cluster.Dial(id), cluster.Connect(cluster.Leader())
		create(t, c, "/a", "old")
		cluster.Isolate(id)
		set(t, writer, "/a", "new")
		require.Equal(t, "old", get(t, c, "/a"))
		require.Equal(t, "new", get(t, c, "/a", client.Linearizable))
	})
}
