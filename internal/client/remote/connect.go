package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
)

const (
	// The pause after a lap in which no server answered doubles between these.
	minPause, maxPause = 20 * time.Millisecond, time.Second
	// longestLap ends a lap for a host provider that never does.
	longestLap = 64
	// An attempt gets a third of the session's timeout, within these.
	minAttempt, maxAttempt = 250 * time.Millisecond, 10 * time.Second
	// steadyAfter is how long a connection must last for the pause to start afresh.
	steadyAfter = time.Second
	// maxReplySize has room for the names of some millions of children.
	maxHandshakeSize, maxReplySize = 1 << 10, 256 << 20
)

var errNoAnswer = errors.New("no answer")

func (c *Conn) keepConnected() {
	pause, failures := minPause, 0
	for c.ctx.Err() == nil {
		addr, lapped := c.cfg.Hosts.Next()
		if lapped || failures == longestLap {
			c.mu.Lock()
			c.suspend() // nobody answers, so there is no reason to wait for the lapse
			c.mu.Unlock()
			pause, failures = c.backOff(pause), 0
		}
		l := c.try(addr)
		if l == nil {
			failures++
			continue
		}
		c.cfg.Hosts.Connected()
		began := time.Now()
		if c.serve(l); time.Since(began) > steadyAfter {
			pause = minPause
		} else { // a server that takes us and drops us must not make us spin
			pause = c.backOff(pause)
		}
		failures = 0
	}
}

// backOff waits, never for much of the session's life, and returns the next pause.
func (c *Conn) backOff(pause time.Duration) time.Duration {
	_, timeout := c.Negotiated()
	wait := max(min(pause, timeout/8), minPause)
	select {
	case <-time.After(wait/2 + rand.N(wait/2)):
	case <-c.ctx.Done():
	}
	return min(2*pause, maxPause)
}

// try returns nil, and notes why, unless the server has taken the session.
func (c *Conn) try(addr string) *link {
	if c.ctx.Err() != nil {
		return nil
	}
	c.mu.Lock()
	hello := wire.Handshake{LastZxid: c.seenZxid, Timeout: c.timeout, Session: c.id, Password: c.password, HasReadOnly: true}
	if c.troubles.index(addr) < 0 {
		c.troubles.note(addr, errNoAnswer) // for whoever gives up meanwhile
	}
	c.mu.Unlock()
	l, err := c.connect(addr, hello)
	if err != nil && c.ctx.Err() == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.troubles.note(addr, err)
	}
	return l
}

// connect opens or resumes the session on one server.
func (c *Conn) connect(addr string, hello wire.Handshake) (*link, error) {
	patience := min(max(hello.Timeout/3, minAttempt), maxAttempt)
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	sock, err := c.cfg.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	l := newLink(addr, sock)
	keep := context.AfterFunc(ctx, l.interrupt)
	sentAt := time.Now()
	reply, err := l.greet(hello)
	if !keep() {
		err = fmt.Errorf("%w to the handshake in %v", errNoAnswer, patience.Round(time.Millisecond))
	}
	if err == nil {
		err = c.adopt(l, reply, sentAt)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *link) greet(hello wire.Handshake) (wire.Handshake, error) {
	// A server that has hung up under the write may have said why, as TLS does.
	_, writeErr := l.sock.Write(hello.AppendRequest(nil))
	frame, err := l.frames.Next()
	switch {
	case writeErr != nil && errors.Is(err, writeErr):
		return wire.Handshake{}, err
	case errors.Is(err, wire.ErrFrameSize):
		return wire.Handshake{}, fmt.Errorf("the answer is not in ZooKeeper's protocol: %w", err)
	case err != nil:
		return wire.Handshake{}, fmt.Errorf("it hung up, as one does that has no quorum, is full or expects TLS: %w", err)
	}
	l.frames.Limit = maxReplySize
	return wire.ReadHandshakeReply(frame)
}

// adopt makes l the connection. Credentials go first and then watches, ahead of any
// request that has been waiting.
func (c *Conn) adopt(l *link, reply wire.Handshake, sentAt time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := c.id == 0
	switch granted := reply.Timeout > 0 && reply.Session != 0; {
	case c.state.Final():
		return net.ErrClosed
	case first && !granted:
		return errors.New("it refused a new session")
	case !first && (!granted || reply.Session != c.id):
		c.end(backend.Expired, backend.ErrSessionExpired)
		return backend.ErrSessionExpired
	}
	c.link, c.id, c.password, c.troubles = l, reply.Session, reply.Password, nil
	c.outgoing = slices.Concat(c.credentialEntries(), c.watchEntries(), c.outgoing)
	if c.confirm(sentAt, reply.Timeout); first {
		c.workers.Go(c.watchTime)
	}
	return nil
}

func (c *Conn) credentialEntries() (entries []*entry) {
	for _, frame := range c.credentials {
		e := c.newOwnEntry(backend.Request{Opcode: zkops.OpAuth}, nil)
		e.frame = frame
		entries = append(entries, e)
	}
	return entries
}

func (c *Conn) serve(l *link) {
	var writer sync.WaitGroup
	writer.Go(func() {
		err := c.write(l)
		c.mu.Lock()
		defer c.mu.Unlock()
		l.writeErr = err
	})
	err := c.read(l)
	c.mu.Lock()
	if c.link == l {
		c.failLink(err)
	}
	c.mu.Unlock()
	l.close()
	writer.Wait()
}
