package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
)

// A duplicate is a second machine with a voter's id. No client connects to it. Most duplicates are clones, which
// hold part of the ensemble's history and are checked like any other node. A foreign node is a duplicate that
// belongs to another ensemble, so the oracle and the model ignore it.

// maxMachines limits how many machines a run may create, because each needs its own bit in node.blocked.
const maxMachines = 64

func (w *world) duplicates() []*node { return w.machines[len(w.nodes):] }

// newDuplicate returns a duplicate of original, with an empty disk and a new address.
func (w *world) newDuplicate(original *node) *node {
	w.mayRefuse = true
	n := newNode(w, original.id)
	n.addr = w.newAddress(n.id)
	n.configured = w.membersFor(w.operator.wanted)
	n.duplicate = true
	n.machineVersion = original.machineVersion
	return n
}

// configureAddressOf makes n's configuration list the address of other, which may be n itself, for other's id.
func (n *node) configureAddressOf(other *node) {
	i := slices.IndexFunc(n.configured, func(m core.Member) bool { return m.ID == other.id })
	n.configured[i].Addr = other.addr
}

func (w *world) canAddDuplicates(original *node) bool {
	voters := w.operator.wanted
	slotsLeft := w.slots < maxMachines-len(w.nodes)
	return w.healthy() && len(voters) >= 3 && slices.Contains(voters, original.id) && slotsLeft
}

// copyDisk fills n's disk from another. A block-level copy keeps the files' identities, and a file-level copy does
// not.
func (n *node) copyDisk(from *disk, byBlocks bool) {
	d := n.disk
	d.mem = from.mem.AfterCrash(nil)
	d.id = from.id
	d.durableState = from.durableState
	d.needsNewID = true
	if !byBlocks {
		d.mem = d.mem.Copy()
	}
}

// cloneVoter starts a second node with a voter's id. The clone is empty, or has a copy of the voter's files, or is
// an image of the voter's whole machine.
func (w *world) cloneVoter(original *node) bool {
	if !w.canAddDuplicates(original) {
		return false
	}
	n := w.newDuplicate(original)
	switch w.rand.IntN(5) {
	case 0: // an empty disk
		n.configureAddressOf(n)
	case 1: // a copy of the files
		n.copyDisk(original.disk, false)
		n.configureAddressOf(n)
	case 2: // an image at a new address, which looks like a moved node and so may replace an absent original
		n.copyDisk(original.disk, true)
		n.configureAddressOf(n)
		original.mayBeReplaced = true
	default: // an image with the original's configuration
		n.copyDisk(original.disk, true)
		n.disk.looksOriginal = true
		n.bindsWildcard = true
	}
	w.startDuplicates(n)
	return true
}

// cloneMajority starts copies of all the voters except spared. It imitates an operator who copies the ensemble for
// testing, but leaves the address of one original voter, spared, in the copies' configuration.
func (w *world) cloneMajority(spared *node) bool {
	if !w.canAddDuplicates(spared) {
		return false
	}
	var copies []*node
	for _, id := range w.operator.wanted {
		if original := w.nodes[id-1]; original != spared {
			n := w.newDuplicate(original)
			n.copyDisk(original.disk, false)
			copies = append(copies, n)
		}
	}
	for _, n := range copies {
		for _, other := range copies {
			n.configureAddressOf(other)
		}
	}
	w.startDuplicates(copies...)
	return true
}

