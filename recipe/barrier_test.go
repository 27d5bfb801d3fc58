package recipe_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/recipe"
	"github.com/zooid/zooid/tree"
)

func TestABarrierOpensOnlyWhenItIsLowered(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		raiser, c := server.Connect(), server.Connect()
		barrier := recipe.NewBarrier(c, "/deep/b")
		require.NoError(t, barrier.Wait(ctx))
		require.NoError(t, barrier.Lower(ctx))
		require.NoError(t, recipe.NewBarrier(raiser, "/deep/b").Raise(ctx))
		require.NoError(t, barrier.Raise(ctx))
		waiter := startErr(func() error { return barrier.Wait(ctx) })

		set(t, ctx, raiser, "/deep/b", "a note")
		require.NoError(t, raiser.Close())
		if server.Remote() {
			server.Disconnect(c)()
		}
		requireWaiting(t, ctx, c, waiter)
		require.NoError(t, barrier.Lower(ctx))
		require.NoError(t, <-waiter)
	})
}

func TestAWaiterPassesABarrierThatWasDownForAnInstant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, c := t.Context(), embedtest.NewCluster(t, 1, quiet()).Connect(1)
		barrier := recipe.NewBarrier(c, "/b")
		require.NoError(t, barrier.Raise(ctx))
		waiter := startErr(func() error { return barrier.Wait(ctx) })
		synctest.Wait()
		got(c.Multi(ctx, client.DeleteOp("/b", tree.AnyVersion), client.CreateOp("/b", nil))).must(t)
		synctest.Wait()
		require.Len(t, waiter, 1)
		require.NoError(t, <-waiter)
	})
}

func enter(ctx context.Context, c *client.Client, size int) <-chan outcome[*recipe.Party] {
	return start(func() (*recipe.Party, error) { return recipe.Enter(ctx, c, "/p", size) })
}

func TestAPartyEntersTogetherAndLeavesTogetherOrByExpiry(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, doomed := server.Connect(), server.Connect(shortLived())
		first, second := enter(ctx, c, 3), enter(ctx, server.Connect(), 3)
		awaitChildren(t, ctx, c, "/p", 2)
		requireWaiting(t, ctx, c, first)
		(<-enter(ctx, doomed, 3)).must(t)
		a, b := (<-first).must(t), (<-second).must(t)
		late := enter(ctx, c, 3)
		awaitChildren(t, ctx, c, "/p", 4)

		leavingA, leavingB := startErr(func() error { return a.Leave(ctx) }), startErr(func() error { return b.Leave(ctx) })
		awaitChildren(t, ctx, c, "/p", 2)
		requireWaiting(t, ctx, c, leavingA)
		server.Expire(doomed)
		require.NoError(t, <-leavingA)
		require.NoError(t, <-leavingB)
		requireWaiting(t, ctx, c, late)
	})
}

func TestACrowdIsSplitIntoFullParties(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c, passed := server.Connect(), make(chan error, 13)
		for range 13 {
			guest := enter(ctx, server.Connect(), 4)
			go func() {
				if entered := <-guest; entered.err != nil {
					passed <- entered.err
				} else {
					passed <- entered.value.Leave(ctx)
				}
			}()
		}
		for range 12 {
			require.NoError(t, <-passed)
		}
		odd := awaitChildren(t, ctx, c, "/p", 1)[0]
		requireWaiting(t, ctx, c, passed)
		require.NoError(t, c.Delete(ctx, odd, tree.AnyVersion))
		require.ErrorIs(t, <-passed, recipe.ErrNotHeld)
	})
}

func TestAGuestWhoGivesUpIsNeitherCountedNorAwaited(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		brief, cancel := context.WithCancel(ctx)
		quitter := enter(brief, c, 2)
		awaitChildren(t, ctx, c, "/p", 1)
		cancel()
		require.ErrorIs(t, (<-quitter).err, context.Canceled)
		awaitChildren(t, ctx, c, "/p", 0)

		first, second := enter(ctx, c, 2), enter(ctx, c, 2)
		a, b := (<-first).must(t), (<-second).must(t)
		require.ErrorIs(t, a.Leave(brief), context.Canceled)
		require.NoError(t, b.Leave(ctx))
	})
}

func TestALostReplyDoesNotUndoTheBarriersNextMove(t *testing.T) {
	type move func(recipe.Barrier, context.Context) error
	for name, story := range map[string]struct {
		move, back move
		up         bool // before the move, and after the move back
	}{
		"raise": {recipe.Barrier.Raise, recipe.Barrier.Lower, false},
		"lower": {recipe.Barrier.Lower, recipe.Barrier.Raise, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cluster := t.Context(), embedtest.NewCluster(t, 1, quiet())
				c, dials := cluster.Connect(1), make(chan struct{}, 1)
				dials <- struct{}{}
				victim := &tap{dial: func(ctx context.Context, addr string) (net.Conn, error) {
					<-dials
					return cluster.DialContext(ctx, addr)
				}}
				victim.Client = cluster.Dial(1, client.WithDialer(victim.connect))
				isUp := func() bool {
					_, up, err := c.Exists(ctx, "/b", client.Linearizable)
					require.NoError(t, err)
					return up
				}
				require.NoError(t, story.back(recipe.NewBarrier(c, "/b"), ctx))

				victim.arm(1, mishap{losesReply: true}, nil)
				moved := startErr(func() error { return story.move(recipe.NewBarrier(victim.Client, "/b"), ctx) })
				for isUp() == story.up {
					time.Sleep(time.Millisecond)
				}
				require.NoError(t, story.back(recipe.NewBarrier(c, "/b"), ctx))
				close(dials)
				require.NoError(t, <-moved)
				require.Equal(t, story.up, isUp())
			})
		})
	}
}
