package client_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/tree"
)

func TestNodeIsCreatedSetAndDeletedByVersion(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		require.Equal(t, "/a", create(t, c, "/a", "one"))
		require.ErrorIs(t, errOf(c.Create(ctx, "/a", nil)), client.ErrNodeExists)
		require.ErrorIs(t, errOf(c.Create(ctx, "/b/c", nil)), client.ErrNoNode)

		stat, err := c.Set(ctx, "/a", []byte("three"), 0)
		require.NoError(t, err)
		require.Equal(t, tree.Stat{
			Czxid: stat.Czxid, Mzxid: stat.Mzxid, Pzxid: stat.Czxid,
			Ctime: stat.Ctime, Mtime: stat.Mtime, Version: 1, DataLength: 5,
		}, stat)
		require.Greater(t, stat.Mzxid, stat.Czxid)
		require.WithinDuration(t, time.Now(), time.UnixMilli(stat.Mtime), time.Minute)
		require.ErrorIs(t, errOf(c.Set(ctx, "/a", nil, 0)), client.ErrBadVersion)
		require.Equal(t, client.Node{Path: "/a", Data: []byte("three"), Stat: stat}, await(t, ctx, c.GetAsync(ctx, "/a")))

		create(t, c, "/a/b", "")
		require.ErrorIs(t, c.Delete(ctx, "/a", 1), client.ErrNotEmpty)
		require.ErrorIs(t, c.Delete(ctx, "/a/b", 1), client.ErrBadVersion)
		require.NoError(t, c.Delete(ctx, "/a/b", 0))
		require.NoError(t, c.Delete(ctx, "/a", tree.AnyVersion))
		require.False(t, exists(t, c, "/a"))
	})
}

func TestAsyncCallsTakeEffectInOrder(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		absent := c.ExistsAsync(ctx, "/a")
		created := c.CreateAsync(ctx, "/a", []byte("one"))
		present := c.ExistsAsync(ctx, "/a")
		written := c.SetAsync(ctx, "/a", []byte("two"), 0)
		multi := c.MultiAsync(ctx, client.CreateOp("/a/b", nil))
		listing := c.ChildrenAsync(ctx, "/a")
		deleted := c.DeleteAsync(ctx, "/a/b", 0)
		locked := c.SetACLAsync(ctx, "/a", acl.ReadOnly(), 0)
		access := c.ACLAsync(ctx, "/a")
		await(t, ctx, c.SyncAsync(ctx))

		require.Zero(t, await(t, ctx, absent))
		require.Equal(t, "/a", await(t, ctx, created))
		require.True(t, await(t, ctx, present).Exists)
		require.EqualValues(t, 1, await(t, ctx, written).Version)
		require.Equal(t, "/a/b", await(t, ctx, multi)[0].Path)
		require.Equal(t, []string{"b"}, await(t, ctx, listing).Names)
		await(t, ctx, deleted)
		require.Equal(t, client.Access{ACL: acl.ReadOnly(), Stat: await(t, ctx, locked)}, await(t, ctx, access))
	})
}

func TestSequentialNamesCountEveryChildEverCreated(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, c, "/q", "")
		require.Equal(t, "/q/n-0000000000", create(t, c, "/q/n-", "", client.Sequential))
		create(t, c, "/q/plain", "")
		require.NoError(t, c.Delete(ctx, "/q/plain", 0))
		require.Equal(t, "/q/0000000002", create(t, c, "/q/", "", client.Sequential, client.Ephemeral))
		require.Equal(t, "/q/.0000000003", create(t, c, "/q/.", "", client.Sequential, client.WithTTL(time.Hour)))
	})
}

func TestEphemeralBelongsToItsSessionAndIsDeletedWithIt(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		owner, other := server.Connect(), server.Connect()
		create(t, owner, "/e", "", client.Ephemeral)
		create(t, other, "/kept", "", client.Ephemeral)
		require.Equal(t, owner.SessionID(), await(t, ctx, other.ExistsAsync(ctx, "/e")).Stat.EphemeralOwner)
		require.ErrorIs(t, errOf(owner.Create(ctx, "/e/child", nil)), client.ErrNoChildrenForEphemerals)

		require.NoError(t, owner.Close())
		require.False(t, exists(t, other, "/e"))
		require.True(t, exists(t, other, "/kept"))
	})
}

