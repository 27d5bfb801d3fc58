package replica

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/zooid/zooid/internal/zab/core"
)

// ErrEndpointClosed is returned for a message that comes too late.
var ErrEndpointClosed = errors.New("the connection has been closed")

// A Endpoint is the replica's end of one connection to a peer.
type Endpoint struct {
	replica *Replica
	peer    int
	hangUp  func()
	heard   atomic.Bool

	// Guarded by the replica's lock.
	sleeper
	closed bool
}

// Connect returns the port for a new connection to a peer, and closes any
// earlier one. dialledAt is "" if the peer made the connection. The replica calls
// hangUp, which must not block, when it has closed the port.
func (r *Replica) Connect(peer int, dialledAt string, hangUp func()) *Endpoint {
	r.mu.Lock()
	defer r.unlock()
	r.closePortTo(peer)
	p := &Endpoint{replica: r, peer: peer, hangUp: hangUp}
	p.L = &r.mu
	r.ports = append(r.ports, p)
	r.core.Connected(peer, dialledAt)
	return p
}

func (r *Replica) closePortTo(peer int) {
	i := slices.IndexFunc(r.ports, func(p *Endpoint) bool { return p.peer == peer })
	if i < 0 {
		return
	}
	p := r.ports[i]
	r.ports = slices.Delete(r.ports, i, i+1)
	r.core.Disconnected(peer)
	p.closed = true
	p.wake()
	p.hangUp()
}

// Tick must be called every [core.TickInterval].
func (r *Replica) Tick() {
	r.mu.Lock()
	defer r.unlock()
	for _, p := range r.ports {
		if p.heard.Swap(false) {
			r.core.Heard(p.peer)
		}
	}
	if syncs := r.log.Syncs(); syncs != r.syncs {
		r.syncs = syncs
		r.core.DiskProgressed()
	}
	r.checks.tick()
	for _, peer := range r.core.Tick() {
		r.closePortTo(peer)
	}
}

// Close tells the replica that the connection has ended.
func (p *Endpoint) Close() {
	r := p.replica
	r.mu.Lock()
	defer r.unlock()
	if !p.closed {
		r.closePortTo(p.peer)
	}
}

// Heard notes that bytes have arrived, if not yet a whole message.
func (p *Endpoint) Heard() { p.heard.Store(true) }

// Receive handles a message. After an error the caller closes the port.
func (p *Endpoint) Receive(m core.Message) error {
	r := p.replica
	var now int64
	if _, ok := m.Body.(*core.Forward); ok {
		now = r.cfg.Now()
	}
	r.mu.Lock()
	defer r.unlock()
	if p.closed || r.err != nil {
		return ErrEndpointClosed
	}
	p.heard.Store(false)
	return r.core.Receive(p.peer, m, now)
}

// Take appends to dst the messages that are due, if any.
func (p *Endpoint) Take(dst []core.Message) []core.Message {
	r := p.replica
	r.mu.Lock()
	defer r.unlock()
	if p.closed || r.err != nil {
		return dst
	}
	return r.core.TakeMessages(dst, p.peer)
}

// Await is Take that waits. It appends nothing once the port is closed.
func (p *Endpoint) Await(dst []core.Message) []core.Message {
	r := p.replica
	r.mu.Lock()
	defer r.unlock()
	for !p.closed && r.err == nil {
		if r.core.HasMessages(p.peer) {
			return r.core.TakeMessages(dst, p.peer)
		}
		p.sleep()
	}
	return dst
}
