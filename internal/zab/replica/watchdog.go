package replica

import (
	"runtime"
	"sync/atomic"
)

// An activity tracks whether a worker makes progress.
type activity struct {
	// progressed means that the worker has begun a task, or finished a step of one, since the last call of Watch.
	progressed atomic.Bool

	// Guarded by the replica's lock.
	busy   bool   // the worker has a task
	waited uint64 // the number of consecutive calls of Watch that have found no progress
}

// progress records that a worker is not hung, although its task may be a long one.
func (r *Replica) progress(worker Worker) { r.activities[worker].progressed.Store(true) }

// Watch tells the core how long each worker has gone without progress. It should be called once per tick, and reports
// whether some worker has made none since the last call. If so, the caller must let that worker have a turn on the
// processor before it calls Watch again.
func (r *Replica) Watch() (waiting bool) {
	r.mu.Lock()
	defer r.unlock()
	var apply, others uint64
	for worker := range WorkerCount {
		a := &r.activities[worker]
		a.waited++
		if a.progressed.Swap(false) || !a.busy {
			a.waited = 0
		}
		if worker == ApplyWorker {
			apply = a.waited
		} else {
			others = max(others, a.waited)
		}
	}
	r.core.SetWorkerWaits(apply, others)
	for _, n := range r.core.TakeNotices() {
		r.logNotice(n)
	}
	return max(apply, others) > 0
}

// callApplication makes one of the apply worker's calls to the state machine or to a callback. It ends the goroutine
// instead of returning if the worker has been abandoned.
func (r *Replica) callApplication(call func()) {
	if !r.abandoned.Load() {
		call()
	}
	if r.abandoned.Load() {
		runtime.Goexit()
	}
	r.progress(ApplyWorker)
}

// AbandonApplyWorker gives up on the apply worker of a stopped replica, so that the replica can be closed without it.
// That is safe because the apply worker only reads the log. If the worker ever resumes, it makes no further call to the
// application.
func (r *Replica) AbandonApplyWorker() {
	r.abandoned.Store(true)
	if link, _ := r.Link(); link != nil {
		link.end()
	}
}

// Syncs returns the log's count of disk syncs. A rise shows that the disk is not hung.
func (r *Replica) Syncs() uint64 { return r.log.Syncs() }
