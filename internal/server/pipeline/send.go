package pipeline

import "github.com/zooid/zooid/internal/zk/zkops"

// A session with many writes in flight holds its next writes back and proposes them together, so
// that they share one turn of the replica's mutex and one reading of the clock. That adds no
// latency, because they would have waited behind the earlier writes anyway.
const (
	// inFlightPerHeld is how many writes must be in flight for each write that is held back.
	inFlightPerHeld = 16
	maxHeldWrites   = 64
	maxHeldBytes    = 32 << 10
)

// sender is the part of a callQueue that gets the session's records to the leader.
type sender struct {
	link      Link // nil while the node has no leader, and after the attachment has ended
	sessionID int64

	// numbered is the sequence number of the last write queued, and sent that of the last write that
	// may have reached a leader. Invariant: sent <= numbered.
	numbered, sent uint64

	// held is the writes that count as sent, but have not been given to the link yet.
	held      [][]byte
	heldBytes int

	// attachRecord begins the attachment. It is nil once it has been applied.
	attachRecord []byte
	attachSent   bool
	// expiryRecord is set by [Pipeline.Expire].
	expiryRecord []byte
}

func (q *callQueue) currentSessionID() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.sender.sessionID
}

// setLink switches to a new link, or to none, and sends every record that has not been applied.
func (q *callQueue) setLink(link Link) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sender.link = link
	q.sendSessionRecordLocked()
	q.resendWritesLocked()
}

// sendAttach sends the record that begins the attachment, now or on the first link.
func (q *callQueue) sendAttach(link Link, record []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sender.link = link
	q.sender.attachRecord = record
	q.sendSessionRecordLocked()
}

// attachApplied stops the sending of the attach record, and reports whether this is the first call.
func (q *callQueue) attachApplied(sessionID int64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	first := q.sender.attachRecord != nil
	q.sender.attachRecord = nil
	q.sender.sessionID = sessionID
	return first
}

// sendExpiry sends a record that expires the session, now and on each new link.
func (q *callQueue) sendExpiry(record []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sender.expiryRecord = record
	q.sendSessionRecordLocked()
}

// sendSessionRecordLocked sends the expiry or the attach record, if either is pending.
//
// An attach record has no sequence number, so apply cannot recognise a duplicate. A second copy that
// arrived after the end of the session would bring its token back to life. So the record is sent
// again only if it is still pending after a flush, which proves that the first copy was lost.
func (q *callQueue) sendSessionRecordLocked() {
	s := &q.sender
	if s.link == nil {
		return
	}
	switch {
	case s.expiryRecord != nil:
		_ = s.link.Propose(s.expiryRecord)
	case s.attachRecord != nil && !s.attachSent:
		s.attachSent = true
		_ = s.link.Propose(s.attachRecord)
	case s.attachRecord != nil:
		_ = s.link.Flush(func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			s.attachSent = false
			q.sendSessionRecordLocked()
		})
	}
}

// sendLocked sends a queued write. It does nothing while the session has no lease, so that a caller
// who sees a write succeed also finds the session live.
func (q *callQueue) sendLocked(e *entry) {
	s := &q.sender
	if s.link == nil || !q.state.Live() {
		return
	}
	if e.sequence > s.sent {
		zkops.Number(e.record, e.sequence, s.sessionID)
		s.sent = e.sequence
	}
	s.held = append(s.held, e.record)
	s.heldBytes += len(e.record)
	q.proposeIfDueLocked()
}

// resendWritesLocked sends every queued write. Apply skips those that got through before.
func (q *callQueue) resendWritesLocked() {
	q.sender.clearHeld()
	for i := range q.entries.len() {
		if e := q.entries.at(i); e.isWrite() {
			q.sendLocked(e)
		}
	}
}

// proposeIfDueLocked proposes the held writes, unless enough others are in flight. It is called again
// whenever a write leaves the queue, so no write is held for ever.
func (q *callQueue) proposeIfDueLocked() {
	s := &q.sender
	held := len(s.held)
	if held == 0 {
		return
	}
	inFlight := q.entries.len() - q.reads - held
	if held*inFlightPerHeld <= inFlight && held < maxHeldWrites && s.heldBytes < maxHeldBytes {
		return
	}
	if s.link != nil {
		_ = s.link.ProposeAll(s.held)
	}
	s.clearHeld()
}

func (s *sender) clearHeld() {
	clear(s.held)
	s.held = s.held[:0]
	s.heldBytes = 0
}
