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

// healthy reports whether every voter is admitted, every disk is sound, no membership change is in progress and no
// duplicate exists.
func (w *world) healthy() bool {
	if w.oracle.membership.Zxid == 0 || !w.operator.done() || len(w.duplicates()) > 0 {
		return false
	}
	lost := func(v core.Voter) bool { return !w.intact(v) }
	unsound := func(n *node) bool { return n.disk.atRisk() || n.disk.possiblyDurable != nil || n.disk.failure != nil }
	return !slices.ContainsFunc(w.oracle.membership.Voters, lost) && !slices.ContainsFunc(w.nodes, unsound)
}

// relocate stops the given node and possibly others, and moves them to new volumes, new addresses or both. A move
// loses no data, so any number of nodes may move at once.
func (w *world) relocate(first *node) bool {
	// An observer that misses two rebootstraps has to be wiped, so wait until every node has seen the last one.
	membership := &w.oracle.membership
	behind := func(n *node) bool { return w.oracle.membershipAt(n.disk.last).Cluster != membership.Cluster }
	if !w.healthy() || slices.ContainsFunc(w.nodes, behind) {
		return false
	}
	// A leader that has just been removed may hold uncommitted records that no voter has. Copies of the voters cannot
	// tell those from acknowledged writes that they have lost, so they rightly wait for an operator.
	removedLeader := func(n *node) bool {
		return !slices.Contains(w.operator.wanted, n.id) && (n.leads() || n.disk.last > w.oracle.committed)
	}
	if slices.ContainsFunc(w.nodes, removedLeader) {
		return false
	}
	share := pick(w, 0, 0, 0.5, 1)
	movers := slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n != first && !w.chance(share) })
	volume, address := w.chance(0.6), w.chance(0.6)
	volume = volume || !address
	quorumStays := membership.IsQuorum(func(v core.Voter) bool { return !slices.Contains(movers, w.nodes[v.ID-1]) })
	w.mayRebootstrap = w.mayRebootstrap || !quorumStays
	w.mayRefuse = true
	for _, n := range movers {
		n.stop(pick(w, closed, killed))
		isMember := slices.Contains(w.operator.wanted, n.id) || core.FindMember(n.configured, n.id).ID != 0
		n.disk.needsNewID = n.disk.id != 0 && (volume || isMember)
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
	// A node that keeps its volume can announce its new address itself, as long as the voters that stay are a
	// quorum. Then only the movers need a new configuration.
	if !quorumStays || address && volume {
		w.operator.reconfigure(w.nodes)
	} else if address {
		w.operator.reconfigure(movers)
	}
	return true
}

// wipeFirstNode wipes a voter and configures it with only itself. That imitates an ensemble which grew from one
// node, whose configuration was never updated. The node must not bootstrap a second ensemble. Faults are suspended
// until it has heard from its peers, and then [process.checkEnsembleHeard] restarts it in isolation.
func (w *world) wipeFirstNode(n *node) bool {
	if !w.healthy() || !slices.Contains(w.operator.wanted, n.id) || !w.canSpare(n) {
		return false
	}
	w.network.heal()
	for _, other := range w.nodes {
		p := other.process
		if p == nil || p.pausedUntil > w.now {
			return false
		}
		faultPending := p.pauseAtRenewal || other.disk.armed != nil || w.leadersToIsolate > 0
		if faultPending || p.replica.Report().CommittedMembership.Zxid != w.oracle.membership.Zxid {
			return false
		}
	}
	n.stop(powerOff)
	n.disk.wipe()
	n.configured = w.membersFor([]int{n.id})
	n.bootstrappingAlone = true
	return true
}

// faultsSuspended reports whether no new fault may be injected now.
func (w *world) faultsSuspended() bool {
	return w.faultsStopped || slices.ContainsFunc(w.nodes, func(n *node) bool { return n.bootstrappingAlone })
}

// checkEnsembleHeard continues a wipeFirstNode fault once the node's notes name its ensemble. It restarts the node,
// and isolates it for longer than [listenTime], so that only the notes keep it from bootstrapping.
func (p *process) checkEnsembleHeard() {
	if p.disk.notes().Cluster == 0 {
		return
	}
	p.bootstrappingAlone = false
	if !p.faultsStopped {
		p.cover(emptyNodeHeardEnsemble)
		p.stop(killed)
		p.isolatedUntil = p.now + 2*listenTime
		p.after(2*listenTime, nil, p.network.resume)
		p.start()
	}
}

// listenTime is how long a single voter listens for an existing ensemble before it bootstraps. It is shorter than
// the product's default, but longer than anything that can delay a dial in the simulator.
const listenTime = 2 * time.Second
