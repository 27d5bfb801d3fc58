package pipeline

import (
	"cmp"
	"context"

	"github.com/zooid/zooid/internal/client/backend"
)

const (
	// How many bytes of requests may be waiting before Submit blocks. Every queue
	// further on, here and on the leader, holds only what these admit, so they are also
	// the most that a flood puts ahead of another session's write.
	sessionBudget = 8 << 20
	nodeBudget    = 16 << 20
	// callOverhead is about what a waiting call holds beside its request's bytes.
	callOverhead = 512
	// ownShare is what a session with nothing waiting may always send, so that it does
	// not stand in line behind those that have filled the node.
	ownShare = 8 << 10
)

// An account lets a busy session deal with the budgets a step at a time, not call by call.
// It is empty whenever the queue is.
type account struct {
	credit int64 // taken from the budgets, and not used yet
	spent  int64 // used by calls that have ended, and not given back yet
}

const (
	accountStep = 32 << 10
	// busyBytes keeps what a session holds unused small beside what it uses.
	busyBytes = 4 * accountStep
)

// admit waits for room, the only wait on a request's way. If there is none in
// time, it fails the call. The caller holds s.mu, which is released during a wait.
func (s *Session) admit(ctx context.Context, e *entry, size int) bool {
	e.cost = min(int64(size)+callOverhead, sessionBudget)
	a := &s.account
	if a.credit < e.cost && e.cost < accountStep && int64(s.queue.len())*e.cost >= busyBytes && s.take(accountStep) {
		a.credit += accountStep
	}
	switch {
	case a.credit >= e.cost:
		a.credit -= e.cost
	case s.take(e.cost):
	case e.cost <= ownShare && s.queue.len() == 0:
		e.cost = 0
	default:
		if err := s.awaitRoom(ctx, e.call, e.cost); err != nil {
			e.call.Fail(err)
			return false
		}
	}
	return true
}

func (s *Session) take(cost int64) bool {
	if !s.budget.TryAcquire(cost) {
		return false
	}
	taken := s.p.budget.TryAcquire(cost)
	if !taken {
		s.budget.Release(cost)
	}
	return taken
}

// awaitRoom gives up as soon as the session would refuse the call: without a
// quorum, no room may ever come.
func (s *Session) awaitRoom(ctx context.Context, c *backend.Call, cost int64) error {
	wait, turnAway := context.WithCancelCause(ctx)
	defer turnAway(nil)
	if err := s.refusalOf(c); err != nil {
		return err
	}
	if s.unadmitted == nil {
		s.unadmitted = map[*backend.Call]context.CancelCauseFunc{}
	}
	s.unadmitted[c] = turnAway
	s.settleAccount()
	s.mu.Unlock()

	err := s.budget.Acquire(wait, cost)
	if err == nil {
		if err = s.p.budget.Acquire(wait, cost); err != nil {
			s.budget.Release(cost)
		}
	}

	s.mu.Lock()
	delete(s.unadmitted, c)
	if err != nil {
		return cmp.Or(ctx.Err(), context.Cause(wait))
	}
	return nil
}

// turnAwayRefused follows each change of what the session refuses.
func (s *Session) turnAwayRefused() {
	for c, turnAway := range s.unadmitted {
		if err := s.refusalOf(c); err != nil {
			turnAway(err)
		}
	}
}

// refusalOf returns why a call may not join the queue, or nil.
func (s *Session) refusalOf(c *backend.Call) error {
	if s.refusal != nil || s.state == backend.Suspended && !c.WaitsForResume() {
		return cmp.Or(c.Err, s.whyNotVouched())
	}
	return nil
}

// release gives back the room of an entry that is not in the queue.
func (s *Session) release(e *entry) {
	if s.account.spent += e.cost; s.account.spent >= min(accountStep, int64(s.queue.len())*callOverhead/4) || len(s.unadmitted) > 0 {
		s.settleAccount()
	}
}

func (s *Session) settleAccount() {
	a := &s.account
	if s.queue.len() == 0 || len(s.unadmitted) > 0 {
		a.credit, a.spent = 0, a.spent+a.credit
	}
	s.p.budget.Release(a.spent)
	s.budget.Release(a.spent)
	a.spent = 0
}
