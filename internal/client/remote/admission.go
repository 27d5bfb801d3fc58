package remote

import (
	"cmp"
	"context"

	"github.com/zooid/zooid/internal/client/backend"
)

// A gate lets calls through until it is shut, and cannot be reopened. It is a context, so that shutting it also wakes
// the calls that are waiting for space in the budget.
type gate struct {
	context.Context
	shut context.CancelCauseFunc
}

func newGate() (g gate) {
	g.Context, g.shut = context.WithCancelCause(context.Background())
	return g
}

// refusal returns the error with which the gate was shut, or nil while it is open.
func (g gate) refusal() error {
	if g.Err() == nil {
		return nil
	}
	return context.Cause(g)
}

// refuseAll shuts both gates permanently. If it is called again, the gates keep the first cause.
func (c *Conn) refuseAll(cause error) {
	c.writeGate.shut(cause)
	c.readGate.shut(cause)
	// A suspension may have shut readGate earlier. Replace it, so that reads report the final cause too.
	c.readGate = newGate()
	c.readGate.shut(c.writeGate.refusal())
}

func (c *Conn) gateFor(call *backend.Call) gate {
	if call.WaitsForResume() {
		return c.writeGate
	}
	return c.readGate
}

// acquireBudget waits until the budget has space for e. It gives up as soon as the session would refuse the call,
// because without a server the space may never become free.
func (c *Conn) acquireBudget(ctx context.Context, e *entry) error {
	if c.budget.TryAcquire(e.cost) {
		return nil
	}
	c.mu.Lock()
	g := c.gateFor(e.call)
	c.mu.Unlock()
	waitCtx, cancel := context.WithCancel(g)
	defer cancel()
	stop := context.AfterFunc(ctx, cancel)
	defer stop()
	if err := c.budget.Acquire(waitCtx, e.cost); err != nil {
		return cmp.Or(ctx.Err(), g.refusal())
	}
	return nil
}
