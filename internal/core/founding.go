package core

import "slices"

// FirstVersion is the version of a founding membership, as in ZooKeeper.
const FirstVersion Zxid = 1 << 32

// foundingList is what a blank node says about itself: the ids that it would
// found an ensemble with. A node that ever held data says nothing, or an
// ensemble whose disks all went bad would come back empty.
func (c *Core) foundingList() string {
	if c.history.last != 0 || c.quarantined {
		return ""
	}
	var list []byte
	for _, id := range VoterIDs(c.Seats) {
		list = append(list, byte(id))
	}
	return string(list)
}

// founding returns the membership that this node would found now. It is empty
// unless every founder is present and blank, and nobody in reach has an ensemble:
// otherwise new nodes could start a second one beside the one that they came to join.
func (c *Core) founding() *Membership {
	list := c.foundingList()
	if list == "" || slices.ContainsFunc(c.peers, func(p *peer) bool { return p.reachable() && p.Cluster != 0 }) {
		return &Membership{}
	}
	m := &Membership{Cluster: c.Cluster, Version: FirstVersion, Seats: c.Seats, unanimous: true}
	for _, id := range VoterIDs(c.Seats) {
		switch p := c.peer(id); {
		case id == c.ID:
			m.Voters = append(m.Voters, c.self())
		case p != nil && p.reachable() && p.Founding == list:
			m.Voters = append(m.Voters, p.member())
		default:
			return &Membership{}
		}
	}
	return m
}
