package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/internal/proto"
	"github.com/zooid/zooid/internal/wire"
)

const (
	// The pause after a lap in which no server answered doubles between these.
	minPause, maxPause = 20 * time.Millisecond, time.Second
	// maxReplySize has room for the names of some millions of children.
	maxReplySize = 256 << 20
	// steadyAfter is how long a connection must last for the pause to start afresh.
	steadyAfter = time.Second
)

func (c *Conn) keepConnected() {
	for pause := minPause; c.ctx.Err() == nil; {
		addr, lapped := c.cfg.Hosts.Next()
		if lapped {
			c.mu.Lock()
			c.suspend() // nobody answers, so there is no reason to wait for the lapse
			pause = min(pause, c.timeout/8)
			c.mu.Unlock()
			c.sleep(pause/2 + rand.N(pause/2+1))
			pause = min(2*pause, maxPause)
		}
		l, err := c.connect(addr)
		if err != nil {
			c.mu.Lock()
			if c.ctx.Err() == nil {
				c.trouble = fmt.Errorf("server %q: %w", addr, err)
			}
			c.mu.Unlock()
			continue
		}
		c.cfg.Hosts.Connected()
		began := time.Now()
		if c.serve(l); time.Since(began) > steadyAfter {
			pause = minPause
		} else { // a server that takes us and drops us must not make us spin
			c.sleep(pause)
			pause = min(2*pause, maxPause)
		}
	}
}

func (c *Conn) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-c.ctx.Done():
	}
}

// connect opens or resumes the session on one server.
func (c *Conn) connect(addr string) (*link, error) {
	c.mu.Lock()
	hello := wire.Handshake{LastZxid: c.lastZxid, Timeout: c.timeout, Session: c.id, Password: c.password, HasReadOnly: true}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, max(hello.Timeout/3, 250*time.Millisecond))
	defer cancel()
	sock, err := c.cfg.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	l := &link{sock: sock}
	l.frames = wire.FrameReader{In: l, Limit: maxReplySize}
	keep := context.AfterFunc(ctx, l.interrupt)
	sentAt := time.Now()
	reply, err := l.greet(hello)
	if !keep() {
		err = errors.Join(err, ctx.Err())
	}
	if err == nil {
		err = c.adopt(l, reply, sentAt)
	}
	if err != nil {
		_ = sock.Close() // the first error is the one to report
		return nil, err
	}
	return l, nil
}

func (l *link) greet(hello wire.Handshake) (wire.Handshake, error) {
	if _, err := l.sock.Write(hello.AppendRequest(nil)); err != nil {
		return wire.Handshake{}, err
	}
	frame, err := l.frames.Next()
	if err != nil {
		return wire.Handshake{}, fmt.Errorf("no answer to the handshake, as from a server without a quorum: %w", err)
	}
	return wire.ReadHandshakeReply(frame)
}

// adopt makes l the connection. Credentials go first and then watches, ahead of any
// request that has been waiting.
func (c *Conn) adopt(l *link, reply wire.Handshake, sentAt time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.state.Final():
		return net.ErrClosed
	case reply.Timeout <= 0 && c.id == 0:
		return errors.New("the server refused a new session")
	case reply.Timeout <= 0 || c.id != 0 && reply.Session != c.id:
		c.end(backend.Expired, backend.ErrSessionExpired)
		return backend.ErrSessionExpired
	}
	first := c.id == 0
	c.link, c.id, c.password, c.timeout, c.trouble = l, reply.Session, reply.Password, reply.Timeout, nil
	c.outgoing = append(append(c.credentialEntries(), c.watchEntries()...), c.outgoing...)
	if c.confirm(sentAt); first {
		c.workers.Go(c.watchTime)
	}
	return nil
}

func (c *Conn) credentialEntries() (entries []*entry) {
	for _, frame := range c.credentials {
		e := c.newOwnEntry(backend.Request{Opcode: proto.OpAuth}, nil)
		e.frame = frame
		entries = append(entries, e)
	}
	return entries
}

func (c *Conn) serve(l *link) {
	var writer sync.WaitGroup
	writer.Go(func() { c.write(l) })
	err := c.read(l)
	c.mu.Lock()
	if c.link == l {
		c.trouble = err
		c.dropLink(fmt.Errorf("%w: the connection to %v has failed: %v", backend.ErrConnectionLost, l.sock.RemoteAddr(), err)) //nolint:errorlint // its kind is not the caller's business
	}
	c.mu.Unlock()
	writer.Wait()
	_ = l.sock.Close() // nothing is left to do about it
}
