package core

import (
	"maps"
	"net"
	"net/netip"
	"slices"
)

// A node knows a peer's address from up to three sources. The operator's list and the
// membership are trusted: whoever answers there may hold that peer's seat. Addresses that
// other nodes mention only help a node to find a leader.

// maxAddrsPerPeer bounds the addresses that are dialled for one id.
const maxAddrsPerPeer = 6

// Routes tells the driver which connections to keep up.
type Routes struct {
	// Listen is the node's own address, or "" if it needs no port.
	Listen string
	// Dials has each peer's best address first.
	Dials []Dial
	// Protocol is the version of the protocol that is in force.
	Protocol int
}

// A Dial is an address to try again and again. The driver reports a connection with
// [Core.Connected], and makes none to a peer that has one.
type Dial struct {
	ID   int
	Addr string
	// Probe asks who answers at the address, on a connection that is closed at once. The
	// driver reports the answer with [Core.Probed].
	Probe bool
}

// An Address is where a node's peers can find another.
type Address struct {
	ID   int
	Addr string
	// Recorded means that the sender's membership has a voter with this id and address.
	Recorded bool
}

// Routes returns the present routes, and a number that changes whenever they do.
func (c *Core) Routes() (Routes, uint64) { return c.published.routes, c.published.routesVersion }

// dialable returns "" for a wildcard, which is how some nodes list themselves.
func dialable(addr string) string {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return addr
	}
	if host == "" {
		return ""
	}
	if host[0] != '0' && host[0] != ':' {
		return addr
	}
	if ip, _ := netip.ParseAddr(host); ip.IsUnspecified() {
		return ""
	}
	return addr
}

// votingSeats yields the seats of all who vote now or may still have to, newest first.
func (c *Core) votingSeats(yield func(Member) bool) {
	m := c.history.membership()
	var committed []Member
	// The seats of the ensemble that this one was copied from are the originals'.
	if settled := c.history.settled(); settled.Cluster == m.Cluster {
		committed = settled.Members
	}
	for _, seats := range [][]Member{m.Members, m.OutgoingMembers, committed} {
		for _, s := range seats {
			if !s.Observer && !yield(s) {
				return
			}
		}
	}
}

// recordedAddr returns a voter's address in the membership, or "".
func (c *Core) recordedAddr(id int) string {
	for s := range c.votingSeats {
		if s.ID == id {
			return s.Addr
		}
	}
	return ""
}

// ownAddr returns the address that this node is to be found at, which may be a wildcard.
func (c *Core) ownAddr() string {
	if addr := c.Peers[c.ID]; addr != "" || len(c.Peers) == 0 {
		return addr
	}
	if addr := c.recordedAddr(c.ID); addr != "" {
		return addr
	}
	// An observer that is about to be promoted must listen, so that the voters can try it.
	return FindMember(c.candidates(), c.ID).Addr
}

// distrustsRecord reports whether this node may be a copy that runs beside the original
// ensemble. Then the recorded addresses are the originals', and it must leave them alone.
func (c *Core) distrustsRecord() bool {
	if len(c.identity.Former) == 0 || c.notes.Served == c.identity.Disk {
		return false
	}
	own := dialable(c.Peers[c.ID])
	atRecordedAddress := c.confirmed && own != "" && own == c.recordedAddr(c.ID)
	return !atRecordedAddress
}

// listedAddr returns the operator's address for a node, unless the membership's is the later word.
func (c *Core) listedAddr(id int) string {
	recorded := c.recordedAddr(id)
	edited := slices.ContainsFunc(c.notes.Listed, func(l ListedPeer) bool { return l.ID == id && l.Edited && l.Overrides == recorded })
	if c.Dynamic && !edited && dialable(recorded) != "" && !c.distrustsRecord() {
		return ""
	}
	return dialable(c.Peers[id])
}

// trustedAddrs returns the addresses at which a node's seat may be taken, best first.
func (c *Core) trustedAddrs(id int) []string {
	addrs := addAddr(nil, c.listedAddr(id))
	if c.distrustsRecord() {
		return addrs
	}
	for s := range c.votingSeats {
		if s.ID == id {
			addrs = addAddr(addrs, s.Addr)
		}
	}
	return addrs
}

func addAddr(addrs []string, addr string) []string {
	if dialable(addr) == "" || slices.Contains(addrs, addr) {
		return addrs
	}
	return append(addrs, addr)
}

// knownAddresses returns the trusted addresses of the voters and of the listed nodes.
func (c *Core) knownAddresses() (known []Address) {
	var ids []int
	if !c.Dynamic || c.delivery.link.ID == 0 {
		ids = slices.Collect(maps.Keys(c.Peers))
	}
	for s := range c.votingSeats {
		ids = append(ids, s.ID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		for _, addr := range c.trustedAddrs(id) {
			known = append(known, Address{ID: id, Addr: addr, Recorded: addr == c.recordedAddr(id)})
		}
	}
	return known
}

// planRoutes is given the result of knownAddresses.
func (c *Core) planRoutes(known []Address) Routes {
	routes := Routes{Listen: c.ownAddr(), Protocol: c.inForce().Protocol}
	if c.history.membership().restored() {
		for _, a := range c.notes.FormerVoters {
			c.addDial(&routes, Dial{ID: a.ID, Addr: a.Addr, Probe: true})
		}
	}
	if len(c.Peers) == 0 {
		return routes
	}
	leaderless := c.delivery.link.ID == 0
	for _, a := range known {
		c.addDial(&routes, Dial{ID: a.ID, Addr: a.Addr})
		// A voter that will not connect may have gone on in another ensemble, with copies of this one.
		if a.Recorded && !leaderless && routes.Protocol >= 2 && c.peer(a.ID) == nil {
			c.addDial(&routes, Dial{ID: a.ID, Addr: a.Addr, Probe: true})
		}
	}
	if leaderless {
		for _, l := range c.notes.Listed {
			c.addDial(&routes, Dial{ID: l.ID, Addr: l.Addr})
		}
	}
	for _, p := range c.peers {
		for _, a := range p.profile.Addresses {
			// A leader whose own list is out of date still has to meet the new nodes.
			newcomer := c.lead != nil && !c.Dynamic && !c.history.membership().seats(a.ID)
			if p.reachable() && (leaderless || newcomer) {
				c.addDial(&routes, Dial{ID: a.ID, Addr: a.Addr})
			}
		}
		for _, addr := range c.addrsToProbe(p) {
			c.addDial(&routes, Dial{ID: p.id, Addr: addr, Probe: true})
		}
	}
	return routes
}

func (c *Core) addDial(routes *Routes, d Dial) {
	if d.ID == c.ID || d.ID < 1 || d.ID > MaxID || dialable(d.Addr) == "" {
		return
	}
	count := 0
	for _, other := range routes.Dials {
		if other == d {
			return
		}
		if other.ID == d.ID && other.Probe == d.Probe {
			count++
		}
	}
	if count < maxAddrsPerPeer {
		routes.Dials = append(routes.Dials, d)
	}
}
