package client

import (
	"context"
	"iter"

	"github.com/zooid/zooid/internal/client/backend"
)

// State is the state of a session.
type State uint8

// The states.
const (
	// Connecting is the state before a client is returned.
	Connecting State = iota
	// Connected means that the session is alive, and will be for a third of its
	// timeout at least.
	Connected
	// Suspended means that the session could soon expire without this client
	// knowing. Whatever depends on its ephemeral nodes must stop. Reads fail, and
	// writes wait.
	Suspended
	// Reconnected is Connected after Suspended: the same session has lived through.
	Reconnected
	// AuthFailed is final: see [Client.AddAuth].
	AuthFailed
	// Expired is final: the ensemble has ended the session. Make a new client.
	Expired
	// Closed is final: the client or its node was closed.
	Closed
)

// Live reports whether s is [Connected] or [Reconnected].
func (s State) Live() bool { return backend.State(s).Live() }

// Final reports whether a client in this state is of no further use.
func (s State) Final() bool { return backend.State(s).Final() }

func (s State) String() string {
	if s > Closed {
		return "unknown"
	}
	return [...]string{"connecting", "connected", "suspended", "reconnected", "auth-failed", "expired", "closed"}[s]
}

// An observer hears of the present state and of each change, under Client.mu.
type observer interface{ stateChanged(s State, cause error) }

func (c *Client) observe(o observer) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.observers[o] = struct{}{}
	o.stateChanged(c.state, c.cause)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.observers, o)
	}
}

// setState is the client's backend.Listener.
func (c *Client) setState(s backend.State, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state.Final() {
		return
	}
	if s.Final() {
		c.over.Store(new(cause))
	}
	if c.endLive != nil {
		c.endLive(cause)
	}
	c.state, c.cause = State(s), cause
	if c.live, c.endLive = context.WithCancelCause(context.Background()); !s.Live() {
		c.endLive(cause)
	}
	for o := range c.observers {
		o.stateChanged(c.state, cause)
	}
}

func (c *Client) status() (s State, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, c.cause
}

// State returns the session's state.
func (c *Client) State() State {
	s, _ := c.status()
	return s
}

// Context returns a context that ends when the session is suspended or over, which
// is before the ensemble can expire it and delete its ephemeral nodes.
// [context.Cause] tells which. After a resume, Context returns a fresh one.
func (c *Client) Context() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.live
}

// States yields the present state and then each change, until a final state or the
// end of ctx. For a loop that is over a thousand changes behind, further suspensions
// merge with the last.
func (c *Client) States(ctx context.Context) iter.Seq[State] {
	return func(yield func(State) bool) {
		states := stateQueue{newMailbox[State]()}
		defer c.observe(states)()
		for {
			if s, ok := states.take(ctx); !ok || !yield(s) || s.Final() {
				return
			}
		}
	}
}

type stateQueue struct{ *mailbox[State] }

func (q stateQueue) stateChanged(s State, _ error) { q.putState(s, func(s State) State { return s }) }
