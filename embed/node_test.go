package embed_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
	"github.com/zooid/zooid/internal/base/setting"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

func TestBadConfigurationIsNamedAndCreatesNoDirectory(t *testing.T) {
	peers := map[int]string{1: "a", 2: "b", 3: "c"}
	withoutClientCAs := embed.ClientPort{
		SecureAddr: "127.0.0.1:0",
		TLS:        &tls.Config{Certificates: make([]tls.Certificate, 1), ClientAuth: tls.RequireAndVerifyClientCert},
	}
	for cause, cfg := range map[string]embed.Config{
		"ID: must be from 1 to 255, but is 256":      {ID: 256},
		"ID: must be from 1 to 255, but is 0":        {Peers: peers},
		"Peers: node 4 is not among the voters":      {ID: 4, Peers: peers},
		"Observer: an observer needs Peers":          {Observer: true},
		"Peers: nodes 1 and 2 have the same address": {ID: 1, Peers: map[int]string{1: "a", 2: "a"}},
		"ListenAddr: is set":                         {ListenAddr: "a"},
		"SnapshotEvery: must not be negative":        {SnapshotEvery: -1},
		"MinSessionTimeout: must be at least":        {MinSessionTimeout: time.Millisecond},
		"above MaxSessionTimeout 2s":                 {MinSessionTimeout: time.Minute, MaxSessionTimeout: 2 * time.Second},
		"MaxSessionTimeout: must be at most":         {MaxSessionTimeout: math.MaxInt64},
		"MaxWatches: must not be negative":           {MaxWatches: -1},
		"ClientPort.TLS: has no ClientCAs":           {ClientPort: withoutClientCAs},
		"SuperDigest: must be":                       {SuperDigest: "root:password"},
		`SuperDigest: must be "user:hash"`:           {SuperDigest: acl.DigestIdentity("root:password").ID + "\n"},
	} {
		cfg.Dir = filepath.Join(t.TempDir(), "data")
		cfg.Transport = transport.NewNetwork().Host("a")
		_, err := embed.Start(cfg)
		require.ErrorContains(t, err, cause)
		require.ErrorAs(t, err, new(*setting.Error))
		require.NotContains(t, err.Error(), "root:password")
		require.NoDirExists(t, cfg.Dir)
	}
	_, err := embed.Start(embed.Config{})
	require.ErrorContains(t, err, "neither Dir nor FS")
}

func TestStandaloneNodeKeepsItsDataAndLocksItsDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := embed.Config{FS: txnlog.NewMemFS(), MaxSessionTimeout: time.Minute}
		node := start(t, cfg)
		c := connect(t, node, client.WithSessionTimeout(time.Hour))
		require.Equal(t, time.Minute, c.SessionTimeout())
		require.EqualValues(t, 1, c.SessionID()>>56)
		mustCreate(t, t.Context(), c, "/kept")
		mustCreate(t, t.Context(), c, "/ephemeral", client.Ephemeral)
		_, err := embed.Start(cfg)
		require.Error(t, err)
		require.NoError(t, node.Close())

		node = start(t, cfg)
		require.True(t, znodeExists(t, t.Context(), connect(t, node), "/kept"))
		s := node.Status()
		require.Equal(t, zab.Leading, s.Role)
		require.Equal(t, []int{1, 5, 1}, []int{s.Leader, s.Znodes, s.Sessions})
	})
}

func TestFailedConnectLeavesNoSession(t *testing.T) {
	onCluster(t, 1, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		node := cluster.Node(1)
		_, err := node.Connect(ctx, client.WithSessionTimeout(0))
		require.ErrorIs(t, err, client.ErrBadArguments)
		_, err = node.Connect(ctx, client.WithAuth("unknown", nil), client.WithWatcher(func(client.Event) {}))
		require.ErrorIs(t, err, client.ErrAuthFailed)
		require.Zero(t, node.Status().Sessions)
	})
}

func TestConnectThatGivesUpLeavesNoSession(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		cluster.Delay(20 * time.Millisecond)
		short, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		_, err := cluster.Node(1).Connect(short)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		cluster.Settle()
		require.Zero(t, cluster.Node(1).Status().Sessions)
	})
}

func TestReadyNamesTheMissingPeers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, peers := transport.NewNetwork(), map[int]string{1: "one", 2: "two", 3: "three"}
		node := start(t, embed.Config{ID: 1, Peers: peers, FS: txnlog.NewMemFS(), Transport: network.Host("one")})
		start(t, embed.Config{ID: 2, Peers: peers, FS: txnlog.NewMemFS(), Transport: network.Host("two")})
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()

		err := node.Ready(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, `node 3 at "three" is missing`)
		require.NotContains(t, err.Error(), "node 2")
		_, err = node.Connect(ctx)
		require.ErrorContains(t, err, `node 3 at "three" is missing`)
		require.Zero(t, node.Status().Leader)
		require.Equal(t, []int{3}, node.Status().Missing)
	})
}

