package core

// A node with a slow disk gives up its role only if that helps, which is when the other voters include a quorum
// with much faster disks. If all the disks are slow, changing the leader would only add an outage. To allow the
// comparison, heartbeats carry each node's sync latency: how long its disk takes for one sync (fsync).

// How many ticks one disk sync may take before a node considers giving up its role.
const (
	slowCandidateDisk = 20  // for a leader that is not yet established
	slowDisk          = 40  // for an established leader
	stalledDisk       = 200 // for a learner, which stops serving so that its clients move to other nodes

	// muchFaster is the ratio of latencies that distinguishes a bad disk from the normal variation among equal
	// disks.
	muchFaster = 3
)

// DiskProgressed reports that the job in progress has completed one disk sync. Jobs need different numbers of
// syncs, so nodes compare the time for one sync, and not for a whole job.
func (c *Core) DiskProgressed() {
	s := &c.storage
	if s.busy {
		s.slowestSync = max(s.slowestSync, c.ticks-s.progressedAt)
		s.progressedAt = c.ticks
	}
}

// diskWait returns how many ticks the disk sync in progress has taken so far, or 0 if there is none.
func (c *Core) diskWait() uint64 {
	if !c.storage.busy {
		return 0
	}
	return c.ticks - c.storage.progressedAt
}

// syncLatency returns how many ticks the slowest disk sync took, in the previous job and the job in progress.
func (c *Core) syncLatency() uint64 {
	return max(c.storage.lastJobLatency, c.storage.slowestSync, c.diskWait())
}

// diskLagsQuorum reports whether the disk sync in progress has taken more than limit ticks, and the other voters
// include a quorum whose disks are much faster.
func (c *Core) diskLagsQuorum(limit uint64) bool {
	wait := c.diskWait()
	// In a busy process, the log worker also waits for the scheduler before and after the sync.
	limit += queueTrips * c.schedulingDelay()
	return wait > limit && c.history.membership().IsQuorum(func(v Voter) bool {
		p := c.reachablePeer(v.ID)
		return p != nil && p.voter() == v && p.syncLatency < wait/muchFaster
	})
}
