package client_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/tree"
)

func TestChrootAppliesToEveryPathInBothDirections(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, outer := server.ConnectUnder("/app", as("ann:a")), server.Connect()
		require.ErrorIs(t, errOf(c.Create(ctx, "/a", nil)), client.ErrNoNode)
		require.Equal(t, "/", create(t, c, "/", "root"))
		require.Equal(t, "/0000000000", create(t, c, "/", "", client.Sequential))
		require.Equal(t, "/app/app", create(t, c, "/app/app", "deep", client.Parents))

		var paths []string
		for _, result := range await(t, ctx, c.MultiAsync(ctx,
			client.CreateOp("/", nil, client.Sequential), client.CreateOp("/apple", nil), client.CheckOp("/", 0),
			client.SetOp("/app", []byte("set"), 0), client.DeleteOp("/0000000000", 0),
		)) {
			paths = append(paths, result.Path)
		}
		require.Equal(t, []string{"/0000000002", "/apple", "/", "/app", "/0000000000"}, paths)
		await(t, ctx, c.SetACLAsync(ctx, "/apple", acl.ReadOnly(), 0))
		require.NoError(t, c.Sync(ctx))

		require.ElementsMatch(t, []string{"0000000002", "app", "apple"}, children(t, outer, "/app"))
		require.Equal(t, "set", get(t, outer, "/app/app"))
		require.Equal(t, "deep", get(t, outer, "/app/app/app"))
		require.Equal(t, acl.ReadOnly(), await(t, ctx, outer.ACLAsync(ctx, "/app/apple")).ACL)
		require.Equal(t, "root", get(t, c, "/", client.Linearizable))
	})
}

func TestChrootCannotBeDeletedFromWithin(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.ConnectUnder("/app")
		create(t, c, "/", "")
		require.ErrorIs(t, c.Delete(ctx, "/", tree.AnyVersion), client.ErrBadArguments)
		_, err := c.Multi(ctx, client.CheckOp("/", 0), client.DeleteOp("/", 0))
		require.ErrorContains(t, err, "op 1: bad arguments")
		require.True(t, exists(t, c, "/"))
	})
}

func TestChrootAppliesToEventsAndToRestoredWatches(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, outer := server.ConnectUnder("/app"), server.Connect()
		create(t, outer, "/app/old", "", client.Parents)
		events := follow(t, c.Watch(ctx, "/", client.Recursive))
		require.Equal(t, "/old", events.want("current /=").Descendants[0].Path)
		create(t, outer, "/apple", "beside")
		create(t, outer, "/app/apple", "inside")
		set(t, outer, "/app", "root")
		events.want("created /apple=inside", "data changed /=root")

		var root, child client.OneShot
		get(t, c, "/", &root)
		exists(t, c, "/new", &child)
		reconnect := server.Disconnect(c)
		set(t, outer, "/app", "")
		reconnect()
		require.Equal(t, "/", await(t, ctx, &root).Path)
		create(t, outer, "/app/new", "")
		require.Equal(t, "/new", await(t, ctx, &child).Path)
	})
}
