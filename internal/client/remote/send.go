package remote

import (
	"math"
	"runtime"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// writeSize is the most that one write takes, so that a ping waits for little.
const writeSize = 256 << 10

// write returns nil once l has ended.
func (c *Conn) write(l *link) error {
	var buf []byte
	for {
		if buf = c.takeOutgoing(l, buf[:0]); len(buf) == 0 {
			return nil
		}
		if _, err := l.sock.Write(buf); err != nil {
			return err
		}
		if cap(buf) > 4*writeSize {
			buf = nil
		}
	}
}

// takeOutgoing waits for something to send, and returns nothing once l has ended.
func (c *Conn) takeOutgoing(l *link, buf []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.link == l && !l.pingDue && !c.maySend(l) {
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
		ping := wire.EncodeRequest(&backend.Request{Opcode: zkops.OpPing})
		wire.SetXid(ping, wire.XidPing)
		buf, l.pingDue = append(buf, ping...), false
	}
	// All of a batch was submitted before any of it leaves, so one sync serves it. A read
	// that is sent again gets another, since it may now meet a server that lags.
	for synced := false; c.maySend(l) && len(buf) < writeSize; {
		e := shift(&c.outgoing)
		if e.call.Linearizable && !synced {
			barrier := c.newOwnEntry(backend.Request{Opcode: zkops.OpSync, Op: tree.Op{Path: "/"}}, nil)
			buf, synced = c.send(l, buf, barrier), true
		}
		buf = c.send(l, buf, e)
	}
	return buf
}

// maySend holds everything back while the session is suspended. It also holds back a
// credential until its turn, since ZooKeeper would let it overtake.
func (c *Conn) maySend(l *link) bool {
	if !c.state.Live() || len(c.outgoing) == 0 {
		return false
	}
	return c.outgoing[0].call.Opcode != zkops.OpAuth || len(l.pending) == 0 || l.pending[len(l.pending)-1].call.Opcode == zkops.OpAuth
}

func (c *Conn) send(l *link, buf []byte, e *entry) []byte {
	switch e.call.Opcode {
	case zkops.OpAuth:
		e.xid = wire.XidAuth
	case zkops.OpSetWatches:
		e.xid = wire.XidSetWatches
	default:
		c.xid = c.xid%math.MaxInt32 + 1 // the negative ones are reserved
		e.xid = c.xid
	}
	l.fitWatch(e)
	wire.SetXid(e.frame, e.xid)
	e.sends++
	l.pending = append(l.pending, e)
	return append(buf, e.frame...)
}

func shift(queue *[]*entry) *entry {
	e := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return e
}
