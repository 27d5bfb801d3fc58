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

// collect calls next n times in the background, and returns a channel for the numbers.
func collect(n int, next func() (int64, error)) <-chan outcome[[]int64] {
	return start(func() (numbers []int64, err error) {
		numbers = make([]int64, n)
		for i := 0; i < n && err == nil; i++ {
			numbers[i], err = next()
		}
		return numbers, err
	})
}

// requireDistinct requires that each collection is sorted and that no number occurs twice. It returns all the numbers,
// sorted.
func requireDistinct(t *testing.T, collections []<-chan outcome[[]int64]) (all []int64) {
	t.Helper()
	for _, collection := range collections {
		numbers := (<-collection).must(t)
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
		var collections []<-chan outcome[[]int64]
		for range 3 {
			counter := recipe.NewCounter(server.Connect(), "/n")
			add := func() (int64, error) { return counter.Add(ctx, 1) }
			collections = append(collections, collect(10, add), collect(10, add))
		}
		require.EqualValues(t, 60, slices.Max(requireDistinct(t, collections)))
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
		create(t, ctx, c, "/text", "hello")
		require.ErrorContains(t, got(recipe.NewCounter(c, "/text").Add(ctx, 1)).err, `"/text" holds "hello"`)
	})
}

func TestIDsAreUniqueAndTakeOneWritePerBlock(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		var collections []<-chan outcome[[]int64]
		for range 2 {
			ids := recipe.NewIDs(server.Connect(), "/ids")
			next := func() (int64, error) { return ids.Next(ctx) }
			collections = append(collections, collect(1200, next), collect(1200, next))
		}
		require.Positive(t, requireDistinct(t, collections)[0])
		require.Equal(t, "6000", dataOf(t, ctx, server.Connect(), "/ids"))
	})
}
