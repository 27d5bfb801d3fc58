package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// recoveryBound is how long the ensemble may take to be whole again once the last
// fault is over: a few seconds, and the time to feed every node the log a record at
// a time, which is all that some plans' limits allow.
func (w *world) recoveryBound() time.Duration {
	perRecord := 2 * (w.plan.diskTime + w.plan.cpuTime + w.plan.latency)
	return 10*time.Second + time.Duration(max(w.result.Commits, len(w.ledger.writes))*len(w.nodes))*perRecord
}

// calmDown ends the faults, and checks that the ensemble gets over them: often first with a
// minority left down, and then with all its nodes.
func (w *world) calmDown() {
	w.tracef(nil, "the faults stop")
	w.calm = true
	w.network.heal()
	quiet := w.now
	for _, n := range w.machines {
		if n.disk.armed = nil; n.disk.failure != nil {
			n.diskFailed()
		}
		quiet = max(quiet, n.disk.stalledUntil)
		if !n.outsider {
			quiet = max(quiet, n.isolatedUntil)
		}
		if n.process != nil {
			quiet = max(quiet, n.process.pausedUntil)
		}
	}
	if down := w.holdMinorityDown(); len(down) > 0 {
		writer := w.newWriter()
		w.await("commit with a minority down", quiet, func() bool { return writer.hasWritten() || !w.upNodesAreQuorum() })
		w.reach(minorityLeftDown)
		for _, n := range down {
			n.held = false
		}
	}
	writer := w.newWriter()
	w.await("recover", quiet, func() bool { return w.recovered(writer) })
	for node := range w.ledger.machine.Tree.Walk(acl.Caller{{Scheme: acl.Super}}, "/") {
		if owner := node.Stat.EphemeralOwner; owner != 0 && w.ledger.present[owner] == 0 {
			w.failf(10, "%q has outlived its session", node.Path)
		}
	}
}

// await runs until done, which must come within a bound of the last fault's end.
func (w *world) await(what string, quiet time.Duration, done func() bool) {
	for _, n := range w.machines {
		n.start()
	}
	bound := w.recoveryBound()
	deadline := max(quiet, w.now) + bound
	for !done() {
		if w.now > deadline {
			w.giveUp(what, bound)
		}
		w.runUntil(w.now + core.TickInterval)
		w.operator.tidy()
	}
}

func (w *world) giveUp(what string, bound time.Duration) {
	for _, n := range w.machines {
		if n.process != nil {
			w.tracef(n, "%+v", n.process.replica.Report())
			w.tracef(n, "disk: tainted: %t, due to take a new id: %t", n.disk.tainted, n.disk.renewing)
		}
	}
	for _, n := range w.strays() {
		if n.outsider && n.isolatedUntil == 0 && slices.ContainsFunc(w.nodes, (*node).leads) {
			w.failf(16, "node %d goes on serving a second ensemble, though the first has a leader and reaches it", n.id)
		}
	}
	w.failf(12, "the ensemble does not %s within %v of the last fault", what, bound)
}

func (n *node) leads() bool { return n.process != nil && n.process.seen.Leads != 0 }

func (w *world) upNodesAreQuorum() bool {
	return w.isQuorumEverywhere(func(v core.Voter) bool { return w.intact(v) && !w.nodes[v.ID-1].held })
}

// holdMinorityDown stops nodes that a quorum can do without.
func (w *world) holdMinorityDown() (down []*node) {
	if w.chance(0.4) || slices.ContainsFunc(w.nodes, func(n *node) bool { return n.disk.tainted || n.held || n.loneFounder }) {
		return nil
	}
	for _, i := range w.rand.Perm(len(w.nodes)) {
		n := w.nodes[i]
		n.held = true
		if !w.upNodesAreQuorum() {
			n.held = false
			continue
		}
		n.stop(pick(w, killed, poweroff))
		down = append(down, n)
	}
	return down
}

func (w *world) newWriter() *client {
	writer := &client{world: w}
	w.clients = append(w.clients, writer)
	return writer
}

// hasWritten moves a fresh write along, and reports whether it has been applied.
func (c *client) hasWritten() bool {
	v := c.present()
	switch {
	case v == nil || v.state.Final():
		n := pick(c.world, c.nodes...)
		if n.process != nil && n.process.replica.Report().Link.ID != 0 {
			c.attach(n.process, pipeline.Hello{}, 0)
		}
	case v.newest == nil:
		c.after(0, v.process, func() {
			v.submit(backend.Request{Opcode: zkops.OpSetData, Op: tree.Op{Kind: tree.SetData, Path: "/", Version: tree.AnyVersion}})
		})
	default:
		return v.newest.zxid != 0
	}
	return false
}

// recovered reports whether a fresh write has been applied everywhere, every call has been
// answered, the wanted voters count at their addresses, all damage is repaired, and the
// sessions of silent clients have expired.
func (w *world) recovered(writer *client) bool {
	if !writer.hasWritten() {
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
		n.disk.noticeRepair()
		r := n.process.replica.Report()
		if n.disk.tainted || n.disk.renewing || n.seatAtRisk || r.Link.ID == 0 || r.Applied != w.truth.committed || r.Active != slices.Contains(w.operator.wanted, n.id) {
			return false
		}
		if m := w.truth.membership; r.Last == r.Applied && (r.Membership.Zxid != m.Zxid || !slices.Equal(r.Membership.Voters, m.Voters)) {
			w.failf(10, "node %d has the membership %+v, and the log has %+v", n.id, r.Membership, m)
		}
	}
	return w.operator.done() && !w.ledger.silentSessionLives()
}
