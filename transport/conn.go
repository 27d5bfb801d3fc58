package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn is one end of an in-memory connection.
type conn struct {
	host *host
	addr address
	peer *conn

	mu      *sync.Mutex // shared with peer; guards the fields below and both streams
	in, out *stream
	err     error // set once this end has been closed or reset
	writing bool  // a Write is in progress, so other writes must wait

	readDeadline, writeDeadline time.Time
}

// newPipe returns the dialler's end and the listener's end of a new connection. out is the route from the
// dialler to the listener, and back is the reverse route.
func newPipe(dialler *host, l *listener, out, back route) (near, far *conn) {
	near = &conn{
		host: dialler,
		addr: address(dialler.name),
		mu:   new(sync.Mutex),
		in:   &stream{route: back},
		out:  &stream{route: out},
	}
	far = &conn{host: l.host, addr: l.addr, mu: near.mu, in: near.out, out: near.in}
	near.peer, far.peer = far, near
	return near, far
}

func (c *conn) LocalAddr() net.Addr  { return c.addr }
func (c *conn) RemoteAddr() net.Addr { return c.peer.addr }
func (c *conn) direction() direction { return direction{c.host.name, c.peer.host.name} }

func (c *conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		c.in.deliver()
		switch {
		case c.err != nil:
			return 0, c.peer.addr.failure("read", c.err)
		case passed(c.readDeadline):
			return 0, c.peer.addr.failure("read", os.ErrDeadlineExceeded)
		case c.in.arrived > 0 || len(p) == 0:
			return c.in.take(p), nil
		case c.in.ended() && c.in.aborted:
			return 0, c.peer.addr.failure("read", syscall.ECONNRESET)
		case c.in.ended():
			return 0, io.EOF
		}
		c.in.readable.wait(c.mu, earliest(c.readDeadline, c.in.nextArrival()), nil)
	}
}

func (c *conn) Write(p []byte) (n int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.awaitWrite(func() bool { return !c.writing }); err != nil {
		return 0, err
	}
	c.writing = true
	n = c.out.put(p)
	for n < len(p) {
		if err = c.awaitWrite(c.out.hasSpace); err != nil {
			break
		}
		n += c.out.put(p[n:])
	}
	c.writing = false
	c.out.writable.broadcast()
	return n, err
}

// awaitWrite waits until ready returns true. It returns an error if the write can no longer succeed.
func (c *conn) awaitWrite(ready func() bool) error {
	for {
		c.in.deliver() // a Close by the peer arrives on the incoming stream
		switch {
		case c.err != nil:
			return c.peer.addr.failure("write", c.err)
		case passed(c.writeDeadline):
			return c.peer.addr.failure("write", os.ErrDeadlineExceeded)
		case c.in.ended():
			return c.peer.addr.failure("write", syscall.EPIPE)
		case ready():
			return nil
		}
		c.out.writable.wait(c.mu, earliest(c.writeDeadline, c.in.nextArrival()), nil)
	}
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error {
	return c.setDeadline(&c.readDeadline, t, &c.in.readable)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.setDeadline(&c.writeDeadline, t, &c.out.writable)
}

func (c *conn) setDeadline(deadline *time.Time, t time.Time, waiters *signal) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed() {
		return c.peer.addr.failure("set", net.ErrClosed)
	}
	*deadline = t
	waiters.broadcast()
	return nil
}

func (c *conn) closed() bool { return errors.Is(c.err, net.ErrClosed) }

func (c *conn) Close() error {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed() {
		return c.peer.addr.failure("close", net.ErrClosed)
	}
	c.stop(net.ErrClosed)
	return nil
}

// reset breaks this end at once. The peer sees the reset when it arrives over the route. The caller must hold
// the network's mutex.
func (c *conn) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out.abort()
	c.stop(syscall.ECONNRESET)
}

// stop makes every later call on this end fail with cause, and ends the outgoing stream. The caller must hold
// the network's mutex and c.mu.
func (c *conn) stop(cause error) {
	delete(c.host.network.conns, c)
	c.err = cause
	c.out.finish()
	c.wakeAll()
}

func (c *conn) setRoutes(in, out route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.in.setRoute(in)
	c.out.setRoute(out)
	c.wakeAll()
}

func (c *conn) wakeAll() {
	for _, s := range [...]*stream{c.in, c.out} {
		s.readable.broadcast()
		s.writable.broadcast()
	}
}
