package remote

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/jute"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/internal/wire"
	"github.com/zooid/zooid/session"
)

// writeSize is the most that one write takes, so that a ping waits for little.
const writeSize = 256 << 10

// A link is one connection.
type link struct {
	sock   net.Conn
	frames wire.FrameReader
	heard  atomic.Bool // bytes have come since the last look

	// Guarded by Conn.mu. Replies come in order, except to auth and to pings.
	pending, pendingAuth []*entry
	pingDue              bool
	pingsSent            []time.Time
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.sock.Read(p)
	l.heard.Store(true)
	return n, err
}

// interrupt makes reads and writes fail, and never blocks.
func (l *link) interrupt() { _ = l.sock.SetDeadline(time.Unix(1, 0)) }

func (c *Conn) write(l *link) {
	defer l.interrupt()
	var buf []byte
	for {
		if buf = c.takeOutgoing(l, buf[:0]); len(buf) == 0 {
			return
		}
		if _, err := l.sock.Write(buf); err != nil {
			return
		}
		if cap(buf) > 4*writeSize {
			buf = nil
		}
	}
}

// takeOutgoing waits for something to send, and returns nothing once l has ended.
// While the session is suspended, only pings go.
func (c *Conn) takeOutgoing(l *link, buf []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.link == l && !l.pingDue && (len(c.outgoing) == 0 || !c.state.Live()) {
		c.sendable.Wait()
		// Whoever queued the first request is usually about to queue more.
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	if c.link != l {
		return nil
	}
	if l.pingDue {
		ping := wire.EncodeRequest(&backend.Request{Opcode: proto.OpPing})
		wire.SetXid(ping, wire.XidPing)
		buf, l.pingDue, l.pingsSent = append(buf, ping...), false, append(l.pingsSent, time.Now())
	}
	for c.state.Live() && len(c.outgoing) > 0 && len(buf) < writeSize {
		e := shift(&c.outgoing)
		switch e.call.Opcode {
		case proto.OpAuth:
			e.xid, l.pendingAuth = wire.XidAuth, append(l.pendingAuth, e)
		case proto.OpSetWatches:
			e.xid, l.pending = wire.XidSetWatches, append(l.pending, e)
		default:
			c.xid = c.xid%math.MaxInt32 + 1 // the negative ones are reserved
			e.xid, l.pending = c.xid, append(l.pending, e)
		}
		wire.SetXid(e.frame, e.xid)
		buf = append(buf, e.frame...)
	}
	return buf
}

func shift(queue *[]*entry) *entry {
	e := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return e
}

func (c *Conn) read(l *link) error {
	for {
		frame, err := l.frames.Next()
		if err == nil {
			err = c.receive(l, frame)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Conn) receive(l *link, frame []byte) error {
	r := jute.NewReader(frame)
	h := wire.ReadReplyHeader(&r)
	c.mu.Lock()
	defer c.mu.Unlock()
	queue := &l.pending
	switch err := h.Code.Err(); {
	case c.link != l:
		return net.ErrClosed
	case r.Err() != nil:
		return r.Err()
	case errors.Is(err, session.ErrMoved), errors.Is(err, session.ErrExpired):
		return err // the next handshake will tell
	case h.Xid == wire.XidEvent:
		return c.receiveEvent(&r, h.Zxid)
	case h.Xid == wire.XidPing:
		if len(l.pingsSent) > 0 && err == nil {
			c.confirm(l.pingsSent[0])
			l.pingsSent = l.pingsSent[1:]
		}
		return err
	case h.Xid == wire.XidAuth:
		queue = &l.pendingAuth
	}
	if len(*queue) == 0 || (*queue)[0].xid != h.Xid {
		return fmt.Errorf("the server answered request %d out of turn", h.Xid)
	}
	if call := (*queue)[0].call; h.Code == 0 {
		if err := wire.ReadReply(&r, call); err != nil {
			call.Response = backend.Response{}
			return err
		}
	}
	c.lastZxid = max(c.lastZxid, h.Zxid)
	c.answer(shift(queue), h)
	return nil
}

func (c *Conn) answer(e *entry, h wire.ReplyHeader) {
	call := e.call
	if call.Zxid = h.Zxid; h.Code != 0 {
		call.Err = h.Code.Err()
	}
	c.cfg.Chroot.inward(call)
	c.register(call)
	closed := call.Opcode == proto.OpCloseSession
	if call.Opcode == proto.OpAuth && call.Err == nil && !slices.ContainsFunc(c.credentials, func(f []byte) bool { return bytes.Equal(f, e.frame) }) {
		c.credentials = append(c.credentials, e.frame)
	}
	if c.complete(e, nil); closed {
		c.end(backend.Closed, backend.ErrClosed)
	}
}

// dropLink settles what was sent and not answered. A write's outcome is unknown. A
// read is sent again, unless a later write may have got through, which it must not see.
func (c *Conn) dropLink(cause error) {
	l := c.link
	if l == nil {
		return
	}
	c.link = nil
	l.interrupt()
	c.sendable.Broadcast()
	lost := len(l.pending)
	for lost > 0 && !l.pending[lost-1].call.Opcode.IsWrite() {
		lost--
	}
	c.outgoing = slices.Concat(l.pendingAuth, l.pending[lost:], c.outgoing)
	for _, e := range l.pending[:lost] {
		if e.call.Opcode.IsWrite() {
			c.complete(e, fmt.Errorf("%w: %w", backend.ErrOutcomeUnknown, cause))
		} else {
			c.complete(e, cause)
		}
	}
	c.breakStreams(cause)
	// The next connection gets its own watches and credentials. It also gets every
	// barrier again, since the reads behind one may now meet a server that lags.
	c.failOutgoing(cause, func(e *entry) bool { return e.own })
	if slices.ContainsFunc(c.outgoing, func(e *entry) bool { return e.call.Linearizable }) {
		c.outgoing = slices.Insert(c.outgoing, 0, c.newOwnEntry(syncRequest(), nil))
	}
	if c.state == backend.Suspended {
		c.failReads()
	}
}
