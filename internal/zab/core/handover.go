package core

import "slices"

// In a hand-over the leader retires, which means that it accepts no more proposals. It waits for the voters to
// store its whole log, and steps down. It then does not stand for election for a while, so that another voter wins.
// If it has chosen a successor, its heartbeats name that voter, and the other voters that hear the successor do not
// stand either.

// The timeouts of a hand-over, in ticks.
const (
	// handOverTimeout is how long a retiring leader waits for the voters to catch up.
	handOverTimeout = 10
	// successorTimeout is how long after handOverTimeout the other voters still wait for the chosen successor to
	// win the election.
	successorTimeout = 10
	// abstainTicks is how long after handOverTimeout the old leader waits before it may be a candidate again.
	abstainTicks = 20
)

// A succession is a leader's choice of the voter that should lead next.
type succession struct {
	id    int
	until uint64 // the last tick at which the choice holds
}

// Resign makes a leader finish what it has proposed, step down, and let the other voters elect one of themselves.
// It does nothing on a node that does not lead.
func (c *Core) Resign() {
	if c.lead != nil {
		c.resign()
		c.step()
	}
}

func (c *Core) resign() {
	c.retire("handed over")
	c.ballot.abstainUntil = c.ticks + handOverTimeout + abstainTicks
}

// handOverTo resigns in favour of the given voter, if that voter is likely to win: it must have caught up, be
// alive, and hear a quorum.
func (c *Core) handOverTo(id int) Reply {
	who, _, _ := c.servingVoter(id)
	if !hasDisk(who) || !slices.Contains(c.history.membership().Voters, who) {
		return Reply{Decision: Absent, Node: id}
	}
	if decision := c.checkCaughtUp(id); decision != Proposed || id == c.ID {
		return Reply{Decision: decision, Node: id}
	}
	if !c.answeredSinceAsked(c.peer(id)) {
		return Reply{Decision: Lagging, Node: id}
	}
	if !c.hearsQuorum(c.peer(id)) {
		return Reply{Decision: NoQuorum, Node: id}
	}
	c.nameSuccessor(id)
	c.resign()
	return Reply{Decision: Proposed}
}

func (c *Core) nameSuccessor(id int) {
	c.succession = succession{id: id, until: c.ticks + handOverTimeout + successorTimeout}
	c.sendHeartbeats() // the voters must know the successor before they lose their leader
}

// hearsQuorum reports whether a peer and the voters that it hears form a quorum.
func (c *Core) hearsQuorum(p *peer) bool {
	return c.history.membership().IsQuorum(func(v Voter) bool {
		return v.ID == p.id || slices.Contains(p.profile.Hears, v.ID)
	})
}

// answeredSinceAsked reports whether a peer has echoed a heartbeat that was sent after the first request to hand
// over to it. Without this check, the leader could hand over to a peer that has just died and is not yet
// suspected. The first request always fails the check, and the requester repeats it.
func (c *Core) answeredSinceAsked(p *peer) bool {
	asked := &c.lead.askedToHandOver
	if asked.id != p.id || c.ticks > asked.tick+handOverTimeout {
		asked.id = p.id
		asked.tick = c.ticks
	}
	return p.echoed > asked.tick
}

// successor returns the id of the voter that this node wants elected, or 0.
func (c *Core) successor() int {
	if c.ticks > c.succession.until {
		return 0
	}
	return c.succession.id
}

// dropLaggingSuccessor withdraws the choice of a successor that lacks part of the log. That node may be unable to
// win, and the other voters should not wait for it.
func (c *Core) dropLaggingSuccessor() {
	p := c.peer(c.succession.id)
	if p == nil || p.learner == nil || p.learner.acked < c.history.last {
		c.succession = succession{}
	}
}

// defersToSuccessor reports whether the old leader has named a successor, and this node hears that successor.
func (c *Core) defersToSuccessor() bool {
	return slices.ContainsFunc(c.peers, func(p *peer) bool {
		return p.reachable() && c.reachablePeer(p.Successor) != nil
	})
}
