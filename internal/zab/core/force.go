package core

// The election is only a hint, and safety must hold whatever its result. These two
// methods let the checks impose results that a real election would rarely reach. The
// product never calls them.

const forced = "a check has forced an election result"

// ForceLeading makes the node act as if every peer had voted for it, so that it begins
// discovery. It is for the checks alone. A node that is in discovery already carries on,
// and one that must found an ensemble and cannot ignores it. One with work on its way to the disk only
// gives up its role.
func (c *Core) ForceLeading() {
	if c.err != nil || c.lead != nil && !c.lead.discovered {
		return
	}
	// Bootstrap is the one place where it matters who stands. Its leader must be a founder,
	// so that storing the first record keeps the same founders from bootstrapping again.
	c.ballot.founding = c.founding()
	mustBeFounder := c.ballot.founding != nil || !c.history.membership().founded()
	if mustBeFounder && (c.lead != nil || c.follow != nil || !c.eligible()) {
		c.ballot.founding = nil
		return
	}
	c.leave(forced)
	if c.drained() && c.standsAside() == "" {
		for _, p := range c.peers {
			p.Vote = c.ID
		}
		c.startLeading()
	}
	c.settle()
}

// ForceFollowing makes the node act as if a connected peer had won an election, so that it
// joins that peer. It is for the checks alone. A node with work on its way to the disk only
// gives up its role.
func (c *Core) ForceFollowing(leader int) {
	p := c.reachablePeer(leader)
	if c.err != nil || p == nil || !c.mayFollow(p) {
		return
	}
	c.leave(forced)
	if c.drained() && c.standsAside() == "" {
		p.Role = Leading
		c.startFollowing(p)
	}
	c.settle()
}
