package recipe_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/recipe"
)

func TestAHandOffCostsAFewEventsRegardlessOfTheNumberOfWaiters(t *testing.T) {
	const waiters = 20
	for name, lock := range map[string]struct {
		acquire            acquirer
		holders            int
		dir                string
		holdersInDir       int
		maxEventsPerWaiter int
	}{
		// A waiter gets one event when its predecessor is deleted, and may get another when its own node is.
		"lock":      {recipe.Lock, 1, "/l", 1, 2},
		"semaphore": {semaphore(2), 2, "/l/locks", 0, 5},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFaultClients(t, func(t *testing.T, ctx context.Context, connect func() *faultClient) {
				c := connect().Client
				var hold *recipe.Hold
				for range lock.holders {
					hold = got(lock.acquire(ctx, c, "/l")).must(t)
				}
				var clients []*faultClient
				var results []<-chan outcome[*recipe.Hold]
				for i := range waiters {
					clients = append(clients, connect())
					results = append(results, lock.acquire.start(ctx, clients[i].Client, "/l"))
					awaitChildren(t, ctx, c, lock.dir, lock.holdersInDir+i+1)
				}
				for _, result := range results {
					require.NoError(t, hold.Release())
					hold = (<-result).must(t)
				}
				for _, waiter := range clients {
					require.LessOrEqual(t, int(waiter.events.Load()), lock.maxEventsPerWaiter)
				}
			})
		})
	}
}

func TestEachContenderHasOneWatchAndLeavesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1, quiet())
		watches := func() int {
			synctest.Wait()
			return cluster.Node(1).Status().Watches
		}
		ctx, cancel := context.WithCancel(t.Context())
		hold := got(recipe.Lock(ctx, cluster.Connect(1), "/l")).must(t)
		for range 5 {
			acquirer(recipe.Lock).start(ctx, cluster.Connect(1), "/l")
			acquirer(recipe.Lock).start(ctx, cluster.Dial(1), "/l")
		}
		require.Equal(t, 11, watches())

		c := cluster.Dial(1)
		got(recipe.FollowLeader(ctx, c, "/e")).must(t)
		start(func() (*recipe.Item, error) { return recipe.NewQueue(c, "/q").Take(ctx) })
		start(func() (*recipe.Party, error) { return recipe.Enter(ctx, c, "/p", 2) })
		require.Equal(t, 15, watches())

		cancel()
		require.NoError(t, hold.Release())
		require.Zero(t, watches())
	})
}

func TestACallReturnsWhenItsContextEndsEvenIfItCannotCleanUpYet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1, quiet())
		c, isolated := cluster.Connect(1), cluster.Dial(1)
		got(recipe.Acquire(t.Context(), c, "/s", 1)).must(t)
		ctx, cancel := context.WithCancel(t.Context())
		waiter := semaphore(1).start(ctx, isolated, "/s")
		synctest.Wait()

		cluster.IsolateClient(isolated)
		cancel()
		synctest.Wait()
		require.Len(t, waiter, 1)

		cluster.Heal()
		time.Sleep(2 * isolated.SessionTimeout())
		require.True(t, isolated.State().Live())
		for dir, want := range map[string]int{"/s/locks": 0, "/s/leases": 1} {
			stat, _, err := c.Exists(t.Context(), dir)
			require.NoError(t, err)
			require.EqualValues(t, want, stat.NumChildren)
		}
	})
}

func TestACallDoesNotSpinBeforeItsPausedNodeReportsTheSuspension(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1, quiet())
		c := cluster.Connect(1)
		cluster.Pause(1)
		time.Sleep(c.SessionTimeout() * 3 / 4)
		adding := start(func() (int64, error) { return recipe.NewCounter(c, "/n").Add(t.Context(), 1) })
		synctest.Wait() // This would never return if Add were in a busy loop.
		cluster.Resume(1)
		require.EqualValues(t, 1, (<-adding).must(t))
	})
}
