package clientport

import (
	"sync"
	"time"

	"github.com/zooid/zooid/internal/zk/zkops"
)

// A tally counts what has been sent, for the four-letter words.
type tally struct {
	received, sent                       int64
	minLatency, maxLatency, totalLatency time.Duration

	// Of the last reply.
	opcode  zkops.Opcode
	xid     int32
	zxid    int64
	at      time.Time
	latency time.Duration
}

// count takes a reply's request, or nil for an event.
func (t *tally) count(req *request, now time.Time, zxid int64) {
	if t.sent++; req == nil {
		return
	}
	t.opcode, t.xid, t.zxid, t.at, t.latency = req.Asked, req.Xid, zxid, now, max(now.Sub(req.readAt), 0)
	if t.received++; t.received == 1 {
		t.minLatency = t.latency
	}
	t.minLatency, t.maxLatency, t.totalLatency = min(t.minLatency, t.latency), max(t.maxLatency, t.latency), t.totalLatency+t.latency
}

// meanMillis returns the mean latency in milliseconds.
func (t *tally) meanMillis() float64 {
	return t.totalLatency.Seconds() * 1000 / float64(max(t.received, 1))
}

type stats struct {
	mu sync.Mutex
	tally
}

func (s *stats) add(t *tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.received == 0 {
		s.sent += t.sent
		return
	}
	sum := *t
	if s.received > 0 {
		sum.minLatency, sum.maxLatency = min(t.minLatency, s.minLatency), max(t.maxLatency, s.maxLatency)
	}
	sum.received, sum.sent, sum.totalLatency = s.received+t.received, s.sent+t.sent, s.totalLatency+t.totalLatency
	s.tally = sum
}

func (s *stats) read() tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tally
}

func (s *stats) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally = tally{}
}
