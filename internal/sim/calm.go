package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/core"
	"github.com/zooid/zooid/internal/pipeline"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/tree"
)

// recoveryBound is how long the ensemble may take to be whole again once the last
// fault is over: a few seconds, and the time to feed every node the log a record at
// a time, which is all that some plans' limits allow.
func (w *world) recoveryBound() time.Duration {
	perRecord := 2 * (w.plan.diskTime + w.plan.cpuTime + w.plan.latency)
	return 5*time.Second + time.Duration(max(w.result.Commits, len(w.ledger.writes))*len(w.nodes))*perRecord
}

// calmDown ends the faults, and checks that the ensemble gets over them.
func (w *world) calmDown() {
	w.tracef(nil, "the faults stop")
	w.calm = true
	w.network.heal()
	deadline := w.now
	for _, n := range w.nodes {
		if n.disk.armed = nil; n.disk.failure != nil {
			n.diskFailed()
		}
		n.start()
		deadline = max(deadline, n.disk.stalledUntil, n.process.pausedUntil)
	}
	bound := w.recoveryBound()
	deadline += bound

	writer := &client{world: w}
	w.clients = append(w.clients, writer)
	for !w.recovered(writer) {
		if w.now > deadline {
			for _, n := range w.nodes {
				if n.process != nil {
					w.tracef(n, "%+v", n.process.replica.Report())
				}
			}
			w.failf(12, "the ensemble has not recovered %v after the last fault", bound)
		}
		w.runUntil(w.now + core.TickInterval)
	}
	for node := range w.ledger.machine.Tree.Walk(acl.Caller{{Scheme: acl.Super}}, "/") {
		if owner := node.Stat.EphemeralOwner; owner != 0 && w.ledger.present[owner] == 0 {
			w.failf(10, "%q has outlived its session", node.Path)
		}
	}
}

// recovered moves a fresh write along, and reports whether it has been applied
// everywhere, every call has been answered, the wanted voters count, and the sessions
// of silent clients have expired.
func (w *world) recovered(writer *client) bool {
	v := writer.present()
	switch {
	case v == nil || v.state.Final():
		writer.attach(pick(w, w.nodes...).process, pipeline.Hello{}, 0)
		return false
	case v.newest == nil:
		w.after(0, v.process, func() {
			v.submit(backend.Request{Opcode: proto.OpSetData, Op: tree.Op{Kind: tree.SetData, Path: "/", Version: tree.AnyVersion}})
		})
		return false
	}
	for _, c := range w.clients {
		if slices.ContainsFunc(c.visits, func(v *visit) bool { return len(v.pending) > 0 || !v.state.Live() && !v.state.Final() }) {
			return false
		}
	}
	for _, n := range w.nodes {
		if n.process == nil {
			return false
		}
		r := n.process.replica.Report()
		if r.Link.ID == 0 || r.Applied != w.truth.committed || r.Counted != slices.Contains(core.VoterIDs(w.operator.wanted), n.id) {
			return false
		}
		if m := w.truth.membership; r.Last == r.Applied && (r.Membership.Zxid != m.Zxid || !slices.Equal(r.Membership.Voters, m.Voters)) {
			w.failf(10, "node %d has the membership %+v, and the log has %+v", n.id, r.Membership, m)
		}
	}
	return w.operator.done() && !w.ledger.silentSessionLives()
}