func TestContainerIsDeletedAfterItsLastChild(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, c, "/unused", "", client.Container)
		create(t, c, "/box", "", client.Container)
		create(t, c, "/box/item", "")
		time.Sleep(3 * time.Second)
		var gone client.OneShot
		require.True(t, exists(t, c, "/box", &gone))

		require.NoError(t, c.Delete(ctx, "/box/item", 0))
		require.Equal(t, client.NodeDeleted, await(t, ctx, &gone).Type)
		require.True(t, exists(t, c, "/unused"))
	})
}

func TestTTLNodeIsDeletedOnceItHasNotBeenSetForItsTTL(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		const ttl = 3 * time.Second
		create(t, c, "/parent", "", client.WithTTL(ttl))
		create(t, c, "/parent/child", "")
		create(t, c, "/lease", "", client.WithTTL(ttl))
		time.Sleep(ttl - time.Second)
		renewed := time.Now()
		set(t, c, "/lease", "")
		var gone client.OneShot
		get(t, c, "/lease", &gone)

		require.Equal(t, client.NodeDeleted, await(t, ctx, &gone).Type)
		require.WithinRange(t, time.Now(), renewed.Add(ttl), renewed.Add(ttl+2*time.Second))
		require.True(t, exists(t, c, "/parent"))
	})
}

func TestNullAndEmptyDataAreDistinct(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, c, "/set", "x")
		for i, data := range [][]byte{nil, {}} {
			path := await(t, ctx, c.CreateAsync(ctx, fmt.Sprint("/", i), data))
			await(t, ctx, c.SetAsync(ctx, "/set", data, tree.AnyVersion))
			require.Equal(t, data, await(t, ctx, c.GetAsync(ctx, path)).Data)
			require.Equal(t, data, await(t, ctx, c.GetAsync(ctx, "/set")).Data)
			require.Equal(t, data, follow(t, c.Watch(ctx, path)).next().Data)
		}
	})
}

func TestCallerOwnsEverySliceThatItPassesOrGets(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		data, list := []byte("kept"), acl.Open()
		created := c.MultiAsync(ctx, client.CreateOp("/a", data, client.WithACL(list)), client.CreateOp("/a/b", nil))
		clear(data)
		clear(list)
		node, listing, access := c.GetAsync(ctx, "/a"), c.ChildrenAsync(ctx, "/a"), c.ACLAsync(ctx, "/a")

		for range 2 {
			results, names := await(t, ctx, created), await(t, ctx, listing).Names
			data, list = await(t, ctx, node).Data, await(t, ctx, access).ACL
			watched := follow(t, c.Watch(ctx, "/a")).want("current /a=kept").Data
			require.Equal(t, "/a", results[0].Path)
			require.Equal(t, []string{"b"}, names)
			require.Equal(t, "kept", string(data))
			require.Equal(t, acl.Open(), list)
			clear(results)
			clear(names)
			clear(data)
			clear(list)
			clear(watched)
		}
		require.Equal(t, "kept", get(t, c, "/a"))
	})
}

func TestMultiIsOneTransactionWhoseOpsSeeEachOther(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		results, err := c.Multi(ctx,
			client.CreateOp("/a", nil),
			client.CreateOp("/a/n", nil, client.Sequential),
			client.SetOp("/a", []byte("x"), 0),
			client.CheckOp("/a", 1),
			client.DeleteOp("/a/n0000000000", 0),
		)
		require.NoError(t, err)
		require.Len(t, results, 5)
		require.Equal(t, "/a/n0000000000", results[1].Path)
		require.Equal(t, results[2].Stat.Czxid, results[2].Stat.Mzxid)
		if !server.External() { // ZooKeeper 3.8 gives no Stat for a create
			require.Equal(t, results[0].Stat.Czxid, results[2].Stat.Mzxid)
		}
		require.Empty(t, children(t, c, "/a"))
		require.Empty(t, await(t, ctx, c.MultiAsync(ctx)))
	})
}

