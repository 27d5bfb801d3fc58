package recipe_test

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/recipe"
)

// shortLived sets a short session timeout, for a session that the test lets expire.
func shortLived() client.Option { return client.WithSessionTimeout(2 * time.Second) }

// quiet discards the logs of a cluster.
func quiet() embedtest.Option {
	return embedtest.WithConfig(func(cfg *embed.Config) { cfg.Logger = slog.New(slog.DiscardHandler) })
}

// An outcome holds the two results of a call.
type outcome[T any] struct {
	value T
	err   error
}

// got wraps the results of a call, so that got(f()).must(t) returns the value or fails the test.
func got[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

func (o outcome[T]) must(t testing.TB) T {
	t.Helper()
	require.NoError(t, o.err)
	return o.value
}

// start runs a call that may block in its own goroutine, and returns a channel for its outcome.
func start[T any](call func() (T, error)) <-chan outcome[T] {
	result := make(chan outcome[T], 1)
	go func() { result <- got(call()) }()
	return result
}

// startErr is start for a call that returns only an error.
func startErr(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

// requireWaiting makes a round trip to the ensemble, and requires that the call has not
// returned by then.
func requireWaiting[T any](t *testing.T, ctx context.Context, c *client.Client, call <-chan T) {
	t.Helper()
	require.NoError(t, c.Sync(ctx))
	require.Empty(t, call, "the call did not wait")
}

// requireEnds requires that the context held ends before ctx does.
func requireEnds(t *testing.T, ctx, held context.Context) {
	t.Helper()
	select {
	case <-held.Done():
	case <-ctx.Done():
		t.Fatal("the context has not ended")
	}
}

// requireAppliedOnce checks that the error of a write agrees with the number of times that it was applied.
func requireAppliedOnce(t *testing.T, what string, err error, times int) {
	t.Helper()
	switch {
	case err == nil:
		require.Equal(t, 1, times, "%s succeeded", what)
	case errors.Is(err, client.ErrOutcomeUnknown):
		require.LessOrEqual(t, times, 1, "%s had an unknown outcome", what)
	default:
		require.Zero(t, times, "%s failed with %v", what, err)
	}
}

// awaitChildren waits until dir has n children, and returns their paths.
func awaitChildren(t testing.TB, ctx context.Context, c *client.Client, dir string, n int) (paths []string) {
	t.Helper()
	require.NoError(t, c.Sync(ctx))
	present := map[string]bool{}
	for e, err := range c.Watch(ctx, dir, client.Recursive) {
		require.NoError(t, err, "%q has %v, and should have %d children", dir, present, n)
		if e.Type == client.Current {
			clear(present)
		}
		for _, node := range e.Descendants {
			present[node.Path] = true
		}
		present[e.Path] = e.Exists
		paths = nil
		for at, exists := range present {
			if exists && path.Dir(at) == dir {
				paths = append(paths, at)
			}
		}
		if len(paths) == n {
			break
		}
	}
	return paths
}

func create(t testing.TB, ctx context.Context, c *client.Client, path, data string, opts ...client.CreateOption) string {
	t.Helper()
	return got(c.Create(ctx, path, []byte(data), append(opts, client.Parents)...)).must(t)
}

func dataOf(t *testing.T, ctx context.Context, c *client.Client, path string) string {
	t.Helper()
	data, _, err := c.Get(ctx, path, client.Linearizable)
	require.NoError(t, err)
	return string(data)
}

// awaitFirst returns the first element of seq for which wanted is true.
func awaitFirst[T any](t *testing.T, seq iter.Seq[T], wanted func(T) bool) (last T) {
	t.Helper()
	for last = range seq {
		if wanted(last) {
			return last
		}
	}
	t.Fatalf("the sequence ended without the wanted element; its last element was %+v", last)
	return last
}

// An acquirer is a function with the signature of recipe.Lock.
type acquirer func(context.Context, *client.Client, string) (*recipe.Hold, error)

func (acquire acquirer) start(ctx context.Context, c *client.Client, path string) <-chan outcome[*recipe.Hold] {
	return start(func() (*recipe.Hold, error) { return acquire(ctx, c, path) })
}

func semaphore(places int) acquirer {
	return func(ctx context.Context, c *client.Client, path string) (*recipe.Hold, error) {
		return recipe.Acquire(ctx, c, path, places)
	}
}
