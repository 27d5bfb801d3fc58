// Package hooks lets a test do to a running node what the world does to a process:
// pause it, kill it, or expire one of its sessions. The Hooks travel inside the
// node's Transport, so the public configuration has no field for it.
package hooks

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/transport"
)

// Hooks wraps a transport, and lets a test control the node that uses it.
type Hooks struct {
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

// Of returns t if it is a Hooks, and otherwise new Hooks that no test controls.
func Of(t transport.Transport) *Hooks {
	if h, ok := t.(*Hooks); ok {
		return h
	}
	return &Hooks{}
}

// Pause holds up the node's ticks and connections.
func (h *Hooks) Pause() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.resumed == nil {
		h.resumed = make(chan struct{})
	}
}

// Resume undoes Pause.
func (h *Hooks) Resume() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.resumed != nil {
		close(h.resumed)
		h.resumed = nil
	}
}

// Hold waits while the node is paused.
func (h *Hooks) Hold() {
	h.mu.Lock()
	resumed := h.resumed
	h.mu.Unlock()
	if resumed != nil {
		<-resumed
	}
}

// CutPower makes Disk fail from now on, and lets go of whatever a pause holds.
func (h *Hooks) CutPower() {
	h.powerless.Store(true)
	h.Resume()
}

// Disk is to be called before each operation on the node's disk.
func (h *Hooks) Disk() error {
	if h.Hold(); h.powerless.Load() {
		return errors.New("the power has been cut")
	}
	return nil
}

// Dial implements [transport.Transport].
func (h *Hooks) Dial(ctx context.Context, addr string) (net.Conn, error) {
	h.Hold()
	return h.wrap(h.Transport.Dial(ctx, addr))
}

// Listen implements [transport.Transport].
func (h *Hooks) Listen(addr string) (net.Listener, error) {
	l, err := h.Transport.Listen(addr)
	if err != nil {
		return nil, err
	}
	return listener{l, h}, nil
}

func (h *Hooks) wrap(c net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return conn{c, h}, nil
}

type listener struct {
	net.Listener
	hooks *Hooks
}

func (l listener) Accept() (net.Conn, error) { return l.hooks.wrap(l.Listener.Accept()) }

type conn struct {
	net.Conn
	hooks *Hooks
}

func (c conn) Read(b []byte) (int, error) {
	defer c.hooks.Hold()
	return c.Conn.Read(b)
}

func (c conn) Write(b []byte) (int, error) {
	c.hooks.Hold()
	return c.Conn.Write(b)
}
