package zab_test

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/zab/hooks"
	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// A trap is a place in the code that the host supplies to one node, such as node 1's "Apply".
type trap struct {
	id   int
	call string
}

// traps makes the host's code misbehave at the places that a test chooses.
type traps struct {
	mu  sync.Mutex
	set map[trap]func()
}

// on makes each of the nodes run f at the given call from now on. A nil f removes the trap.
func (t *traps) on(call string, f func(), ids ...int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		t.set[trap{id, call}] = f
	}
}

// hang makes a call block until the returned function is called, or the test ends.
func (t *traps) hang(e *ensemble, call string, id int) (release func()) {
	ctx, cancel := context.WithCancel(e.Context())
	t.on(call, func() { <-ctx.Done() }, id)
	return cancel
}

func (t *traps) pass(id int, call string) {
	t.mu.Lock()
	f := t.set[trap{id, call}]
	t.mu.Unlock()
	if f != nil {
		f()
	}
}

// withTraps returns a set of traps, and the setup that builds them into every node.
func withTraps() (*traps, func(*ensemble)) {
	t := &traps{set: map[trap]func(){}}
	return t, func(e *ensemble) {
		e.wrap = func(id int, machine zab.StateMachine) zab.StateMachine {
			return trappedMachine{machine, func(call string) { t.pass(id, call) }}
		}
		e.configure = func(cfg *zab.Config) {
			pass := func(call string) { t.pass(cfg.ID, call) }
			cfg.OnLink = func(*zab.Link) { pass("OnLink") }
			cfg.OnMembers = func(zab.Membership) { pass("OnMembers") }
			cfg.StateSize = func() int64 {
				pass("StateSize")
				return 0
			}
			cfg.Answer = func([]byte) []byte {
				pass("Answer")
				return nil
			}
			h := cfg.Transport.(*hooks.Hooks)
			h.Transport = trappedTransport{h.Transport, pass}
		}
	}
}

func sleeps(d time.Duration) func() { return func() { time.Sleep(d) } }

type trappedMachine struct {
	zab.StateMachine
	pass func(call string)
}

func (m trappedMachine) Apply(batch []txnlog.Record) error {
	m.pass("Apply")
	return m.StateMachine.Apply(batch)
}

func (m trappedMachine) Digest() uint64 {
	m.pass("Digest")
	return m.StateMachine.Digest()
}

func (m trappedMachine) Snapshot() io.WriterTo {
	m.pass("Snapshot")
	return trappedSnapshot{m.StateMachine.Snapshot(), m.pass}
}

func (m trappedMachine) Restore(r io.Reader) error {
	m.pass("Restore")
	return m.StateMachine.Restore(trappedReader{r, m.pass})
}

type trappedSnapshot struct {
	state io.WriterTo
	pass  func(call string)
}

func (s trappedSnapshot) WriteTo(w io.Writer) (int64, error) {
	s.pass("WriteTo")
	return s.state.WriteTo(w)
}

// A trappedReader reads one byte at a time, so that a restore has many steps.
type trappedReader struct {
	io.Reader
	pass func(call string)
}

func (r trappedReader) Read(p []byte) (int, error) {
	r.pass("each read of Restore")
	return r.Reader.Read(p[:1])
}

type trappedTransport struct {
	transport.Transport
	pass func(call string)
}

func (t trappedTransport) Dial(ctx context.Context, addr string) (net.Conn, error) {
	t.pass("Dial")
	conn, err := t.Transport.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return trappedConn{conn, t.pass}, nil
}

func (t trappedTransport) Listen(addr string) (net.Listener, error) {
	t.pass("Listen")
	l, err := t.Transport.Listen(addr)
	return trappedListener{l, t.pass}, err
}

type trappedListener struct {
	net.Listener
	pass func(call string)
}

func (l trappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.pass("Accept")
	return trappedConn{conn, l.pass}, nil
}

type trappedConn struct {
	net.Conn
	pass func(call string)
}

func (c trappedConn) Read(p []byte) (int, error) {
	c.pass("Read")
	return c.Conn.Read(p)
}

func (c trappedConn) Write(p []byte) (int, error) {
	c.pass("Write")
	return c.Conn.Write(p)
}

func (c trappedConn) Close() error {
	defer c.pass("Close")
	return c.Conn.Close()
}
