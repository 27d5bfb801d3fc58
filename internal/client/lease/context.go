package lease

import (
	"context"
	"fmt"
	"sync/atomic"
)

// A leaseContext is a cancellable context that checks its lease whenever it is asked whether it has ended. Package
// context finds the embedded context through Value, and attaches children directly to that.
type leaseContext struct {
	context.Context
	cancel  context.CancelCauseFunc
	lease   *Lease
	parent  context.Context
	claimed atomic.Bool // whether a call of Lease.End has started to cancel this context
}

func (c *leaseContext) Err() error {
	c.check()
	return c.Context.Err()
}

// Done starts the lease's timers, because its caller may wait for the channel without asking again. Package context
// calls Done before it attaches a child.
func (c *leaseContext) Done() <-chan struct{} {
	c.lease.startTimers()
	c.check()
	return c.Context.Done()
}

// check cancels the context and its children if the lease has ended.
func (c *leaseContext) check() {
	_ = c.parent.Err() // If the parent stands for another lease, this makes it check that lease.
	if cause := c.lease.Err(); cause != nil {
		c.cancel(cause)
	}
}

// String keeps package fmt from reading the fields, which other goroutines may be writing.
func (c *leaseContext) String() string { return fmt.Sprint(c.Context) + ".WithLease" }
