package sim

import (
	"time"

	"github.com/zooid/zooid/internal/server/pipeline"
)

// running reports whether p exists and is neither ended nor paused.
func (p *process) running() bool { return p != nil && !p.ended && p.pausedUntil <= p.now }

// pauseInAttachment makes the client detach from its session and open a new one on p, and pauses p at about the
// time that p sends the record which opens the session. The session may then expire before p learns that it began.
func (c *client) pauseInAttachment(p *process) bool {
	if c.remote || !p.running() {
		return false
	}
	previous := c.current()
	if previous != nil {
		c.after(0, previous.process, previous.session.Detach)
	}
	c.attach(p, pipeline.Hello{}, 0)
	c.after(c.between(0, c.plan.cpuTime), p, func() {
		if !c.faultsStopped {
			p.pause()
		}
	})
	return true
}

// connectedClient returns a random network client whose attachment is live and passes the filter, or nil.
func (w *world) connectedClient(filter func(*attachment) bool) *client {
	var connected []*client
	for _, c := range w.clients {
		a := c.current()
		if c.remote && a != nil && a.state.Live() && !a.connection.dropped && filter(a) {
			connected = append(connected, c)
		}
	}
	if len(connected) == 0 {
		return nil
	}
	return pick(w, connected...)
}

func (w *world) silenceClient() bool {
	c := w.connectedClient(func(*attachment) bool { return true })
	if c == nil {
		return false
	}
	c.fallSilent()
	return true
}

// fallSilent makes the client stop using its session for good, without closing the connection. The client
// continues with a new session.
func (c *client) fallSilent() {
	a := c.current()
	a.connection.drop(false)
	a.abandoned = true
	id, _ := a.session.Negotiated()
	c.model.silent = append(c.model.silent, id)
}

// delayNextRenewal arranges for the next ping of some network client to trigger [client.delayRenewal].
func (w *world) delayNextRenewal() bool {
	// The client's node must not be the leader, whose own renewals do not cross the network. The session's timeout
	// must be short, or the client would not ping again during the delay.
	c := w.connectedClient(func(a *attachment) bool {
		return a.process.progress.Leads == 0 && a.connection.timeout <= time.Second
	})
	if c == nil {
		return false
	}
	a := c.current()
	a.connection.onNextPing = func() { c.delayRenewal(a) }
	return true
}

// delayRenewal delays the leader's answer to the renewal that the attachment's node is sending, while more pings
// arrive. No later renewal reaches the leader, and the client then falls silent, so the session expires as early
// as it can. A node that used the late answer to confirm the later pings would break invariant 13.
func (c *client) delayRenewal(a *attachment) {
	if c.faultsStopped {
		return
	}
	n := a.process.node
	for _, other := range c.nodes {
		c.network.block(other, n)
	}
	blockOutbound := func() {
		if c.faultsStopped {
			return
		}
		for _, other := range c.nodes {
			c.network.block(n, other)
		}
	}
	c.after(4*(c.plan.latency+c.plan.cpuTime), nil, blockOutbound)
	// The delay is long enough for a ping or two, but too short for the node to give up on its leader or the session.
	delay := c.between(170*time.Millisecond, 220*time.Millisecond)
	c.after(delay, nil, func() {
		c.network.heal()
		blockOutbound()
		if !a.connection.dropped {
			c.fallSilent()
		}
	})
	c.after(a.connection.timeout+delay, nil, c.network.heal)
}
