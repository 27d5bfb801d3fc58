package core

// Event is the kind of a [Notice], worded for a log.
type Event string

// The events.
const (
	StartedLeading   Event = "leading"
	StoppedLeading   Event = "stopped leading"
	StartedFollowing Event = "following"
	StoppedFollowing Event = "stopped following"
	Admitting        Event = "admitting a voter's new disk"
	RollingOver      Event = "starting a new epoch before the counter overflows"
	Disputed         Event = "the digest of the state differs from a peer's"
)

// A Notice tells of something that an operator would want to know.
type Notice struct {
	Event  Event
	Node   int // whom it is about
	Epoch  uint32
	Detail string
}

func (c *Core) notify(e Event, node int, detail string) {
	c.delivery.notices = append(c.delivery.notices, Notice{e, node, c.epochs.Current, detail})
}

// Progress is how far a node has got.
type Progress struct {
	Epoch                    uint32
	Last, Committed, Applied Zxid
	// Leads is the epoch in which the node has got past discovery and still leads.
	Leads uint32
	// Join is its present attempt to follow, in the epoch Follows.
	Join    uint64
	Follows uint32
}

// Progress returns how far the node has got.
func (c *Core) Progress() Progress {
	h := &c.history
	p := Progress{Epoch: c.epochs.Current, Last: h.last, Committed: h.committed, Applied: h.applied}
	if c.lead != nil && c.lead.discovered {
		p.Leads = c.lead.epoch
	}
	if c.follow != nil {
		p.Join, p.Follows = c.follow.join, c.follow.epoch
	}
	return p
}

// A Report describes a node at one moment.
type Report struct {
	Progress
	Disk       uint64
	Accepted   uint32
	Link       Link
	LastSync   SyncMode
	Membership Membership
	// Counted is false for an observer, and for a voter whose disk has not been
	// admitted.
	Counted bool
	// Quarantined is whether the node has ever set damaged data aside.
	Quarantined bool
	// Followers and Observers count the learners that a leader has brought up to date.
	Followers, Observers int
	// Missing lists the voters that this node does not hear.
	Missing []int
	// Uncounted lists the voters that it hears, but whose word does not count.
	Uncounted []int
	// Quorum is whether this node and those that it hears could commit, and
	// Replaceable whether they could without it.
	Quorum, Replaceable bool
}

// Report describes the node.
func (c *Core) Report() Report {
	voters := c.history.membership()
	heard := func(m Member) bool {
		p := c.peer(m.ID)
		return p != nil && p.reachable() && p.member() == m
	}
	r := Report{
		Progress: c.Progress(), Disk: c.disk, Accepted: c.epochs.Accepted, Link: c.delivery.told,
		LastSync: c.lastSync, Membership: *voters, Counted: c.admitted(), Quarantined: c.quarantined,
		Quorum: c.peerQuorum(func(*peer) bool { return true }), Replaceable: voters.quorum(heard),
	}
	if r.Link != c.delivery.link {
		r.Link = Link{}
	}
	for l := range c.learners {
		if l.phase == serving && voters.counts(l.who) {
			r.Followers++
		} else if l.phase == serving {
			r.Observers++
		}
	}
	for _, id := range c.Founders {
		switch p := c.peer(id); {
		case id == c.ID:
		case p == nil || !p.reachable():
			r.Missing = append(r.Missing, id)
		case voters.Zxid != 0 && !voters.counts(p.member()), voters.Zxid == 0 && p.Founding != c.foundingList():
			r.Uncounted = append(r.Uncounted, id)
		}
	}
	return r
}
