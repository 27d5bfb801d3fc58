// Package lease makes contexts that end with a session's lease, even in a process that has far more runnable
// goroutines than cores.
//
// In such a process a goroutine can wait for many seconds in the scheduler's queues, and so can everybody who needs a
// lock that it holds. The backend may then report a suspension long after another session has taken over. So a [Lease]
// knows its own deadline, and ends its contexts in two ways that need neither the backend nor any of its locks:
//
//   - A context reads the clock whenever its Err or Done is called. A goroutine that checks it cannot miss the end.
//   - Timers cancel the contexts (timers.go). This serves the goroutines that already wait on a Done channel, and the
//     contexts that package context derives, whose Err does not ask their parent.
//
// One lock cannot be avoided. Package context cancels a child directly only if the parent is built on its own
// cancellable context, whose mutex is held for an instant whenever a child is added or removed. With any other parent,
// a child of [context.WithValue] needs a goroutine of its own to learn of the end, which is the very delay to avoid.
// Each context of a Lease has a separate mutex, so a goroutine that is preempted in that instant delays no other
// context. Err and Done wait for that goroutine, and so never report a context as live after the deadline.
package lease

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
)

// A Lease is one unbroken period in which a session is live. Once it has ended it stays ended. It is safe for
// concurrent use.
type Lease struct {
	clock    backend.Clock
	deadline atomic.Int64          // a reading of clock
	cause    atomic.Pointer[error] // why the lease has ended; nil until then
	root     context.Context
	// contexts holds each *leaseContext that has not been released, as a key. Ranging over a sync.Map takes no lock.
	contexts sync.Map
	timers   timers
}

// New returns a lease that lasts until clock reaches the deadline.
func New(clock backend.Clock, deadline time.Duration) *Lease {
	l := &Lease{clock: clock}
	l.deadline.Store(int64(deadline))
	l.root, _ = l.Derive(context.Background()) // End cancels it.
	return l
}

// Err returns the cause of the lease's end, or nil while it lasts. A lease that has run out has the cause
// [backend.ErrSuspended].
func (l *Lease) Err() error {
	if cause := l.cause.Load(); cause != nil {
		return *cause
	}
	if l.remaining() > 0 {
		return nil
	}
	return l.setCause(backend.ErrSuspended)
}

func (l *Lease) remaining() time.Duration {
	// Read the clock first. Otherwise a goroutine that is preempted here would compare a new time with an old deadline.
	now := l.clock()
	return time.Duration(l.deadline.Load()) - now
}

// setCause marks the lease as ended, and returns the first cause that it was given.
func (l *Lease) setCause(cause error) error {
	l.cause.CompareAndSwap(nil, &cause)
	return *l.cause.Load()
}

// Renew moves the deadline. It returns false if the lease has already ended. If the lease runs out during the call, it
// may end although Renew returns true, and the next call then reports that.
func (l *Lease) Renew(deadline time.Duration) bool {
	if l.Err() != nil {
		return false
	}
	l.deadline.Store(int64(deadline))
	l.resetTimers()
	return true
}

// End ends the lease, and returns once all its contexts and their children have been cancelled. If the lease has
// already ended, it keeps its first cause, which must not be nil.
func (l *Lease) End(cause error) {
	cause = l.setCause(cause)
	// Another call may be stuck on the mutex of one context, so first take those that no call has started on.
	for key := range l.contexts.Range {
		c := key.(*leaseContext)
		if c.claimed.CompareAndSwap(false, true) {
			c.cancel(cause)
		}
	}
	for key := range l.contexts.Range {
		key.(*leaseContext).cancel(cause)
	}
	l.stopTimers()
}

// Context returns a context that ends with the lease. Every call returns the same one.
func (l *Lease) Context() context.Context { return l.root }

// Derive returns a child of parent that also ends with the lease. The lease refers to the child until the returned
// function is called.
func (l *Lease) Derive(parent context.Context) (context.Context, context.CancelCauseFunc) {
	c := &leaseContext{lease: l, parent: parent}
	c.Context, c.cancel = context.WithCancelCause(parent)
	l.contexts.Store(c, nil)
	return c, func(cause error) {
		c.check() // If the lease has run out, that came first and is the cause.
		c.cancel(cause)
		l.contexts.Delete(c)
	}
}
