package core

import "slices"

// Event is the kind of a [Notice], worded for a log.
type Event string

// The events.
const (
	StartedLeading   Event = "leading"
	StoppedLeading   Event = "stopped leading"
	StartedFollowing Event = "following"
	StoppedFollowing Event = "stopped following"
	CouldNotFollow   Event = "could not catch up with the leader"
	StartedObserving Event = "observing"
	StartedVoting    Event = "voting"
	Admitting        Event = "admitting a voter's new disk"
	Changing         Event = "changing the membership"
	RollingOver      Event = "starting a new epoch before the counter overflows"
	DigestMismatch   Event = "the digest of the state differs from a peer's"
	RaisingVersion   Event = "raising the version"
	NewAddress       Event = "recording a voter's new address"
	NewDiskID        Event = "taking a new disk id, which votes once it is admitted or every voter is present"
	Rebootstrapped   Event = "every voter is present, some as copies: going on from the latest history, with a new cluster id and a much higher epoch"
	Yielding         Event = "stopped serving because of another ensemble"
	Damaged          Event = "found damage, and will repair it"
	Repaired         Event = "repaired the damage"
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
	// SyncAttempt is its present attempt to follow, in the epoch Follows.
	SyncAttempt uint64
	Follows     uint32
}

// Progress returns how far the node has got.
func (c *Core) Progress() Progress {
	h := &c.history
	p := Progress{Epoch: c.epochs.Current, Last: h.last, Committed: h.committed, Applied: h.applied}
	if c.lead != nil && c.lead.discovered {
		p.Leads = c.lead.epoch
	}
	if c.follow != nil {
		p.SyncAttempt, p.Follows = c.follow.join, c.follow.epoch
	}
	return p
}

// A Report describes a node at one moment.
type Report struct {
	Progress
	Disk     uint64
	Accepted uint32
	Link     Link
	LastSync SyncMode
	Ticks    uint64
	// Membership is the last that has been logged, Settled the last committed, and Complete
	// the last committed that is not half-way through a change.
	Membership, CommittedMembership, CompleteMembership Membership
	// Obstacles says what keeps the node from having a leader, or from voting, besides
	// the peers that it does not hear.
	Obstacles []string
	// DiskStalled means that one sync has taken over ten seconds, and Damaged that some file
	// has yet to be repaired.
	DiskStalled, Damaged bool
	// Active is false for an observer, and for a voter whose disk has not been
	// admitted.
	Active bool
	// Quarantined is whether the node has ever set damaged data aside.
	Quarantined bool
	// Nodes lists this one, the members, and whoever else it hears, by id.
	Nodes []NodeReport
	// Quorum is whether this node and those that it hears could commit, and
	// Replaceable whether they could without it.
	Quorum, Replaceable bool
}

// A NodeReport is what one node knows of another, or of itself.
type NodeReport struct {
	ID int
	// Configured means that it is meant to vote, and Counted that its word counts now.
	Configured, Active bool
	// The rest is set only if it is heard.
	Heard   bool
	Leader  int // 0 unless it serves
	Applied Zxid
	// Echoed is the last of the reporting node's Ticks that it is known to have heard.
	Echoed uint64
	// Unheard lists the voters that it says it does not hear.
	Unheard []int
}

// Report describes the node.
func (c *Core) Report() Report {
	h := &c.history
	voters := h.membership()
	r := Report{
		Progress: c.Progress(), Disk: c.identity.Disk, Accepted: c.epochs.Accepted, Link: c.delivery.told, LastSync: c.lastSync, Ticks: c.ticks,
		Membership: *voters, CommittedMembership: *h.settled(), CompleteMembership: h.complete(), Active: c.admitted(), Quarantined: c.quarantined,
		DiskStalled: c.diskWait() > stalledDisk, Damaged: c.repair.Cause != nil,
		Quorum:      c.peerQuorum(func(*peer) bool { return true }),
		Replaceable: voters.quorum(func(m Voter) bool { return m.ID != c.ID && c.profileOf(m) != nil }),
	}
	if r.Link != c.delivery.link {
		r.Link = Link{}
	}
	ids, seats := []int{c.ID}, slices.Concat(voters.Members, voters.OutgoingMembers)
	if !voters.founded() {
		seats = c.Members
	}
	for _, s := range seats {
		ids = append(ids, s.ID)
	}
	for _, p := range c.peers {
		if p.reachable() {
			ids = append(ids, p.id)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		n := NodeReport{ID: id, Configured: voters.seats(id) || !voters.founded() && slices.Contains(VoterIDs(seats), id)}
		if id == c.ID {
			n.Heard, n.Active, n.Leader, n.Applied = true, r.Active, r.Link.Leader, r.Applied
		} else if p := c.reachablePeer(id); p != nil {
			c.describePeer(&n, p)
		}
		r.Nodes = append(r.Nodes, n)
	}
	r.Obstacles = c.impediments(r.Nodes)
	return r
}

func (c *Core) describePeer(n *NodeReport, p *peer) {
	voters := c.history.membership()
	n.Heard = true
	n.Applied = p.marks[1].Zxid
	n.Echoed = p.echoed
	switch {
	case voters.founded():
		n.Active = voters.counts(p.member())
	case voters.restored():
		n.Active = n.Configured && p.BootstrapPeers == c.listing()
	default:
		n.Active = n.Configured && p.BootstrapList != "" && p.BootstrapList == c.listing()
	}
	if p.Serving {
		n.Leader = p.Vote
	}
	for _, v := range voters.Voters {
		if p.Supports.Protocol >= 2 && v.ID != p.id && !slices.Contains(p.profile.Hears, v.ID) {
			n.Unheard = append(n.Unheard, v.ID)
		}
	}
}
