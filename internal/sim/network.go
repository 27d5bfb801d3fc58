package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/zooid/zooid/internal/core"
	"github.com/zooid/zooid/internal/replica"
)

// The network behaves like TCP: a connection delivers a prefix of what was sent, in
// order, and a partition holds it up in silence.
type network struct {
	*world
	blocked  [][]bool // by sender and receiver, each id - 1
	dialling [][]bool
}

// An end is one side of a connection.
type end struct {
	process *process
	port    *replica.Port
	far     *end
	closed  bool
	sending bool // the writer has yet to come back for more

	inbox     []packet
	receiving bool // a delivery is scheduled
}

// A packet without a body is the end of the connection.
type packet struct {
	core.Message
	at time.Duration
}

func (net *network) init(w *world) {
	net.world = w
	for range w.nodes {
		net.blocked = append(net.blocked, make([]bool, len(w.nodes)))
		net.dialling = append(net.dialling, make([]bool, len(w.nodes)))
	}
}

func (net *network) block(from, to *node) { net.blocked[from.id-1][to.id-1] = true }

func (net *network) isolate(n *node) {
	for _, other := range net.nodes {
		net.block(n, other)
		net.block(other, n)
	}
}

func (net *network) isBlocked(from, to *node) bool { return net.blocked[from.id-1][to.id-1] }

func (net *network) heal() {
	net.tracef(nil, "the network heals")
	for _, n := range net.nodes {
		clear(net.blocked[n.id-1])
	}
	for _, n := range net.nodes {
		if n.process != nil {
			for _, e := range n.process.ends {
				if e != nil {
					e.receiveSoon()
				}
			}
			net.dialSoon(n)
		}
	}
}

// dialSoon has a node dial the peers that it has no connection to. Whatever makes
// a dial fail calls it again when that is over.
func (net *network) dialSoon(n *node) {
	for _, peer := range net.nodes {
		if peer != n && !net.dialling[n.id-1][peer.id-1] {
			net.dialling[n.id-1][peer.id-1] = true
			net.after(net.around(2*net.plan.latency+5*time.Millisecond), nil, func() { net.dial(n, peer) })
		}
	}
}

func (net *network) dial(from, to *node) {
	net.dialling[from.id-1][to.id-1] = false
	a, b := from.process, to.process
	switch {
	case a == nil || b == nil || a.ends[to.id-1] != nil || net.isBlocked(from, to) || net.isBlocked(to, from):
	case max(a.pausedUntil, b.pausedUntil) > net.now:
		net.after(max(a.pausedUntil, b.pausedUntil)-net.now, nil, func() { net.dialSoon(from) })
	default:
		net.tracef(from, "connects to %d", to.id)
		near, far := &end{process: a}, &end{process: b}
		near.far, far.far = far, near
		near.open()
		far.open()
	}
}

func (e *end) open() {
	p, peer := e.process, e.far.process.id
	e.port = p.replica.Connect(peer, fmt.Sprint("n", peer), e.hangUp)
	p.replica.AnswerProbe()
	p.ends[peer-1] = e
	p.after(0, p, func() {})
}

func (e *end) hangUp() {
	p := e.process
	e.closed, e.inbox = true, nil
	p.ends[e.far.process.id-1] = nil
	e.far.enqueue(core.Message{})
	p.network.dialSoon(p.node)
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
	p.truth.checkMessages(p, messages)
	for _, m := range messages {
		e.far.enqueue(m)
		if q, ok := m.Body.(*core.Question); ok && len(q.Data) > 0 && p.drowsy && !p.calm {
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
	if err := e.port.Receive(m); err != nil && !errors.Is(err, replica.ErrPortClosed) {
		p.failf(3, "node %d refuses node %d: %v", p.id, from.id, err)
	}
	switch body := m.Body.(type) {
	case *core.NewLeader:
		p.reachSync(body.Mode)
	case *core.FollowerInfo, *core.LeaderInfo, *core.AckEpoch, *core.AckSnap, *core.UpToDate:
	case *core.Snap:
		if !body.Last {
			return
		}
	default:
		return
	}
	p.ambush(e)
}

func describe(m core.Message) string {
	switch body := m.Body.(type) {
	case *core.Status:
		s := body.Stance
		return fmt.Sprintf("Status %s vote=%d position=%v free=%t candidate=%t established=%t",
			[...]string{"looking", "following", "leading"}[s.Role], s.Vote, s.Position, s.Free, s.Candidate, s.Established)
	case *core.Snap:
		return fmt.Sprintf("Snap %v of %d bytes, last=%t", body.Zxid, len(body.Data), body.Last)
	case *core.Question:
		return fmt.Sprintf("Question %d of %d bytes", body.ID, len(body.Data))
	}
	return fmt.Sprintf("%T join=%d %+v and %d records", m.Body, m.Join, m.Body, len(m.Records))[len("*core."):]
}
