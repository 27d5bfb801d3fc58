package transport

import (
	"bytes"
	"time"
)

// streamCapacity bounds what is written and not yet read, as a TCP window does.
const streamCapacity = 1 << 20

// route is the state of the way from one host to another.
type route struct {
	blocked bool
	delay   time.Duration
}

// stream is one direction of a connection. Nothing moves its bytes: they count
// as arrived when someone looks and finds them due.
type stream struct {
	route route

	// Invariant: unread.Len() == arrived + the bytes of all flights.
	unread  bytes.Buffer
	arrived int
	flights []flight // oldest first, and only the oldest may land

	finished bool // the end has been sent, as the last flight
	aborted  bool // and it is a reset

	readable, writable signal
}

type flight struct {
	bytes int
	due   time.Time // means nothing while the route is blocked
}

func (s *stream) hasRoom() bool { return s.unread.Len() < streamCapacity }

// ended reports whether the end of the stream has arrived.
func (s *stream) ended() bool { return s.finished && len(s.flights) == 0 }

// put sends as much of p as fits.
func (s *stream) put(p []byte) int {
	n := min(len(p), streamCapacity-s.unread.Len())
	if n > 0 {
		s.unread.Write(p[:n])
		s.launch(n)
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

// finish sends the end of the stream behind its bytes.
func (s *stream) finish() {
	if !s.finished {
		s.finished = true
		s.launch(0)
	}
}

// abort drops the unread bytes, and makes the end a reset.
func (s *stream) abort() {
	s.unread, s.arrived, s.flights, s.aborted = bytes.Buffer{}, 0, nil, true
}

func (s *stream) launch(n int) {
	switch {
	case s.route == route{} && len(s.flights) == 0:
		s.arrived += n
	case s.route.blocked && len(s.flights) > 0:
		s.flights[len(s.flights)-1].bytes += n
	default:
		s.flights = append(s.flights, flight{n, time.Now().Add(s.route.delay)})
	}
	s.readable.broadcast()
}

// nextArrival is zero if nothing is on its way.
func (s *stream) nextArrival() time.Time {
	if s.route.blocked || len(s.flights) == 0 {
		return time.Time{}
	}
	return s.flights[0].due
}

// deliver lands the flights that are due.
func (s *stream) deliver() {
	for passed(s.nextArrival()) {
		s.arrived += s.flights[0].bytes
		s.flights = s.flights[1:]
	}
}

func (s *stream) setRoute(r route) {
	s.deliver() // what is due got through before the change
	if s.route.blocked && !r.blocked {
		due := time.Now().Add(r.delay)
		for i := range s.flights {
			s.flights[i].due = due
		}
	}
	s.route = r
}
