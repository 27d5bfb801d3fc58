package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
)

func (w *world) newAddress(id int) string {
	w.addresses++
	return fmt.Sprintf("n%d.%d", id, w.addresses)
}

// whole reports whether every voter is admitted on a sound disk, and nothing is changing.
func (w *world) whole() bool {
	return w.truth.membership.Zxid != 0 && w.operator.done() && len(w.strays()) == 0 &&
		!slices.ContainsFunc(w.truth.membership.Voters, func(v core.Voter) bool { return !w.intact(v) }) &&
		!slices.ContainsFunc(w.nodes, func(n *node) bool { return n.disk.inDoubt() || n.disk.unsure != nil || n.disk.failure != nil })
}

// relocate stops one node, some or all, and moves them to new volumes, new addresses or both.
// It loses nothing, so any number may move at once.
func (w *world) relocate(first *node) bool {
	// An observer that misses two regroupings has to be emptied.
	if !w.whole() || slices.ContainsFunc(w.nodes, func(n *node) bool { return w.truth.membershipAt(n.disk.last).Cluster != w.truth.membership.Cluster }) {
		return false
	}
	share := pick(w, 0, 0, 0.5, 1)
	movers := slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n != first && !w.chance(share) })
	volume, address := w.chance(0.6), w.chance(0.6)
	volume = volume || !address
	quorumStays := w.truth.membership.IsQuorum(func(v core.Voter) bool { return !slices.Contains(movers, w.nodes[v.ID-1]) })
	w.mayRegroup = w.mayRegroup || !quorumStays
	w.mayRefuse = true
	for _, n := range movers {
		n.stop(pick(w, closed, killed))
		n.disk.renewing = n.disk.id != 0 && (volume || slices.Contains(w.operator.wanted, n.id) || core.FindMember(n.list, n.id).ID != 0)
		n.image = nil
		if volume {
			n.disk.mem = n.disk.mem.Copy()
		}
		if address {
			n.addr = w.newAddress(n.id)
			n.disk.moved = true
		}
		w.tracef(n, "moves: new volume: %t, address: %s", volume, n.addr)
	}
	// A node that brings its own files may name its new address itself, if a quorum hears it.
	if !quorumStays || address && volume {
		w.operator.editLists(w.nodes)
	} else if address {
		w.operator.editLists(movers)
	}
	return true
}

// loseFounder empties a node whose list names only itself, as that of an ensemble's first node
// may. The others are left in peace until it has heard of them. Then it restarts in isolation.
func (w *world) loseFounder(n *node) bool {
	if !w.whole() || !slices.Contains(w.operator.wanted, n.id) || !w.canSpare(n) {
		return false
	}
	w.network.heal()
	for _, other := range w.nodes {
		if p := other.process; p == nil || p.pausedUntil > w.now || p.drowsy || other.disk.armed != nil || w.coups > 0 ||
			p.replica.Report().CommittedMembership.Zxid != w.truth.membership.Zxid {
			return false
		}
	}
	n.stop(poweroff)
	n.disk.wipe()
	n.list = w.seatsFor([]int{n.id})
	n.loneFounder = true
	return true
}

// truce reports whether faults are suspended.
func (w *world) truce() bool {
	return w.calm || slices.ContainsFunc(w.nodes, func(n *node) bool { return n.loneFounder })
}

func (p *process) watchLoneFounder() {
	if p.disk.notes().Cluster == 0 {
		return
	}
	p.loneFounder = false
	if !p.calm {
		p.reach(founderHeard)
		p.stop(killed)
		p.isolatedUntil = p.now + 2*listenTime
		p.after(2*listenTime, nil, p.network.resume)
		p.start()
	}
}

// listenTime is less than the product's, and outlasts all that can delay a dial here.
const listenTime = 2 * time.Second
