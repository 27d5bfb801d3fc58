package embed_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

// A faultyLog is a log handler that calls a function in each of its methods.
type faultyLog func()

func (f faultyLog) Enabled(context.Context, slog.Level) bool {
	f()
	return true
}

func (f faultyLog) Handle(context.Context, slog.Record) error {
	f()
	return nil
}

func (f faultyLog) WithAttrs([]slog.Attr) slog.Handler {
	f()
	return f
}

func (f faultyLog) WithGroup(string) slog.Handler {
	f()
	return f
}

// serveThroughAnElection checks that every node of a cluster with the given log serves and closes.
func serveThroughAnElection(t *testing.T, log faultyLog) (last embed.Status) {
	cluster := embedtest.NewCluster(t, 3, embedtest.WithConfig(func(cfg *embed.Config) { cfg.Logger = slog.New(log) }))
	leader := cluster.Leader()
	cluster.Crash(leader)
	cluster.Restart(leader)
	cluster.Settle()
	for id := 1; id <= 3; id++ {
		mustCreate(t, t.Context(), cluster.Connect(id), fmt.Sprint("/n", id))
	}
	node := cluster.Node(1)
	require.NoError(t, node.Close())
	return node.Status()
}

func TestBlockedLogStopsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		serveThroughAnElection(t, func() { <-t.Context().Done() })
	})
}

func TestLogThatPanicsStopsNothingAndItsLinesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := serveThroughAnElection(t, func() { panic("broken") })
		require.Positive(t, status.DroppedLogLines)
	})
}

func TestBlockedCallbacksOfAClientStopNothing(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		block := func() { <-ctx.Done() }
		c := cluster.Connect(1, client.WithWatcher(func(client.Event) { block() }))
		mustCreate(t, ctx, c, "/a")
		go func() {
			for _, err := range c.Watch(ctx, "/a") {
				if err == nil {
					block()
				}
			}
		}()
		go func() {
			for range c.States(ctx) {
				block()
			}
		}()
		go func() {
			_, _ = c.Update(ctx, "/a", func(old []byte) ([]byte, error) { // it fails, because the node has closed by then
				block()
				return old, nil
			})
		}()
		for range 10 {
			time.Sleep(timeout)
			_, err := c.Set(ctx, "/a", nil, -1)
			require.NoError(t, err)
		}
		require.NoError(t, cluster.Node(1).Close())
	})
}

func TestClientClosesAlthoughItsDialerHangs(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		var dials atomic.Int32
		c, err := client.Dial(ctx, cluster.Addr(1), client.WithDialer(func(dialCtx context.Context, addr string) (net.Conn, error) {
			if dials.Add(1) > 1 {
				<-ctx.Done()
			}
			return cluster.DialContext(dialCtx, addr)
		}))
		require.NoError(t, err)
		cluster.Crash(1)
		time.Sleep(time.Second)
		require.ErrorContains(t, c.Close(), "has not returned")
	})
}

// A faultyListener calls a function in Accept, and never has a connection.
type faultyListener func()

func (f faultyListener) Accept() (net.Conn, error) {
	f()
	return nil, net.ErrClosed
}

func (faultyListener) Close() error   { return nil }
func (faultyListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestNodeClosesAlthoughItsClientListenerHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := txnlog.NewMemFS()
		node := start(t, embed.Config{FS: disk, ClientListener: faultyListener(func() { <-t.Context().Done() })})
		mustCreate(t, t.Context(), connect(t, node), "/a")
		require.ErrorContains(t, node.Close(), "client listener")
		require.True(t, znodeExists(t, t.Context(), connect(t, start(t, embed.Config{FS: disk})), "/a"))
	})
}

func TestPanicInTheClientListenerStopsOnlyTheNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := start(t, embed.Config{FS: txnlog.NewMemFS(), ClientListener: faultyListener(func() { panic("broken") })})
		<-node.Done()
		require.EqualError(t, node.Err(), "serving clients: panic: broken")
	})
}

func TestNodeWithAHungFileSystemFailsItsHealthChecksAndCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung atomic.Bool
		disk := faultfs.Wrap(txnlog.NewMemFS(), func(faultfs.Op, string) error {
			if hung.Load() {
				<-t.Context().Done()
			}
			return nil
		})
		node := start(t, embed.Config{FS: disk})
		connect(t, node)
		hung.Store(true)
		time.Sleep(65 * time.Second)
		for _, path := range []string{"/live", "/ready"} {
			assert.HTTPStatusCode(t, node.Handler().ServeHTTP, http.MethodGet, path, nil, http.StatusServiceUnavailable)
			assert.HTTPBodyContains(t, node.Handler().ServeHTTP, http.MethodGet, path, nil, "file system")
		}
		assert.HTTPBodyContains(t, node.Handler().ServeHTTP, http.MethodGet, "/status", nil, `"hung":"its file system`)
		require.ErrorContains(t, node.Close(), "has not returned")
	})
}
