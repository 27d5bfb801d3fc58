package core

import (
	"cmp"
	"slices"
)

// The election is only a hint: safety comes from discovery. A vote is part of a
// node's stance, which its peers know for as long as they hear it and no
// longer, so no vote goes stale and there are no rounds. A node votes only for
// a candidate that it hears itself, and stands only if it hears a quorum, so a
// partial partition cannot make it wait for a leader that it cannot reach.

// Role is what a node is doing.
type Role uint8

// The roles.
const (
	Looking Role = iota
	Following
	Leading
)

// Position ranks histories.
type Position struct {
	// Epoch is that of the last leader whose history the node took over in full.
	Epoch uint32
	Last  Zxid
}

func (p Position) compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Epoch, q.Epoch), cmp.Compare(p.Last, q.Last))
}

// NodeState is what a node tells its peers about itself.
type NodeState struct {
	Disk          uint64
	Cluster       uint64
	BootstrapList string // see foundingList
	Accepted      uint32
	Role          Role
	// Vote is the node's leader, or the one that it would have.
	Vote int
	// Position is given while the node is Free or a prospective leader.
	Position Position
	// Idle means looking, with everything of the old role on disk.
	Idle        bool
	Candidate   bool
	Established bool
	// Serving means that the node has a link.
	Serving bool

	// The rest came with protocol 2.
	Supports, InForce Versions
	Run               uint64
	Lineage           Lineage
	// BootstrapCommitted means that the ensemble's first record is known to be committed.
	BootstrapCommitted bool
	BootstrapPeers     string // see listing
	// WaitedForEnsemble is hasListened, and Continued is from the notes. Both are given only with a Listing.
	WaitedForEnsemble bool
	StartedBackup     uint64
	// Unconfirmed means that nobody has dialled the node at its address yet.
	Unconfirmed bool
	// Rebootstrapping means that the node stands or leads in order to found an ensemble from copies.
	Rebootstrapping bool
	// Successor is the voter that a leader is handing over to, or 0.
	Successor int
	// Rival is an ensemble that the node has yielded to and has just heard, or 0.
	Rival uint64
}

// patienceForVotes is how many ticks a winner waits for reachable voters that
// have not noticed the election yet.
const patienceForVotes = 2

type ballot struct {
	vote         int
	candidate    bool
	founding     *Membership // what the node would found if it won, or nil
	wonAt        uint64      // the tick after the one in which a quorum first agreed
	abstainUntil uint64
}

func (c *Core) position() Position { return Position{c.epochs.Current, c.history.durable} }

func (c *Core) stance() NodeState {
	m := c.history.membership()
	s := NodeState{
		Disk: c.identity.Disk, Cluster: c.cluster(), BootstrapList: c.foundingList(), Accepted: c.epochs.Accepted, Serving: c.delivery.link.ID != 0,
		Supports: c.supports(), InForce: c.inForce(), Run: c.Run, Lineage: m.Lineage, BootstrapCommitted: c.clusterIsSettled(), BootstrapPeers: c.listing(),
		Unconfirmed: c.unconfirmed(), Rebootstrapping: m.founded() && c.electorate() != m, Successor: c.successor(), Rival: c.freshRival(),
	}
	if s.BootstrapPeers != "" {
		s.WaitedForEnsemble = c.hasListened()
		s.StartedBackup = c.notes.StartedBackup
	}
	switch {
	case c.follow != nil:
		s.Role, s.Vote = Following, c.follow.leader.id
	case c.lead != nil:
		s.Role, s.Vote, s.Established = Leading, c.ID, c.lead.established
		if !s.Established {
			s.Position = c.position()
		}
	case c.drained() && c.standsAside() == "":
		s.Idle, s.Position, s.Vote, s.Candidate = true, c.position(), c.ballot.vote, c.ballot.candidate
	}
	return s
}

// standsAside returns why the node neither votes nor follows, or "".
func (c *Core) standsAside() string {
	switch {
	case c.rivalry.yielded != "":
		return c.rivalry.yielded
	case c.mustListenForRival():
		return "this node is listening for the ensemble that it last yielded to"
	case c.unconfirmed() && !c.hasNoVote():
		return unconfirmedReason
	}
	return ""
}

