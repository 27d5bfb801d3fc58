package recipe_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
)

func TestAGroupFollowsItsMembersAndTheirData(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, expiring := server.Connect(), server.Connect(shortLived())
		group := got(recipe.FollowGroup(ctx, server.Connect(), "/g")).must(t)
		await := func(want string) {
			t.Helper()
			awaitFirst(t, group.Views(ctx), func(v recipe.View[[]recipe.Member]) bool {
				require.NotContains(t, fmt.Sprintf("%s", v.Value), "receipt")
				return fmt.Sprintf("%s", v.Value) == want
			})
		}
		await("[]")
		joining := start(func() (*recipe.Membership, error) { return recipe.Join(ctx, c, "/g", "b", []byte("2")) })
		await("[{b 2}]")
		b := (<-joining).must(t)
		got(recipe.Join(ctx, expiring, "/g", "a", []byte("1"))).must(t)
		await("[{a 1} {b 2}]")
		require.NoError(t, b.Set(ctx, []byte("3")))
		await("[{a 1} {b 3}]")
		server.Expire(expiring)
		await("[{b 3}]")
		require.NoError(t, b.Leave())
		await("[]")
	})
}

func TestAFormerMemberCannotChangeTheNextOwnerOfItsName(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		for _, next := range []*client.Client{c, server.Connect()} {
			old := got(recipe.Join(ctx, c, "/g", "a", []byte("old"))).must(t)
			joining := start(func() (*recipe.Membership, error) { return recipe.Join(ctx, next, "/g", "a", []byte("new")) })
			requireWaiting(t, ctx, next, joining)
			require.NoError(t, c.Delete(ctx, "/g/a", tree.AnyVersion))
			member := (<-joining).must(t)

			require.ErrorIs(t, old.Set(ctx, []byte("late")), recipe.ErrNotHeld)
			require.NoError(t, old.Leave())
			require.Equal(t, "new", dataOf(t, ctx, c, "/g/a"))
			require.NoError(t, member.Leave())
			require.NoError(t, member.Leave())
		}
	})
}

func TestAMemberCanLeaveAndJoinAgainAcrossASuspension(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		flaky, c := server.Connect(), server.Connect()
		member := got(recipe.Join(ctx, flaky, "/g", "a", []byte("old"))).must(t)
		server.Disconnect(flaky)()
		require.NoError(t, member.Set(ctx, []byte("still here")))

		reconnect := server.Disconnect(flaky)
		require.NoError(t, member.Leave())
		joining := start(func() (*recipe.Membership, error) { return recipe.Join(ctx, flaky, "/g", "a", []byte("new")) })
		reconnect()
		(<-joining).must(t)
		require.Equal(t, "new", dataOf(t, ctx, c, "/g/a"))
	})
}

func TestJoinRefusesAnInvalidOrPersistentName(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, ctx, c, "/g/persistent", "")
		for name, want := range map[string]error{
			"persistent": client.ErrNodeExists, "": client.ErrBadArguments, "a/b": client.ErrBadArguments,
			"_receipt": client.ErrBadArguments, "..": client.ErrBadPath,
		} {
			require.ErrorIs(t, got(recipe.Join(ctx, c, "/g", name, nil)).err, want, "%q", name)
		}
	})
}
