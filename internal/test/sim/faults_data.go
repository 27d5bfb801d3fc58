package sim

import (
	"slices"

	"github.com/zooid/zooid/internal/zab/core"
)

// These faults take data away. Each keeps to what the product promises to survive.

// intact reports whether a voter's disk is there, and can be relied on.
func (w *world) intact(v core.Voter) bool {
	n := w.nodes[v.ID-1]
	return v.Disk != 0 && n.disk.id == v.Disk && !n.disk.inDoubt() && !n.seatAtRisk
}

// isQuorumEverywhere reports whether the voters for whom is holds are a quorum of the committed
// membership, and of every other that might yet commit.
func (w *world) isQuorumEverywhere(is func(core.Voter) bool) bool {
	for _, e := range w.truth.epochs {
		for _, m := range e.memberships {
			if m.Zxid > w.truth.committed && !m.IsQuorum(is) {
				return false
			}
		}
	}
	// A leader may have made one that it has neither sent nor stored yet.
	for _, n := range w.machines {
		if n.leads() {
			if m := n.process.replica.Report().Membership; !m.IsQuorum(is) {
				return false
			}
		}
	}
	return w.truth.membership.IsQuorum(is)
}

// canSpare reports whether the ensemble would survive the loss of a node's disk.
func (w *world) canSpare(n *node) bool {
	if slices.ContainsFunc(w.strays(), func(stray *node) bool { return stray.outsider }) {
		return false
	}
	// A restored voter that has missed the start would take an empty one for a fellow founder.
	if slices.ContainsFunc(w.nodes, func(other *node) bool { return other != n && other.disk.last == restoredAt }) {
		return false
	}
	// Only a node's own files can vouch for an address that nobody else lists.
	if seat := core.FindMember(w.truth.membership.Members, n.id); seat.ID != 0 && seat.Addr != n.addr {
		return false
	}
	if n.disk.keeper && slices.ContainsFunc(w.nodes, func(other *node) bool { return other.disk.tainted }) {
		return false
	}
	spared := func(v core.Voter) bool { return v.ID != n.id && w.intact(v) }
	return w.isQuorumEverywhere(spared) && w.withPresentDisks(w.operator.wanted).IsQuorum(spared)
}

// withPresentDisks returns the membership that a change to the given voters would make. A leader
// takes a moment to notice a loss, so it may propose that even so. An empty disk is left out.
func (w *world) withPresentDisks(ids []int) *core.Membership {
	m := &core.Membership{}
	for _, id := range ids {
		voter := core.Voter{ID: id}
		if d := w.nodes[id-1].disk; d.last != 0 {
			voter.Disk = d.id
		}
		m.Voters = append(m.Voters, voter)
	}
	return m
}

func (w *world) wipe(n *node) bool {
	// During a bootstrap from nothing, one founder may lose its disk.
	bootstrapping := w.truth.committed == 0 && w.plan.voters >= 3 &&
		!slices.ContainsFunc(w.nodes, func(other *node) bool { return len(other.disk.former) > 0 })
	if !bootstrapping && !w.canSpare(n) {
		return false
	}
	if !bootstrapping && !w.operator.done() {
		w.reach(lostDuringChange)
	}
	n.stop(poweroff)
	n.disk.wipe()
	return true
}

// rot flips bits. A node that could be spared may get them anywhere. Any other gets them only
// in records and snapshots, while one whole disk is kept that has all that it has.
func (w *world) rot(n *node) bool {
	d := n.disk
	if w.truth.membership.Zxid == 0 || d.inDoubt() || !w.operator.done() {
		return false
	}
	spared := w.canSpare(n)
	if !spared && !w.appointKeeper(n) {
		return false
	}
	logClosed := d.armed == nil && d.failure == nil && w.chance(0.6)
	if logClosed {
		n.stop(closed)
	}
	d.flipBit(logClosed, spared)
	for w.chance(0.3) {
		d.flipBit(logClosed, false)
	}
	if !spared {
		w.reach(majorityDamaged)
	}
	return true
}

func (w *world) appointKeeper(victim *node) bool {
	voters := w.truth.membership.Voters
	lost := slices.ContainsFunc(voters, func(v core.Voter) bool {
		n := w.nodes[v.ID-1]
		return n.disk.id != v.Disk || n.seatAtRisk || n.disk.renewing || n.disk.headerFlipped
	})
	if lost || victim.disk.keeper || !victim.disk.notes().Repairable {
		return false
	}
	for _, v := range voters {
		d := w.nodes[v.ID-1].disk
		if v.ID != victim.id && w.intact(v) && w.truth.holds(d.last, victim.disk.last) && w.truth.holds(d.last, w.truth.committed) {
			d.keeper = true
			return true
		}
	}
	return false
}

// An image is a disk as it once was.
type image struct {
	disk
	starts uint64
}

// takeImage keeps a disk's blocks, for a rollback later.
func (n *node) takeImage() {
	d := n.disk
	if d.inDoubt() || d.failure != nil || d.unsure != nil || n.truth.membershipAt(d.last).Zxid == 0 {
		return
	}
	n.image = &image{disk: disk{mem: d.mem.AfterCrash(nil), id: d.id, promises: d.promises}}
	n.process.replica.Force(func(c *core.Core) { n.image.starts = c.Identity().Starts })
}

// rollBack puts an old copy of a node's directory back, or an old image of its whole disk.
func (w *world) rollBack(n *node) bool {
	old := n.image
	if old == nil {
		n.takeImage()
		return false
	}
	// A disk from a time when it was a quorum by itself asks nobody.
	then := w.truth.membershipAt(old.last)
	wasAlone := then.IsQuorum(func(v core.Voter) bool { return v.ID == n.id })
	// One that is two regroupings behind has to be emptied.
	cluster := &w.truth.membership
	tooOld := then.Cluster != cluster.Cluster && then.Cluster != cluster.Lineage.Parent
	if old.id != n.disk.id || wasAlone || tooOld || !w.operator.done() || n.disk.inDoubt() || !w.canSpare(n) {
		n.image = nil
		return false
	}
	n.image = nil
	byBlocks := w.allRemember(n, old) && w.chance(0.7)
	n.stop(killed)
	d := n.disk
	d.wipe()
	d.mem, d.id, d.promises, d.renewing, d.rolledBack = old.mem, old.id, old.promises, true, true
	if byBlocks {
		d.suspect = true
	} else {
		d.mem = d.mem.Copy()
	}
	w.tracef(n, "disk: goes back to %+v, block by block: %t", d.promises, byBlocks)
	return true
}

// allRemember reports whether every other voter has saved that a voter's disk got beyond an image.
// Without that, a rollback of blocks may be beyond any design to notice.
func (w *world) allRemember(n *node, old *image) bool {
	voters := w.truth.membership.Voters
	return slices.Contains(voters, core.Voter{ID: n.id, Disk: old.id}) && !slices.ContainsFunc(voters, func(v core.Voter) bool {
		return v.ID != n.id && !slices.ContainsFunc(w.nodes[v.ID-1].disk.notes().Disks, func(d core.DiskProgress) bool {
			further := d.Promise.Accepted > old.Accepted || d.Promise.Accepted == old.Accepted && d.Promise.Durable > old.last
			return d.Disk == old.id && (d.Starts > old.starts || further)
		})
	})
}
