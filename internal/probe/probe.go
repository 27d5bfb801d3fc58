// Package probe lets a test do to a running node what the world does to a process:
// pause it, kill it, or expire one of its sessions. A probe travels inside the
// node's Transport, so the public configuration has no field for it.
package probe

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/zooid/zooid/internal/core"
	"github.com/zooid/zooid/transport"
)

// A Probe is a transport whose node can be reached into.
type Probe struct {
	transport.Transport
	// Limits, if not zero, replace the protocol's.
	Limits core.Limits

	// The node sets these as it starts.
	Kill   func()
	Expire func(session int64) bool
	// ExpireDetached proposes the end of any session, and reports whether the node
	// leads and has seen it end.
	ExpireDetached func(session int64) bool

	powerless atomic.Bool
	mu        sync.Mutex
	resumed   chan struct{} // nil unless paused
}

// Of returns the probe that t is, or else one that nobody holds.
func Of(t transport.Transport) *Probe {
	if p, ok := t.(*Probe); ok {
		return p
	}
	return &Probe{}
}

// Pause holds up the node's ticks and connections.
func (p *Probe) Pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed == nil {
		p.resumed = make(chan struct{})
	}
}

// Resume undoes Pause.
func (p *Probe) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed != nil {
		close(p.resumed)
		p.resumed = nil
	}
}

// Hold waits while the node is paused.
func (p *Probe) Hold() {
	p.mu.Lock()
	resumed := p.resumed
	p.mu.Unlock()
	if resumed != nil {
		<-resumed
	}
}

// CutPower makes Disk fail from now on, and lets go of whatever a pause holds.
func (p *Probe) CutPower() {
	p.powerless.Store(true)
	p.Resume()
}

// Disk is to be called before each operation on the node's disk.
func (p *Probe) Disk() error {
	if p.Hold(); p.powerless.Load() {
		return errors.New("the power has been cut")
	}
	return nil
}

// Dial implements [transport.Transport].
func (p *Probe) Dial(ctx context.Context, addr string) (net.Conn, error) {
	p.Hold()
	return p.wrap(p.Transport.Dial(ctx, addr))
}

// Listen implements [transport.Transport].
func (p *Probe) Listen(addr string) (net.Listener, error) {
	l, err := p.Transport.Listen(addr)
	if err != nil {
		return nil, err
	}
	return listener{l, p}, nil
}

func (p *Probe) wrap(c net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return conn{c, p}, nil
}

type listener struct {
	net.Listener
	probe *Probe
}

func (l listener) Accept() (net.Conn, error) { return l.probe.wrap(l.Listener.Accept()) }

type conn struct {
	net.Conn
	probe *Probe
}

func (c conn) Read(b []byte) (int, error) {
	defer c.probe.Hold()
	return c.Conn.Read(b)
}

func (c conn) Write(b []byte) (int, error) {
	c.probe.Hold()
	return c.Conn.Write(b)
}
