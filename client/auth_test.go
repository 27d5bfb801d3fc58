package client_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
)

func TestACLAdmitsOnlyItsIdentitiesAndSuper(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		owner := server.Connect(as("ann:right"))
		create(t, owner, "/a", "secret", client.WithACL(acl.CreatorAll()))
		create(t, owner, "/a/b", "")

		for _, c := range []*client.Client{
			server.Connect(), server.Connect(as("ann:wrong")), server.Connect(as("root:wrong")),
		} {
			if !server.External() { // ZooKeeper 3.8.0 does not check the ACL for Exists
				require.ErrorIs(t, errOfRead(c.Exists(ctx, "/a")), client.ErrNoAuth)
			}
			for i, err := range []error{
				errOfRead(c.Get(ctx, "/a")), errOfRead(c.Children(ctx, "/a")), errOfRead(c.ACL(ctx, "/a")),
				errOf(c.Set(ctx, "/a", nil, 0)), errOf(c.SetACL(ctx, "/a", acl.Open(), 0)),
				errOf(c.Create(ctx, "/a/c", nil)), c.Delete(ctx, "/a/b", 0), errOf(c.Multi(ctx, client.CheckOp("/a", 0))),
			} {
				require.ErrorIs(t, err, client.ErrNoAuth, "call %d", i)
			}
			follow(t, c.Watch(ctx, "/a")).wantEnd(client.ErrNoAuth)
		}
		for _, c := range []*client.Client{
			owner, server.Connect(as("bob:b"), as("ann:right")), server.Connect(as(testserver.SuperCredential)),
		} {
			set(t, c, "/a", get(t, c, "/a"))
		}
	})
}

func TestIdentityAppliesOnlyToCallsAfterAddAuth(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, server.Connect(as("ann:a")), "/a", "secret", client.WithACL(acl.CreatorAll()))
		early := c.SetAsync(ctx, "/a", nil, 0)
		earlyRead := c.GetAsync(ctx, "/a")

		require.NoError(t, c.AddAuth(ctx, acl.Digest, []byte("ann:a")))
		require.ErrorIs(t, errOf(early.Wait(ctx)), client.ErrNoAuth)
		require.ErrorIs(t, errOf(earlyRead.Wait(ctx)), client.ErrNoAuth)
		require.Equal(t, "secret", get(t, c, "/a"))
	})
}

func TestDigestsAreMaskedWithoutTheAdminPermission(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		owner := server.Connect(as("ann:a"))
		create(t, owner, "/a", "")
		list := append(acl.CreatorAll(), acl.ReadOnly()...)
		require.ErrorIs(t, errOf(owner.SetACL(ctx, "/a", list, 1)), client.ErrBadVersion)
		require.NoError(t, errOf(owner.SetACL(ctx, "/a", list, 0)))

		for c, id := range map[*client.Client]string{owner: acl.DigestIdentity("ann:a").ID, server.Connect(): "ann:x"} {
			got, stat, err := c.ACL(ctx, "/a")
			require.NoError(t, err)
			require.Equal(t, acl.List{{Scheme: acl.Digest, ID: id, Perms: acl.All}, acl.ReadOnly()[0]}, got)
			require.EqualValues(t, 1, stat.Aversion)
		}
	})
}

func TestUnknownSchemeEndsTheClient(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		live := c.Context()
		err := c.AddAuth(ctx, "ann:password", []byte("ann:password"))
		require.ErrorIs(t, err, client.ErrAuthFailed)
		require.NotContains(t, err.Error(), "password")

		require.Equal(t, client.AuthFailed, c.State())
		require.ErrorIs(t, context.Cause(live), client.ErrAuthFailed)
		require.ErrorIs(t, errOfRead(c.Get(ctx, "/")), client.ErrAuthFailed)
		require.NoError(t, c.Close())
		require.Equal(t, client.AuthFailed, c.State())
	})
}

func TestDefaultACLAppliesToEveryWayToCreate(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		owner, outsider := server.Connect(as("ann:right"), client.WithDefaultACL(acl.CreatorAll())), server.Connect()
		create(t, owner, "/parent/child", "", client.Parents)
		require.NoError(t, errOf(owner.CreateAsync(ctx, "/async", nil).Wait(ctx)))
		createOpen := client.CreateOp("/open", nil, client.WithACL(acl.Open()))
		require.NoError(t, errOf(owner.Multi(ctx, client.CreateOp("/step", nil), createOpen)))

		for _, path := range []string{"/parent", "/parent/child", "/async", "/step"} {
			require.ErrorIs(t, errOfRead(outsider.Get(ctx, path)), client.ErrNoAuth, path)
		}
		require.NoError(t, errOfRead(outsider.Get(ctx, "/open")))
	})
}
