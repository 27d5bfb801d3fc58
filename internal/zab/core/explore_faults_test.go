package core_test

import (
	"math/rand/v2"

	"github.com/zooid/zooid/internal/zab/core"
)

// A fault is injected at a node that is up.
type fault func(*explorer, *node)

// someFaults returns a random subset of the faults. Leaving some out lets a run explore the others more deeply.
func someFaults(random *rand.Rand) (faults []fault) {
	for _, f := range []fault{
		(*explorer).crash,
		(*explorer).crashAfterWriting,
		(*explorer).loseDisk,
		(*explorer).putOldDiskBack,
		(*explorer).dropConnection,
		(*explorer).pause,
		(*explorer).blockConnection,
		(*explorer).isolate,
		(*explorer).resign,
		// This fault is listed three times, because a change takes many steps and is often refused.
		(*explorer).changeVoters,
		(*explorer).changeVoters,
		(*explorer).changeVoters,
	} {
		if random.IntN(4) > 0 {
			faults = append(faults, f)
		}
	}
	return faults
}

// loseDisk gives the node an empty disk, but only if a quorum of the voters' disks remains. Without one the rest
// of the run would test little.
func (e *explorer) loseDisk(n *node) {
	spared := func(m core.Voter) bool { return m.ID != n.id && e.node(m.ID).disk.id == m.Disk }
	if !e.ledger.membership.IsQuorum(spared) {
		return
	}
	e.reached.Wipes++
	if len(e.ledger.membership.Outgoing) > 0 || len(n.membership().Outgoing) > 0 {
		e.reached.WipesDuringChange++
	}
	e.wipe(n)
	// If all the initial voters became empty again, they could not know of the ensemble, and would correctly
	// bootstrap another. A node with a quarantined disk never bootstraps.
	n.disk.quarantined = true
}

// putOldDiskBack swaps the node's disk for one of its old ones, whose contents are unchanged since it was
// replaced.
func (e *explorer) putOldDiskBack(n *node) {
	if len(n.oldDisks) == 0 {
		return
	}
	e.reached.OldDisks++
	e.crashAfterWriting(n)
	old := &n.oldDisks[e.random.IntN(len(n.oldDisks))]
	n.disk, *old = *old, n.disk
	n.disk.quarantined = true // as in loseDisk
}

func (e *explorer) dropConnection(n *node) { e.hangUp(n, e.anyNode()) }

func (e *explorer) pause(n *node) { e.pausedUntil[n.id] = e.step + e.random.IntN(600) }

func (e *explorer) blockConnection(n *node) {
	e.blockedUntil[n.id][e.anyNode().id] = e.step + e.random.IntN(1000)
}

// isolate cuts a node off. The others notice at once, and the node itself does not.
func (e *explorer) isolate(n *node) {
	until := e.step + e.random.IntN(1000)
	for _, other := range e.nodes {
		e.blockedUntil[n.id][other.id] = until
		e.blockedUntil[other.id][n.id] = until
		e.hangUp(other, n)
	}
}

func (e *explorer) resign(n *node) {
	e.trace.printf("%d is told to resign", n.id)
	n.core.Resign()
	e.check(n)
}

// changeVoters tries to change the voters to a random set of up to five nodes.
func (e *explorer) changeVoters(*node) {
	var voters []int
	count := 1 + e.random.IntN(min(len(e.nodes), 5))
	for _, i := range e.random.Perm(len(e.nodes))[:count] {
		voters = append(voters, e.nodes[i].id)
	}
	for _, n := range e.nodes {
		if !e.dynamic {
			e.editList(n, voters)
		} else if n.isLeader() {
			e.askChange(n, voters...)
		}
	}
}

// editList acts as an operator who edits a node's list of members and restarts the node, but sometimes skips a
// node.
func (e *explorer) editList(n *node, voters []int) {
	couldBootstrap := n.disk.last() == 0 && !n.disk.quarantined
	if e.ledger.committed == 0 || couldBootstrap || e.oneIn(5) {
		return
	}
	e.trace.printf("%d is configured with the voters %v", n.id, voters)
	n.configured = membersOf(voters...)
	if n.up() && (!n.isLeader() || e.oneIn(2)) {
		e.crashAfterWriting(n)
		e.start(n)
	}
}
