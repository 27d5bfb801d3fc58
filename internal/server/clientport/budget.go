package clientport

import (
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zooid/zooid/internal/base/sleep"
	"github.com/zooid/zooid/internal/client/backend"
)

const (
	// A request of more than largeRequestSize bytes reserves its whole size from incomingBudget. It makes the
	// reservation once largeRequestSize bytes have arrived, so that a length prefix alone reserves nothing, and
	// keeps it until the request has been submitted.
	largeRequestSize = 64 << 10
	incomingBudget   = 64 << 20
	// reportStep is the smallest change that an outbox reports to the memory budget. Reporting in steps keeps
	// busy connections from contending for the shared counter.
	reportStep = 32 << 10
	// largeListingSize is the estimated reply size from which a read waits while the node is over its limit.
	largeListingSize = reportStep
)

// A memoryBudget bounds the memory that all the connections of a node hold together, in both directions.
//
//   - Incoming: large requests that are being received share incomingBudget bytes. A large request that does not
//     fit waits, and its connection is not read meanwhile.
//   - Outgoing: replies and events that clients have not read share unreadLimit bytes. This limit can be exceeded,
//     because the pipeline never waits for a client. While it is exceeded, large listings (reads that return many
//     names, such as getChildren) wait before they are submitted.
//
// While a connection is waiting, or unreadLimit is exceeded, [Server.monitor] frees memory by dropping the
// connections that hold it without making progress.
type memoryBudget struct {
	unreadLimit  int64
	unread       atomic.Int64        // the sum of outbox.reported over all connections
	incoming     *semaphore.Weighted // has incomingBudget bytes
	listingTurn  *semaphore.Weighted // a mutex for waiting listings, whose Acquire a context can cancel
	waitingConns atomic.Int32        // the number of connections between beginWait and endWait
	wake         chan struct{}       // wakes the monitor
}

func newMemoryBudget(unreadLimit int64) *memoryBudget {
	return &memoryBudget{
		unreadLimit: unreadLimit,
		incoming:    semaphore.NewWeighted(incomingBudget),
		listingTurn: semaphore.NewWeighted(1),
		wake:        make(chan struct{}, 1),
	}
}

func (b *memoryBudget) overLimit() bool { return b.unread.Load() > b.unreadLimit }

// addUnread changes the count of unread bytes by delta, which may be negative.
func (b *memoryBudget) addUnread(delta int) {
	unread := b.unread.Add(int64(delta))
	if delta > 0 && unread > b.unreadLimit {
		b.wakeMonitor()
	}
}

func (b *memoryBudget) wakeMonitor() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// withFrame reads the next frame, whose size is given, and passes it to the callback. The frame is valid only
// during that call. A large frame is charged to the memory budget until the callback returns.
func (c *conn) withFrame(size int, use func(frame []byte) error) error {
	large := size > largeRequestSize
	if large {
		if err := c.reserveIncoming(int64(size)); err != nil {
			return err
		}
		defer c.server.budget.incoming.Release(int64(size))
		c.receivingLarge.Store(true)
	}
	frame, err := c.frames.Next()
	if large {
		c.receivingLarge.Store(false)
	}
	if err != nil {
		return err
	}
	return use(frame)
}

// reserveIncoming waits for the first largeRequestSize bytes of a frame, and then for size bytes of the budget.
func (c *conn) reserveIncoming(size int64) error {
	if _, err := c.frames.Peek(largeRequestSize); err != nil {
		return err
	}
	incoming := c.server.budget.incoming
	if incoming.TryAcquire(size) {
		return nil
	}
	c.beginWait(&c.waitingToReceive)
	defer c.endWait(&c.waitingToReceive)
	return incoming.Acquire(c.ctx, size)
}

// submitWithinBudget submits a call to the session. A large listing first waits while the node is over its limit
// on unread bytes. Waiting listings proceed one at a time, so that each sees the memory that the previous one
// has added.
func (c *conn) submitWithinBudget(call *backend.Call) {
	budget, session := c.server.budget, c.session.Load()
	if budget.overLimit() && session.ListingCost(call) >= largeListingSize {
		c.beginWait(&c.waitingToList)
		defer c.endWait(&c.waitingToList)
		if budget.listingTurn.Acquire(c.ctx, 1) == nil {
			defer budget.listingTurn.Release(1)
		}
		for budget.overLimit() && c.ctx.Err() == nil {
			sleep.For(c.ctx, time.Millisecond)
		}
	}
	session.Submit(c.ctx, call)
}

// beginWait tells the monitor that the connection is waiting for the memory budget. The flag is either
// c.waitingToReceive or c.waitingToList.
func (c *conn) beginWait(flag *atomic.Bool) {
	c.waitStart.Store(int64(time.Since(c.opened)))
	flag.Store(true)
	c.server.budget.waitingConns.Add(1)
	c.server.budget.wakeMonitor()
}

func (c *conn) endWait(flag *atomic.Bool) {
	c.server.budget.waitingConns.Add(-1)
	flag.Store(false)
}
