package compat

import (
	"fmt"
	"io"
	"log"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/compat/ensemble"
)

const anyVersion = -1

type goClient struct {
	*zk.Conn
	disconnects atomic.Int32
}

func connect(t *testing.T, addr string) *goClient {
	t.Helper()
	c := &goClient{}
	countDisconnects := zk.WithEventCallback(func(e zk.Event) {
		if e.State == zk.StateDisconnected {
			c.disconnects.Add(1)
		}
	})
	quiet := zk.WithLogger(log.New(io.Discard, "", 0))
	var err error
	c.Conn, _, err = zk.Connect([]string{addr}, sessionTimeout, quiet, countDisconnects)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	catchUp(t, c)
	return c
}

func catchUp(t *testing.T, c *goClient) {
	t.Helper()
	_, err := c.Sync("/")
	require.NoError(t, err)
}

func create(t *testing.T, c *goClient, path string, flags int32) string {
	t.Helper()
	created, err := c.Create(path, []byte("first"), flags, zk.WorldACL(zk.PermAll))
	require.NoError(t, err)
	return created
}

func TestGoZooKeeperReadsWritesAndWatches(t *testing.T) {
	servers := start(t, ensemble.Config{Command: zooid, Size: 3}).Servers
	writer, watcher := connect(t, servers[0].Addr), connect(t, servers[1].Addr)

	_, _, created, err := watcher.ExistsW("/app")
	require.NoError(t, err)
	create(t, writer, "/app", zk.FlagPersistent)
	assert.Equal(t, zk.EventNodeCreated, receive(t, created).Type)

	data, _, changed, err := watcher.GetW("/app")
	require.NoError(t, err)
	assert.Equal(t, "first", string(data))
	_, _, grown, err := watcher.ChildrenW("/app")
	require.NoError(t, err)
	results, err := writer.Multi(
		&zk.CheckVersionRequest{Path: "/app", Version: 0},
		&zk.SetDataRequest{Path: "/app", Data: []byte("second"), Version: 0},
		&zk.CreateRequest{Path: "/app/job-", Acl: zk.WorldACL(zk.PermAll), Flags: zk.FlagSequence},
	)
	require.NoError(t, err)
	assert.EqualValues(t, 1, results[1].Stat.Version)
	assert.Equal(t, "/app/job-0000000000", results[2].String)
	assert.Equal(t, zk.EventNodeDataChanged, receive(t, changed).Type)
	assert.Equal(t, zk.EventNodeChildrenChanged, receive(t, grown).Type)

	_, err = writer.Set("/app", nil, 0)
	assert.ErrorIs(t, err, zk.ErrBadVersion)
	assert.ErrorIs(t, writer.Delete("/app", anyVersion), zk.ErrNotEmpty)
	assert.NoError(t, writer.Delete("/app/job-0000000000", 0))

	require.NoError(t, writer.AddAuth("digest", []byte("alice:wonder")))
	_, err = writer.SetACL("/app", zk.AuthACL(zk.PermAll), 0)
	require.NoError(t, err)
	list, _, err := writer.GetACL("/app")
	require.NoError(t, err)
	assert.Equal(t, zk.DigestACL(zk.PermAll, "alice", "wonder"), list)
	catchUp(t, watcher)
	_, _, err = watcher.Get("/app")
	assert.ErrorIs(t, err, zk.ErrNoAuth)
}

func TestGoZooKeeperParsesTheFourLetterWords(t *testing.T) {
	leader, followers, err := start(t, ensemble.Config{Command: zooid, Size: 3}).Roles(t.Context())
	require.NoError(t, err)
	addrs := ensemble.Addrs(leader, followers[0], followers[1])
	c := connect(t, leader.Addr)
	create(t, c, "/app", zk.FlagPersistent)

	assert.Equal(t, []bool{true, true, true}, zk.FLWRuok(addrs, waitTimeout))

	stats, ok := zk.FLWSrvr(addrs, waitTimeout)
	require.True(t, ok, "%+v", stats[0])
	assert.Equal(t, []zk.Mode{zk.ModeLeader, zk.ModeFollower, zk.ModeFollower},
		[]zk.Mode{stats[0].Mode, stats[1].Mode, stats[2].Mode})
	assert.EqualValues(t, 6, stats[0].NodeCount)

	cons, ok := zk.FLWCons(addrs[:1], waitTimeout)
	require.True(t, ok, "%+v", cons[0])
	i := slices.IndexFunc(cons[0].Clients, func(client *zk.ServerClient) bool {
		return client.SessionID == c.SessionID()
	})
	require.GreaterOrEqual(t, i, 0, "cons lacks the session")
	assert.EqualValues(t, sessionTimeout.Milliseconds(), cons[0].Clients[i].Timeout)
}

func TestGoZooKeeperSurvivesAFailover(t *testing.T) {
	f := startFailover(t)
	stayer, mover := connect(t, f.stayAddr), connect(t, f.moveAddr)
	sessions := []int64{stayer.SessionID(), mover.SessionID()}
	create(t, stayer, "/members", zk.FlagPersistent)
	create(t, stayer, "/members/stayer", zk.FlagEphemeral)
	create(t, mover, "/members/mover", zk.FlagEphemeral)
	_, _, changed, err := mover.GetW("/members")
	require.NoError(t, err)
	held := zk.NewLock(mover.Conn, "/lock", zk.WorldACL(zk.PermAll))
	require.NoError(t, held.Lock())
	acquired := make(chan error, 1)
	go func() { acquired <- zk.NewLock(stayer.Conn, "/lock", zk.WorldACL(zk.PermAll)).Lock() }()
	stopStayer, stopMover := keepWriting(t, stayer, "/stayer"), keepWriting(t, mover, "/mover")

	f.killLeader()
	f.awaitSessionTimeout()

	written, failures := stopStayer()
	assert.Empty(t, failures)
	assert.Zero(t, stayer.disconnects.Load())
	for i, name := range written {
		require.Equal(t, fmt.Sprintf("%010d", i), name, "a write ran twice, or not at all")
	}
	f.requireChildren("/stayer", written...)
	written, _ = stopMover()
	assert.NotZero(t, mover.disconnects.Load())
	f.requireChildren("/mover", written...)

	assert.Equal(t, sessions, []int64{stayer.SessionID(), mover.SessionID()})
	f.requireChildren("/members", "stayer", "mover")
	_, err = stayer.Set("/members", nil, anyVersion)
	require.NoError(t, err)
	assert.Equal(t, zk.EventNodeDataChanged, receive(t, changed).Type)
	require.Empty(t, acquired, "two clients hold the lock")
	require.NoError(t, held.Unlock())
	assert.NoError(t, receive(t, acquired))
}

// keepWriting creates parent, and then keeps creating sequential children of it in the background. stop ends that,
// and returns the acknowledged names and the errors.
func keepWriting(t *testing.T, c *goClient, parent string) (stop func() ([]string, []error)) {
	const most = 3000 // keeps the list of children well within a reply
	create(t, c, parent, zk.FlagPersistent)
	names := []string{path.Base(create(t, c, parent+"/", zk.FlagSequence))}
	var failures []error
	var stopped atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for len(names) < most && !stopped.Load() && t.Context().Err() == nil {
			if created, err := c.Create(parent+"/", nil, zk.FlagSequence, zk.WorldACL(zk.PermAll)); err != nil {
				failures = append(failures, err)
			} else {
				names = append(names, path.Base(created))
			}
		}
	})
	return func() ([]string, []error) {
		stopped.Store(true)
		writer.Wait()
		return names, failures
	}
}