func TestFailedMultiNamesTheFailedOpAndLeavesNoTrace(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		var created client.OneShot
		exists(t, c, "/a", &created)
		before := await(t, ctx, c.ChildrenAsync(ctx, "/"))
		for _, bad := range []struct {
			op   client.Op
			want error
		}{
			{client.CheckOp("/a", 5), client.ErrBadVersion},
			{client.DeleteOp("/missing", 0), client.ErrNoNode},
			{client.SetOp("relative", nil, 0), client.ErrBadPath},
			{client.CreateOp("/b/c", nil, client.Parents), client.ErrBadArguments},
			{client.Op{}, client.ErrBadArguments},
		} {
			results, err := c.Multi(ctx, client.CreateOp("/a", nil), bad.op, bad.op)
			require.Nil(t, results)
			require.ErrorIs(t, err, bad.want)
			var step *tree.MultiError
			require.ErrorAs(t, err, &step)
			require.Equal(t, 1, step.Index)
			require.Regexp(t, "^multi: op 1: ", err)
		}
		require.Equal(t, before, await(t, ctx, c.ChildrenAsync(ctx, "/")))
		require.False(t, fired(&created))
	})
}

func TestParentsAreMadePersistentWithTheSameACL(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		owner, other := server.Connect(as("ann:a")), server.Connect()
		list := append(acl.ReadOnly(), acl.CreatorAll()...)
		create(t, owner, "/a", "kept")
		path := create(t, owner, "/a/b/c/", "", client.Parents, client.Ephemeral, client.Sequential, client.WithACL(list))
		require.Equal(t, "/a/b/c/0000000000", path)
		require.Equal(t, "/a/x/y", await(t, ctx, owner.CreateAsync(ctx, "/a/x/y", nil, client.Parents)))
		require.ErrorIs(t, errOf(owner.Create(ctx, "/a/x/y", nil, client.Parents)), client.ErrNodeExists)
		require.NoError(t, owner.Close())

		require.Equal(t, "kept", get(t, other, "/a"))
		require.Nil(t, await(t, ctx, other.GetAsync(ctx, "/a/b/c")).Data)
		require.ErrorIs(t, errOf(other.Set(ctx, "/a/b", nil, 0)), client.ErrNoAuth)
	})
}

func TestParentsSaysWhyAnAncestorCannotBeMade(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, c, "/locked", "", client.WithACL(acl.ReadOnly()))
		create(t, c, "/ephemeral", "", client.Ephemeral)
		require.ErrorIs(t, errOf(c.Create(ctx, "/locked/a/b/c", nil, client.Parents)), client.ErrNoAuth)
		underEphemeral := c.CreateAsync(ctx, "/ephemeral/a/b", nil, client.Parents)
		require.ErrorIs(t, errOf(underEphemeral.Wait(ctx)), client.ErrNoChildrenForEphemerals)
	})
}

func TestUpdateTriesAgainWhenAnotherWriteComesBetween(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, other := server.Connect(), server.Connect()
		create(t, c, "/a", "first")
		var seen []string
		_, err := c.Update(ctx, "/a", func(old []byte) ([]byte, error) {
			seen = append(seen, string(old))
			if len(seen) == 1 {
				set(t, other, "/a", "other")
			}
			return append(old, '!'), nil
		})
		require.NoError(t, err)
		require.Equal(t, []string{"first", "other"}, seen)

		refuse := func([]byte) ([]byte, error) { return nil, client.ErrBadVersion }
		require.Equal(t, client.ErrBadVersion, errOf(c.Update(ctx, "/a", refuse)))
		require.ErrorIs(t, errOf(c.Update(ctx, "/missing", refuse)), client.ErrNoNode)
		require.Equal(t, "other!", get(t, c, "/a"))
	})
}

func TestDeleteAllRemovesAWideAndDeepSubtreeAndNothingElse(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, c, "/top/a/b/c/d", "", client.Parents)
		create(t, c, "/topmost", "")
		createChild := client.CreateOp("/top/a/", nil, client.Sequential)
		await(t, ctx, c.MultiAsync(ctx, slices.Repeat([]client.Op{createChild}, 4200)...))

		require.NoError(t, c.DeleteAll(ctx, "/top"))
		require.NoError(t, c.DeleteAll(ctx, "/top"))
		require.ErrorIs(t, c.DeleteAll(ctx, "/"), client.ErrBadArguments)
		require.False(t, exists(t, c, "/top"))
		require.True(t, exists(t, c, "/topmost"))
	})
}

func TestDeleteAllLeavesTheChildrenOfANodeThatItMayNotDelete(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, c, "/a/b/c", "", client.Parents)
		await(t, ctx, c.SetACLAsync(ctx, "/a", acl.ReadOnly(), 0))

		require.ErrorIs(t, c.DeleteAll(ctx, "/a"), client.ErrNoAuth)
		require.True(t, exists(t, c, "/a/b/c"))
	})
}
