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

func TestACLIsCheckedForEachOpOfAMultiAndEachParent(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		owner, outsider := server.Connect(as("ann:a")), server.Connect()
		create(t, owner, "/a/b", "kept", client.Parents, client.WithACL(acl.CreatorAll()))

		for _, step := range []client.Op{
			client.CreateOp("/a/c", nil),
			client.SetOp("/a/b", nil, tree.AnyVersion),
			client.DeleteOp("/a/b", tree.AnyVersion),
		} {
			require.ErrorIs(t, errOf(outsider.Multi(ctx, client.CreateOp("/allowed", nil), step)), client.ErrNoAuth)
		}
		require.ErrorIs(t, errOf(outsider.Create(ctx, "/a/c/d", nil, client.Parents)), client.ErrNoAuth)
		require.ErrorIs(t, errOf(outsider.CreateAsync(ctx, "/a/c/d", nil, client.Parents).Wait(ctx)), client.ErrNoAuth)

		require.False(t, exists(t, owner, "/allowed"))
		require.Equal(t, []string{"b"}, children(t, owner, "/a"))
		require.Equal(t, "kept", get(t, owner, "/a/b"))
	})
}

func TestChrootGrantsNoPermissionAndCannotBeEscaped(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		create(t, server.Connect(as("ann:a")), "/a/b", "secret", client.Parents, client.WithACL(acl.CreatorAll()))
		inside := server.ConnectUnder("/a")

		for _, path := range []string{"/", "/b"} {
			require.ErrorIs(t, errOfRead(inside.Get(ctx, path)), client.ErrNoAuth)
			require.ErrorIs(t, errOf(inside.Set(ctx, path, nil, tree.AnyVersion)), client.ErrNoAuth)
		}
		require.ErrorIs(t, errOfRead(inside.Get(ctx, "/..")), client.ErrBadPath)
	})
}

func TestWatchGivesNoDataWhileThePermissionIsWithdrawn(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		owner, reader := server.Connect(as("ann:a")), server.Connect()
		create(t, owner, "/a", "open")
		feeds := []feed{follow(t, reader.Watch(ctx, "/a")), follow(t, reader.Watch(ctx, "/a", client.Recursive))}
		for _, f := range feeds {
			f.want("current /a=open")
		}

		require.NoError(t, errOf(owner.SetACL(ctx, "/a", acl.CreatorAll(), tree.AnyVersion)))
		set(t, owner, "/a", "secret")
		set(t, owner, "/a", "")
		require.NoError(t, errOf(owner.SetACL(ctx, "/a", acl.Open(), tree.AnyVersion)))
		set(t, owner, "/a", "open again")
		for _, f := range feeds {
			f.want("data changed /a=open again")
		}
	})
}
