package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

// A stray is a second machine with a voter's id. No client uses it. Most strays have a part of
// the true history, and are checked like any node. An outsider belongs to another ensemble.

// maxMachines is the width of node.blocked.
const maxMachines = 64

func (w *world) strays() []*node { return w.machines[len(w.nodes):] }

// newStray returns one that has an empty disk, at an address of its own.
func (w *world) newStray(original *node) *node {
	w.mayRefuse = true
	n := newNode(w, original.id)
	n.addr = w.newAddress(n.id)
	n.list = w.seatsFor(w.operator.wanted)
	n.stray = true
	n.machineVersion = original.machineVersion
	return n
}

// listAt gives a stray's list the address of another, or its own.
func (n *node) listAt(other *node) {
	n.list[slices.IndexFunc(n.list, func(s core.Member) bool { return s.ID == other.id })].Addr = other.addr
}

func (w *world) mayAddStrays(original *node) bool {
	return w.whole() && len(w.operator.wanted) >= 3 && slices.Contains(w.operator.wanted, original.id) && w.slots < maxMachines-len(w.nodes)
}

func (n *node) copyDisk(from *disk, byBlocks bool) {
	d := n.disk
	d.mem, d.id, d.promises, d.renewing = from.mem.AfterCrash(nil), from.id, from.promises, true
	if !byBlocks {
		d.mem = d.mem.Copy()
	}
}

// clone starts a second node with a voter's id: an empty one, a copy of its files, or an image of
// its machine. Often some other nodes restart, and then hear only that one.
func (w *world) clone(original *node) bool {
	if !w.mayAddStrays(original) {
		return false
	}
	n := w.newStray(original)
	switch w.rand.IntN(5) {
	case 0: // an empty one
		n.listAt(n)
	case 1:
		n.copyDisk(original.disk, false)
		n.listAt(n)
	case 2: // This looks just like a move, so it may take the seat while the original is away.
		n.copyDisk(original.disk, true)
		n.listAt(n)
		original.seatAtRisk = true
	default: // an image with the original's configuration
		n.copyDisk(original.disk, true)
		n.disk.suspect = true
		n.bindsWildcard = true
	}
	w.launchStrays(n)
	return true
}

// cloneMost starts copies of all the voters but one, as for a rehearsal whose list still has one
// original's address.
func (w *world) cloneMost(spared *node) bool {
	if !w.mayAddStrays(spared) {
		return false
	}
	var copies []*node
	for _, id := range w.operator.wanted {
		if original := w.nodes[id-1]; original != spared {
			n := w.newStray(original)
			n.copyDisk(original.disk, false)
			copies = append(copies, n)
		}
	}
	for _, n := range copies {
		for _, other := range copies {
			n.listAt(other)
		}
	}
	w.launchStrays(copies...)
	return true
}

func (w *world) launchStrays(strays ...*node) {
	w.reach(strayStarted)
	side := slices.Clone(strays)
	for _, id := range w.operator.wanted {
		cloned := slices.ContainsFunc(strays, func(n *node) bool { return n.id == id })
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
	for _, n := range strays {
		n.start()
	}
	// Those that cannot take a seat may stay for good.
	if w.nodes[strays[0].id-1].seatAtRisk || w.chance(0.7) {
		w.after(w.between(time.Second, 4*time.Second), nil, func() {
			for _, n := range strays {
				n.scrap()
			}
		})
	}
}

// scrap takes a stray away for good.
func (n *node) scrap() {
	n.held = true
	n.stop(poweroff)
	n.machines = slices.DeleteFunc(slices.Clone(n.machines), func(other *node) bool { return other == n })
	original := n.nodes[n.id-1]
	if n.outsider {
		original.held = false
		original.start()
		return
	}
	n.disk.wipe()
	original.disk.former = append(original.disk.former, n.disk.former...)
	if original.seatAtRisk {
		n.operator.reclaimSeat(original)
	}
}

// reclaimSeat gives a node its address back, in case a clone has had its own recorded.
func (o *operator) reclaimSeat(n *node) {
	if o.plan.dynamic {
		o.keepAsking()
	} else {
		o.editLists(o.nodes)
	}
	if !o.done() || !slices.Contains(o.truth.membership.Voters, core.Voter{ID: n.id, Disk: n.disk.id}) {
		o.after(100*time.Millisecond, nil, func() { o.reclaimSeat(n) })
		return
	}
	n.seatAtRisk = false
}

// replaceByOutsider runs a node of another ensemble at a voter's address: either one that founds
// its own while it is cut off, or one that is rescued while the others run.
func (w *world) replaceByOutsider(original *node) bool {
	// An empty node cannot tell the two ensembles apart, and might join either.
	if !w.mayAddStrays(original) || slices.ContainsFunc(w.nodes, func(n *node) bool { return n.disk.last == 0 }) {
		return false
	}
	original.held = true
	original.stop(poweroff)
	original.disk.wipe()
	n := w.newStray(original)
	n.addr = original.addr
	n.outsider = true
	if w.chance(0.5) {
		n.list = w.seatsFor([]int{n.id})
		n.isolatedUntil = time.Hour
		n.clockSkew = 2 * time.Hour // so that it is the younger, whatever the others' clocks have done
	} else {
		n.disk.restore(restoredAt + 1<<32) // not the state that the run may have started from
		w.after(w.between(2*time.Second, 3*time.Second), nil, n.scrap)
	}
	n.start()
	return true
}

// watchOutsider stands in for all other checks.
func (p *process) watchOutsider() {
	link, _ := p.replica.Link()
	switch rival := len(p.list) == 1; {
	case link != nil && !rival:
		p.failf(16, "node %d was rescued while the others run, and serves", p.id)
	case link != nil:
		p.isolatedUntil = 0
	case rival && p.isolatedUntil == 0:
		p.reach(rivalYielded)
		p.scrap()
	}
}

// restoredAt is the zxid of the backup that some runs start from.
const restoredAt = zxid(core.EpochMargin<<32 | 1)

func restoredState(z zxid) *state.Machine {
	m := state.New()
	m.Restart(int64(z))
	return m
}

// restore fills an empty disk from a backup.
func (d *disk) restore(z zxid) {
	m := restoredState(z)
	from := replica.BootstrapState{Epoch: z.Epoch(), State: m.Freeze(), Digest: m.Digest(), MachineVersion: 1}
	must(replica.Bootstrap(dataDir, d.node.logOptions(d.mem), from))
	d.promises = promises{txnlog.Epochs{Accepted: z.Epoch(), Current: z.Epoch()}, z}
}
