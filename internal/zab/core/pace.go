package core

// A node gives up its role because of its disk only if that helps: when a quorum of the
// other voters have disks that are much faster. Heartbeats carry each disk's pace.

// How many ticks one sync may take.
const (
	slowCandidateDisk = 20  // before the winner of an election gives way
	slowDisk          = 40  // before a leader that serves does
	stalledDisk       = 200 // before a follower leaves, so that its clients move

	// muchFaster is the ratio that sets a bad disk apart from the noise among equal ones.
	muchFaster = 3
)

// DiskProgressed reports that the job in progress has completed one of its syncs. Jobs differ
// in how many they need, so only the time for one can be compared between nodes.
func (c *Core) DiskProgressed() {
	s := &c.storage
	if s.busy {
		s.slowestSync = max(s.slowestSync, c.ticks-s.progressedAt)
		s.progressedAt = c.ticks
	}
}

// diskWait returns how many ticks the sync in progress has taken.
func (c *Core) diskWait() uint64 {
	if !c.storage.busy {
		return 0
	}
	return c.ticks - c.storage.progressedAt
}

// pace returns the ticks of the slowest sync of the last job and of the one in progress.
func (c *Core) pace() uint64 { return max(c.storage.lastPace, c.storage.slowestSync, c.diskWait()) }

// diskIsOutpaced reports whether a sync has taken over limit, and a quorum could do without this node.
func (c *Core) diskIsOutpaced(limit uint64) bool {
	wait := c.diskWait()
	return wait > limit && c.history.membership().quorum(func(m Voter) bool {
		p := c.reachablePeer(m.ID)
		return p != nil && p.member() == m && p.pace < wait/muchFaster
	})
}
