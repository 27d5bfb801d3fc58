package core

import "fmt"

// Every change to a message, a record or a rule belongs to a version. Nodes say which
// versions they support, the membership says which are in force, and the leader raises
// those once every member supports more. Until then, newer nodes behave like older ones.

// Protocol is the highest version of the protocol that this release supports.
//
// Version 2 added heartbeats with a [Profile], probes of addresses, repair from any
// peer, and handing over to a named voter.
const Protocol = 2

// Versions holds the version of the protocol and that of the state machine's rules.
// Zero, which is what the first release stores and sends, means 1.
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
func (c *Core) inForce() Versions { return c.history.settled().InForce.OrFirst() }

// checkSupported returns an error if this node is too old for what the named party uses.
func (c *Core) checkSupported(used Versions, party string) error {
	if c.supports().Covers(used) {
		return nil
	}
	return fmt.Errorf("this node is too old: %s uses %v, and this release supports only %v", party, used, c.supports())
}

// checkPeerVersions returns an error if either end is too old for the other. Only a node
// of its own ensemble, or one that it chose to dial, can make this node stop.
func (c *Core) checkPeerVersions(p *peer) error {
	if !p.Supports.Covers(c.inForce()) {
		return fmt.Errorf("node %d is too old: it supports %v, and the ensemble uses %v", p.id, p.Supports, c.inForce())
	}
	err := c.checkSupported(p.InForce, "its ensemble")
	if err != nil && (p.Cluster == c.cluster() || p.dialled) {
		c.halt(err)
	}
	return err
}

// supportedByAll returns what this node and every peer that it hears support.
func (c *Core) supportedByAll() Versions {
	common := c.supports()
	for _, p := range c.peers {
		if p.reachable() {
			common = common.atMost(p.Supports.OrFirst())
		}
	}
	return common
}

// raiseVersions proposes higher versions if every member is heard to support them, and
// reports whether it did. A member that is away might come back with an older release.
func (c *Core) raiseVersions() bool {
	m := c.history.membership()
	if m.InForce.Covers(c.supports()) || m.InForce.Covers(c.supportedByAll()) {
		return false
	}
	for _, seat := range m.Members {
		heard := seat.Observer && c.reachablePeer(seat.ID) != nil || c.profileOf(m.voter(seat.ID)) != nil
		if !heard {
			return false
		}
	}
	next := m.successor()
	next.InForce = m.InForce.atLeast(c.supportedByAll())
	c.notify(RaisingVersion, c.ID, next.InForce.String())
	c.proposeMembership(next)
	return true
}
