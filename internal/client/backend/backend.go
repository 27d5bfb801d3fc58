// Package backend is what a client sits on: one session, wherever its server is.
package backend

import (
	"context"
	"errors"
	"time"

	"github.com/zooid/zooid/internal/base/sentinel"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// Package client exports and documents these.
var (
	ErrSessionExpired = session.ErrExpired
	ErrSuspended      = errors.New("the session is suspended")
	ErrClosed         = errors.New("the client is closed")
	ErrConnectionLost = errors.New("the request was interrupted")
	ErrOutcomeUnknown = sentinel.ErrOutcomeUnknown
	ErrReadOnly       = errors.New("the server is in read-only mode")
	ErrNoWatcher      = errors.New("there is no such watch")
	ErrTooLarge       = errors.New("too large")
)

// A Dialer starts a session. It need not wait: the listener hears how it goes.
type Dialer func(timeout time.Duration, l Listener) (Conn, error)

// A Conn is one session. It is safe for concurrent use.
type Conn interface {
	// Submit completes every call, sooner or later, in the order of submission; only
	// one that fails for want of room or of a live session may overtake. It waits
	// only for room, and that is all that ctx bounds. When it returns, it has
	// finished with the request's slices.
	Submit(ctx context.Context, c *Call)
	// Unwatch drops all of a watcher's watches.
	Unwatch(Watcher)
	// Negotiated returns the session's id and timeout, once it has connected.
	Negotiated() (id int64, timeout time.Duration)
	// Close ends the session, within a bounded time.
	Close() error
}

// State is the state of a session. Package client documents the values.
type State uint8

// The states. From AuthFailed on they are final.
const (
	Connecting State = iota
	Connected
	Suspended
	Reconnected
	AuthFailed
	Expired
	Closed
)

// Live reports whether the server vouches for the session.
func (s State) Live() bool { return s == Connected || s == Reconnected }

// Final reports whether the session is over.
func (s State) Final() bool { return s >= AuthFailed }

// A Listener hears of each change of state, in order, and of the cause unless the
// state is live. It must not block or call the Conn.
type Listener func(s State, cause error)

// A Watcher is told of events, in order, before any reply that shows them. It
// must be comparable. Notify must not block, call the Conn or keep e.
type Watcher interface{ Notify(e *Event) }

// An Event tells a watcher of a change to the tree or to its watches.
type Event struct {
	Kind EventKind
	Type watch.EventType // of a Change
	tree.Node
	Zxid   int64
	Exists bool
	// Merged means that the node was read after the change, and may show later ones.
	Merged      bool
	Descendants []tree.Node // of the Current of a recursive watch
	Err         error       // of an End
}

// EventKind is a kind of [Event].
type EventKind uint8

// The kinds of event.
const (
	Change  EventKind = iota
	Current           // the state at which a persistent or recursive watch starts
	Gap               // such a watch has missed changes
	End               // the session is over
)
