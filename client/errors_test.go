package client_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/test/testserver"
	"github.com/zooid/zooid/tree"
)

func TestBadInputNamesItsCauseAndChangesNothing(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		create(t, c, "/a", "")
		before := follow(t, c.Watch(ctx, "/", client.Recursive)).next()
		before.Zxid = 0
		refused := func(err, want error, cause string) {
			t.Helper()
			require.ErrorIs(t, err, want)
			require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
			require.ErrorContains(t, err, cause)
		}
		createWith := func(data []byte, opts ...client.CreateOption) error {
			opts = append(opts, client.Parents)
			require.Error(t, errOf(c.CreateAsync(ctx, "/b/c", data, opts...).Wait(ctx)))
			return errOf(c.Create(ctx, "/b/c", data, opts...))
		}

		for _, path := range []string{"", "a", "/a/", "/b//c", "/a/..", "/a\x00", "/\xff", "/\U0001F600"} {
			for _, err := range []error{
				errOf(c.Create(ctx, path, nil, client.Parents)),
				errOf(c.Set(ctx, path, nil, 0)), errOf(c.SetACL(ctx, path, acl.Open(), 0)),
				c.Delete(ctx, path, 0), c.DeleteAll(ctx, path),
				errOfRead(c.Get(ctx, path)), errOfRead(c.Exists(ctx, path)),
				errOfRead(c.Children(ctx, path)), errOfRead(c.ACL(ctx, path)),
			} {
				refused(err, client.ErrBadPath, tree.ValidatePath(path).Error())
			}
			follow(t, c.Watch(ctx, path)).wantEnd(client.ErrBadPath)
		}

		for cause, err := range map[string]error{
			"empty":             createWith(nil, client.WithACL(nil)),
			"not authenticated": createWith(nil, client.WithACL(acl.CreatorAll())),
			"IP address":        errOf(c.SetACL(ctx, "/a", acl.List{{Scheme: acl.IP, ID: "nowhere"}}, 0)),
		} {
			if server.Remote() {
				cause = "invalid ACL" // The protocol carries only an error code.
			}
			refused(err, client.ErrInvalidACL, cause)
		}

		refused(createWith(nil, nil), client.ErrBadArguments, "option is nil")
		refused(createWith(nil, client.Ephemeral, client.Container), client.ErrBadArguments, "at most one")
		refused(createWith(nil, client.Ephemeral, client.WithTTL(time.Hour)), client.ErrBadArguments, "at most one")
		refused(createWith(nil, client.WithTTL(time.Microsecond)), client.ErrBadArguments, "TTL")
		refused(createWith(nil, client.WithTTL(math.MaxInt64)), client.ErrBadArguments, "TTL")
		refused(errOfRead(c.Get(ctx, "/a", (*client.OneShot)(nil))), client.ErrBadArguments, "option is nil")
		refused(errOfRead(c.Get(ctx, "/a", client.DefaultWatch)), client.ErrBadArguments, "WithWatcher")
		refused(errOfRead(c.Get(ctx, "/a", new(client.OneShot), new(client.OneShot))), client.ErrBadArguments, "one watch")
		refused(errOfRead(c.ACL(ctx, "/a", new(client.OneShot))), client.ErrBadArguments, "ACL")
		follow(t, c.Watch(ctx, "/a", client.WatchOption(9))).wantEnd(client.ErrBadArguments)

		large := make([]byte, client.MaxDataSize+1)
		refused(createWith(large), client.ErrTooLarge, "1048577 bytes")
		refused(errOf(c.Set(ctx, "/a", large, 0)), client.ErrTooLarge, "1 MiB")
		refused(errOf(c.Multi(ctx, client.DeleteOp("/a", 0), client.CreateOp("/a", large))), client.ErrTooLarge, "1 MiB")
		fourLargestSets := slices.Repeat([]client.Op{client.SetOp("/a", large[1:], tree.AnyVersion)}, 4)
		refused(errOf(c.Multi(ctx, fourLargestSets...)), client.ErrTooLarge, "4 MiB")

		after := follow(t, c.Watch(ctx, "/", client.Recursive)).next()
		after.Zxid = 0
		require.Equal(t, before, after)
	})
}

func TestValueOfExactlyTheLimitIsStored(t *testing.T) {
	testserver.Run(t, func(t *testing.T, _ context.Context, server *testserver.Server) {
		if server.External() {
			t.Skip("ZooKeeper's limit is on the whole request, and a little under 1 MiB")
		}
		c := server.Connect()
		value := strings.Repeat("x", client.MaxDataSize)
		create(t, c, "/a", value)
		require.True(t, get(t, c, "/a") == value)
	})
}

func TestErrorNamesTheCallAndThePath(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		for op, err := range map[string]error{
			"create":  errOf(c.Create(ctx, "/a/b", nil)),
			"delete":  c.Delete(ctx, "/a/b", 0),
			"set":     errOf(c.Set(ctx, "/a/b", nil, 0)),
			"set ACL": errOf(c.SetACL(ctx, "/a/b", acl.Open(), 0)),
			"get":     errOfRead(c.Get(ctx, "/a/b")),
			"get ACL": errOfRead(c.ACL(ctx, "/a/b")),
			"list":    errOfRead(c.Children(ctx, "/a/b")),
		} {
			require.Equal(t, &client.Error{Op: op, Path: "/a/b", Err: client.ErrNoNode}, err)
			require.EqualError(t, err, op+` "/a/b": znode does not exist`)
		}
	})
}

func TestCallWithAnEndedContextIsNeverMade(t *testing.T) {
	testserver.Run(t, func(t *testing.T, ctx context.Context, server *testserver.Server) {
		c := server.Connect()
		ended, cancel := context.WithCancel(ctx)
		cancel()

		_, err := c.Create(ended, "/a", nil)
		require.ErrorIs(t, err, context.Canceled)
		require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
		require.ErrorIs(t, errOfRead(c.Get(ended, "/")), context.Canceled)
		require.False(t, exists(t, c, "/a"))
	})
}

func TestCancellingAbandonsTheWaitAndNeverTheWrite(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		c := cluster.Connect(1)
		cluster.Delay(20 * time.Millisecond)
		shortCtx, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		pending := c.CreateAsync(shortCtx, "/async", nil)
		read := c.GetAsync(shortCtx, "/async")

		for _, err := range []error{errOf(c.Create(shortCtx, "/blocking", nil)), errOf(pending.Wait(shortCtx))} {
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.ErrorIs(t, err, client.ErrOutcomeUnknown)
		}
		readErr := &client.Error{Op: "get", Path: "/async", Err: context.DeadlineExceeded}
		require.Equal(t, readErr, errOf(read.Wait(shortCtx)))
		require.True(t, exists(t, c, "/blocking"))
		require.Equal(t, "/async", await(t, shortCtx, pending))
	})
}