func TestCloseEndsContextsThenSessionsAndHandsOver(t *testing.T) {
	onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
		leader, follower, _ := roles(cluster)
		node := cluster.Node(leader)
		holder, contender := cluster.Connect(leader), cluster.Connect(follower)
		mustCreate(t, ctx, holder, "/lock", client.Ephemeral)
		var released client.OneShot
		znodeExists(t, ctx, contender, "/lock", &released)
		cluster.Delay(time.Millisecond)
		began := time.Now()

		var closers sync.WaitGroup
		for range 2 {
			closers.Go(func() { assert.NoError(t, node.Close()) })
		}
		<-holder.Context().Done()
		require.Equal(t, began, time.Now(), "the context ends before a message can arrive anywhere")
		closers.Wait()
		<-node.Done()
		mustCreate(t, ctx, contender, "/lock", client.Ephemeral)
		require.Less(t, time.Since(began), 100*time.Millisecond, "nobody waits for a timeout")

		require.NoError(t, node.Close())
		require.ErrorIs(t, node.Err(), embed.ErrStopped)
		_, err := node.Connect(ctx)
		require.ErrorIs(t, err, embed.ErrStopped)
		require.Equal(t, client.Closed, holder.State())
	})
}

func TestCloseIsBoundedWithoutAQuorum(t *testing.T) {
	onLeaderAndFollower(t, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, _ int) {
		var writes []*client.Pending[string]
		clients := []*client.Client{cluster.Connect(subject), cluster.Connect(subject), cluster.Connect(subject)}
		cluster.Isolate(subject)
		for _, c := range clients {
			writes = append(writes, c.CreateAsync(ctx, "/a", nil))
		}
		began := time.Now()

		require.NoError(t, cluster.Node(subject).Close())
		require.LessOrEqual(t, time.Since(began), 3*time.Second)
		for _, write := range writes {
			require.ErrorIs(t, failureOf(ctx, write), client.ErrOutcomeUnknown)
			require.ErrorIs(t, failureOf(ctx, write), client.ErrClosed)
		}
	})
}

func TestFailedFsyncEndsTheNodeAndAcknowledgesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errDisk := errors.New("the disk is on fire")
		var burning atomic.Bool
		node := start(t, embed.Config{FS: faultfs.Wrap(txnlog.NewMemFS(), func(op faultfs.Op, _ string) error {
			if op == faultfs.Sync && burning.Load() {
				return errDisk
			}
			return nil
		})})
		c := connect(t, node)
		synctest.Wait()
		require.NoError(t, node.Err())

		burning.Store(true)
		_, err := c.Create(t.Context(), "/a", nil)
		require.ErrorIs(t, err, client.ErrOutcomeUnknown)
		require.ErrorIs(t, err, errDisk)
		<-node.Done()
		require.ErrorIs(t, node.Err(), errDisk)
		require.ErrorIs(t, node.Ready(t.Context()), errDisk)
		require.ErrorIs(t, context.Cause(c.Context()), errDisk)
		require.Equal(t, client.Closed, c.State())
	})
}

func TestNoPasswordReachesTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const credential = "ann:correct horse"
		disk := txnlog.NewMemFS()
		node := start(t, embed.Config{FS: disk, Dir: "data", SnapshotEvery: 3})
		c := connect(t, node, client.WithAuth(acl.Digest, []byte(credential)))
		mustCreate(t, t.Context(), c, "/a", client.WithACL(acl.CreatorAll()))
		synctest.Wait()
		require.NoError(t, node.Close())

		names, err := disk.List("data")
		require.NoError(t, err)
		withIdentity := 0
		for _, name := range names {
			content := contentOf(t, disk, filepath.Join("data", name))
			require.NotContains(t, content, "horse")
			if strings.Contains(content, acl.DigestIdentity(credential).ID) {
				withIdentity++
			}
		}
		require.GreaterOrEqual(t, withIdentity, 2, "the log and a snapshot were searched")
	})
}

func contentOf(t *testing.T, disk txnlog.FS, path string) string {
	file, err := disk.Open(path)
	require.NoError(t, err)
	defer file.Close()
	size, err := file.Filled()
	require.NoError(t, err)
	content, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	require.NoError(t, err)
	return string(content)
}

// reservedPort is a TCP transport that listens on a listener which the test has already opened.
type reservedPort struct {
	transport.TCP
	listener net.Listener
}

func (r reservedPort) Listen(string) (net.Listener, error) { return r.listener, nil }

func TestEnsembleOnRealTCPAndDisksKeepsItsData(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	startAll := func() (nodes []*embed.Node) {
		peers, listeners := map[int]string{}, map[int]net.Listener{}
		for i := range dirs {
			l, err := transport.TCP{}.Listen("127.0.0.1:0")
			require.NoError(t, err)
			peers[i+1] = l.Addr().String()
			listeners[i+1] = l
		}
		for i, dir := range dirs {
			nodes = append(nodes, start(t, embed.Config{
				ID: i + 1, Peers: peers, Dir: dir, Transport: reservedPort{listener: listeners[i+1]},
			}))
		}
		return nodes
	}

	nodes := startAll()
	for i, node := range nodes {
		require.NoError(t, node.Ready(ctx))
		mustCreate(t, ctx, connect(t, node), fmt.Sprint("/", i))
	}
	for _, node := range nodes {
		require.NoError(t, node.Close())
	}
	for _, node := range startAll() {
		require.NoError(t, node.Ready(ctx))
		names, _, err := connect(t, node).Children(ctx, "/")
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"0", "1", "2", "zookeeper"}, names)
	}
}
