package replica

import "sync"

// A condition is a condition variable on Replica.mu on which one goroutine waits for work.
type condition struct {
	sync.Cond
	// waiting is set while the goroutine is blocked. A running goroutine needs no wake-up, so the replica then does not
	// ask the core whether there is work for it.
	waiting bool
}

func (c *condition) wait() {
	c.waiting = true
	c.Wait()
}

// awaitTask blocks until the worker is woken, and then yields the processor once. The goroutine that produced the work
// is usually about to produce more, so yielding makes batches larger, which gains about a tenth under heavy writing.
// Senders never yield, because a heartbeat would wait behind all of the host's goroutines when a load begins.
func (r *Replica) awaitTask(worker Worker) {
	r.workers[worker].wait()
	if r.cfg.Scheduler != nil {
		r.mu.Unlock()
		r.cfg.Scheduler.Yield()
		r.mu.Lock()
	}
}

func (c *condition) wake() {
	c.waiting = false
	c.Signal()
}

// unlock wakes every worker and endpoint that now has work, and releases mu.
//
// It asks the core what work is pending, instead of relying on each change to name the goroutines that it affects, so
// no wake-up can be missed. Only [Link.ProposeAll] wakes fewer goroutines, for speed.
func (r *Replica) unlock() {
	r.wakeWorkers()
	r.mu.Unlock()
}

// wakeWorkers wakes every worker and endpoint that has work. It also stops the replica if the core has failed, and
// signals a change of the routes. The caller holds mu.
func (r *Replica) wakeWorkers() {
	if err := r.core.Err(); err != nil {
		r.stop(err)
	}
	for worker := range WorkerCount {
		r.wakeWorker(worker)
	}
	r.wakeEndpoints()
	if _, version := r.core.Routes(); version != r.routesVersion {
		r.routesVersion = version
		select {
		case r.routesChanged <- struct{}{}:
		default:
		}
	}
}

func (r *Replica) wakeWorker(worker Worker) {
	if c := &r.workers[worker]; c.waiting && (r.err != nil || r.hasTask(worker)) {
		c.wake()
	}
}

func (r *Replica) wakeEndpoints() {
	for _, e := range r.endpoints {
		if e.waiting && (r.err != nil || r.core.HasMessages(e.peer)) {
			e.wake()
		}
	}
}
