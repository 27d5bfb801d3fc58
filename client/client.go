// Package client reads, writes and watches a zooid tree through a session.
//
// Get a [Client] from embed.Node.Connect, or from [Dial] for a server across the
// network. Its calls take effect in the order in which they were made, and a read sees
// the session's earlier writes. A write is applied exactly once, even across an
// election; if a network connection breaks under it, it fails with [ErrOutcomeUnknown]
// and is not sent again. A plain read is served by the client's own node and may lag
// behind other sessions' writes; a [Linearizable] one does not.
//
// Cancelling a call's context abandons the wait, never the write. The caller owns
// every slice that it passes or gets.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// DefaultSessionTimeout is the timeout that a client asks for unless told otherwise.
const DefaultSessionTimeout = 10 * time.Second

// An Option configures a [Client].
type Option func(*options)

type options struct {
	timeout     time.Duration
	watcher     func(Event)
	credentials []tree.Op
	acl         acl.List
	network     networkOptions
	hasNil      bool
}

// WithSessionTimeout sets how long the session outlives the last sign of life of
// its client. The server may grant more or less: see [Client.SessionTimeout].
func WithSessionTimeout(d time.Duration) Option { return func(o *options) { o.timeout = d } }

// WithWatcher sets the default watcher. It gets every change of the session's
// state and the events of reads made with [DefaultWatch], in order, on a goroutine
// of its own that ends after a final state. It may use the client. Events wait for it,
// one for each watch that was set; changes of state merge as for [Client.States].
func WithWatcher(f func(Event)) Option { return func(o *options) { o.watcher = f } }

// WithAuth calls [Client.AddAuth] before the client is returned.
func WithAuth(scheme string, credential []byte) Option {
	op := tree.Op{Path: scheme, Data: bytes.Clone(credential)}
	return func(o *options) { o.credentials = append(o.credentials, op) }
}

// WithDefaultACL sets the ACL of the nodes that the client creates without [WithACL],
// those of recipes among them. The default is [acl.Open].
func WithDefaultACL(list acl.List) Option {
	list = slices.Clone(list)
	return func(o *options) { o.acl = list }
}

// A Client is one session. It is safe for concurrent use.
type Client struct {
	conn    backend.Conn
	acl     acl.List
	watcher *defaultWatcher
	calls   sync.Pool // of *backend.Call, for calls that wait
	// over holds the cause of a final state, which every later call fails with.
	over atomic.Pointer[error]

	mu        sync.Mutex
	state     State
	cause     error // why the state is not live
	live      context.Context
	endLive   context.CancelCauseFunc
	observers map[observer]struct{}
}

func collect(opts []Option) options {
	o := options{timeout: DefaultSessionTimeout, acl: acl.Open()}
	for _, opt := range opts {
		if opt == nil {
			o.hasNil = true
		} else {
			opt(&o)
		}
	}
	return o
}

func open(ctx context.Context, dial backend.Dialer, o options) (*Client, error) {
	if o.hasNil {
		return nil, errUnknownOption
	}
	if o.timeout <= 0 {
		return nil, fmt.Errorf("%w: the session timeout is %v, and must be positive", ErrBadArguments, o.timeout)
	}
	c := &Client{acl: o.acl, observers: map[observer]struct{}{}}
	c.calls.New = func() any { return backend.NewReusableCall() }
	if o.watcher != nil {
		c.watcher = newDefaultWatcher()
		c.observe(c.watcher)
	}
	var err error
	if c.conn, err = dial(o.timeout, c.setState); err != nil {
		return nil, err
	}
	if err := c.connect(ctx, o.credentials); err != nil {
		_ = c.conn.Close() // the session expires otherwise
		return nil, err
	}
	if o.watcher != nil {
		go c.watcher.run(o.watcher)
	}
	return c, nil
}

func (c *Client) connect(ctx context.Context, credentials []tree.Op) error {
	for state := range c.States(ctx) {
		if state != Connecting {
			break
		}
	}
	switch state, cause := c.status(); {
	case state == Connecting:
		return fmt.Errorf("opening a session: %w", ctx.Err())
	case state.Final():
		return fmt.Errorf("opening a session: %w", cause)
	}
	for _, op := range credentials {
		if err := c.AddAuth(ctx, op.Path, op.Data); err != nil {
			return err
		}
	}
	return nil
}

// SessionID returns the id that the session's ephemeral nodes have as their owner.
func (c *Client) SessionID() int64 {
	id, _ := c.conn.Negotiated()
	return id
}

// SessionTimeout returns the timeout that the server granted.
func (c *Client) SessionTimeout() time.Duration {
	_, timeout := c.conn.Negotiated()
	return timeout
}

// AddAuth gives the session an identity for ACLs. For the scheme "digest" the
// credential is "user:password". As in ZooKeeper, a scheme that the server does not
// know is the end of the client: it fails with [ErrAuthFailed], and the state
// becomes [AuthFailed].
func (c *Client) AddAuth(ctx context.Context, scheme string, credential []byte) error {
	req := backend.Request{Opcode: zkops.OpAuth, Op: tree.Op{Path: scheme, Data: credential}}
	_, err := ask(ctx, c, &req, noResult)
	if errors.Is(err, ErrAuthFailed) {
		c.setState(backend.AuthFailed, err)
		_ = c.conn.Close() // the session expires otherwise
	}
	return err
}

// Close ends the client's context, and then its session, behind any writes that
// are still on their way. Its ephemeral nodes go at once. Without a quorum Close
// gives up within two seconds with an error, and the session expires instead. It
// may be called more than once.
func (c *Client) Close() error { return c.conn.Close() }
