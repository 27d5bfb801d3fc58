package mesh

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/base/msgpack"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
)

const (
	readBufferSize = 4 << 10 // larger frames are read in place
	keptBufferSize = 1 << 20
	// contestTime outlasts a dial that has crossed another, and a connection whose peer
	// has gone. Whoever still asks for a connection's place after that is another node.
	contestTime = 5 * time.Second
)

type connection struct {
	net.Conn
	peer      int
	dialledAt string // "" if the other end dialled
	hangUp    context.CancelFunc
	closed    chan struct{} // when Conn is
	ended     chan struct{} // when another may take its place

	// Guarded by the mesh's lock.
	serving bool
	// The latest run of requests for its place.
	contestedSince, contestedAt time.Time
}

// errRedundant ends a handshake because there is a connection already.
var errRedundant = errors.New("already connected")

func (m *Mesh) newConnection(conn net.Conn) *connection {
	ctx, hangUp := context.WithCancel(m.ctx)
	c := &connection{Conn: conn, hangUp: hangUp, closed: make(chan struct{}), ended: make(chan struct{})}
	context.AfterFunc(ctx, func() {
		defer close(c.closed)
		_ = conn.Close() // nothing is left to do about it
	})
	return c
}

// claim makes c the connection to its peer, before this end has said a word on it.
// Both ends dial, so that neither waits for the other's next attempt. When their
// attempts cross, the higher id's wins, and the other never carries a message.
//
// A connection that serves never gives way, or any node with the leader's id could cause
// an election. If its peer has restarted, it soon ends by a reset or by its silence. The
// replica ends it if a probe finds a node with a better claim.
func (m *Mesh) claim(c *connection) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch present := m.conns[c.peer]; {
	case present == nil:
	case c.dialledAt != "":
		return errRedundant
	case present.serving:
		return present.contest()
	case present.dialledAt != "" && m.cfg.ID > c.peer:
		return errRedundant
	default:
		present.hangUp()
	}
	m.conns[c.peer] = c
	return nil
}

// contest returns why another connection may not take c's place.
func (c *connection) contest() error {
	now := time.Now()
	if now.Sub(c.contestedAt) >= contestTime {
		c.contestedSince = now
	}
	if c.contestedAt = now; now.Sub(c.contestedSince) < contestTime {
		return errRedundant
	}
	return fmt.Errorf("node %d is already connected, at %v: %w", c.peer, c.RemoteAddr(), errSharedID)
}

func (m *Mesh) release(c *connection) {
	c.hangUp()
	<-c.closed
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conns[c.peer] == c {
		delete(m.conns, c.peer)
	}
	close(c.ended)
}

// connect returns nil if another connection has taken c's place meanwhile.
func (m *Mesh) connect(c *connection) *replica.Endpoint {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conns[c.peer] != c {
		return nil
	}
	c.serving = true
	return m.replica.Connect(c.peer, c.dialledAt, c.hangUp)
}

// serve carries messages until the connection ends.
func (m *Mesh) serve(c *connection) {
	defer m.release(c)
	if c.SetDeadline(time.Time{}) != nil { // the handshake's
		return
	}
	port := m.connect(c)
	if port == nil {
		return
	}
	defer port.Close()
	introduced := make(chan struct{})
	m.workers.Go(func() {
		defer port.Close()
		send(c.Conn, port, sync.OnceFunc(func() { close(introduced) }))
	})
	if err := receive(c.Conn, port, sync.OnceFunc(func() { m.note(c.peer, nil) })); err != nil {
		m.complain(c.peer, "closed a peer connection", fmt.Errorf("with %v: %w", c.RemoteAddr(), err))
		<-introduced // so that the other end can tell why, too
	}
}

// send calls sent after each batch, and when it ends.
func send(w io.Writer, port *replica.Endpoint, sent func()) {
	defer sent()
	var codec msgpack.Codec
	var messages []core.Message
	var buf []byte
	for {
		if messages = port.Await(messages[:0]); len(messages) == 0 {
			return
		}
		for i, m := range messages {
			buf = appendFrame(buf, &codec, m)
			if len(buf) >= keptBufferSize/2 || i == len(messages)-1 {
				if _, err := w.Write(buf); err != nil {
					return
				}
				buf = buf[:0]
			}
		}
		sent()
		clear(messages)
		if cap(buf) > 2*keptBufferSize {
			buf, codec = nil, msgpack.Codec{}
		}
	}
}

// receive returns an error only if the peer is at fault. It never waits for a
// disk, so heartbeats are not held up behind other messages.
func receive(r io.Reader, port *replica.Endpoint, accepted func()) error {
	frames := frameReader{in: bufio.NewReaderSize(listening{r, port}, readBufferSize)}
	for {
		m, err := frames.next()
		if errors.Is(err, errMalformed) {
			return err
		} else if err != nil {
			return nil
		}
		if err := port.Receive(m); errors.Is(err, replica.ErrEndpointClosed) {
			return nil
		} else if err != nil {
			return err
		}
		accepted()
	}
}

// listening takes any byte for a sign of life.
type listening struct {
	io.Reader
	port *replica.Endpoint
}

func (l listening) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if n > 0 {
		l.port.Heard()
	}
	return n, err
}
