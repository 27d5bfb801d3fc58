package pipeline

import "github.com/zooid/zooid/internal/zk/zkops"

// A session with many writes on their way proposes the next ones in batches, which spares
// the lock and the clock of the replica. They would wait for the earlier ones anyway.
const (
	// aheadPerHeld is how many writes must be ahead for each write that is held back.
	aheadPerHeld = 16
	maxHeld      = 64
	maxHeldBytes = 32 << 10
)

// A batch is the writes that have been sent, as far as the session is concerned, and
// that the link has yet to get.
type batch struct {
	records [][]byte
	bytes   int
}

// send holds a write back while the session is not vouched for, so that a caller
// who sees it succeed finds the session live.
func (s *Session) send(e *entry) {
	if s.link == nil || !s.state.Live() {
		return
	}
	if e.sequence > s.sent {
		zkops.Number(e.record, e.sequence, s.id)
		s.sent = e.sequence
	}
	s.batch.records, s.batch.bytes = append(s.batch.records, e.record), s.batch.bytes+len(e.record)
}

// proposeIfDue follows each change of the queue. It holds writes back only behind others
// that are on their way, whose end calls it again.
func (s *Session) proposeIfDue() {
	held := len(s.batch.records)
	if held == 0 {
		return
	}
	ahead := s.queue.len() - int(s.parked.Load()) - held
	if held*aheadPerHeld > ahead || held >= maxHeld || s.batch.bytes >= maxHeldBytes {
		s.propose()
	}
}

func (s *Session) propose() {
	if s.link != nil {
		_ = s.link.ProposeAll(s.batch.records)
	}
	s.batch.empty()
}

func (b *batch) empty() {
	clear(b.records)
	b.records, b.bytes = b.records[:0], 0
}

// sendAll sends every write that has not been seen applied. Apply skips those
// that got through before.
func (s *Session) sendAll() {
	s.batch.empty()
	for i := range s.queue.len() {
		if e := s.queue.at(i); e.record != nil {
			s.send(e)
			s.proposeIfDue()
		}
	}
}
