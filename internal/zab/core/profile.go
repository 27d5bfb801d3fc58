package core

import "slices"

// A Profile is the part of a heartbeat that seldom changes. It is sent at the start of a
// connection and after each change, and is never modified once it has been built.
type Profile struct {
	Identity Identity
	// StartedAt is the sender's wall clock at its start, in milliseconds.
	StartedAt int64
	// Self is the seat that the sender is configured with. Its address is never a wildcard.
	Self Member
	// Addresses lets a node that reaches one member find the others.
	Addresses []Address
	Contacts  []Contact
	// Voters lists the ids that have a vote in the sender's membership, and Hears those that it hears.
	Voters, Hears []int
	// Candidates are the seats that a leader has been asked for, and whose addresses it
	// wants the voters to try.
	Candidates []Member
}

func (p *Profile) equal(q *Profile) bool {
	return p.Identity.Disk == q.Identity.Disk && p.Self == q.Self &&
		slices.Equal(p.Addresses, q.Addresses) && slices.Equal(p.Contacts, q.Contacts) &&
		slices.Equal(p.Voters, q.Voters) && slices.Equal(p.Hears, q.Hears) && slices.Equal(p.Candidates, q.Candidates)
}

// published is what refresh last worked out for the peers and for the driver.
type published struct {
	profile        Profile
	profileVersion uint64
	routes         Routes
	routesVersion  uint64
	basis          basis
}

// A basis sums up what the profile and the routes depend on, and can change between two
// calls of refresh. It lets an idle tick skip that work.
type basis struct {
	link            Link
	logged, settled Zxid
	stance          NodeState
	// These have a bit for each peer.
	reachable, quiet [(MaxID + 1) / 64]uint64
	candidates       int
}

func (c *Core) basis() basis {
	b := basis{
		link: c.delivery.link, logged: c.history.membership().Zxid, settled: c.history.settled().Zxid,
		stance: c.announced, candidates: len(c.candidates()),
	}
	for _, p := range c.peers {
		word, bit := p.id/64, uint64(1)<<(p.id%64)
		if p.reachable() {
			b.reachable[word] |= bit
		}
		if p.quiet() {
			b.quiet[word] |= bit
		}
	}
	return b
}

// refresh is settle together with the work that is too slow to follow every message. It
// runs whenever a connection, or what a peer says of itself, changes.
func (c *Core) refresh() {
	c.settle()
	if c.publish() {
		c.sendStatus()
		c.settle() // the leader counts its own contacts too
	}
}

// publish reports whether the profile has changed.
func (c *Core) publish() bool {
	c.updateNotes()
	last := &c.published
	last.basis = c.basis()
	profile := c.buildProfile()
	routes := c.planRoutes(profile.Addresses)
	if routes.Listen != last.routes.Listen || routes.Protocol != last.routes.Protocol || !slices.Equal(routes.Dials, last.routes.Dials) {
		last.routes = routes
		last.routesVersion++
	}
	if profile.equal(&last.profile) {
		return false
	}
	last.profile = profile
	last.profileVersion++
	return true
}

func (c *Core) buildProfile() Profile {
	profile := Profile{
		Identity:  c.identity,
		StartedAt: c.StartedAt,
		Self:      Member{ID: c.ID, Addr: dialable(c.ownAddr()), Note: FindMember(c.Members, c.ID).Note},
		Addresses: c.knownAddresses(),
		Contacts:  c.contacts(),
	}
	for _, v := range c.history.membership().everyVoter() {
		profile.Voters = append(profile.Voters, v.ID)
		if c.reachablePeer(v.ID) != nil {
			profile.Hears = append(profile.Hears, v.ID)
		}
	}
	if c.lead != nil {
		profile.Candidates = c.candidates()
	}
	return profile
}

// profileOf returns nil for a member that this node does not hear, or that could be a clone.
func (c *Core) profileOf(who Voter) *Profile {
	if who == c.self() {
		return &c.published.profile
	}
	if p := c.reachablePeer(who.ID); p != nil && p.member() == who && !p.Unconfirmed {
		return &p.profile
	}
	return nil
}
