package mesh

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"

	"github.com/zooid/zooid/internal/core"
	"github.com/zooid/zooid/internal/pack"
	"github.com/zooid/zooid/internal/replica"
)

const (
	readBufferSize = 4 << 10 // larger frames are read in place
	keptBufferSize = 1 << 20
)

type connection struct {
	conn         net.Conn
	peer, dialer int
	hangUp       context.CancelFunc
	closed       chan struct{} // when conn is
	ended        chan struct{} // when another may take its place
}

// open runs the handshake. expected is 0 if the other end dialled.
func (m *Mesh) open(conn net.Conn, expected int) (*connection, error) {
	ctx, hangUp := context.WithCancel(m.ctx)
	c := &connection{conn: conn, dialer: m.cfg.ID, hangUp: hangUp, closed: make(chan struct{}), ended: make(chan struct{})}
	context.AfterFunc(ctx, func() {
		defer close(c.closed)
		_ = conn.Close() // nothing is left to do about it
	})
	var err error
	if c.peer, err = greet(conn, m.cfg.ID, expected); err != nil {
		c.close()
		return nil, err
	}
	if expected == 0 {
		c.dialer = c.peer
	}
	return c, nil
}

func (c *connection) close() {
	c.hangUp()
	<-c.closed
}

// adopt makes c the connection to its peer, unless there is a better one. Both
// ends dial, so that neither waits for the other's next attempt, and both keep
// the connection that the higher id dialled.
func (m *Mesh) adopt(c *connection) *replica.Port {
	m.mu.Lock()
	defer m.mu.Unlock()
	if present := m.conns[c.peer]; present != nil && present.dialer > c.dialer {
		return nil
	}
	m.conns[c.peer] = c
	delete(m.troubles, c.peer)
	return m.replica.Connect(c.peer, c.hangUp)
}

// serve carries messages until the connection ends.
func (m *Mesh) serve(c *connection) {
	defer close(c.ended)
	defer c.close()
	port := m.adopt(c)
	if port == nil {
		return
	}
	m.workers.Go(func() {
		defer port.Close()
		send(c.conn, port)
	})
	if err := receive(c.conn, port); err != nil {
		m.complain(c.peer, "closed a peer connection", err)
	}
	port.Close()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conns[c.peer] == c {
		delete(m.conns, c.peer)
	}
}

func send(w io.Writer, port *replica.Port) {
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
