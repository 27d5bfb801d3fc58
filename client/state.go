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
	// Connected means that the session is alive, and will stay alive for at least a third of its timeout.
	Connected
	// Suspended means that the session could soon expire without this client knowing. Any work that depends on the
	// session's ephemeral nodes must stop. Reads fail, and writes wait for the session to resume.
	Suspended
	// Reconnected is like Connected, and follows Suspended: the same session has resumed.
	Reconnected
	// AuthFailed is final: see [Client.AddAuth].
	AuthFailed
	// Expired is final: the ensemble has ended the session. Create a new client to continue.
	Expired
	// Closed is final: the client or its node was closed.
	Closed
)

// Live reports whether s is [Connected] or [Reconnected].
func (s State) Live() bool { return backend.State(s).Live() }

// Final reports whether s is a state from which the client cannot recover.
func (s State) Final() bool { return backend.State(s).Final() }

func (s State) String() string {
	if s > Closed {
		return "unknown"
	}
	names := [...]string{"connecting", "connected", "suspended", "reconnected", "auth-failed", "expired", "closed"}
	return names[s]
}

// A stateObserver is told of changes of state. It is called with Client.mu held, so it must not block.
type stateObserver interface{ stateChanged(s State, cause error) }

// observe tells o of the present state, and then of each change until the returned function is called.
func (c *Client) observe(o stateObserver) (stop func()) {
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
		c.finalErr.Store(new(cause))
	}
	if c.cancelSessionCtx != nil {
		c.cancelSessionCtx(cause)
	}
	c.state, c.cause = State(s), cause
	c.sessionCtx, c.cancelSessionCtx = context.WithCancelCause(context.Background())
	if !s.Live() {
		c.cancelSessionCtx(cause)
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

// Context returns a context that ends when the session is suspended or ends. That happens before the ensemble can
// expire the session and delete its ephemeral nodes. [context.Cause] gives the reason. After the session has resumed,
// Context returns a new context.
func (c *Client) Context() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sessionCtx
}

// States yields the present state and then each change, until a final state or the end of ctx. If the caller's loop
// falls more than about a thousand changes behind, further suspensions are merged with the last queued suspension, so
// the loop sees one long suspension.
func (c *Client) States(ctx context.Context) iter.Seq[State] {
	return func(yield func(State) bool) {
		states := stateQueue{newMailbox[State]()}
		stopObserving := c.observe(states)
		defer stopObserving()
		for {
			s, ok := states.take(ctx)
			if !ok || !yield(s) || s.Final() {
				return
			}
		}
	}
}

// A stateQueue queues the changes of state for one loop over States.
type stateQueue struct{ *mailbox[State] }

func (q stateQueue) stateChanged(s State, _ error) {
	q.putState(s, func(s State) State { return s })
}
