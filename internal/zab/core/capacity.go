package core

// Every voter must hold the whole state, so the voter with the least room decides how large the state may grow.
// Heartbeats carry each node's capacity. The core only spreads these figures: no rule of the protocol depends on
// them, and it is the application that refuses to propose more.

// Capacity is the size of the largest state that a node's memory and disk can hold, in bytes. Zero means that there
// is no known limit.
type Capacity struct{ Memory, Disk int64 }

// A StateLimit is the smallest capacity among the voters. The zero value means that there is no known limit.
type StateLimit struct {
	Bytes int64
	Node  int  // the voter that has this capacity
	Disk  bool // the limit is that of the voter's disk, and not of its memory
}

// orSmaller returns the smaller of two limits.
func (l StateLimit) orSmaller(other StateLimit) StateLimit {
	if other.Bytes > 0 && (l.Bytes == 0 || other.Bytes < l.Bytes) {
		return other
	}
	return l
}

// capacities holds, by node id, this node's capacity and the last one that each peer has reported.
type capacities []Capacity

func (s capacities) of(id int) Capacity {
	if id >= len(s) {
		return Capacity{}
	}
	return s[id]
}

func (s *capacities) set(id int, capacity Capacity) {
	if capacity == s.of(id) {
		return
	}
	for len(*s) <= id {
		*s = append(*s, Capacity{})
	}
	(*s)[id] = capacity
}

// SetCapacity reports this node's capacity.
func (c *Core) SetCapacity(capacity Capacity) { c.capacities.set(c.ID, capacity) }

// StateLimit returns the limit on the size of the state. For a voter that this node does not hear, it also believes
// what its peers know.
func (c *Core) StateLimit() StateLimit {
	limit := c.smallestCapacity()
	for _, p := range c.peers {
		id := p.stateLimit.Node
		unheardVoter := id != c.ID && c.reachablePeer(id) == nil && c.history.membership().isConfiguredVoter(id)
		if p.reachable() && unheardVoter {
			limit = limit.orSmaller(p.stateLimit)
		}
	}
	return limit
}

// smallestCapacity returns the limit that follows from the voters' own heartbeats.
//
// The memory of an absent voter still counts, so that the state does not outgrow the voter while it restarts. Its
// disk does not, so that stopping a node with a full disk lets the others accept every write again.
func (c *Core) smallestCapacity() (limit StateLimit) {
	members := c.Members
	if m := c.history.membership(); m.bootstrapped() {
		members = m.Members
	}
	for _, member := range members {
		if member.Observer {
			continue
		}
		capacity := c.capacities.of(member.ID)
		limit = limit.orSmaller(StateLimit{Bytes: capacity.Memory, Node: member.ID})
		if member.ID == c.ID || c.reachablePeer(member.ID) != nil {
			limit = limit.orSmaller(StateLimit{Bytes: capacity.Disk, Node: member.ID, Disk: true})
		}
	}
	return limit
}
