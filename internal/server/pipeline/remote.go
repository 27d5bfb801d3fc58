package pipeline

import (
	"slices"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
)

// A remote client's session lives only while the client shows life.

// LeaderlessAfter is how long a node may go without a leader, which is far longer than
// an election takes, before remote clients are better off elsewhere.
const LeaderlessAfter = 2 * time.Second

func (p *Pipeline) adrift() bool { return !p.linked && p.cfg.Elapsed()-p.unlinkedAt >= LeaderlessAfter }

// Linked reports whether the node has a leader, and else whether it is adrift.
func (p *Pipeline) Linked() (linked, adrift bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.linked, p.adrift()
}

// endWhere ends some attachments, whose clients will resume their sessions.
func (p *Pipeline) endWhere(ends func(*Session) bool) {
	for _, s := range p.roster.all() {
		if ends(s) {
			s.end(ending{state: backend.Closed, cause: backend.ErrConnectionLost})
		}
	}
}

// Touch notes that the client has shown life.
func (s *Session) Touch() {
	now := s.p.cfg.Elapsed()
	s.heardAt.Store(int64(now))
	// Zero is the mark of an attachment that has lapsed or ended.
	if until := s.vouchedUntil.Load(); s.readOnly && until != 0 {
		s.vouchedUntil.CompareAndSwap(until, int64(now+s.timeout))
	}
}

// RevokeLease makes the session's reads fail from now on. It takes no lock, so a Receiver or a
// Watcher may call it. Detach must follow.
func (s *Session) RevokeLease() { s.vouchedUntil.Store(0) }

// unheard reports whether a renewal would say more than the client has.
func (s *Session) unheard() bool { return s.remote && s.heardAt.Load() <= s.confirmedAt.Load() }

// A ping is answered once a renewal that was sent after it has been confirmed, so the
// client can count from its own sending. It waits for no other call.
type ping struct {
	call *backend.Call
	at   time.Duration
}

// pings lets the pings of a node share one renewal at a time.
type pings struct {
	mu       sync.Mutex
	link     Link
	waiting  []*Session
	inFlight bool
}

func (s *Session) ping(c *backend.Call) {
	if s.readOnly {
		c.Complete()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Final() {
		c.Fail(s.refusal)
		return
	}
	now := s.p.cfg.Elapsed()
	s.pings = append(s.pings, ping{c, now})
	// Should this renewal be lost with its link, the next link sends another.
	s.heardAt.Store(max(int64(now), s.confirmedAt.Load()+1))

	q := &s.p.pings
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, s)
	s.p.renewForPings()
}

func (p *Pipeline) renewForPings() {
	q := &p.pings
	if q.link == nil || q.inFlight || len(q.waiting) == 0 {
		return
	}
	sessions := q.waiting
	q.waiting, q.inFlight = nil, true
	p.renew(q.link, sessions, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.inFlight = false
		p.renewForPings()
	})
}

func (q *pings) setLink(link Link) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.link, q.waiting, q.inFlight = link, nil, false
}

// answerPings runs under Pipeline.mu and s.mu.
func (s *Session) answerPings(sentAt time.Duration) {
	s.pings = slices.DeleteFunc(s.pings, func(waiting ping) bool {
		if waiting.at <= sentAt {
			waiting.call.Zxid = s.p.machine.Zxid
			waiting.call.Complete()
		}
		return waiting.at <= sentAt
	})
}