// startDuplicates starts the duplicates, and usually schedules their removal. It often restarts some voters and
// partitions the network, so that those voters connect to the duplicates and not to the originals.
func (w *world) startDuplicates(duplicates ...*node) {
	w.cover(duplicateStarted)
	side := slices.Clone(duplicates)
	for _, id := range w.operator.wanted {
		cloned := slices.ContainsFunc(duplicates, func(n *node) bool { return n.id == id })
		if n := w.nodes[id-1]; w.chance(0.5) && (!cloned || w.chance(0.5)) {
			n.stop(killed)
			if !cloned {
				side = append(side, n)
				w.after(0, nil, n.start)
			}
		}
	}
	if w.chance(0.6) {
		w.network.split(side)
		w.after(w.between(time.Second, 3*time.Second), nil, w.network.heal)
	}
	for _, n := range duplicates {
		n.start()
	}
	// Duplicates that cannot replace a voter may keep running until the end of the run.
	if w.nodes[duplicates[0].id-1].mayBeReplaced || w.chance(0.7) {
		w.after(w.between(time.Second, 4*time.Second), nil, func() {
			for _, n := range duplicates {
				n.decommission()
			}
		})
	}
}

// decommission removes a duplicate permanently.
func (n *node) decommission() {
	n.keptDown = true
	n.stop(powerOff)
	n.machines = slices.DeleteFunc(slices.Clone(n.machines), func(other *node) bool { return other == n })
	original := n.nodes[n.id-1]
	if n.foreign {
		original.keptDown = false
		original.start()
		return
	}
	n.disk.wipe()
	original.disk.former = append(original.disk.former, n.disk.former...)
	if original.mayBeReplaced {
		// Until the leader notices that the clone is gone, it may still admit the clone.
		n.operator.restoreVoter(original, n.now+cloneForgottenAfter)
	}
}

// cloneForgottenAfter is longer than a leader usually takes to notice that a node has lost power.
const cloneForgottenAfter = time.Second

// restoreVoter makes n a voter at its own address again, in case a clone has replaced it in the membership. It
// retries until that has committed, and at least until the time notBefore.
func (o *operator) restoreVoter(n *node, notBefore time.Duration) {
	if o.plan.dynamic {
		o.startRequesting()
	} else {
		o.reconfigure(o.nodes)
	}
	isVoter := slices.Contains(o.oracle.membership.Voters, core.Voter{ID: n.id, Disk: n.disk.id})
	n.disk.wasReplaced = n.disk.wasReplaced || !isVoter
	if o.now < notBefore || !o.done() || !isVoter {
		o.after(100*time.Millisecond, nil, func() { o.restoreVoter(n, notBefore) })
		return
	}
	n.mayBeReplaced = false
}

// replaceWithForeignNode wipes a voter, and runs a node of another ensemble at its address. The foreign node is
// either a rival, which bootstraps its own ensemble while it is isolated, or a node that was rescued from a backup
// while the other voters still run.
func (w *world) replaceWithForeignNode(original *node) bool {
	// An empty node cannot tell the two ensembles apart, and might join either.
	if !w.canAddDuplicates(original) || slices.ContainsFunc(w.nodes, func(n *node) bool { return n.disk.last == 0 }) {
		return false
	}
	original.keptDown = true
	original.stop(powerOff)
	original.disk.wipe()
	n := w.newDuplicate(original)
	n.addr = original.addr
	n.foreign = true
	if w.chance(0.5) {
		n.configured = w.membersFor([]int{n.id})
		n.isolatedUntil = time.Hour
		n.clockSkew = 2 * time.Hour // makes the rival the younger ensemble, despite any clock jump
	} else {
		n.disk.restore(restoredAt + 1<<32) // differs from the backup that the run may have started from
		w.after(w.between(2*time.Second, 3*time.Second), nil, n.decommission)
	}
	n.start()
	return true
}

// checkForeignNode replaces the oracle's checks for a foreign node. A rescued node must never serve. A rival is
// reconnected as soon as it serves, and is removed once it has yielded to the original ensemble.
func (p *process) checkForeignNode() {
	link, _ := p.replica.Link()
	rival := len(p.configured) == 1
	switch {
	case link != nil && !rival:
		p.failf(16, "node %d serves, though it was rescued while the other voters run", p.id)
	case link != nil:
		p.isolatedUntil = 0
	case rival && p.isolatedUntil == 0:
		p.cover(rivalYielded)
		p.decommission()
	}
}