// mustListenForRival reports whether the node has yielded before this start, and the rival has
// not had the time to reach it again. A working leader of its own ensemble spares it the wait.
func (c *Core) mustListenForRival() bool {
	if c.notes.YieldedTo == 0 || c.hasListened() {
		return false
	}
	p := c.leaderToJoin()
	return p == nil || !p.Serving
}

// hasNoVote reports whether a working leader gives this node no vote. Its own log may be too old to tell.
func (c *Core) hasNoVote() bool {
	p := c.leaderToJoin()
	return p != nil && p.Serving && p.Supports.Protocol >= 2 && !slices.Contains(p.profile.Voters, c.ID)
}

func (c *Core) elect() {
	b := &c.ballot
	b.vote, b.candidate, b.founding = 0, false, nil
	for _, p := range c.peers {
		_ = c.relate(p) // this node's own history may have changed; the next heartbeat ends the link
	}
	if !c.drained() || c.err != nil || c.standsAside() != "" {
		return
	}
	if p := c.leaderToJoin(); p != nil {
		c.startFollowing(p)
		return
	}
	b.founding = c.founding()
	// Anybody may vote: only the candidate's membership can tell whose vote counts.
	b.candidate = c.ticks >= b.abstainUntil && c.eligible() && !c.blockedByDamage() && !c.defersToSuccessor() &&
		c.peerQuorum(func(p *peer) bool { return p.Idle && p.Position.compare(c.position()) <= 0 })
	b.vote = c.bestCandidate()
	if b.vote != c.ID || !c.peerQuorum(func(p *peer) bool { return p.Idle && p.Vote == c.ID }) {
		b.wonAt = 0
		return
	}
	if b.wonAt == 0 {
		b.wonAt = c.ticks + 1
	}
	if c.everyoneHasSpoken() || c.ticks >= b.wonAt+patienceForVotes {
		c.startLeading()
	}
}

// eligible also holds for a voter whose removal may not have committed: the others may
// lack that record, and need its vote, which it gives to nobody who is behind it.
func (c *Core) eligible() bool {
	return c.electorate().counts(c.self()) || c.history.settled().counts(c.self())
}

// mayFollow keeps copies that run elsewhere from drawing an original into their regrouping.
func (c *Core) mayFollow(p *peer) bool {
	return p.reachable() && (!p.Rebootstrapping || c.vouchesFor(p))
}

// leaderToJoin prefers the established leader of the latest epoch, so that a
// newcomer never unseats a working leader.
func (c *Core) leaderToJoin() (leader *peer) {
	for _, p := range c.peers {
		switch {
		case p.Role != Leading || !c.mayFollow(p):
		case p.Established:
			if leader == nil || !leader.Established || p.Accepted > leader.Accepted {
				leader = p
			}
		case leader == nil && p.Position.compare(c.position()) >= 0:
			leader = p
		}
	}
	return leader
}

// bestCandidate returns the greatest by epoch, zxid and id among the candidates
// that are not behind this node, or 0.
func (c *Core) bestCandidate() (id int) {
	best := c.position()
	if c.ballot.candidate {
		id = c.ID
	}
	for _, p := range c.peers {
		if p.Candidate && c.mayFollow(p) && cmp.Or(p.Position.compare(best), cmp.Compare(p.id, id)) > 0 {
			id, best = p.id, p.Position
		}
	}
	return id
}

func (c *Core) everyoneHasSpoken() bool {
	voters := c.electorate()
	for _, p := range c.peers {
		if p.reachable() && !p.Idle && voters.counts(p.member()) {
			return false
		}
	}
	return true
}

// peerQuorum reports whether this node and the reachable peers for whom is
// holds form a quorum.
func (c *Core) peerQuorum(is func(*peer) bool) bool {
	return c.electorate().quorum(func(m Voter) bool {
		p := c.peer(m.ID)
		return m == c.self() || p != nil && p.reachable() && p.member() == m && is(p)
	})
}
