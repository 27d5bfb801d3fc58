package core

import (
	"fmt"
	"slices"
	"time"
)

// Two ensembles that claim one node are rivals: they would grant the same locks. The one that
// began to serve later was started by mistake, and yields. That is the younger one, unless the
// older is a set of old directories that has been started again after its copies went on.

// rivalMemory is how many ticks a node goes on telling its peers of a rival that it no longer hears.
const rivalMemory = 100

// rivalry is what a node knows of an ensemble that it has yielded to.
type rivalry struct {
	// cluster is that ensemble, and heardAt the tick at which this node last heard it itself.
	cluster, heardAt uint64
	// yielded is why the node has stopped serving, or "".
	yielded string
	// lastAtStart is where the log ended when the node started.
	lastAtStart Zxid
}

// ranBefore reports whether a process that started at the given time was running before the
// ensemble's founders started, which was at least a second before they founded it.
func (l Lineage) ranBefore(startedAt int64) bool {
	return startedAt < l.Born-time.Second.Milliseconds()
}

// noticeRival is for a peer of another ensemble.
func (c *Core) noticeRival(p *peer) {
	if p.dialled && len(p.reachedAt) > 0 {
		c.noticeProbedEnsemble(p.id, p.reachedAt[0], &p.NodeState)
		return
	}
	m := c.history.membership()
	older := m.restored() || p.Lineage.Born < m.Lineage.Born
	if p.Cluster == m.Lineage.Parent {
		older = m.Lineage.ranBefore(p.profile.StartedAt)
	}
	own := dialable(c.ownAddr())
	claimsThisNode := slices.ContainsFunc(p.profile.Addresses, func(a Address) bool {
		return a.ID == c.ID && a.Recorded && (own == "" || a.Addr == own)
	})
	if p.Serving && older && claimsThisNode {
		c.hearRival(p.Cluster, "is older, and has this node as a voter")
	}
}

// noticeProbedEnsemble is for a node that this one has dialled.
func (c *Core) noticeProbedEnsemble(id int, addr string, found *NodeState) {
	m := c.history.membership()
	isChild := found.Lineage.Parent == m.Cluster && found.BootstrapCommitted
	switch {
	case found.Cluster == m.Cluster:
	case m.restored():
		if found.Serving && !isChild && slices.Contains(c.notes.FormerVoters, Address{ID: id, Addr: addr}) {
			c.hearRival(found.Cluster, fmt.Sprintf("still serves at %q, where this directory was rescued from", addr))
		}
	case m.founded() && isChild && addr == c.recordedAddr(id) && c.delivery.link.ID != 0:
		revived := !found.Lineage.ranBefore(c.StartedAt) && c.rivalry.lastAtStart <= found.Lineage.Fork
		if revived || c.notes.YieldedTo == found.Cluster {
			c.hearRival(found.Cluster, fmt.Sprintf("has gone on from copies of this ensemble's directories, and has node %d", id))
		}
	}
}

func (c *Core) hearRival(cluster uint64, what string) {
	c.rivalry.cluster = cluster
	c.rivalry.heardAt = c.ticks
	c.yield(cluster, what)
}

// freshRival returns the rival that this node has lately heard itself, or 0.
func (c *Core) freshRival() uint64 {
	if c.ticks > c.rivalry.heardAt+rivalMemory {
		return 0
	}
	return c.rivalry.cluster
}

// yield makes the node stop serving until it is restarted. The rest of its ensemble follows,
// since a majority of them would go on granting locks. A restored node that has never
// served only waits for as long as it hears the rival.
func (c *Core) yield(rival uint64, what string) {
	if c.rivalry.yielded != "" {
		return
	}
	c.rivalry.yielded = fmt.Sprintf("another ensemble, cluster %016x, %s. To keep that ensemble's data and lose this node's, give this node an empty directory. "+
		"To keep this node's, stop that ensemble and restart this node", rival, what)
	c.leave("it has yielded to another ensemble")
	c.notify(Yielding, c.ID, c.rivalry.yielded)
	note(&c.notes, &c.notes.YieldedTo, rival)
}

// forgetRival runs on each tick.
func (c *Core) forgetRival() {
	if c.history.membership().restored() && c.freshRival() == 0 {
		c.rivalry.yielded = ""
	}
	if c.delivery.link.ID != 0 && c.ticks > c.delivery.linkedAt+rivalMemory {
		note(&c.notes, &c.notes.YieldedTo, 0)
	}
}
