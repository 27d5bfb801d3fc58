package sim

import (
	"context"
	"errors"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// pingsPerTimeout is the rate at which internal/client/remote pings.
const pingsPerTimeout = 6

// A connection joins a network client to its visit. At the node's end it makes the
// calls that internal/server/clientport makes.
//
// Requests take time and keep their order. An answer counts from the moment that the
// node gives it, since no delay on its way back could make the client believe more.
type connection struct {
	visit   *visit
	timeout time.Duration
	// dialledAt is when the client sent its connect request.
	dialledAt time.Duration
	// restore holds the watches to set again once the node has answered that request.
	restore  backend.Extras
	answered bool
	// dropped means that the client sends nothing more.
	dropped  bool
	inFlight []func()
	pings    []*ping
	// onNextPing, if set, is a fault that strikes as the next ping reaches the node.
	onNextPing func()
}

type ping struct {
	backend.Call
	visit  *visit
	sentAt time.Duration
	done   bool
}

// Completed implements [backend.Receiver].
func (p *ping) Completed() {
	p.done = true
	p.visit.noteReply(&p.Call)
}

// dial sends a connect request, and gives up the previous connection.
func (c *client) dial(p *process, h pipeline.Hello, seen int64) {
	// A run waits for silent sessions to expire, so the timeouts are short.
	h.Timeout = pick(c.world, 500*time.Millisecond, time.Second, 2*time.Second)
	h.Remote = true
	conn := &connection{timeout: h.Timeout, dialledAt: c.now}
	previous := c.present()
	if previous != nil {
		previous.connection.drop(c.chance(0.5))
	}
	if h.ID != 0 {
		conn.restore = previous.watchesToRestore()
	}
	c.dialling = true
	c.after(c.around(c.plan.clientLatency), nil, func() {
		c.dialling = false
		if !p.running() {
			return
		}
		conn.visit = c.beginVisit(p, h, seen)
		conn.visit.connection = conn
		conn.visit.session.Touch()
	})
}

// send has the node run a request when it arrives.
func (conn *connection) send(request func()) {
	if conn.dropped {
		return
	}
	v := conn.visit
	conn.inFlight = append(conn.inFlight, request)
	// Each arrival takes the oldest request, so none overtakes another.
	v.process.after(v.process.around(v.process.plan.clientLatency), v.process, func() {
		oldest := conn.inFlight[0]
		conn.inFlight = conn.inFlight[1:]
		if !v.state.Final() {
			v.session.Touch()
			oldest()
		}
	})
}

// drop makes the client stop sending. The node may notice, or hear only silence.
func (conn *connection) drop(noticed bool) {
	if noticed {
		conn.send(conn.visit.session.Detach)
	}
	conn.dropped = true
}

// stateChanged hangs up on a client that the node no longer vouches for.
func (conn *connection) stateChanged(s backend.State, cause error) {
	p := conn.visit.process
	if s == backend.Suspended {
		p.after(0, p, conn.visit.session.Detach)
	}
	if errors.Is(cause, backend.ErrConnectionLost) {
		p.reach(clientSentAway)
	}
}

func (conn *connection) keepPinging() {
	v := conn.visit
	w := v.process.world
	w.after(conn.timeout/pingsPerTimeout, nil, func() {
		if w.calm || conn.dropped || v.state.Final() {
			return
		}
		sent := &ping{visit: v, sentAt: w.now}
		sent.Opcode = zkops.OpPing
		sent.Receiver = sent
		conn.send(func() {
			conn.pings = append(conn.pings, sent)
			v.session.Submit(context.Background(), &sent.Call)
			if conn.onNextPing != nil {
				conn.onNextPing()
				conn.onNextPing = nil
			}
		})
		conn.keepPinging()
	})
}

// collect takes the node's answers to the connect request and to pings.
func (conn *connection) collect() {
	v := conn.visit
	if !conn.answered && v.state.Live() {
		conn.answered = true
		conn.confirm(conn.dialledAt)
		conn.send(func() { v.restoreWatches(conn.restore) })
		conn.keepPinging()
	}
	for len(conn.pings) > 0 && conn.pings[0].done {
		oldest := conn.pings[0]
		conn.pings = conn.pings[1:]
		if oldest.Err == nil {
			v.process.reach(pingAnswered)
			conn.confirm(oldest.sentAt)
			v.session.Touch()
		}
	}
}

func (conn *connection) confirm(sentAt time.Duration) {
	id, timeout := conn.visit.session.Negotiated()
	conn.visit.process.ledger.extendLease(id, sentAt+timeout)
}
