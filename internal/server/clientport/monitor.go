package clientport

import (
	"cmp"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/base/sleep"
)

const (
	// A connection has stalled if it transfers fewer than minProgress bytes in stallTime.
	minProgress = 64 << 10
	stallTime   = time.Second
	// checkInterval is the shortest time between two scans of the connections.
	checkInterval = 20 * time.Millisecond
)

// monitor enforces the [memoryBudget] until the server closes. It sleeps while the budget is not exhausted.
// Otherwise it scans the connections repeatedly, and drops those that keep the memory from other clients.
func (s *Server) monitor() {
	for {
		select {
		case <-s.budget.wake:
		case <-s.ctx.Done():
			return
		}
		senders, consumers := progressTracker{}, progressTracker{}
		for s.ctx.Err() == nil && (s.budget.overLimit() || s.budget.waitingConns.Load() > 0) {
			conns := s.connectionsInAnyOrder()
			for _, c := range conns {
				if c.waitingToReceive.Load() || c.waitingToList.Load() {
					c.extendKeepAlive()
				}
			}
			s.dropStalledSenders(conns, senders)
			s.dropSlowConsumers(conns, consumers)
			// The sleep grows with the number of connections, so scanning uses a bounded share of one core.
			sleep.For(s.ctx, checkInterval+time.Duration(len(conns))*time.Microsecond)
		}
	}
}

// extendKeepAlive keeps the session of a waiting connection alive. The server is not reading the connection, so
// it cannot see the client's pings. It cannot see that the client has died either, so the extension lasts for
// only half the session timeout.
func (c *conn) extendKeepAlive() {
	session := c.session.Load()
	_, timeout := session.Negotiated()
	waited := time.Since(c.opened) - time.Duration(c.waitStart.Load())
	if waited < timeout/2 {
		session.Touch()
	}
}

// dropStalledSenders drops the connections that have stalled in the middle of a large request, but only while
// another connection is waiting for the memory that they have reserved.
func (s *Server) dropStalledSenders(conns []*conn, senders progressTracker) {
	contended := slices.ContainsFunc(conns, func(c *conn) bool { return c.waitingToReceive.Load() })
	for _, c := range conns {
		stalled := senders.update(c, c.receivingLarge.Load(), c.received.Load())
		if stalled && contended {
			s.warnings.Warn("dropped a client whose large request had stalled while others waited", "client", c.host)
			c.abort()
		}
	}
}

// dropSlowConsumers drops connections that hold unread replies and events, largest first. It drops a connection
// in either of two cases:
//
//   - The node is over its limit, and the connection has stalled.
//   - The node would still be over twice its limit without the connection, stalled or not.
func (s *Server) dropSlowConsumers(conns []*conn, consumers progressTracker) {
	type backlog struct {
		conn    *conn
		bytes   int64
		stalled bool
	}
	var backlogs []backlog
	var total int64
	for _, c := range conns {
		bytes := int64(c.outbox.reportedBytes())
		stalled := consumers.update(c, bytes > 0 && !c.outbox.isFinishing(), c.sent.Load())
		if bytes > 0 {
			backlogs = append(backlogs, backlog{c, bytes, stalled})
			total += bytes
		}
	}
	slices.SortFunc(backlogs, func(a, b backlog) int { return cmp.Compare(b.bytes, a.bytes) })

	limit := s.budget.unreadLimit
	farOverLimit := true
	for _, b := range backlogs {
		// Once the second case has spared a connection, it spares all the smaller ones too. Otherwise they
		// would be dropped because of the memory that the larger one holds.
		farOverLimit = farOverLimit && (total-b.bytes)/2 > limit
		if farOverLimit || (b.stalled && total > limit) {
			s.warnings.Warn("dropped a slow client because unread replies and events exceed the node's limit",
				"client", b.conn.host, "bytes", b.bytes, "setting", "MaxUnreadBytes (zooid.maxUnreadBytes)")
			b.conn.outbox.discard()
			b.conn.abort()
			total -= b.bytes
		}
	}
}

// A progressTracker detects stalls in one direction. It holds the latest progress of each connection that has a
// transfer under way.
type progressTracker map[*conn]progress

// A progress is a connection's byte count at a point in time.
type progress struct {
	bytes int64
	at    time.Time
}

// update records the connection's byte count, and reports whether it has stalled. The argument active says whether
// the connection has anything to transfer. If it does not, it never counts as stalled.
func (p progressTracker) update(c *conn, active bool, bytes int64) (stalled bool) {
	if !active {
		delete(p, c)
		return false
	}
	last, known := p[c]
	if !known || bytes-last.bytes >= minProgress {
		p[c] = progress{bytes, time.Now()}
		return false
	}
	return time.Since(last.at) >= stallTime
}
