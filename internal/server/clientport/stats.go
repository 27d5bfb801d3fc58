package clientport

import (
	"sync"
	"time"

	"github.com/zooid/zooid/internal/zk/zkops"
)

// counters describes the traffic of a connection or a server, for the four-letter words. A request is counted as
// received when its reply is sent.
type counters struct {
	received, sent                       int64 // numbers of frames
	minLatency, maxLatency, totalLatency time.Duration

	// These fields describe the latest reply.
	opcode  zkops.Opcode
	xid     int32
	zxid    int64
	at      time.Time
	latency time.Duration
}

// count records the reply to req, or an event if req is nil.
func (c *counters) count(req *request, now time.Time, zxid int64) {
	c.sent++
	if req == nil {
		return
	}
	c.opcode = req.WireOpcode
	c.xid = req.Xid
	c.zxid = zxid
	c.at = now
	c.latency = max(now.Sub(req.readAt), 0)

	c.received++
	if c.received == 1 || c.latency < c.minLatency {
		c.minLatency = c.latency
	}
	c.maxLatency = max(c.maxLatency, c.latency)
	c.totalLatency += c.latency
}

// meanMillis returns the mean latency in milliseconds.
func (c *counters) meanMillis() float64 {
	return c.totalLatency.Seconds() * 1000 / float64(max(c.received, 1))
}

// stats holds counters that are safe for concurrent use. A writer counts a whole batch of frames in counters of its
// own and then passes them to add, so it takes the lock once per batch.
type stats struct {
	mu sync.Mutex
	counters
}

func (s *stats) add(batch *counters) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if batch.received == 0 {
		s.sent += batch.sent
		return
	}
	sum := *batch // the fields that describe the latest reply come from the batch
	if s.received > 0 {
		sum.minLatency = min(sum.minLatency, s.minLatency)
		sum.maxLatency = max(sum.maxLatency, s.maxLatency)
	}
	sum.received += s.received
	sum.sent += s.sent
	sum.totalLatency += s.totalLatency
	s.counters = sum
}

func (s *stats) read() counters {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counters
}

func (s *stats) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counters = counters{}
}
