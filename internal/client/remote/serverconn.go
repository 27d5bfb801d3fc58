package remote

import (
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/watch"
)

// maxSends keeps a request that makes every server hang up from doing so for ever.
const maxSends = 3

// A link is one connection.
type link struct {
	addr   string
	sock   net.Conn
	frames wire.FrameReader
	heard  atomic.Bool // bytes have come since the last look

	// The rest is guarded by Conn.mu.
	pending []*entry // answered in order
	// writeErr ends the link at the next look, so that replies on their way still count.
	writeErr error
	// pings holds when each unanswered ping fell due, which is no later than it was sent.
	pings   []time.Time
	pingDue bool // the last of them is still to be sent
	// lasting holds the server's persistent and recursive watches, as of the last request
	// sent. surplus holds the paths where it may have a watch that nobody wants.
	lasting map[string]watch.Mode
	surplus map[string]bool
}

func newLink(addr string, sock net.Conn) *link {
	l := &link{addr: addr, sock: sock, lasting: map[string]watch.Mode{}, surplus: map[string]bool{}}
	l.frames = wire.FrameReader{In: l, Limit: maxHandshakeSize}
	return l
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.sock.Read(p)
	if n > 0 {
		l.heard.Store(true)
	}
	return n, err
}

// interrupt makes reads and writes fail, and never blocks.
func (l *link) interrupt() { _ = l.sock.SetDeadline(time.Unix(1, 0)) }

// close leaves out the farewell of TLS, which waits seconds for a server that is stuck.
func (l *link) close() {
	sock := l.sock
	if secure, ok := sock.(*tls.Conn); ok {
		sock = secure.NetConn()
	}
	_ = sock.Close() // nothing is left to do about it
}

// failLink gives up the connection, for another.
func (c *Conn) failLink(err error) {
	c.troubles.note(c.link.addr, err)
	// Its kind is not the caller's business, and could be taken for the call's own error.
	c.dropLink(fmt.Errorf("%w: the connection to %q has failed: %s", backend.ErrConnectionLost, c.link.addr, err.Error()))
}

// changesTree leaves out the two writes that may safely be made twice.
func changesTree(e *entry) bool {
	op := e.call.Opcode
	return op.IsWrite() && op != zkops.OpAuth && op != zkops.OpCloseSession || op == zkops.OpReconfig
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
	repeatableFrom := len(l.pending)
	for repeatableFrom > 0 && !changesTree(l.pending[repeatableFrom-1]) {
		repeatableFrom--
	}
	var again []*entry
	for i, e := range l.pending {
		switch {
		case changesTree(e):
			c.complete(e, fmt.Errorf("%w: %w", backend.ErrOutcomeUnknown, cause))
		case e.sends < maxSends && (i >= repeatableFrom || e.call.Opcode == zkops.OpAuth):
			again = append(again, e)
		default:
			c.complete(e, cause)
		}
	}
	c.outgoing = slices.Concat(again, c.outgoing)
	c.breakStreams(cause)
	c.failOutgoing(cause, func(e *entry) bool { return e.own })
	if c.state == backend.Suspended {
		c.failReads()
	}
}
