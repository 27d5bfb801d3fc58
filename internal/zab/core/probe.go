package core

import (
	"cmp"
	"fmt"
	"slices"
)

// A connection that a peer has dialled says nothing about where that peer can be found.
// When it matters, a node probes the peer's addresses: it dials them, and compares the
// process that answers with the one on the connection.

// banTicks is how long a process that has lost its connection to another is kept out.
const banTicks = 40

// A Contact says that a node has dialled an address, and that a process answered there.
type Contact struct {
	ID   int
	Run  uint64
	Addr string
	// Trusted means that the address is listed by the operator, or is in the membership.
	Trusted bool
}

// A ban keeps one process from taking the connection that belongs to another with its id.
type ban struct {
	id    int
	run   uint64
	addr  string // of the other
	until uint64
}

// Listening reports that the driver has bound an address.
func (c *Core) Listening(addr string) {
	c.listening = true
	c.listeningSince = c.ticks
	if dialable(addr) != "" && addr == c.ownAddr() {
		c.confirmed = true
	}
	c.refresh()
}

// AnswerProbe returns what to tell a peer that has probed this node.
func (c *Core) AnswerProbe() NodeState {
	c.confirmed = true
	c.refresh()
	return c.announced
}

// unconfirmed reports whether this process has yet to learn that it is the one at its
// address. Until then it could be the clone of a machine that still runs. Nodes of protocol
// 1 do not probe, so among them there is no way to learn it.
func (c *Core) unconfirmed() bool {
	if c.confirmed || c.ownAddr() == "" {
		return false
	}
	m := c.history.membership()
	if m.founded() {
		return m.InForce.Protocol >= 2 && !m.quorum(func(v Voter) bool { return v.ID == c.ID })
	}
	alone := len(c.Peers) == 1 && c.Peers[c.ID] != ""
	return !alone && c.supportedByAll().Protocol >= 2
}

// addrsToProbe returns nothing for a voter that is where the membership says.
func (c *Core) addrsToProbe(p *peer) (addrs []string) {
	if !p.spoken || p.Supports.Protocol < 2 {
		return nil
	}
	if p.quiet() {
		return c.trustedAddrs(p.id)
	}
	m := c.history.settled()
	listed := c.listedAddr(p.id)
	uncounted := !m.counts(p.member()) && (m.seats(p.id) || !c.Dynamic)
	if !m.founded() {
		uncounted = p.Cluster != 0 || c.notes.Cluster != 0 // this node cannot tell a voter from its copy
	}
	if p.Unconfirmed || p.Rebootstrapping || p.unvouched || uncounted || c.isCopyOfVoter(p) {
		addrs = c.trustedAddrs(p.id)
	} else if m.seats(p.id) && listed != c.recordedAddr(p.id) {
		addrs = addAddr(addrs, listed)
	}
	if p.Unconfirmed || c.hasMoved(p) {
		addrs = addAddr(addrs, p.profile.Self.Addr)
	}
	addrs = addAddr(addrs, FindMember(c.candidates(), p.id).Addr)
	return slices.DeleteFunc(addrs, func(addr string) bool { return slices.Contains(p.reachedAt, addr) })
}

// isCopyOfVoter reports whether a peer's disk once had the id that holds its seat.
func (c *Core) isCopyOfVoter(p *peer) bool {
	return slices.ContainsFunc(c.history.membership().everyVoter(), func(v Voter) bool {
		return v.ID == p.id && v.Disk != p.Disk && p.profile.Identity.DescendsFrom(v.Disk)
	})
}

// hasMoved reports whether a peer has brought a voter's own files to another address.
func (c *Core) hasMoved(p *peer) bool {
	return slices.ContainsFunc(c.history.membership().Voters, func(v Voter) bool {
		return v.ID == p.id && p.profile.Identity.movedFrom(v.Disk)
	})
}

// atTrustedAddr reports whether this node has reached a peer's process at a trusted address.
func (c *Core) atTrustedAddr(p *peer) bool {
	return slices.ContainsFunc(c.trustedAddrs(p.id), func(addr string) bool { return slices.Contains(p.reachedAt, addr) })
}

// Probed reports who answered a probe. If that is another process with a better claim to
// the id, the next [Core.Tick] ends the present connection.
func (c *Core) Probed(id int, addr string, answer NodeState) {
	defer c.refresh()
	c.noticeProbedEnsemble(id, addr, &answer)
	p := c.peer(id)
	if p == nil || !p.spoken {
		return
	}
	if answer.Run == p.Run {
		p.reachedAt = addAddr(p.reachedAt, addr)
		return
	}
	ours := answer.Cluster == 0 || answer.Cluster == p.Cluster || answer.Cluster == cmp.Or(c.cluster(), c.notes.Cluster)
	if !ours || !slices.Contains(c.trustedAddrs(id), addr) {
		return
	}
	if p.quiet() {
		p.displaced = true // its process has gone
		return
	}
	// The first answer may be from before a restart, and older than the connection.
	if p.contestedBy != answer.Run {
		p.contestedBy = answer.Run
		return
	}
	m := c.history.membership()
	holdsSeat := m.counts(p.member()) && !p.Unconfirmed
	if !holdsSeat && (m.counts(Voter{id, answer.Disk}) || !c.atTrustedAddr(p)) {
		p.displaced = true
		c.bans = append(c.bans, ban{id: id, run: p.Run, addr: addr, until: c.ticks + banTicks})
	}
}

func (c *Core) checkNotBanned(p *peer) error {
	c.bans = slices.DeleteFunc(c.bans, func(b ban) bool { return b.until < c.ticks })
	for _, b := range c.bans {
		if b.id == p.id && b.run == p.Run {
			return fmt.Errorf("another node with the id %d runs at its address, %q", p.id, b.addr)
		}
	}
	return nil
}

func (c *Core) contacts() (contacts []Contact) {
	for _, p := range c.peers {
		if !p.spoken || len(p.reachedAt) == 0 {
			continue
		}
		trusted := c.trustedAddrs(p.id)
		for _, addr := range p.reachedAt {
			contacts = append(contacts, Contact{ID: p.id, Run: p.Run, Addr: addr, Trusted: slices.Contains(trusted, addr)})
		}
	}
	return contacts
}

// reachedByMajority reports whether a majority of the judges, other than the node itself,
// have dialled it at addr. If addr is a wildcard or empty, each may use any address that it trusts.
func (c *Core) reachedByMajority(judges []Voter, id int, addr string) bool {
	if c.inForce().Protocol < 2 {
		return true
	}
	run := c.Run
	if p := c.peer(id); p != nil {
		run = p.Run
	}
	addr = dialable(addr)
	others := Membership{Voters: slices.DeleteFunc(slices.Clone(judges), func(v Voter) bool { return v.ID == id })}
	return others.quorum(func(judge Voter) bool {
		profile := c.profileOf(judge)
		return profile != nil && slices.ContainsFunc(profile.Contacts, func(contact Contact) bool {
			return contact.ID == id && contact.Run == run && (contact.Addr == addr || addr == "" && contact.Trusted)
		})
	})
}
