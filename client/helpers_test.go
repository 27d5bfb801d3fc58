package client_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/tree"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onCluster runs a test on a cluster of n nodes, on fake time. The test's context has a timeout, so that a hang fails.
func onCluster(
	t *testing.T, n int, test func(*testing.T, context.Context, *embedtest.Cluster), opts ...embedtest.Option,
) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		test(t, ctx, embedtest.NewCluster(t, n, opts...))
	})
}

func followerOf(cluster *embedtest.Cluster) int { return cluster.Leader()%3 + 1 }

// as authenticates a client with a digest credential.
func as(credential string) client.Option { return client.WithAuth(acl.Digest, []byte(credential)) }

func create(t testing.TB, c *client.Client, path, data string, opts ...client.CreateOption) string {
	t.Helper()
	created, err := c.Create(t.Context(), path, []byte(data), opts...)
	require.NoError(t, err)
	return created
}

func set(t testing.TB, c *client.Client, path, data string) tree.Stat {
	t.Helper()
	stat, err := c.Set(t.Context(), path, []byte(data), tree.AnyVersion)
	require.NoError(t, err)
	return stat
}

func get(t testing.TB, c *client.Client, path string, opts ...client.ReadOption) string {
	t.Helper()
	data, _, err := c.Get(t.Context(), path, opts...)
	require.NoError(t, err)
	return string(data)
}

func exists(t testing.TB, c *client.Client, path string, opts ...client.ReadOption) bool {
	t.Helper()
	_, ok, err := c.Exists(t.Context(), path, opts...)
	require.NoError(t, err)
	return ok
}

func children(t testing.TB, c *client.Client, path string, opts ...client.ReadOption) []string {
	t.Helper()
	names, _, err := c.Children(t.Context(), path, opts...)
	require.NoError(t, err)
	return names
}

// await returns the result of a Pending or a OneShot, and fails the test on an error.
func await[T any](t testing.TB, ctx context.Context, p interface {
	Wait(context.Context) (T, error)
}) T {
	t.Helper()
	value, err := p.Wait(ctx)
	require.NoError(t, err)
	return value
}

// errOf and errOfRead return only the error of a call with two or three results.
func errOf[T any](_ T, err error) error { return err }

func errOfRead[T, U any](_ T, _ U, err error) error { return err }

func fired(o *client.OneShot) bool {
	select {
	case <-o.Done():
		return true
	default:
		return false
	}
}

// A feed is a Watch that the test reads one event at a time.
type feed struct {
	t    *testing.T
	pull func() (client.Event, error, bool)
	stop func()
}

func follow(t *testing.T, events iter.Seq2[client.Event, error]) feed {
	pull, stop := iter.Pull2(events)
	t.Cleanup(stop)
	return feed{t, pull, stop}
}

func (f feed) next() client.Event {
	f.t.Helper()
	e, err, ok := f.pull()
	require.True(f.t, ok)
	require.NoError(f.t, err)
	return e
}

// want checks the next events, each written as "type path=data", and returns the last.
func (f feed) want(events ...string) (e client.Event) {
	f.t.Helper()
	for _, want := range events {
		e = f.next()
		require.Equal(f.t, want, fmt.Sprintf("%v %s=%s", e.Type, e.Path, e.Data))
	}
	return e
}

// wantEnd checks that the watch yields the given error next, and then ends.
func (f feed) wantEnd(want error) {
	f.t.Helper()
	_, err, _ := f.pull()
	require.ErrorIs(f.t, err, want)
	_, _, more := f.pull()
	require.False(f.t, more)
}
