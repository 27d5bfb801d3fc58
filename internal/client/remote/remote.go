// Package remote is the backend of a client whose server, zooid or Apache ZooKeeper,
// is across a network.
//
// One goroutine connects and reads replies, another writes requests, and a third pings
// and watches the time. All three share one lock, which nobody holds while waiting.
package remote

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/watch"
)

const closeTimeout = 2 * time.Second

// Config says how to reach the servers.
type Config struct {
	Hosts  Hosts
	Chroot Chroot
	Dial   func(ctx context.Context, addr string) (net.Conn, error)
}

// A Conn is one session, over one connection after another.
type Conn struct {
	cfg      Config
	listener backend.Listener
	budget   *semaphore.Weighted
	ctx      context.Context // ends with the session
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	mu       sync.Mutex
	sendable sync.Cond
	state    backend.State
	// writeGate shuts when the session is closing or over, and readGate also while it is
	// suspended.
	writeGate, readGate gate
	closing             *backend.Call
	troubles            troubles

	id       int64
	password []byte
	timeout  time.Duration
	liveness liveness
	// seenZxid keeps the session from a server that lags behind what it has seen.
	// Invariant: the one-shot watches have had every event up to watchedZxid.
	seenZxid, watchedZxid int64

	link     *link    // nil between connections
	outgoing []*entry // not sent yet
	xid      int32

	credentials [][]byte // frames, for each new connection
	watches     watch.Registry[backend.Watcher]
	streams     map[backend.Watcher]*stream
	awaited     map[string]int // how many unanswered requests set a watch on each path
}

// Start begins to connect. It keeps trying until Close.
func Start(cfg Config, timeout time.Duration, l backend.Listener) *Conn {
	// Until a server has granted a timeout, this one paces the attempts.
	timeout = min(max(timeout, 100*time.Millisecond), math.MaxInt32*time.Millisecond)
	c := &Conn{
		cfg: cfg, listener: l, budget: semaphore.NewWeighted(budget), timeout: timeout, writeGate: newGate(), readGate: newGate(),
		streams: map[backend.Watcher]*stream{}, awaited: map[string]int{},
	}
	c.sendable.L, c.liveness.looks = &c.mu, time.NewTicker(lookInterval(timeout))
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.workers.Go(c.keepConnected)
	return c
}

// Negotiated implements [backend.Conn].
func (c *Conn) Negotiated() (id int64, timeout time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.id, c.timeout
}

func (c *Conn) setState(state backend.State, cause error) {
	if c.state = state; c.closing == nil {
		c.listener(state, cause)
	}
	c.sendable.Broadcast()
}

// Close implements [backend.Conn].
func (c *Conn) Close() error {
	closing := c.beginClose()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	closing.Wait(ctx)
	c.mu.Lock()
	c.end(backend.Closed, backend.ErrClosed)
	c.mu.Unlock()
	c.workers.Wait()
	if closing.Err != nil && !errors.Is(closing.Err, backend.ErrSessionExpired) {
		return fmt.Errorf("no server confirmed the end of the session, which will expire instead: %w", closing.Err)
	}
	return nil
}

func (c *Conn) beginClose() *backend.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing != nil {
		return c.closing
	}
	c.closing = &backend.Call{Request: backend.Request{Opcode: zkops.OpCloseSession}}
	if !c.state.Final() {
		c.refuseAll(backend.ErrClosed)
		c.listener(backend.Closed, backend.ErrClosed)
	}
	if c.state.Final() || c.id == 0 {
		c.closing.Complete()
	} else {
		c.enqueue(c.newEntry(c.closing))
	}
	return c.closing
}

// end may be called again, and does nothing then.
func (c *Conn) end(state backend.State, cause error) {
	if c.state.Final() {
		return
	}
	c.refuseAll(cause)
	c.setState(state, cause)
	c.cancel()
	c.liveness.looks.Stop()
	c.dropLink(cause)
	c.failOutgoing(cause, func(*entry) bool { return true })
	for w := range c.watches.Watchers() {
		c.watches.RemoveAll(w)
		w.Notify(&backend.Event{Kind: backend.End, Err: c.writeGate.refusal()})
	}
}
