package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
)

// The network behaves like TCP: a connection delivers a prefix of what was sent, in
// order, and a partition holds it up in silence.
type network struct{ *world }

// An end is one side of a connection.
type end struct {
	process  *process
	port     *replica.Endpoint
	far      *end
	openedAt time.Duration
	closed   bool
	sending  bool // the writer has yet to come back for more

	inbox     []packet
	receiving bool // a delivery is scheduled
}

// A packet without a body is the end of the connection.
type packet struct {
	core.Message
	at time.Duration
}

func (net *network) block(from, to *node) { from.blocked |= 1 << to.slot }

func (net *network) isolate(n *node) { net.split([]*node{n}) }

// split cuts some machines off from the rest.
func (net *network) split(side []*node) {
	for _, a := range side {
		for _, b := range net.machines {
			if !slices.Contains(side, b) {
				net.block(a, b)
				net.block(b, a)
			}
		}
	}
}

func (net *network) isBlocked(from, to *node) bool {
	return from.blocked&(1<<to.slot) != 0 || max(from.isolatedUntil, to.isolatedUntil) > net.now
}

func (net *network) heal() {
	net.tracef(nil, "the network heals")
	for _, n := range net.machines {
		n.blocked = 0
	}
	net.resume()
}

// resume delivers what a partition has held up.
func (net *network) resume() {
	for _, n := range net.machines {
		if n.process == nil {
			continue
		}
		for _, e := range n.process.ends {
			if e != nil {
				e.receiveSoon()
			}
		}
	}
}

func (e *end) open(dialledAt string) {
	p, peer := e.process, e.far.process.id
	e.openedAt = p.now
	e.port = p.replica.Connect(peer, dialledAt, e.hangUp)
	p.ends[peer-1] = e
	p.after(0, p, func() {})
}

func (e *end) hangUp() {
	p := e.process
	e.closed, e.inbox = true, nil
	p.ends[e.far.process.id-1] = nil
	e.far.enqueue(core.Message{})
	p.redialPeer(e.far.process.id, p.now-e.openedAt)
}

// lose ends a process's connections. After a power cut nobody is told.
func (net *network) lose(p *process, reset bool) {
	for _, e := range p.ends {
		if e != nil {
			e.closed = true
			if reset {
				e.far.cut()
			}
		}
	}
}

// resetStale ends the connections that others still hold to a machine's earlier processes, as
// its kernel would in answer to their next heartbeat.
func (net *network) resetStale(n *node) {
	for _, other := range net.machines {
		if other.process == nil {
			continue
		}
		e := other.process.ends[n.id-1]
		if e != nil && e.far.process.node == n {
			e.cut()
		}
	}
}

// cut loses a suffix of what is on its way to e, and ends the connection there.
func (e *end) cut() {
	e.inbox = e.inbox[:e.process.rand.IntN(len(e.inbox)+1)]
	e.enqueue(core.Message{})
}

func (e *end) sendSoon() {
	p := e.process
	if e.sending {
		return
	}
	messages := e.port.Take(nil)
	if len(messages) == 0 {
		return
	}
	if !p.outsider {
		p.truth.checkMessages(p, messages)
	}
	for _, m := range messages {
		e.far.enqueue(m)
		if q, ok := m.Body.(*core.Question); ok && len(q.Data) > 0 && p.drowsy && !p.truce() {
			p.pause()
		}
	}
	// A writer that is slow to come back lets messages pile up and go stale.
	if e.sending = p.chance(0.2); e.sending {
		p.after(p.around(p.plan.cpuTime), p, func() { e.sending = false })
	}
}

func (e *end) enqueue(m core.Message) {
	if w := e.process.world; !e.closed {
		e.inbox = append(e.inbox, packet{m, w.now + w.around(w.plan.latency)})
		e.receiveSoon()
	}
}

func (e *end) receiveSoon() {
	p := e.process
	if !e.receiving && len(e.inbox) > 0 && !p.network.isBlocked(e.far.process.node, p.node) {
		e.receiving = true
		p.after(max(e.inbox[0].at-p.now, 0), p, e.receive)
	}
}

func (e *end) receive() {
	p, from := e.process, e.far.process.node
	if e.receiving = false; len(e.inbox) == 0 || p.network.isBlocked(from, p.node) {
		return
	}
	m := e.inbox[0].Message
	e.inbox = e.inbox[1:]
	defer e.receiveSoon()
	if m.Body == nil {
		p.tracef(p.node, "loses its connection to %d", from.id)
		e.port.Close()
		return
	}
	if p.trace != nil {
		p.tracef(p.node, "<- %d %s", from.id, describe(m))
	}
	if err := e.port.Receive(m); err != nil && !errors.Is(err, replica.ErrEndpointClosed) {
		p.refuse(e, err)
		return
	}
	switch body := m.Body.(type) {
	case *core.NewLeader:
		p.reachSync(body.Mode)
	case *core.FollowerInfo, *core.LeaderInfo, *core.AckEpoch, *core.AckSnap, *core.UpToDate:
	case *core.RepairReply:
		switch {
		case body.Snap != nil && body.Snap.Last:
			p.reach(repairedBySnapshot)
		case len(m.Records) > 0:
			p.reach(repairedByRecords)
		default:
			return
		}
	case *core.Snap:
		if !body.Last {
			return
		}
	default:
		return
	}
	p.ambush(e)
}

func (p *process) refuse(e *end, err error) {
	p.tracef(p.node, "refuses %d: %v", e.far.process.id, err)
	if e.far.process.stray && !e.far.process.outsider {
		p.reach(strayDisplaced)
	}
	if !p.mayRefuse && p.plan.upgrades == 0 && !e.far.process.ended {
		p.failf(3, "node %d refuses node %d: %v", p.id, e.far.process.id, err)
	}
	e.sending = false
	e.sendSoon() // so that the other end can tell why, too
	e.port.Close()
}

func describe(m core.Message) string {
	switch body := m.Body.(type) {
	case *core.Heartbeat:
		s := body.NodeState
		return fmt.Sprintf("Status %s vote=%d position=%v free=%t candidate=%t established=%t",
			[...]string{"looking", "following", "leading"}[s.Role], s.Vote, s.Position, s.Idle, s.Candidate, s.Established)
	case *core.Snap:
		return fmt.Sprintf("Snap %v of %d bytes, last=%t", body.Zxid, len(body.Data), body.Last)
	case *core.RepairReply:
		return fmt.Sprintf("RepairReply %d with %d records, snapshot: %t", body.ID, len(m.Records), body.Snap != nil)
	case *core.Question:
		return fmt.Sprintf("Question %d of %d bytes", body.ID, len(body.Data))
	}
	return fmt.Sprintf("%T join=%d %+v and %d records", m.Body, m.SyncAttempt, m.Body, len(m.Records))[len("*core."):]
}
