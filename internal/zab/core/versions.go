package core

import "fmt"

// Versions make rolling upgrades possible. Every change to a message, a record or a rule belongs to a version.
// Each node's heartbeats say which versions it supports, and the membership says which versions are in force. The
// leader raises the versions in force, with a membership record, once every member supports higher ones. Until
// then the newer nodes behave like the older ones.

// Protocol is the highest version of the protocol that this release supports.
//
// Version 2 added heartbeats with a [Profile], probes of addresses, repair from any
// peer, and handing over to a named voter.
const Protocol = 2

// Versions holds a version of the protocol and a version of the state machine's rules. The first release stores
// and sends zeros, so zero means version 1.
type Versions struct{ Protocol, Machine int }

// OrFirst replaces each zero with 1.
func (v Versions) OrFirst() Versions { return v.atLeast(Versions{1, 1}) }

func (v Versions) atLeast(w Versions) Versions {
	return Versions{max(v.Protocol, w.Protocol), max(v.Machine, w.Machine)}
}

func (v Versions) atMost(w Versions) Versions {
	return Versions{min(v.Protocol, w.Protocol), min(v.Machine, w.Machine)}
}

// Covers reports whether a node that supports v can run with w in force.
func (v Versions) Covers(w Versions) bool { return v.OrFirst().atLeast(w) == v.OrFirst() }

func (v Versions) String() string {
	v = v.OrFirst()
	return fmt.Sprintf("protocol %d and rules %d", v.Protocol, v.Machine)
}

func (c *Core) supports() Versions { return Versions{Protocol, c.MachineVersion}.OrFirst() }

// inForce returns the versions of the committed membership.
func (c *Core) inForce() Versions { return c.history.committedMembership().InForce.OrFirst() }

// checkSupported returns an error if this node does not support the given versions. The argument user says what
// uses those versions, such as "its ensemble", for the error's text.
func (c *Core) checkSupported(used Versions, user string) error {
	if c.supports().Covers(used) {
		return nil
	}
	return fmt.Errorf("this node is too old: %s uses %v, and this release supports only %v",
		user, used, c.supports())
}

// checkPeerVersions returns an error if this node or the peer is too old for the other. If this node is too old it
// also halts, but only if the peer is in the same ensemble or this node dialled the peer. An unrelated node
// therefore cannot stop this one by connecting to it.
func (c *Core) checkPeerVersions(p *peer) error {
	if !p.Supports.Covers(c.inForce()) {
		return fmt.Errorf("node %d is too old: it supports %v, and the ensemble uses %v",
			p.id, p.Supports, c.inForce())
	}
	err := c.checkSupported(p.InForce, "its ensemble")
	if err != nil && (p.Cluster == c.cluster() || p.dialled) {
		c.halt(err)
	}
	return err
}

// supportedByAll returns the highest versions that this node and every reachable peer support.
func (c *Core) supportedByAll() Versions {
	common := c.supports()
	for _, p := range c.peers {
		if p.reachable() {
			common = common.atMost(p.Supports.OrFirst())
		}
	}
	return common
}

// raiseVersions proposes higher versions if every member is present and supports them, and reports whether it did.
// It waits for an absent member, because that member might come back with an older release.
func (c *Core) raiseVersions() bool {
	m := c.history.membership()
	if m.InForce.Covers(c.supports()) || m.InForce.Covers(c.supportedByAll()) {
		return false
	}
	for _, member := range m.Members {
		presentAsObserver := member.Observer && c.reachablePeer(member.ID) != nil
		if !presentAsObserver && c.profileOf(m.voter(member.ID)) == nil {
			return false
		}
	}
	next := m.draftNext()
	next.InForce = m.InForce.atLeast(c.supportedByAll())
	c.notify(RaisingVersion, c.ID, next.InForce.String())
	c.proposeMembership(next)
	return true
}
