package sim

import (
	"time"

	"github.com/zooid/zooid/internal/server/pipeline"
)

// running reports whether there is a process, and it can take a call now.
func (p *process) running() bool { return p != nil && !p.ended && p.pausedUntil <= p.now }

// pauseInAttachment has a client give up its session and open another on p, which
// pauses as the record leaves. The session may expire before p learns that it began.
func (c *client) pauseInAttachment(p *process) bool {
	if c.remote || !p.running() {
		return false
	}
	previous := c.present()
	if previous != nil {
		c.after(0, previous.process, previous.session.Detach)
	}
	c.attach(p, pipeline.Hello{}, 0)
	c.after(c.between(0, c.plan.cpuTime), p, func() {
		if !c.calm {
			p.pause()
		}
	})
	return true
}

// connectedClient returns one of the network clients whose visit is live and suits the
// caller, or nil.
func (w *world) connectedClient(suits func(*visit) bool) *client {
	var connected []*client
	for _, c := range w.clients {
		v := c.present()
		if c.remote && v != nil && v.state.Live() && !v.connection.dropped && suits(v) {
			connected = append(connected, c)
		}
	}
	if len(connected) == 0 {
		return nil
	}
	return pick(w, connected...)
}

func (w *world) silenceClient() bool {
	c := w.connectedClient(func(*visit) bool { return true })
	if c == nil {
		return false
	}
	c.fallSilent()
	return true
}

// fallSilent leaves the connection open, and its session unused for good. The client
// goes on with a new session.
func (c *client) fallSilent() {
	v := c.present()
	v.connection.drop(false)
	v.abandoned = true
	id, _ := v.session.Negotiated()
	c.ledger.silent = append(c.ledger.silent, id)
}

func (w *world) delayNextRenewal() bool {
	// A leader's renewals cross no link, and a long timeout has no ping in the time held.
	c := w.connectedClient(func(v *visit) bool {
		return v.process.seen.Leads == 0 && v.connection.timeout <= time.Second
	})
	if c == nil {
		return false
	}
	v := c.present()
	v.connection.onNextPing = func() { c.delayRenewal(v) }
	return true
}

// delayRenewal holds up the answer to the renewal that v's node is sending, while more
// pings arrive. The leader hears of no later renewal, and the client then falls silent,
// so the session expires as early as it can.
func (c *client) delayRenewal(v *visit) {
	if c.calm {
		return
	}
	n := v.process.node
	for _, other := range c.nodes {
		c.network.block(other, n)
	}
	mute := func() {
		if c.calm {
			return
		}
		for _, other := range c.nodes {
			c.network.block(n, other)
		}
	}
	c.after(4*(c.plan.latency+c.plan.cpuTime), nil, mute)
	// This is time for a ping or two, but not for the node to give up on its leader or on
	// the session.
	held := c.between(170*time.Millisecond, 220*time.Millisecond)
	c.after(held, nil, func() {
		c.network.heal()
		mute()
		if !v.connection.dropped {
			c.fallSilent()
		}
	})
	c.after(v.connection.timeout+held, nil, c.network.heal)
}
