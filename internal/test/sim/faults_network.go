package sim

import (
	"slices"
	"time"
)

// partition blocks traffic for up to three seconds, in a pattern that depends on f:
//
//   - isolation cuts center off from all other machines.
//   - split cuts center and some random machines off from the rest.
//   - oneWay blocks either all traffic to center, or all traffic from it.
//   - partial cuts random pairs of machines off from each other.
func (w *world) partition(f fault, center *node) bool {
	if len(w.nodes) == 1 {
		return false
	}
	side := []*node{center}
	for _, n := range w.machines {
		if f == split && w.chance(0.4) {
			side = append(side, n)
		}
	}
	inbound := w.chance(0.5)
	for _, a := range w.machines {
		for _, b := range w.machines {
			crosses := slices.Contains(side, a) != slices.Contains(side, b)
			switch {
			case f == partial:
				if a.slot < b.slot && w.chance(0.4) {
					w.network.block(a, b)
					w.network.block(b, a)
				}
			case crosses && (f != oneWay || (b == center) == inbound):
				w.network.block(a, b)
			}
		}
	}
	w.after(w.between(0, 3*time.Second), nil, w.network.heal)
	return true
}

// isolateNewLeader continues a leaderChurn fault: it reconnects the other nodes, and isolates the leader that has
// just taken over. That produces epochs without records, and records that only their leader has.
func (w *world) isolateNewLeader(leader *node) {
	if w.leadersToIsolate == 0 {
		return
	}
	w.leadersToIsolate--
	w.after(w.between(0, 2*(w.plan.latency+w.plan.cpuTime)), nil, func() {
		if !w.faultsSuspended() {
			w.tracef(leader, "FAULT isolation of the new leader")
			w.network.heal()
			w.partition(isolation, leader)
		}
	})
}

// sever breaks the connection in both directions. It returns false if e is nil.
func (e *connEnd) sever() bool {
	if e == nil {
		return false
	}
	e.cut()
	e.peer.cut()
	return true
}
