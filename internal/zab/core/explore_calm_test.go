package core_test

// After the storm, time passes evenly and no new fault comes. Not all is mended: only a
// quorum is sure to be up and connected. The others may stay down, or keep some links cut.

import (
	"slices"

	"github.com/zooid/zooid/internal/zab/core"
)

const (
	calmTicks   = 1500 // for the ensemble to recover
	stableTicks = 40   // for which one leader must then serve
	calmWrite   = "calm"
)

type calm struct {
	*explorer
	healthy []*node // up, and connected to each other
	now     int
	// cut and linkPeriod are by sender and receiver. A link or a disk with a period of n
	// makes progress in every nth tick.
	cut        [maxID + 1][maxID + 1]bool
	linkPeriod [maxID + 1][maxID + 1]int
	diskPeriod [maxID + 1]int
	anyDown    bool
	anyCut     bool
}

// calm requires that a write commits, and that a leader then stays.
func (e *explorer) calm() {
	e.startAll()
	c := &calm{explorer: e, healthy: e.nodes}
	if !c.isQuorum(c.healthy) {
		return
	}
	c.chooseLastingFaults()
	var leader *node
	var link uint64
	var since int
	for c.now = range calmTicks {
		c.round()
		current := c.servingLeader()
		switch {
		case current == nil:
		case current != leader || current.link != link:
			leader, link, since = current, current.link, c.now
			if !c.ledger.hasCommitted(calmWrite) {
				c.propose(leader, calmWrite)
			}
		case c.now > since+stableTicks && c.ledger.hasCommitted(calmWrite):
			c.countRecovery()
			return
		}
		// A change of membership that was under way may leave the healthy nodes a minority.
		if c.now%50 == 49 && !c.isQuorum(c.healthy) {
			return
		}
	}
	violate(progress, "no leader commits and stays within %d ticks\n%s", calmTicks, c.describe())
}

// isQuorum reports whether the nodes are a quorum of the committed membership, and of every
// uncommitted one that a running node counts by.
func (c *calm) isQuorum(nodes []*node) bool {
	among := func(m core.Voter) bool {
		n := c.node(m.ID)
		return n.disk.id == m.Disk && slices.Contains(nodes, n)
	}
	for _, n := range c.nodes {
		if !n.up() {
			continue
		}
		m := n.membership()
		if !c.ledger.holds(c.ledger.committed, m.Zxid) && !m.IsQuorum(among) {
			return false
		}
	}
	return c.ledger.members.IsQuorum(among)
}

func (c *calm) chooseLastingFaults() {
	for _, i := range c.random.Perm(len(c.nodes)) {
		n := c.nodes[i]
		rest := slices.DeleteFunc(slices.Clone(c.healthy), func(other *node) bool { return other == n })
		if c.oneIn(4) || !c.isQuorum(rest) {
			continue
		}
		c.healthy = rest
		if c.oneIn(3) {
			c.cutSomeLinks(n)
		} else {
			c.anyDown = true
			c.crashAfterWriting(n)
		}
	}
	slowestLink := pick(c.random, 1, 1, 2, 4)
	for _, n := range c.nodes {
		c.diskPeriod[n.id] = pick(c.random, 1, 1, 1, 2, 5)
		for _, peer := range c.nodes {
			c.linkPeriod[n.id][peer.id] = 1 + c.random.IntN(slowestLink)
		}
	}
	c.trace.printf("the calm begins")
}

// cutSomeLinks cuts each direction on its own.
func (c *calm) cutSomeLinks(n *node) {
	c.anyCut = true
	for _, peer := range c.nodes {
		c.cut[n.id][peer.id] = c.oneIn(2)
		c.cut[peer.id][n.id] = c.oneIn(2)
	}
}

// round is one tick of every node, and all that follows from it.
func (c *calm) round() {
	for _, i := range c.random.Perm(len(c.nodes)) {
		n := c.nodes[i]
		if !n.up() {
			continue
		}
		c.tick(n)
		for _, peer := range c.nodes {
			reachable := peer != n && peer.up() && !c.cut[n.id][peer.id] && !c.cut[peer.id][n.id]
			if reachable && !n.ends[peer.id].open {
				c.connect(n, peer)
			}
		}
		if c.now%c.diskPeriod[n.id] == 0 {
			c.finishJob(n)
		}
	}
	const maxPasses = 40
	for range maxPasses {
		if !c.pass() {
			return
		}
	}
}

// pass gives each lane and each link a turn, and reports whether any had work.
func (c *calm) pass() (busy bool) {
	for _, n := range c.nodes {
		if !n.up() {
			continue
		}
		busy = c.takeJob(n) || busy
		if c.diskPeriod[n.id] == 1 {
			busy = c.finishJob(n) || busy
		}
		busy = c.stepChunk(n) || busy
		busy = c.fetch(n) || busy
		busy = c.deliver(n) || busy
		for _, peer := range c.nodes {
			if !c.cut[peer.id][n.id] && c.now%c.linkPeriod[peer.id][n.id] == 0 {
				busy = c.transmit(peer, n) || busy
			}
		}
	}
	return busy
}

// servingLeader returns the leader that serves in the latest epoch, or nil.
func (c *calm) servingLeader() (leader *node) {
	for _, n := range c.nodes {
		current := n.serves() && n.leads != 0 && n.leads >= c.ledger.committed.Epoch()
		if current && (leader == nil || n.leads > leader.leads) {
			leader = n
		}
	}
	return leader
}

func (c *calm) countRecovery() {
	c.reached.Recoveries++
	if c.anyDown {
		c.reached.RecoveriesWithNodesDown++
	}
	if c.anyCut {
		c.reached.RecoveriesWithLinksCut++
	}
}
