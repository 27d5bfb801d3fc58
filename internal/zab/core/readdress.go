package core

import "slices"

// recordAddrs replaces a voter's recorded address with the operator's later word, once a
// majority have reached the voter there. The voters stay the same, so one record is enough.
func (c *Core) recordAddrs() {
	m := c.history.membership()
	if c.delivery.link.ID == 0 || m.Zxid > c.history.committed || m.Outgoing != nil || c.inForce().Protocol < 2 {
		return
	}
	for _, v := range m.Voters {
		if addr := c.listedAddrToRecord(v.ID); addr != "" && c.profileOf(v) != nil {
			next := m.successor()
			c.recordAddr(&next, v.ID, addr)
			c.proposeMembership(next)
			return
		}
	}
}

// listedAddrToRecord returns "" unless the listed address should replace the recorded one.
func (c *Core) listedAddrToRecord(id int) string {
	addr := c.listedAddr(id)
	if addr == "" || addr == c.recordedAddr(id) || c.Dynamic && dialable(c.recordedAddr(id)) == "" {
		return ""
	}
	// Hosts may know each other by different names, and then the node's own stands.
	if p := c.peer(id); p != nil && p.profile.Self.Addr != "" && p.profile.Self.Addr != addr {
		return ""
	}
	if !c.reachedByMajority(c.history.membership().Voters, id, addr) {
		return ""
	}
	return addr
}

// recordAddr gives a voter another address in a membership that is about to be proposed.
func (c *Core) recordAddr(next *Membership, id int, addr string) {
	if FindMember(next.Members, id).Addr == addr {
		return
	}
	next.Version = 0
	next.Members = slices.Clone(next.Members)
	c.readdress(next.Members, id, addr)
	c.notify(NewAddress, id, addr)
}

// readdress changes one of seats. A note tends to hold addresses too, so it comes from
// whichever configuration has the new address.
func (c *Core) readdress(seats []Member, id int, addr string) {
	i := slices.IndexFunc(seats, func(s Member) bool { return s.ID == id })
	if i < 0 {
		return
	}
	seats[i].Addr = addr
	sources := []Member{FindMember(c.Members, id)}
	if p := c.peer(id); p != nil {
		sources = append(sources, p.profile.Self)
	}
	for _, source := range sources {
		if source.Addr == addr && source.Note != "" {
			seats[i].Note = source.Note
		}
	}
}
