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

func TestEachHandOffCostsAFewEventsHoweverLongTheLine(t *testing.T) {
	const waiters = 20
	for name, lock := range map[string]struct {
		acquire    acquirer
		holders    int
		line       string
		inLine     int
		eventsEach int
	}{
		// One wakes the next in line, and one can reach the holder of the node that goes.
		"lock":      {recipe.Lock, 1, "/l", 1, 2},
		"semaphore": {semaphore(2), 2, "/l/locks", 0, 5},
	} {
		t.Run(name, func(t *testing.T) {
			runTapped(t, func(t *testing.T, ctx context.Context, connect func() *tap) {
				c := connect().Client
				var hold *recipe.Hold
				for range lock.holders {
					hold = got(lock.acquire(ctx, c, "/l")).must(t)
				}
				var taps []*tap
				var results []<-chan outcome[*recipe.Hold]
				for i := range waiters {
					taps = append(taps, connect())
					results = append(results, lock.acquire.start(ctx, taps[i].Client, "/l"))
					awaitChildren(t, ctx, c, lock.line, lock.inLine+i+1)
				}
				for _, result := range results {
					require.NoError(t, hold.Release())
					hold = (<-result).must(t)
				}
				for _, p := range taps {
					require.LessOrEqual(t, int(p.events.Load()), lock.eventsEach)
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

func TestACallReturnsAsItsContextEndsEvenIfItCannotCleanUpYet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1, quiet())
		c, cutOff := cluster.Connect(1), cluster.Dial(1)
		got(recipe.Acquire(t.Context(), c, "/s", 1)).must(t)
		ctx, cancel := context.WithCancel(t.Context())
		waiter := semaphore(1).start(ctx, cutOff, "/s")
		synctest.Wait()

		cluster.IsolateClient(cutOff)
		cancel()
		synctest.Wait()
		require.Len(t, waiter, 1)

		cluster.Heal()
		time.Sleep(2 * cutOff.SessionTimeout())
		require.True(t, cutOff.State().Live())
		for line, want := range map[string]int{"/s/locks": 0, "/s/leases": 1} {
			stat, _, err := c.Exists(t.Context(), line)
			require.NoError(t, err)
			require.EqualValues(t, want, stat.NumChildren)
		}
	})
}

func TestACallSleepsWhileItsNodeHasYetToNoticeAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 1, quiet())
		c := cluster.Connect(1)
		cluster.Pause(1)
		time.Sleep(c.SessionTimeout() * 3 / 4)
		adding := start(func() (int64, error) { return recipe.NewCounter(c, "/n").Add(t.Context(), 1) })
		synctest.Wait() // which a busy loop would never allow
		cluster.Resume(1)
		require.EqualValues(t, 1, (<-adding).must(t))
	})
}
