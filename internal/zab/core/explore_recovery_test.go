package core_test

// In the recovery phase time passes evenly, and no new faults are injected. Some faults persist: only a quorum is
// sure to be up and connected. The other nodes may stay down, or keep some of their connections cut.

import (
	"slices"

	"github.com/zooid/zooid/internal/zab/core"
)

const (
	recoveryTicks = 1500 // how long the ensemble has to recover
	stableTicks   = 40   // how long one leader must then keep serving
	recoveryWrite = "recovered"
)

// recovery is the state of a run's recovery phase.
type recovery struct {
	*explorer
	healthy []*node // the nodes that are up and connected to each other
	now     int
	// cut and connPeriod are indexed by sender and receiver. A connection or a disk with a period of n makes
	// progress on every nth tick.
	cut        [maxID + 1][maxID + 1]bool
	connPeriod [maxID + 1][maxID + 1]int
	diskPeriod [maxID + 1]int
	anyDown    bool
	anyCut     bool
}

// checkRecovery runs the recovery phase. It requires that a write commits, and that one leader then keeps serving.
func (e *explorer) checkRecovery() {
	e.startAll()
	r := &recovery{explorer: e, healthy: e.nodes}
	if !r.isQuorum(r.healthy) {
		return
	}
	r.chooseLastingFaults()
	var leader *node
	var link uint64
	var since int
	for r.now = range recoveryTicks {
		r.round()
		current := r.servingLeader()
		switch {
		case current != nil && (current != leader || current.link != link):
			leader = current
			link = current.link
			since = r.now
			if !r.ledger.hasCommitted(recoveryWrite) {
				r.propose(leader, recoveryWrite)
			}
		case current != nil && r.now > since+stableTicks && r.ledger.hasCommitted(recoveryWrite):
			r.countRecovery()
			return
		}
		// A change of membership that was in progress may leave the healthy nodes without a quorum.
		if r.now%50 == 49 && !r.isQuorum(r.healthy) {
			return
		}
	}
	violate(progress, "no leader commits and stays within %d ticks\n%s", recoveryTicks, r.describe())
}

// isQuorum reports whether the nodes form a quorum of the committed membership, and of every uncommitted
// membership that a running node uses.
func (r *recovery) isQuorum(nodes []*node) bool {
	among := func(m core.Voter) bool {
		n := r.node(m.ID)
		return n.disk.id == m.Disk && slices.Contains(nodes, n)
	}
	for _, n := range r.nodes {
		if !n.up() {
			continue
		}
		m := n.membership()
		if !r.ledger.holds(r.ledger.committed, m.Zxid) && !m.IsQuorum(among) {
			return false
		}
	}
	return r.ledger.membership.IsQuorum(among)
}

// chooseLastingFaults crashes or partly disconnects some nodes outside a quorum, and slows some disks and
// connections.
func (r *recovery) chooseLastingFaults() {
	for _, i := range r.random.Perm(len(r.nodes)) {
		n := r.nodes[i]
		rest := slices.DeleteFunc(slices.Clone(r.healthy), func(other *node) bool { return other == n })
		if r.oneIn(4) || !r.isQuorum(rest) {
			continue
		}
		r.healthy = rest
		if r.oneIn(3) {
			r.cutSomeConnections(n)
		} else {
			r.anyDown = true
			r.crashAfterWriting(n)
		}
	}
	slowestConn := pick(r.random, 1, 1, 2, 4)
	for _, n := range r.nodes {
		r.diskPeriod[n.id] = pick(r.random, 1, 1, 1, 2, 5)
		for _, peer := range r.nodes {
			r.connPeriod[n.id][peer.id] = 1 + r.random.IntN(slowestConn)
		}
	}
	r.trace.printf("the recovery phase begins")
}

// cutSomeConnections cuts a random subset of a node's connections. Each direction is chosen independently.
func (r *recovery) cutSomeConnections(n *node) {
	r.anyCut = true
	for _, peer := range r.nodes {
		r.cut[n.id][peer.id] = r.oneIn(2)
		r.cut[peer.id][n.id] = r.oneIn(2)
	}
}

// round ticks every node once, and runs the work that results.
func (r *recovery) round() {
	for _, i := range r.random.Perm(len(r.nodes)) {
		n := r.nodes[i]
		if !n.up() {
			continue
		}
		r.tick(n)
		for _, peer := range r.nodes {
			reachable := peer != n && peer.up() && !r.cut[n.id][peer.id] && !r.cut[peer.id][n.id]
			if reachable && !n.ends[peer.id].open {
				r.connect(n, peer)
			}
		}
		if r.now%r.diskPeriod[n.id] == 0 {
			r.finishJob(n)
		}
	}
	const maxPasses = 40
	for range maxPasses {
		if !r.pass() {
			return
		}
	}
}

// pass gives each kind of work and each connection one turn, and reports whether any had something to do.
func (r *recovery) pass() (busy bool) {
	for _, n := range r.nodes {
		if !n.up() {
			continue
		}
		busy = r.takeJob(n) || busy
		if r.diskPeriod[n.id] == 1 {
			busy = r.finishJob(n) || busy
		}
		busy = r.stepChunk(n) || busy
		busy = r.fetch(n) || busy
		busy = r.deliver(n) || busy
		for _, peer := range r.nodes {
			if !r.cut[peer.id][n.id] && r.now%r.connPeriod[peer.id][n.id] == 0 {
				busy = r.transmit(peer, n) || busy
			}
		}
	}
	return busy
}

// servingLeader returns the leader that serves in the latest epoch, or nil.
func (r *recovery) servingLeader() (leader *node) {
	for _, n := range r.nodes {
		current := n.serves() && n.leads != 0 && n.leads >= r.ledger.committed.Epoch()
		if current && (leader == nil || n.leads > leader.leads) {
			leader = n
		}
	}
	return leader
}

func (r *recovery) countRecovery() {
	r.reached.Recoveries++
	if r.anyDown {
		r.reached.RecoveriesWithNodesDown++
	}
	if r.anyCut {
		r.reached.RecoveriesWithConnectionsCut++
	}
}
