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

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/watch"
)

const (
	// budget is how many bytes of requests may be waiting before Submit blocks.
	budget       = 16 << 20
	callOverhead = 512
	closeTimeout = 2 * time.Second
)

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
	refusal  error // what new calls fail with, once the session is closing or over
	closing  *backend.Call
	trouble  error // why the last connection or attempt failed

	id       int64
	password []byte
	timeout  time.Duration
	lastZxid int64
	liveness liveness

	link     *link    // nil between connections
	outgoing []*entry // not sent yet
	xid      int32

	// What a new connection is told.
	credentials [][]byte
	watches     watch.Registry[backend.Watcher]
	streams     map[backend.Watcher]*stream
}

// An entry is a request in one of the queues.
type entry struct {
	call  *backend.Call
	frame []byte
	xid   int32
	cost  int64
	// own means that the backend made the request, and waits for no caller.
	own bool
}

// Start begins to connect. It keeps trying until Close.
func Start(cfg Config, timeout time.Duration, l backend.Listener) *Conn {
	// Until a server has granted a timeout, this one paces the attempts.
	timeout = min(max(timeout, 100*time.Millisecond), math.MaxInt32*time.Millisecond)
	c := &Conn{cfg: cfg, listener: l, budget: semaphore.NewWeighted(budget), timeout: timeout, streams: map[backend.Watcher]*stream{}}
	c.sendable.L = &c.mu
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

// Trouble returns why the last attempt to connect failed, or nil.
func (c *Conn) Trouble() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trouble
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
	c.closing = &backend.Call{Request: backend.Request{Opcode: proto.OpCloseSession}}
	if c.refusal == nil {
		c.refusal = backend.ErrClosed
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
	if c.refusal == nil {
		c.refusal = cause
	}
	c.setState(state, cause)
	c.cancel()
	c.dropLink(cause)
	c.failOutgoing(cause, func(*entry) bool { return true })
	for w := range c.watches.Watchers() {
		c.watches.RemoveAll(w)
		w.Notify(&backend.Event{Kind: backend.End, Err: cause})
	}
}
