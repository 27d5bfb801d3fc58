package pipeline

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// The liveness rule: a node vouches for a session until two thirds of its timeout
// have passed since it sent the last renewal that was confirmed. The leader counts
// a whole timeout from some later moment, so the session is suspended, and its
// contexts have ended, before it can expire.

const (
	// TickInterval is how often Tick and Sweep are to be called.
	TickInterval = 50 * time.Millisecond
	// renewalsPerTimeout leaves half a timeout for an election.
	renewalsPerTimeout = 6
	// renewalsPerQuestion keeps a question well under the limit on its size.
	renewalsPerQuestion = 1 << 16
	tokenSize           = 8
)

func (s *Session) vouched(at time.Duration) bool { return at < time.Duration(s.vouchedUntil.Load()) }

// Tick renews the sessions that are due, and suspends those that would lapse
// before the next tick.
func (p *Pipeline) Tick() {
	now := p.cfg.Elapsed()
	due, link := p.roster.due(now)
	p.renew(link, slices.DeleteFunc(due, func(s *Session) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.suspendIfLapsing(now)
		renew := now >= s.renewAt
		if renew {
			s.renewAt = now + s.timeout/renewalsPerTimeout
		}
		s.scheduleLook()
		return !renew || s.unheard()
	}), nil)
}

func (s *Session) scheduleLook() {
	at := s.renewAt
	if s.state.Live() {
		at = min(at, time.Duration(s.vouchedUntil.Load())-TickInterval)
	}
	s.lookAt.Store(int64(at))
}

func (s *Session) suspendIfLapsing(now time.Duration) {
	if !s.state.Live() || s.vouched(now+TickInterval) {
		return
	}
	s.vouchedUntil.Store(0)
	s.setState(backend.Suspended, backend.ErrSuspended)
	for range s.queue.len() {
		if s.queue.head().call.WaitsForResume() {
			s.queue.push(s.queue.pop())
		} else {
			s.pop(backend.ErrSuspended)
		}
	}
}

// Expire suspends an attached session for good and proposes its expiry, and reports
// whether there was one. It is how a test gets there without the wait.
func (p *Pipeline) Expire(id int64) bool {
	for _, s := range p.roster.all() {
		if sid, _ := s.Negotiated(); sid == id {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.vouchedUntil.Store(0)
			s.suspendIfLapsing(0)
			s.expiry = (&zkops.Record{Opcode: zkops.OpExpireSession, Session: id, Token: s.token}).Encode()
			s.sendUnnumbered()
			return true
		}
	}
	return false
}

// renew asks the leader, in a question that is a list of tokens, to renew
// sessions. The answer has a byte for each. then, if not nil, follows each answer.
func (p *Pipeline) renew(link Link, sessions []*Session, then func()) {
	if link == nil {
		return
	}
	for batch := range slices.Chunk(sessions, renewalsPerQuestion) {
		question := make([]byte, 0, tokenSize*len(batch))
		for _, s := range batch {
			question = binary.BigEndian.AppendUint64(question, s.token)
		}
		sentAt := p.cfg.Elapsed()
		_ = link.Ask(question, func(answer []byte) {
			if p.renewed(batch, answer, sentAt); then != nil {
				then()
			}
		})
	}
}

func (p *Pipeline) renewed(sessions []*Session, answer []byte, sentAt time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, s := range sessions {
		// A refusal says nothing: only a record can end a session.
		if i < len(answer) && answer[i] == 1 {
			s.mu.Lock()
			s.confirm(sentAt)
			s.mu.Unlock()
		}
	}
}

// confirm counts a renewal. The caller holds Pipeline.mu and s.mu.
func (s *Session) confirm(sentAt time.Duration) {
	if s.state.Final() || s.attach != nil || s.expiry != nil {
		return
	}
	defer s.scheduleLook()
	// After a pause the lapse may not have been noticed yet, and must not be hidden.
	now := s.p.cfg.Elapsed()
	s.suspendIfLapsing(now)
	until := sentAt + s.timeout*2/3
	if until <= now+TickInterval {
		return
	}
	s.vouchedUntil.Store(max(int64(until), s.vouchedUntil.Load()))
	s.confirmedAt.Store(max(int64(sentAt), s.confirmedAt.Load()))
	s.answerPings(sentAt)
	switch s.state {
	case backend.Connecting:
		s.setState(backend.Connected, nil)
	case backend.Suspended:
		s.setState(backend.Reconnected, nil)
	default:
		return
	}
	s.sendAll()
	s.runParked(false)
}
