// Package embed runs a zooid node inside your program.
//
// Each replica of a service calls [Start] with the same Peers, and [Node.Connect]
// for a client. The nodes keep one tree of znodes. A write that has returned is on
// the disks of a majority, and the ensemble works while a majority is up.
//
// A node never exits or panics on a fault such as a failed fsync: it stops, and
// says so through [Node.Done] and [Node.Err].
package embed

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/base/ticker"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/clientport"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zab/hooks"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/zab"
)

// ErrStopped is the [Node.Err] of a node that has been closed.
var ErrStopped = zab.ErrStopped

// A Node is one member of an ensemble. It is safe for concurrent use.
type Node struct {
	replicator *zab.Replicator
	pipeline   *pipeline.Pipeline
	probe      *hooks.Hooks
	port       *clientport.Server
	done       chan struct{}

	clientAddr, secureClientAddr net.Addr
}

// Start recovers the node's directory and joins the ensemble. It does not wait for
// a quorum: see [Node.Ready]. The first start of an ensemble needs every voter.
func Start(cfg Config) (n *Node, err error) {
	var listeners []net.Listener
	if cfg.ClientListener != nil {
		listeners = append(listeners, cfg.ClientListener)
	}
	defer func() {
		for i := 0; err != nil && i < len(listeners); i++ {
			_ = listeners[i].Close() // the first error is the one to report
		}
	}()
	timeouts, err := cfg.check()
	if err != nil {
		return nil, fmt.Errorf("bad configuration: %w", err)
	}
	if err := cfg.checkDir(); err != nil {
		return nil, err
	}
	n = &Node{pipeline: newPipeline(&cfg, timeouts), probe: hooks.Of(cfg.Transport), done: make(chan struct{})}
	if listeners, err = n.listen(&cfg, listeners); err != nil {
		return nil, err
	}
	if n.replicator, err = startReplicator(&cfg, n.pipeline); err != nil {
		return nil, err
	}
	n.probe.Expire, n.probe.ExpireDetached = n.pipeline.Expire, n.pipeline.ExpireDetached
	n.port = n.startPort(&cfg, timeouts, listeners)
	go n.run()
	return n, nil
}

func newPipeline(cfg *Config, timeouts session.Limits) *pipeline.Pipeline {
	began := time.Now()
	return pipeline.New(pipeline.Config{
		Server: uint8(cmp.Or(cfg.ID, 1)), Timeouts: timeouts,
		Limits:      pipeline.Limits{Sessions: cfg.MaxSessions, Watches: cfg.MaxWatches, SessionWatches: cfg.MaxSessionWatches},
		SuperDigest: cfg.SuperDigest, SkipACL: cfg.SkipACL, EnforceQuotas: cfg.EnforceQuotas,
		Elapsed: func() time.Duration { return time.Since(began) },
		Now:     func() int64 { return time.Now().UnixMilli() },
		Random:  func(b []byte) { rand.Read(b) },
	})
}

func startReplicator(cfg *Config, p *pipeline.Pipeline) (*zab.Replicator, error) {
	describe := cfg.describer()
	return zab.Start(zab.Config{
		ID: cfg.ID, Peers: cfg.Peers, Observer: cfg.Observer, ListenAddr: cfg.ListenAddr, Transport: cfg.Transport,
		Dir: cfg.Dir, FS: cfg.FS, SnapshotEvery: cfg.SnapshotEvery, Logger: cfg.Logger,
		DynamicMembership: cfg.DynamicMembership, Founders: cfg.listed(),
		OnMembers:      func(m Membership) { p.Describe(describe(m)) },
		MachineVersion: state.LatestRules, OnVersion: p.Store().SetRules,
		Answer: p.Answer,
		OnLink: func(link *zab.Link) {
			if link == nil {
				p.SetLink(nil) // not a nil pointer in an interface
			} else {
				p.SetLink(link)
			}
		},
	}, p.Store())
}

func (n *Node) run() {
	defer close(n.done)
	var sweeper sync.WaitGroup
	sweeper.Go(func() { n.onEachTick(n.pipeline.Sweep) })
	n.onEachTick(n.pipeline.Tick)
	n.port.Close()
	n.pipeline.Stop(n.replicator.Err())
	sweeper.Wait()
}

func (n *Node) onEachTick(f func()) {
	ticker.Every(pipeline.TickInterval, n.replicator.Done(), func() {
		n.probe.Hold()
		f()
	})
}

// Ready waits until the node has a leader, has caught up with it, and has a disk that
// responds. A voter is ready only once its vote counts, so it is safe to go on to the next
// node after a restart or a change of disk. If ctx ends first, the error says what is missing.
func (n *Node) Ready(ctx context.Context) error { return n.replicator.Ready(ctx) }

// SafeToStop returns nil if the ensemble would keep its quorum without this node: a majority of
// the voters are other nodes that count, are up to date and reach each other, and the members
// are not changing. Otherwise it returns the reason, within about half a second.
//
// It reserves nothing. Two nodes may both pass it, so stop one at a time.
func (n *Node) SafeToStop(ctx context.Context) error { return n.replicator.SafeToStop(ctx) }

// HandOver makes the voter with the id to the leader, and returns once this node serves under
// it. It works on any node, and fails without an election if that voter is not up to date.
// If to is 0, any other voter will do, and only the leader does anything. Writes wait meanwhile.
func (n *Node) HandOver(ctx context.Context, to int) error {
	if to == 0 {
		return n.replicator.HandOver(ctx)
	}
	return n.replicator.HandOverTo(ctx, to)
}

// Connect waits until the node has caught up with a leader, and opens a session on it. The client's
// calls are checked against ACLs like any other's; it has no ip identity.
func (n *Node) Connect(ctx context.Context, opts ...client.Option) (*client.Client, error) {
	if _, err := n.replicator.Link(ctx); err != nil {
		return nil, err
	}
	return backend.OpenClient[*client.Client](ctx, func(timeout time.Duration, l backend.Listener) (backend.Conn, error) {
		s, err := n.pipeline.Attach(pipeline.Hello{Timeout: timeout, Listener: l})
		return localConn{s, n}, err
	}, opts...)
}

// Done is closed when the node has stopped, by Close or by a fault. Its clients
// are closed by then.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err returns nil while the node runs, and then [ErrStopped] or the fault.
func (n *Node) Err() error { return n.replicator.Err() }

// Close ends the sessions of in-process clients, their contexts first, and drops
// network clients, whose sessions live on. Then it hands
// leadership over if another node can take it, and stops the node. Without a quorum
// it still returns within seconds, and the sessions expire instead. It leaves no
// goroutine, and may be called more than once.
func (n *Node) Close() error {
	n.port.Close()
	_ = n.closeSessions(n.pipeline.Drain(ErrStopped)...) // they expire instead
	err := n.replicator.Close()
	<-n.done
	return err
}
