package core

import "slices"

// Deadlines of a hand-over, in ticks.
const (
	handOverPatience  = 10 // for the followers to catch up before the leader goes anyway
	successorPatience = 10 // after that, for the chosen successor to win
	abstention        = 20 // before the old leader stands again
)

// succession is the voter that a leader has chosen to follow it.
type succession struct {
	id    int
	until uint64 // the tick
}

// Resign makes a leader finish what it has proposed, step down and let the
// others elect one of themselves. Any other node ignores it.
func (c *Core) Resign() {
	if c.lead != nil {
		c.resign()
		c.settle()
	}
}

func (c *Core) resign() {
	c.retire("handed over")
	c.ballot.abstainUntil = c.ticks + handOverPatience + abstention
}

// handOverTo is Resign in favour of one voter.
func (c *Core) handOverTo(id int) Reply {
	who, _, _ := c.upToDate(id)
	if !hasDisk(who) || !slices.Contains(c.history.membership().Voters, who) {
		return Reply{Decision: Absent, Node: id}
	}
	if ruling := c.fitness(id); ruling != Proposed || id == c.ID {
		return Reply{Decision: ruling, Node: id}
	}
	if !c.answeredSinceAsked(c.peer(id)) {
		return Reply{Decision: Lagging, Node: id}
	}
	hears := c.peer(id).profile.Hears
	if !c.history.membership().quorum(func(m Voter) bool { return m.ID == id || slices.Contains(hears, m.ID) }) {
		return Reply{Decision: NoQuorum, Node: id}
	}
	c.succession = succession{id: id, until: c.ticks + handOverPatience + successorPatience}
	c.sendStatus() // the voters must know the successor before they lose their leader
	c.resign()
	return Reply{Decision: Proposed}
}

// answeredSinceAsked reports whether a peer has answered a heartbeat since the leader was first
// asked to hand over to it. One that has just died would look alive for a little longer.
func (c *Core) answeredSinceAsked(p *peer) bool {
	asked := &c.lead.askedToHandOver
	if asked.id != p.id || c.ticks > asked.tick+handOverPatience {
		asked.id = p.id
		asked.tick = c.ticks
	}
	return p.echoed > asked.tick
}

// successor returns the voter that this node wants elected, or 0.
func (c *Core) successor() int {
	if c.ticks > c.succession.until {
		return 0
	}
	return c.succession.id
}

// dropLaggingSuccessor spares the voters a wait for one that cannot win.
func (c *Core) dropLaggingSuccessor() {
	p := c.peer(c.succession.id)
	if p == nil || p.learner == nil || p.learner.acked < c.history.last {
		c.succession = succession{}
	}
}

// defersToSuccessor reports whether the old leader has chosen another node that is in reach.
func (c *Core) defersToSuccessor() bool {
	return slices.ContainsFunc(c.peers, func(p *peer) bool { return p.reachable() && c.reachablePeer(p.Successor) != nil })
}
