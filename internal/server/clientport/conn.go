package clientport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/internal/base/netaddr"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/zk/wire"
)

// farewellTimeout is how long a connection that is ending has to take its last replies.
const farewellTimeout = time.Second

// A conn is one client's connection. One goroutine reads and submits its requests, and
// another encodes and writes what the pipeline hands back.
type conn struct {
	server *Server
	sock   net.Conn
	host   string
	opened time.Time
	ctx    context.Context
	cancel context.CancelFunc
	frames wire.FrameReader
	outbox outbox
	stats  stats

	session  atomic.Pointer[pipeline.Session]
	attached chan struct{} // rung by a change of state

	// These are for the overseer.
	received, sent                         atomic.Int64 // bytes
	keptSince                              atomic.Int64 // how long after it opened its latest wait began
	isArriving, waitsToArrive, waitsToList atomic.Bool

	// These belong to the reader.
	saslNonce string // of the challenge that is out, if any
	readAt    time.Time
	backup    backupStream
}

func newConn(s *Server, sock net.Conn) *conn {
	c := &conn{server: s, sock: sock, host: netaddr.RemoteHost(sock), opened: time.Now(), attached: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	c.frames = wire.FrameReader{In: (*heardReader)(c), Limit: min(s.MaxRequestSize, maxHandshakeSize)}
	c.outbox.init(s.strain)
	return c
}

// A heardReader takes any byte for a sign of life.
type heardReader conn

func (c *heardReader) Read(p []byte) (int, error) {
	n, err := c.sock.Read(p)
	c.readAt = time.Now()
	c.received.Add(int64(n))
	if s := c.session.Load(); s != nil && n > 0 {
		s.Touch()
	}
	return n, err
}

func (c *conn) serve() {
	defer c.abort()
	defer c.outbox.discard()
	greeted, err := c.greet()
	if s := c.session.Load(); s != nil {
		defer s.Detach()
	}
	var writer sync.WaitGroup
	if greeted {
		c.frames.Limit = c.server.MaxRequestSize
		writer.Go(c.write)
		// After a request that ends the connection, the writer ends it in its turn.
		if err = c.read(); err != nil {
			c.finish()
		}
	} else {
		c.hangUp()
	}
	c.explain(greeted, err)
	// Closing with input unread would reset the connection, and could take the last
	// reply with it.
	_, _ = io.Copy(io.Discard, c.sock)
	c.finish()
	writer.Wait()
}

// explain logs the limit that has ended the connection, if any did.
func (c *conn) explain(greeted bool, err error) {
	switch s := c.server; {
	case c.outbox.overflow():
		s.warnings.Warn("dropped a client that left too many events and replies unread", "client", c.host, "limit", maxHeldBytes)
	case errors.Is(err, wire.ErrFrameSize) && greeted:
		s.warnings.Warn("dropped a client: see MaxRequestSize (jute.maxbuffer)", "client", c.host, "error", err)
	case errors.Is(err, wire.ErrFrameSize):
		s.warnings.Warn("dropped a connection that does not speak ZooKeeper's protocol, or speaks TLS on a plain port", "client", c.host)
	case errors.Is(err, os.ErrDeadlineExceeded) && !greeted:
		s.warnings.Warn("dropped a connection that sent no handshake in time", "client", c.host, "limit", handshakeTimeout)
	}
}

// finish lets the writer send what is queued and hang up. It never blocks.
func (c *conn) finish() {
	if c.outbox.close() {
		c.cancel()
		_ = c.sock.SetWriteDeadline(time.Now().Add(farewellTimeout))
	}
}

// hangUp tells the client that nothing more will come, and bounds the wait for its end.
func (c *conn) hangUp() {
	_ = c.sock.SetDeadline(time.Now().Add(farewellTimeout))
	if half, ok := c.sock.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		_ = c.sock.Close()
	}
}

func (c *conn) abort() {
	c.finish()
	sock := c.sock
	if secure, ok := sock.(*tls.Conn); ok {
		sock = secure.NetConn() // TLS would wait for a stuck client, whatever the deadline
	}
	_ = sock.Close()
}

// stateChanged is the session's backend.Listener. A client that is not vouched for
// must go and find a node that can.
func (c *conn) stateChanged(state backend.State, _ error) {
	select {
	case c.attached <- struct{}{}:
	default:
	}
	if !state.Live() {
		c.finish()
	}
}

// Notify implements [backend.Watcher].
func (c *conn) Notify(e *backend.Event) {
	if e.Kind == backend.Change {
		c.put(outgoing{event: e.Type, zxid: e.Zxid, path: e.Path})
	}
}

func (c *conn) put(o outgoing) {
	if dropped := c.outbox.put(o); dropped {
		c.session.Load().RevokeLease() // or the applier would go on with its parked reads
		c.finish()
	}
}
