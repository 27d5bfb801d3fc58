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

// shortLived is for a session that a test lets expire.
func shortLived() client.Option { return client.WithSessionTimeout(2 * time.Second) }

func quiet() embedtest.Option {
	return embedtest.WithConfig(func(cfg *embed.Config) { cfg.Logger = slog.New(slog.DiscardHandler) })
}

// An outcome is what a call has returned.
type outcome[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

func (o outcome[T]) must(t testing.TB) T {
	t.Helper()
	require.NoError(t, o.err)
	return o.value
}

// start makes a call that may wait.
func start[T any](call func() (T, error)) <-chan outcome[T] {
	result := make(chan outcome[T], 1)
	go func() { result <- got(call()) }()
	return result
}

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

func requireEnds(t *testing.T, ctx, held context.Context) {
	t.Helper()
	select {
	case <-held.Done():
	case <-ctx.Done():
		t.Fatal("the context has not ended")
	}
}

// requireAppliedOnce checks a write's error against how often it was applied.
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
		present[e.Path], paths = e.Exists, nil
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

// awaitFirst returns the first of a sequence that is wanted.
func awaitFirst[T any](t *testing.T, seq iter.Seq[T], wanted func(T) bool) (last T) {
	t.Helper()
	for last = range seq {
		if wanted(last) {
			return last
		}
	}
	t.Fatalf("the sequence has ended, at %+v", last)
	return last
}

type acquirer func(context.Context, *client.Client, string) (*recipe.Hold, error)

func (acquire acquirer) start(ctx context.Context, c *client.Client, path string) <-chan outcome[*recipe.Hold] {
	return start(func() (*recipe.Hold, error) { return acquire(ctx, c, path) })
}

func semaphore(places int) acquirer {
	return func(ctx context.Context, c *client.Client, path string) (*recipe.Hold, error) {
		return recipe.Acquire(ctx, c, path, places)
	}
}
