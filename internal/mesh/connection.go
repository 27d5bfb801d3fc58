package mesh

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/zooid/zooid/internal/core"
	"github.com/zooid/zooid/internal/pack"
	"github.com/zooid/zooid/internal/replica"
)

const (
	readBufferSize = 4 << 10 // larger frames are read in place
	keptBufferSize = 1 << 20
)

type connection struct {
	conn    net.Conn
	peer    int
	dialled bool // by this end
	hangUp  context.CancelFunc
	closed  chan struct{} // when conn is
	ended   chan struct{} // when another may take its place
}

// errRedundant ends a handshake because there is a connection already.
var errRedundant = errors.New("already connected")

// open runs the handshake. expected is 0 if the other end dialled.
func (m *Mesh) open(conn net.Conn, expected int) (*connection, error) {
	ctx, hangUp := context.WithCancel(m.ctx)
	c := &connection{conn: conn, hangUp: hangUp, closed: make(chan struct{}), ended: make(chan struct{})}
	context.AfterFunc(ctx, func() {
		defer close(c.closed)
		_ = conn.Close() // nothing is left to do about it
	})
	err := greet(conn, m.cfg.ID, expected, func(peer int) error {
		c.peer, c.dialled = peer, expected != 0
		return m.claim(c)
	})
	if err != nil {
		m.release(c)
		return nil, err
	}
	return c, nil
}

// claim makes c the connection to its peer, before this end has said a word on it.
// Both ends dial, so that neither waits for the other's next attempt. When their
// attempts cross, the higher id's wins, and the other never carries a message.
func (m *Mesh) claim(c *connection) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if present := m.conns[c.peer]; present != nil {
		if c.dialled || present.dialled && m.cfg.ID > c.peer {
			return errRedundant
		}
		present.hangUp()
	}
	m.conns[c.peer] = c
	return nil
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
func (m *Mesh) connect(c *connection) *replica.Port {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conns[c.peer] != c {
		return nil
	}
	delete(m.troubles, c.peer)
	return m.replica.Connect(c.peer, c.hangUp)
}

// serve carries messages until the connection ends.
func (m *Mesh) serve(c *connection) {
	defer m.release(c)
	port := m.connect(c)
	if port == nil {
		return
	}
	defer port.Close()
	spoken := make(chan struct{})
	m.workers.Go(func() {
		defer port.Close()
		spoke := sync.OnceFunc(func() { close(spoken) })
		defer spoke()
		send(c.conn, port, spoke)
	})
	if err := receive(c.conn, port); err != nil {
		m.complain(c.peer, "closed a peer connection", err)
		<-spoken // a node of another cluster learns from our first status why it is refused
	}
}

// send calls spoke after each batch.
func send(w io.Writer, port *replica.Port, spoke func()) {
	var codec pack.Codec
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
		spoke()
		clear(messages)
		if cap(buf) > 2*keptBufferSize {
			buf, codec = nil, pack.Codec{}
		}
	}
}

// receive returns an error only if the peer is at fault. It never waits for a
// disk, so heartbeats are not held up behind other messages.
func receive(r io.Reader, port *replica.Port) error {
	frames := frameReader{in: bufio.NewReaderSize(listening{r, port}, readBufferSize)}
	for {
		m, err := frames.next()
		if errors.Is(err, errMalformed) {
			return err
		} else if err != nil {
			return nil
		}
		if err := port.Receive(m); errors.Is(err, replica.ErrPortClosed) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// listening takes any byte for a sign of life.
type listening struct {
	io.Reader
	port *replica.Port
}

func (l listening) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if n > 0 {
		l.port.Heard()
	}
	return n, err
}
