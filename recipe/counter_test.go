package recipe_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/recipe"
)

// draw starts to collect n numbers.
func draw(n int, next func() (int64, error)) <-chan outcome[[]int64] {
	return start(func() (numbers []int64, err error) {
		numbers = make([]int64, n)
		for i := 0; i < n && err == nil; i++ {
			numbers[i], err = next()
		}
		return numbers, err
	})
}

// requireDistinct requires each draw to grow, and returns all their numbers in order.
func requireDistinct(t *testing.T, draws []<-chan outcome[[]int64]) (all []int64) {
	t.Helper()
	for _, d := range draws {
		numbers := (<-d).must(t)
		require.True(t, slices.IsSorted(numbers))
		all = append(all, numbers...)
	}
	slices.Sort(all)
	require.Len(t, slices.Compact(slices.Clone(all)), len(all))
	return all
}

func TestConcurrentAddsEachCountOnce(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		require.Zero(t, got(recipe.NewCounter(c, "/n").Get(ctx)).must(t))
		var draws []<-chan outcome[[]int64]
		for range 3 {
			counter := recipe.NewCounter(server.Connect(), "/n")
			add := func() (int64, error) { return counter.Add(ctx, 1) }
			draws = append(draws, draw(10, add), draw(10, add))
		}
		require.EqualValues(t, 60, slices.Max(requireDistinct(t, draws)))
		require.EqualValues(t, 60, got(recipe.NewCounter(c, "/n").Get(ctx)).must(t))
		require.Equal(t, "60", dataOf(t, ctx, c, "/n"))
		awaitChildren(t, ctx, c, "/n", 0)
	})
}

func TestACounterRefusesToOverflowOrToReplaceOtherData(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		for path, limit := range map[string]int64{"/up": math.MaxInt64, "/down": math.MinInt64} {
			counter := recipe.NewCounter(c, path)
			require.Equal(t, limit, got(counter.Add(ctx, limit)).must(t))
			require.ErrorIs(t, got(counter.Add(ctx, limit/2)).err, client.ErrBadArguments)
			require.Equal(t, limit, got(counter.Add(ctx, 0)).must(t))
		}
		require.ErrorContains(t, got(recipe.NewCounter(c, create(t, ctx, c, "/text", "hello")).Add(ctx, 1)).err, `"/text" holds "hello"`)
	})
}

func TestIDsAreUniqueAndTakeOneWriteABlock(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		var draws []<-chan outcome[[]int64]
		for range 2 {
			ids := recipe.NewIDs(server.Connect(), "/ids")
			next := func() (int64, error) { return ids.Next(ctx) }
			draws = append(draws, draw(1200, next), draw(1200, next))
		}
		require.Positive(t, requireDistinct(t, draws)[0])
		require.Equal(t, "6000", dataOf(t, ctx, server.Connect(), "/ids"))
	})
}
