package core_test

import (
	"math/rand/v2"

	"github.com/zooid/zooid/internal/zab/core"
)

// A fault happens at a node that is up.
type fault func(*explorer, *node)

// someFaults leaves some kinds out of each run, so that the others get deeper.
func someFaults(random *rand.Rand) (faults []fault) {
	for _, f := range []fault{
		(*explorer).crash,
		(*explorer).crashAfterWriting,
		(*explorer).loseDisk,
		(*explorer).putOldDiskBack,
		(*explorer).dropConnection,
		(*explorer).pause,
		(*explorer).blockLink,
		(*explorer).isolate,
		(*explorer).resign,
		// Three times, since a change takes long and is often refused.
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

// loseDisk spares a quorum of the voters' disks, or the rest of the run would prove little.
func (e *explorer) loseDisk(n *node) {
	spared := func(m core.Voter) bool { return m.ID != n.id && e.node(m.ID).disk.id == m.Disk }
	if !e.ledger.members.IsQuorum(spared) {
		return
	}
	e.reached.Wipes++
	if len(e.ledger.members.Outgoing) > 0 || len(n.membership().Outgoing) > 0 {
		e.reached.WipesDuringChange++
	}
	e.wipe(n)
	// Founders that are all blank again cannot know of the ensemble, and rightly found
	// another. A quarantined disk founds none.
	n.disk.quarantined = true
}

// putOldDiskBack swaps the node's disk for one that it had before, as that was when taken out.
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

func (e *explorer) blockLink(n *node) {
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

// changeVoters aims at any set of up to five nodes.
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

// editList plays an operator who edits a node's list and restarts it, but forgets some.
func (e *explorer) editList(n *node, voters []int) {
	couldFound := n.disk.last() == 0 && !n.disk.quarantined
	if e.ledger.committed == 0 || couldFound || e.oneIn(5) {
		return
	}
	e.trace.printf("%d is configured with the voters %v", n.id, voters)
	n.seats = seatsOf(voters...)
	if n.up() && (!n.isLeader() || e.oneIn(2)) {
		e.crashAfterWriting(n)
		e.start(n)
	}
}
