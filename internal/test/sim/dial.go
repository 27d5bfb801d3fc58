package sim

import (
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
)

// The product's core decides where to listen and whom to dial. This file does for it what
// package mesh does, with the same pauses.

const (
	minRedial, maxRedial = 10 * time.Millisecond, 250 * time.Millisecond
	wildcard             = "0.0.0.0:1"
)

// A dialler tries one of the core's dials for as long as that is among its routes.
type dialler struct {
	core.Dial
	pause   time.Duration
	waiting bool // an attempt is scheduled
	dropped bool
}

// followRoutes runs whenever the core's routes have changed.
func (p *process) followRoutes() {
	routes := p.replica.Routes()
	if routes.Listen != p.listenAddr {
		p.listenAddr = routes.Listen
		p.listen()
	}
	p.diallers = slices.DeleteFunc(p.diallers, func(d *dialler) bool {
		d.dropped = !slices.Contains(routes.Dials, d.Dial)
		return d.dropped
	})
	for _, dial := range routes.Dials {
		if !slices.ContainsFunc(p.diallers, func(d *dialler) bool { return d.Dial == dial }) {
			d := &dialler{Dial: dial}
			p.diallers = append(p.diallers, d)
			p.redial(d)
		}
	}
}

// listen can bind only the machine's own address, or else a wildcard.
func (p *process) listen() {
	p.listening = p.listenAddr == p.addr || p.bindsWildcard && p.listenAddr != ""
	switch {
	case p.listening && p.bindsWildcard:
		p.replica.Listening(wildcard)
	case p.listening:
		p.replica.Listening(p.addr)
	}
}

func (p *process) redial(d *dialler) {
	if d.waiting {
		return
	}
	d.waiting = true
	p.after(d.pause+p.around(2*p.plan.latency), p, func() {
		d.waiting = false
		if d.dropped || !d.Probe && p.ends[d.ID-1] != nil {
			return
		}
		d.pause = min(max(2*d.pause, minRedial), maxRedial)
		if !p.dial(d) {
			p.redial(d)
		}
	})
}

// redialPeer follows the end of a connection.
func (p *process) redialPeer(id int, lasted time.Duration) {
	for _, d := range p.diallers {
		if d.ID == id && !d.Probe {
			if lasted > maxRedial {
				d.pause = minRedial
			}
			p.redial(d)
		}
	}
}

// dial reports whether it got through.
func (p *process) dial(d *dialler) bool {
	far := p.network.listenerAt(d.Addr)
	if far == nil || far.id != d.ID || far.pausedUntil > p.now || p.network.isBlocked(p.node, far.node) || p.network.isBlocked(far.node, p.node) {
		return false
	}
	if d.Probe {
		p.reach(probed)
		answer := far.replica.AnswerProbe()
		p.after(0, far, func() {})
		p.after(p.around(p.plan.latency), p, func() {
			p.replica.Probed(d.Dial, answer)
			p.redial(d)
		})
		return true
	}
	if far.ends[p.id-1] != nil { // a connection that serves never gives way
		return false
	}
	p.tracef(p.node, "connects to %d at %s", d.ID, d.Addr)
	near, accepted := &end{process: p}, &end{process: far}
	near.far, accepted.far = accepted, near
	near.open(d.Addr)
	accepted.open("")
	return true
}

func (net *network) listenerAt(addr string) *process {
	for _, n := range net.machines {
		if n.addr == addr && n.process != nil && n.process.listening {
			return n.process
		}
	}
	return nil
}
