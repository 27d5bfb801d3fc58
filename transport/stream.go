package transport

import (
	"bytes"
	"time"
)

// streamCapacity bounds the bytes that have been written but not yet read, like a TCP window.
const streamCapacity = 1 << 20

// A route is the state of the network in one direction between two hosts.
type route struct {
	blocked bool
	delay   time.Duration
}

// A stream is one direction of a connection. No goroutine moves its bytes. Each write becomes a segment with
// an arrival time, and a reader or writer calls [stream.deliver] to mark the segments that are due as arrived.
type stream struct {
	route route

	// Invariant: unread.Len() == arrived + the bytes of all the segments in flight.
	unread   bytes.Buffer
	arrived  int       // the number of bytes at the start of unread that can be read
	inFlight []segment // oldest first; segments arrive in this order

	finished bool // the end of the stream has been sent, as the last segment
	aborted  bool // the end of the stream is a reset

	readable, writable signal
}

// A segment is a run of bytes that is in flight.
type segment struct {
	bytes int
	due   time.Time // ignored while the route is blocked
}

func (s *stream) hasSpace() bool { return s.unread.Len() < streamCapacity }

// ended reports whether the end of the stream has arrived.
func (s *stream) ended() bool { return s.finished && len(s.inFlight) == 0 }

// put sends as much of p as fits.
func (s *stream) put(p []byte) int {
	n := min(len(p), streamCapacity-s.unread.Len())
	if n > 0 {
		s.unread.Write(p[:n])
		s.send(n)
	}
	return n
}

// take moves bytes that have arrived into p.
func (s *stream) take(p []byte) int {
	n := copy(p, s.unread.Next(min(len(p), s.arrived)))
	s.arrived -= n
	s.writable.broadcast()
	return n
}

// finish sends the end of the stream, after the bytes that are already in flight.
func (s *stream) finish() {
	if !s.finished {
		s.finished = true
		s.send(0)
	}
}

// abort drops the unread bytes, and turns the end of the stream into a reset.
func (s *stream) abort() {
	s.unread = bytes.Buffer{}
	s.arrived = 0
	s.inFlight = nil
	s.aborted = true
}

// send puts the last n bytes of s.unread in flight. On a route with no delay or partition, they arrive at
// once.
func (s *stream) send(n int) {
	switch {
	case s.route == route{} && len(s.inFlight) == 0:
		s.arrived += n
	case s.route.blocked && len(s.inFlight) > 0:
		s.inFlight[len(s.inFlight)-1].bytes += n
	default:
		s.inFlight = append(s.inFlight, segment{n, time.Now().Add(s.route.delay)})
	}
	s.readable.broadcast()
}

// nextArrival returns when the oldest segment arrives. It returns zero if there is none, or if the route is
// blocked.
func (s *stream) nextArrival() time.Time {
	if s.route.blocked || len(s.inFlight) == 0 {
		return time.Time{}
	}
	return s.inFlight[0].due
}

// deliver marks the segments that are due as arrived.
func (s *stream) deliver() {
	for passed(s.nextArrival()) {
		s.arrived += s.inFlight[0].bytes
		s.inFlight = s.inFlight[1:]
	}
}

// setRoute changes the route. If that ends a partition, the held segments arrive one delay from now.
func (s *stream) setRoute(r route) {
	s.deliver() // segments that are already due arrived before the change
	if s.route.blocked && !r.blocked {
		due := time.Now().Add(r.delay)
		for i := range s.inFlight {
			s.inFlight[i].due = due
		}
	}
	s.route = r
}
