// Package embedtest runs a whole zooid ensemble inside a test, with no ports or
// disk, and lets the test break it.
//
// Inside a [testing/synctest] bubble the nodes keep their production timeouts and
// take no real time. Outside one they run on the real clock. The nodes log through
// the test, and stop when it ends.
//
// A method that cannot do its job fails the test, so call the methods from the
// test's goroutine. Those that wait give up after a minute.
package embedtest

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/hooks"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
)

const patience = time.Minute

// An Option configures a [Cluster].
type Option func(*Cluster)

// WithObservers adds n observers, whose ids follow the voters'.
func WithObservers(n int) Option { return func(c *Cluster) { c.observers = n } }

// WithConfig lets change edit a node's configuration each time that it starts. It
// may wrap FS and ClientListener, and must leave ID, Peers and Transport alone.
func WithConfig(change func(*embed.Config)) Option {
	return func(c *Cluster) { c.changes = append(c.changes, change) }
}

// A Cluster is an ensemble on an in-memory network.
type Cluster struct {
	t         testing.TB
	observers int
	dynamic   bool // as WithConfig has made it
	changes   []func(*embed.Config)
	logger    *slog.Logger

	peers    map[int]string
	network  *transport.Network
	blocked  map[route]bool
	members  []*member // by id - 1
	visitors []*visitor
}

type member struct {
	id      int
	disk    *txnlog.MemFS
	node    *embed.Node // nil while down
	probe   *hooks.Hooks
	paused  bool
	clients []*client.Client
}

// NewCluster starts n voters, with the ids 1 to n, and returns when all are ready.
func NewCluster(t testing.TB, n int, opts ...Option) *Cluster {
	t.Helper()
	c := &Cluster{
		t: t, logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		peers: map[int]string{}, network: transport.NewNetwork(), blocked: map[route]bool{},
	}
	for _, opt := range opts {
		opt(c)
	}
	if n < 1 || c.observers < 0 {
		t.Fatalf("embedtest: a cluster needs at least one voter, not %d with %d observers", n, c.observers)
	}
	for id := 1; id <= n; id++ {
		c.peers[id] = host(id)
	}
	t.Cleanup(c.close)
	for id := 1; id <= n+c.observers; id++ {
		m := &member{id: id, disk: txnlog.NewMemFS()}
		c.members = append(c.members, m)
		c.start(m)
	}
	c.Settle()
	return c
}

func host(id int) string { return fmt.Sprintf("node%d", id) }

func (c *Cluster) start(m *member) {
	c.t.Helper()
	p := &hooks.Hooks{Transport: c.network.Host(host(m.id)), Limits: core.DefaultLimits()}
	if m.probe == nil {
		p.Limits.ListenTicks = 0 // a new cluster has no earlier ensemble to wait for
	}
	port, err := p.Listen(c.Addr(m.id))
	if err != nil {
		c.t.Fatalf("embedtest: opening the client port of node %d: %v", m.id, err)
	}
	cfg := embed.Config{
		ID: m.id, Peers: c.peers, Observer: c.peers[m.id] == "", Transport: p, Logger: c.logger, ClientListener: port,
		FS: faultfs.Wrap(m.disk, func(faultfs.Op, string) error { return p.Disk() }),
	}
	for _, change := range c.changes {
		change(&cfg)
	}
	node, err := embed.Start(cfg)
	if err != nil {
		c.t.Fatalf("embedtest: starting node %d: %v", m.id, err)
	}
	c.dynamic = cfg.DynamicMembership
	m.node, m.probe, m.paused, m.clients = node, p, false, nil
}

// close kills the nodes, which is quick whatever state the test left them in.
func (c *Cluster) close() {
	c.Heal()
	var closing sync.WaitGroup
	for _, v := range c.visitors {
		closing.Go(func() { _ = v.session.Close() }) // there may be no quorum
	}
	closing.Wait()
	for _, m := range c.members {
		if m.node != nil {
			c.kill(m)
		}
	}
}

func (c *Cluster) member(id int) *member {
	c.t.Helper()
	if id < 1 || id > len(c.members) {
		c.t.Fatalf("embedtest: there is no node %d: the ids are 1 to %d", id, len(c.members))
	}
	return c.members[id-1]
}

func (c *Cluster) running(id int) *member {
	c.t.Helper()
	m := c.member(id)
	if m.node == nil {
		c.t.Fatalf("embedtest: node %d is down: Restart it first", id)
	}
	return m
}

// Node returns a running node. After a restart it is another one.
func (c *Cluster) Node(id int) *embed.Node {
	c.t.Helper()
	return c.running(id).node
}

// Connect opens a session in a node's process, waiting for it to have a leader. The
// client is closed when its node stops.
func (c *Cluster) Connect(id int, opts ...client.Option) *client.Client {
	c.t.Helper()
	m := c.running(id)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	session, err := m.node.Connect(ctx, opts...)
	if err != nil {
		c.t.Fatalf("embedtest: connecting to node %d: %v", id, err)
	}
	m.clients = append(m.clients, session)
	return session
}
