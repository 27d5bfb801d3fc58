// Package clock measures elapsed time, including the time for which the machine was suspended.
//
// On Linux and macOS, Go's monotonic clock stops while the machine sleeps, but the other machines of an ensemble keep
// counting. A lease must therefore be measured with a [Clock]. A Clock never reads the wall clock, so setting the date
// neither lengthens nor shortens a lease.
package clock

import (
	"sync/atomic"
	"time"
)

// refreshInterval is how long a Clock relies on the system's last report of suspended time. Asking costs system calls,
// which are too slow for every local read. The monotonic clock keeps running while the system stops and restarts its
// processes and devices, which takes far longer than this, so the first reading after a suspension asks again.
const refreshInterval = 500 * time.Microsecond

// A Clock measures the time since it was made. It is safe for concurrent use, and takes no lock.
type Clock struct {
	// These never change.
	began         time.Time
	readSuspended func() time.Duration
	suspendedBase time.Duration // what readSuspended returned at the start

	suspended atomic.Int64 // the time spent suspended since the start; it only grows
	refreshAt atomic.Int64 // the monotonic time since the start from which suspended is out of date
}

// New returns a clock for this machine. In a testing/synctest bubble it follows only the bubble's time.
func New() *Clock {
	now := time.Now()
	inBubble := now == now.Round(0) //nolint:staticcheck // only == shows that a time has no monotonic reading
	if inBubble {
		return NewWithSuspensions(func() time.Duration { return 0 })
	}
	return NewWithSuspensions(systemSuspended)
}

// NewWithSuspensions returns a clock that calls suspended to learn the total time that Go's monotonic clock has missed.
// The result may be too low by as much time as the call takes, but must never be too high.
func NewWithSuspensions(suspended func() time.Duration) *Clock {
	return &Clock{began: time.Now(), readSuspended: suspended, suspendedBase: suspended()}
}

// Elapsed returns the time since the clock was made. It never decreases.
func (c *Clock) Elapsed() time.Duration {
	running := time.Since(c.began)
	if int64(running) >= c.refreshAt.Load() {
		c.refresh(running)
		running = time.Since(c.began) // A slow refresh reports too little, and this makes up for it.
	}
	return running + time.Duration(c.suspended.Load())
}

// refresh brings c.suspended up to date. The argument is the monotonic time just before the call.
func (c *Clock) refresh(running time.Duration) {
	reported := int64(c.readSuspended() - c.suspendedBase)
	for {
		known := c.suspended.Load()
		if reported <= known || c.suspended.CompareAndSwap(known, reported) {
			break
		}
	}
	c.refreshAt.Store(int64(running + refreshInterval))
}
