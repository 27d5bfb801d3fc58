package recipe_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
)

type term struct {
	ctx   context.Context
	token recipe.Token
}

// campaign joins the election at /e, and reports each term that it wins. It leads until the term's context ends.
func campaign(ctx context.Context, c *client.Client, name string) (<-chan term, <-chan error) {
	terms := make(chan term, 10)
	return terms, startErr(func() error {
		defer close(terms)
		return recipe.Lead(ctx, c, "/e", []byte(name), func(ctx context.Context, token recipe.Token) error {
			terms <- term{ctx, token}
			<-ctx.Done()
			return ctx.Err()
		})
	})
}

func awaitLeader(t *testing.T, ctx context.Context, leader *recipe.Live[recipe.Leader], name string) recipe.Token {
	t.Helper()
	hasName := func(v recipe.View[recipe.Leader]) bool { return string(v.Value.Data) == name }
	return awaitFirst(t, leader.Views(ctx), hasName).Value.Token
}

func TestAStoppedLeaderHandsOverAndFollowLeaderSeesIt(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		leader := got(recipe.FollowLeader(ctx, c, "/e")).must(t)
		require.Zero(t, leader.Get())

		ctxA, stopA := context.WithCancel(ctx)
		termsA, resultA := campaign(ctxA, server.Connect(), "a")
		a := <-termsA
		require.Equal(t, a.token, awaitLeader(t, ctx, leader, "a"))
		ctxB, stopB := context.WithCancel(ctx)
		termsB, resultB := campaign(ctxB, server.Connect(), "b")
		awaitChildren(t, ctx, c, "/e", 2)
		requireWaiting(t, ctx, c, termsB)

		stopA()
		b := <-termsB
		require.Error(t, a.ctx.Err())
		require.ErrorIs(t, <-resultA, context.Canceled)
		require.Greater(t, b.token.Zxid, a.token.Zxid)
		require.Equal(t, b.token, awaitLeader(t, ctx, leader, "b"))

		stopB()
		require.ErrorIs(t, <-resultB, context.Canceled)
		require.Zero(t, awaitLeader(t, ctx, leader, ""))
	})
}

func TestLeadPassesValuesInAndTheResultOut(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		type key struct{}
		c := server.Connect()
		failure := errors.New("out of paper")
		withValue := context.WithValue(ctx, key{}, "kept")
		require.Equal(t, failure, recipe.Lead(withValue, c, "/e", nil, func(ctx context.Context, _ recipe.Token) error {
			require.Equal(t, "kept", ctx.Value(key{}))
			return failure
		}))
		require.Panics(t, func() {
			_ = recipe.Lead(ctx, c, "/e", nil, func(context.Context, recipe.Token) error { panic("a bug") })
		})
		awaitChildren(t, ctx, c, "/e", 0)
	})
}

func TestADeposedLeaderRejoinsTheElectionUntilItsSessionEnds(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect(shortLived())
		terms, result := campaign(ctx, c, "a")
		first := <-terms
		require.NoError(t, server.Connect().Delete(ctx, first.token.Path, tree.AnyVersion))
		second := <-terms
		require.ErrorIs(t, context.Cause(first.ctx), recipe.ErrNotHeld)
		require.Greater(t, second.token.Zxid, first.token.Zxid)

		server.Expire(c)
		require.Error(t, second.ctx.Err())
		require.ErrorIs(t, <-result, client.ErrSessionExpired)
	})
}

func TestASuspendedLeaderRejoinsBehindTheOtherCandidates(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		flaky, c := server.Connect(), server.Connect()
		termsA, _ := campaign(ctx, flaky, "a")
		first := <-termsA
		ctxB, stopB := context.WithCancel(ctx)
		termsB, _ := campaign(ctxB, c, "b")
		awaitChildren(t, ctx, c, "/e", 2)

		reconnect := server.Disconnect(flaky)
		require.ErrorIs(t, context.Cause(first.ctx), client.ErrSuspended)
		reconnect()
		b := <-termsB
		stopB()
		require.Greater(t, (<-termsA).token.Zxid, b.token.Zxid)
	})
}

func TestSuperviseRunsAgainOnlyWhenTheSessionHasFailed(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		var sessions []*client.Client
		connect := func(_ context.Context, opts ...client.Option) (*client.Client, error) {
			sessions = append(sessions, server.Connect(opts...))
			return sessions[len(sessions)-1], nil
		}
		failure := errors.New("out of paper")
		err := recipe.Supervise(ctx, connect, func(run context.Context, c *client.Client) error {
			require.Equal(t, server.Connect(shortLived()).SessionTimeout(), c.SessionTimeout())
			got(recipe.Join(run, c, "/g", "me", nil)).must(t)
			switch len(sessions) {
			case 1:
				server.Expire(c)
				requireEnds(t, ctx, run)
				require.ErrorIs(t, context.Cause(run), client.ErrSessionExpired)
				return run.Err()
			case 2:
				return &client.Error{Op: "get", Err: client.ErrSuspended}
			default:
				return failure
			}
		}, shortLived())
		require.Equal(t, failure, err)
		require.Len(t, sessions, 3)
		require.Equal(t, client.Closed, sessions[2].State())
	})
}

func TestSupervisedWorkSurvivesASuspensionAndEndsWithItsContext(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		connect := func(context.Context, ...client.Option) (*client.Client, error) { return server.Connect(), nil }
		err := recipe.Supervise(ctx, connect, func(run context.Context, c *client.Client) error {
			server.Disconnect(c)()
			require.NoError(t, c.Sync(run))
			cancel()
			require.Error(t, run.Err())
			return client.ErrSuspended
		})
		require.Equal(t, client.ErrSuspended, err)
	})
}

func TestSuperviseReportsAFailureToConnect(t *testing.T) {
	connect := func(context.Context, ...client.Option) (*client.Client, error) { return nil, client.ErrClosed }
	require.Equal(t, client.ErrClosed, recipe.Supervise(t.Context(), connect, nil))
}

func TestSuperviseRunsAgainWhenASuspensionHasCancelledAHold(t *testing.T) {
	testserver.RunRemote(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		connect := func(context.Context, ...client.Option) (*client.Client, error) { return server.Connect(), nil }
		runs := 0
		err := recipe.Supervise(ctx, connect, func(run context.Context, c *client.Client) error {
			hold := got(recipe.Lock(run, c, "/l")).must(t)
			runs++
			if runs == 1 {
				server.Disconnect(c)()
			} else {
				require.NoError(t, hold.Release()) // This cancellation is not caused by a suspension.
			}
			return hold.Context().Err()
		})
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, 2, runs)
	})
}
