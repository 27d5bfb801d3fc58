package pipeline

import (
	"cmp"
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/zooid/zooid/internal/client/backend"
)

const (
	// sessionBudget and nodeBudget are how many bytes of calls may be queued before Submit blocks. To admit a call
	// is to charge its size against both budgets. Every later queue, here and on the leader, holds only admitted
	// calls. So the budgets also bound what a flood from one session can put ahead of another session's write.
	sessionBudget = nodeBudget / 2
	nodeBudget    = backend.AdmissionBudget
	// freeCallSize is the largest call that is admitted without charge when the budgets are used up, provided that
	// its session's queue is empty. A quiet session then does not wait behind the sessions that have filled the
	// node's budget.
	freeCallSize = 8 << 10
)

// admission is the part of a callQueue that charges calls against the two budgets.
type admission struct {
	session, node *semaphore.Weighted

	// waiters holds the calls that wait for the budgets, each with the function that ends its wait.
	waiters map[*backend.Call]context.CancelCauseFunc
}

// admitLocked charges a call of the given size, and returns the charge. It fails if the queue
// refuses the call, or if ctx ends while the budgets are used up. It releases mu while it waits.
func (q *callQueue) admitLocked(ctx context.Context, c *backend.Call, size int) (cost int64, err error) {
	if err := q.refusalOfLocked(c); err != nil {
		return 0, err
	}
	cost = min(int64(size)+backend.CallOverhead, sessionBudget)
	if q.admission.tryAcquire(cost) {
		return cost, nil
	}
	if cost <= freeCallSize && q.entries.len() == 0 {
		return 0, nil
	}
	return cost, q.awaitBudgetsLocked(ctx, c, cost)
}

func (a *admission) tryAcquire(cost int64) bool {
	if !a.session.TryAcquire(cost) {
		return false
	}
	if !a.node.TryAcquire(cost) {
		a.session.Release(cost)
		return false
	}
	return true
}

func (a *admission) acquire(ctx context.Context, cost int64) error {
	if err := a.session.Acquire(ctx, cost); err != nil {
		return err
	}
	if err := a.node.Acquire(ctx, cost); err != nil {
		a.session.Release(cost)
		return err
	}
	return nil
}

// awaitBudgetsLocked waits for both budgets, without mu. It gives up as soon as the queue would
// refuse the call, because without a quorum the budgets may never be freed.
func (q *callQueue) awaitBudgetsLocked(ctx context.Context, c *backend.Call, cost int64) error {
	a := &q.admission
	waitCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if a.waiters == nil {
		a.waiters = map[*backend.Call]context.CancelCauseFunc{}
	}
	a.waiters[c] = cancel

	q.mu.Unlock()
	err := a.acquire(waitCtx, cost)
	q.mu.Lock()

	delete(a.waiters, c)
	if err != nil {
		return cmp.Or(ctx.Err(), context.Cause(waitCtx))
	}
	if err := q.refusalOfLocked(c); err != nil {
		a.release(cost)
		return err
	}
	return nil
}

// cancelRefusedWaitersLocked ends the wait for the budgets of every call that the queue would now refuse. It must
// be called after each change that makes the queue refuse more calls.
func (q *callQueue) cancelRefusedWaitersLocked() {
	for c, cancel := range q.admission.waiters {
		if err := q.refusalOfLocked(c); err != nil {
			cancel(err)
		}
	}
}

// release returns the charge of a call that is no longer queued.
func (a *admission) release(cost int64) {
	a.node.Release(cost)
	a.session.Release(cost)
}
