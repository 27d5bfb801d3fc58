package clientport

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zooid/zooid/internal/base/sleep"
	"github.com/zooid/zooid/internal/client/backend"
)

// What all the connections of a node hold together is bounded in both directions. At a
// bound, long requests and long listings wait, and the overseer makes room by dropping
// the connections that hold memory and do not move.

const (
	// A request over longRequest takes its size from arrivingBudget, from when that much of
	// it has come until it has been submitted.
	longRequest    = 64 << 10
	arrivingBudget = 64 << 20
	// granule is the step in which a connection reports what it holds, so that a busy one
	// seldom touches what all share.
	granule = 32 << 10

	// A connection has stalled if it moves less than leastProgress in stallTime.
	leastProgress = 64 << 10
	stallTime     = time.Second
	lookInterval  = 20 * time.Millisecond
)

// strain is the state of the node-wide bounds.
type strain struct {
	unreadLimit int64
	unread      atomic.Int64
	keptWaiting atomic.Int32 // connections
	alarm       chan struct{}

	arriving, turnToList *semaphore.Weighted
}

func newStrain(unreadLimit int64) *strain {
	return &strain{unreadLimit: unreadLimit, alarm: make(chan struct{}, 1), arriving: semaphore.NewWeighted(arrivingBudget), turnToList: semaphore.NewWeighted(1)}
}

func (s *strain) overfull() bool { return s.unread.Load() > s.unreadLimit }

func (s *strain) addUnread(bytes int) {
	if s.unread.Add(int64(bytes)) > s.unreadLimit && bytes > 0 {
		s.ring()
	}
}

func (s *strain) ring() {
	select {
	case s.alarm <- struct{}{}:
	default:
	}
}

// nextSize returns the length of the next frame, or 0 if reading it will fail.
func (c *conn) nextSize() (int, error) {
	prefix, err := c.frames.Peek(4)
	if err != nil || binary.BigEndian.Uint32(prefix) > uint32(c.frames.Limit) {
		return 0, err
	}
	return int(binary.BigEndian.Uint32(prefix)), nil
}

// withFrame reads a frame of the given size, and lends it to use.
func (c *conn) withFrame(size int, use func(frame []byte) error) error {
	if size > longRequest {
		if err := c.reserve(int64(size)); err != nil {
			return err
		}
		defer c.server.strain.arriving.Release(int64(size))
		c.isArriving.Store(true)
	}
	frame, err := c.frames.Next()
	if size > longRequest {
		c.isArriving.Store(false)
	}
	if err != nil {
		return err
	}
	return use(frame)
}

func (c *conn) reserve(size int64) error {
	if _, err := c.frames.Peek(longRequest); err != nil || c.server.strain.arriving.TryAcquire(size) {
		return err
	}
	defer c.keepWaiting(&c.waitsToArrive)()
	return c.server.strain.arriving.Acquire(c.ctx, size)
}

// pass submits a call. While the node has too much unread, long listings wait, and then go
// one at a time so that each sees what the last has added.
func (c *conn) pass(call *backend.Call) {
	s, session := c.server.strain, c.session.Load()
	if s.overfull() && session.ListingCost(call) >= granule {
		defer c.keepWaiting(&c.waitsToList)()
		if s.turnToList.Acquire(c.ctx, 1) == nil {
			defer s.turnToList.Release(1)
		}
		for s.overfull() && c.ctx.Err() == nil {
			sleep.For(c.ctx, time.Millisecond)
		}
	}
	session.Submit(c.ctx, call)
}

// keepWaiting marks the connection until the function that it returns is called.
func (c *conn) keepWaiting(mark *atomic.Bool) (done func()) {
	s := c.server.strain
	c.keptSince.Store(int64(time.Since(c.opened)))
	mark.Store(true)
	s.keptWaiting.Add(1)
	s.ring()
	return func() {
		s.keptWaiting.Add(-1)
		mark.Store(false)
	}
}

// paces holds, for each connection that should be moving, its count of bytes when it last
// made progress.
type paces map[*conn]pace

type pace struct {
	bytes int64
	at    time.Time
}

func (p paces) stalled(c *conn, shouldMove bool, bytes int64) bool {
	last, known := p[c]
	switch {
	case !shouldMove:
		delete(p, c)
	case !known || bytes-last.bytes >= leastProgress:
		p[c] = pace{bytes, time.Now()}
	default:
		return time.Since(last.at) >= stallTime
	}
	return false
}

func (s *Server) oversee() {
	for {
		select {
		case <-s.strain.alarm:
		case <-s.ctx.Done():
			return
		}
		senders, readers := paces{}, paces{}
		for s.ctx.Err() == nil && (s.strain.overfull() || s.strain.keptWaiting.Load() > 0) {
			conns := s.connectionsInAnyOrder()
			s.dropStalledSenders(conns, senders)
			s.dropHoarders(conns, readers)
			// The scan takes a bounded part of one core, however many there are.
			sleep.For(s.ctx, lookInterval+time.Duration(len(conns))*time.Microsecond)
		}
	}
}

func (s *Server) dropStalledSenders(conns []*conn, senders paces) {
	contended := false
	for _, c := range conns {
		toArrive := c.waitsToArrive.Load()
		if contended = contended || toArrive; toArrive || c.waitsToList.Load() {
			c.excuse()
		}
	}
	for _, c := range conns {
		if senders.stalled(c, c.isArriving.Load(), c.received.Load()) && contended {
			s.warnings.Warn("dropped a client whose long request had stalled while others waited", "client", c.host)
			c.abort()
		}
	}
}

// excuse takes a client for alive while its pings are left unread, but not for long: its
// death would go unseen too.
func (c *conn) excuse() {
	session := c.session.Load()
	if _, timeout := session.Negotiated(); time.Since(c.opened)-time.Duration(c.keptSince.Load()) < timeout/2 {
		session.Touch()
	}
}

// dropHoarders drops whoever holds the most: those who have stalled while the node is over
// its limit, and anybody while the others alone hold twice that.
func (s *Server) dropHoarders(conns []*conn, readers paces) {
	type hoard struct {
		*conn
		bytes   int64
		stalled bool
	}
	var hoards []hoard
	var total int64
	for _, c := range conns {
		bytes := int64(c.outbox.holding())
		if stalled := readers.stalled(c, bytes > 0, c.sent.Load()); bytes > 0 {
			hoards, total = append(hoards, hoard{c, bytes, stalled}), total+bytes
		}
	}
	slices.SortFunc(hoards, func(a, b hoard) int { return cmp.Compare(b.bytes, a.bytes) })
	limit, crowded := s.strain.unreadLimit, true
	for _, h := range hoards {
		// Once one is spared for its size, so are all who hold less.
		if crowded = crowded && (total-h.bytes)/2 > limit; crowded || h.stalled && total > limit {
			s.warnings.Warn("dropped a client that was far behind, since too much is unread on this node",
				"client", h.host, "bytes", h.bytes, "setting", "MaxUnreadBytes (zooid.maxUnreadBytes)")
			h.outbox.discard()
			h.abort()
			total -= h.bytes
		}
	}
}
