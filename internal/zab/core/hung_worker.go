package core

import "slices"

// Heartbeats wait for no worker, so a node whose state machine hangs still looks alive. If it leads, it renews no
// session and serves no client. It must therefore hand over, but only if that helps: if the state machine is slow on
// every node, each new leader would hand over in turn. To allow the comparison, heartbeats carry each node's worker
// latency: the longest that one of its workers has recently gone without progress.
//
// A node with a hung worker goes on storing and acknowledging records, and voting. So one healthy voter is enough to
// replace it, and it never costs the ensemble its quorum.

// The limits on a worker's time without progress. They are in ticks, as [Core.SetWorkerWaits] counts them.
const (
	slowWorker = 40  // a leader considers handing over
	hungWorker = 200 // the node reports that it has hung, which fails its health checks
	// diskWorkAllowance is the extra time for a worker other than the apply worker. One of its steps may rightly take
	// long, such as the sync of a large snapshot.
	diskWorkAllowance = 1000
	// workerMemory is how long a node remembers a slow step. Only a leader answers questions, so a former leader that
	// forgot at once would look fast, and be elected again.
	workerMemory = 12000
)

// workerWaits describes how long the driver's workers go without progress, in ticks.
type workerWaits struct {
	apply, disk uint64 // the current waits; disk excludes diskWorkAllowance
	latency     uint64 // the longest recent wait
	forgetAt    uint64 // the tick after which latency no longer counts as recent
}

func (w *workerWaits) current() uint64 { return max(w.apply, w.disk) }

// SetWorkerWaits reports for how many ticks the apply worker has been at one step of a task, and the longest such time
// among the other workers. The driver must count only ticks in which the worker had a chance to run, so that a
// process that is short of CPU does not seem to hang.
func (c *Core) SetWorkerWaits(apply, others uint64) {
	w := &c.workers
	w.apply = apply
	w.disk = others - min(others, diskWorkAllowance)
	leaderIsAsSlow := c.follow != nil && c.follow.leader.workerLatency >= w.latency/muchFaster
	switch {
	case w.current() >= w.latency, c.ticks > w.forgetAt:
		w.latency = w.current()
		w.forgetAt = c.ticks + workerMemory
	case leaderIsAsSlow:
		w.forgetAt = c.ticks + workerMemory
	}
}

// hungWorkerReason says which work has made no progress for more than limit ticks, or returns "".
func (c *Core) hungWorkerReason(limit uint64) string {
	switch {
	case c.workers.apply > limit:
		return "its state machine or a callback has hung"
	case c.workers.disk > limit:
		return "its file system, or the writing or sizing of a snapshot, has hung"
	}
	return ""
}

// wouldLeadBetter reports whether this node has a slow worker, and p is a voter that is much faster and could win an
// election. A peer of protocol 1 reports too little to qualify.
func (c *Core) wouldLeadBetter(p *peer) bool {
	wait := c.workers.current()
	if wait <= slowWorker || p.workerLatency >= wait/muchFaster {
		return false
	}
	return p.reachable() && c.history.membership().isActiveVoter(p.voter()) && c.hearsQuorum(p)
}

// handOverIfHung makes the leader resign if a synchronised follower would lead better. It names that follower as its
// successor, because an open election could go back and forth between two slow voters.
func (c *Core) handOverIfHung() {
	reason := c.hungWorkerReason(slowWorker)
	if reason == "" || c.lead.retiring != "" {
		return
	}
	for l := range c.learners {
		if l.phase >= synced && c.wouldLeadBetter(l.peer) {
			c.nameSuccessor(l.peer.id)
			c.retire(reason)
			return
		}
	}
}

// defersToFasterVoter reports whether a node that could be a candidate should let another voter win instead. It does
// so only for a while, because the other voters may lack records that this node has. It must then win, so that they
// can catch up, and hand over afterwards.
func (c *Core) defersToFasterVoter() bool {
	if !slices.ContainsFunc(c.peers, c.wouldLeadBetter) {
		return false
	}
	b := &c.ballot
	if b.deferUntil == 0 {
		b.deferUntil = c.ticks + abstainTicks
	}
	return c.ticks < b.deferUntil
}

// TakeNotices returns the notices that wait for the next [Delivery], if a slow apply worker is holding that delivery
// up. The operator then still learns what the node does.
func (c *Core) TakeNotices() []Notice {
	if c.workers.apply <= slowWorker {
		return nil
	}
	notices := c.delivery.notices
	c.delivery.notices = nil
	return notices
}
