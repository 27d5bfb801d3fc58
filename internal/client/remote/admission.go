package remote

import (
	"cmp"
	"context"

	"github.com/zooid/zooid/internal/client/backend"
)

const (
	// budget is how many bytes of requests may be waiting before Submit blocks.
	budget       = 16 << 20
	callOverhead = 512
)

// A gate admits calls until it is shut. Being a context, it also reaches those that are
// waiting for room.
type gate struct {
	context.Context
	shut context.CancelCauseFunc
}

func newGate() (g gate) {
	g.Context, g.shut = context.WithCancelCause(context.Background())
	return g
}

// refusal returns nil while the gate is open.
func (g gate) refusal() error {
	if g.Err() == nil {
		return nil
	}
	return context.Cause(g)
}

// refuseAll shuts both gates for good. The first cause stays.
func (c *Conn) refuseAll(cause error) {
	c.writeGate.shut(cause)
	c.readGate.shut(cause)
	c.readGate = newGate() // it may have been shut already, for a suspension
	c.readGate.shut(c.writeGate.refusal())
}

func (c *Conn) gateFor(call *backend.Call) gate {
	if call.WaitsForResume() {
		return c.writeGate
	}
	return c.readGate
}

// awaitRoom gives up as soon as the call would be refused: without a server, no room
// may ever come.
func (c *Conn) awaitRoom(ctx context.Context, e *entry) error {
	if c.budget.TryAcquire(e.cost) {
		return nil
	}
	c.mu.Lock()
	g := c.gateFor(e.call)
	c.mu.Unlock()
	wait, giveUp := context.WithCancel(g)
	defer giveUp()
	defer context.AfterFunc(ctx, giveUp)()
	if c.budget.Acquire(wait, e.cost) != nil {
		return cmp.Or(ctx.Err(), g.refusal())
	}
	return nil
}
