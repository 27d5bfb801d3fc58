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

	"github.com/zooid/zooid/internal/base/sleep"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
)

const (
	// A lap is one attempt at every server. After a lap in which no server answered, the client backs off. The delay
	// doubles each time, from minBackOff to maxBackOff.
	minBackOff = 20 * time.Millisecond
	maxBackOff = time.Second
	// maxAttemptsPerLap forces a back-off after this many failures, in case the host provider never reports a lap.
	maxAttemptsPerLap = 64
	// The timeout of one attempt is a third of the session's timeout, within these bounds.
	minAttemptTimeout = 250 * time.Millisecond
	maxAttemptTimeout = 10 * time.Second
	// stableAfter is how long a connection must last for the back-off to return to its minimum.
	stableAfter = time.Second

	maxHandshakeSize = 1 << 10
	// maxReplySize is large enough for the names of a few million children.
	maxReplySize = 256 << 20
)

var errNoAnswer = errors.New("no answer")

// keepConnected connects to one server after another, and serves each connection until it breaks. It returns when the
// session has ended.
func (c *Conn) keepConnected() {
	delay := minBackOff
	failures := 0
	for c.ctx.Err() == nil {
		addr, lapped := c.cfg.Hosts.Next()
		if lapped || failures == maxAttemptsPerLap {
			c.mu.Lock()
			c.suspend() // No server answers, so there is no reason to wait for the lease to expire.
			c.mu.Unlock()
			delay = c.backOff(delay)
			failures = 0
		}
		sc := c.tryServer(addr)
		if sc == nil {
			failures++
			continue
		}
		c.cfg.Hosts.Connected()
		began := time.Now()
		c.serve(sc)
		if time.Since(began) > stableAfter {
			delay = minBackOff
		} else { // A server that accepts the session and then drops it must not make this loop spin.
			delay = c.backOff(delay)
		}
		failures = 0
	}
}

// backOff sleeps for up to delay, with jitter, and returns the next delay. The sleep is also limited to an eighth of the
// session's timeout, to leave time for more attempts before the session expires. The caller must not hold c.mu.
func (c *Conn) backOff(delay time.Duration) time.Duration {
	_, timeout := c.Negotiated()
	wait := max(min(delay, timeout/8), minBackOff)
	sleep.For(c.ctx, wait/2+rand.N(wait/2))
	return min(2*delay, maxBackOff)
}

// tryServer returns a connection to addr on which the server has accepted the session. If the attempt fails, tryServer
// records the error in c.lastErrors and returns nil.
func (c *Conn) tryServer(addr string) *serverConn {
	if c.ctx.Err() != nil {
		return nil
	}
	c.mu.Lock()
	hello := wire.Handshake{
		LastZxid:    c.seenZxid,
		Timeout:     c.timeout,
		Session:     c.id,
		Password:    c.password,
		HasReadOnly: true,
	}
	if c.lastErrors.index(addr) < 0 {
		c.lastErrors.record(addr, errNoAnswer) // Explain reports this if the caller gives up during the attempt.
	}
	c.mu.Unlock()
	sc, err := c.connect(addr, hello)
	if err != nil && c.ctx.Err() == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.lastErrors.record(addr, err)
	}
	return sc
}

// connect opens or resumes the session on one server. The caller must not hold c.mu.
func (c *Conn) connect(addr string, hello wire.Handshake) (*serverConn, error) {
	timeout := min(max(hello.Timeout/3, minAttemptTimeout), maxAttemptTimeout)
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	sock, err := c.cfg.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	sc := newServerConn(addr, sock)
	stopInterrupt := context.AfterFunc(ctx, sc.interrupt)
	sentAt := c.cfg.Clock()
	reply, err := sc.handshake(hello)
	if inTime := stopInterrupt(); !inTime {
		err = fmt.Errorf("%w to the handshake in %v", errNoAnswer, timeout.Round(time.Millisecond))
	}
	if err == nil {
		err = c.adopt(sc, reply, sentAt)
	}
	if err != nil {
		sc.close()
		return nil, err
	}
	return sc, nil
}

// handshake sends hello and returns the server's reply.
func (sc *serverConn) handshake(hello wire.Handshake) (wire.Handshake, error) {
	// Read even if the write fails: a server that closed the connection may have sent the reason first, as TLS does.
	_, writeErr := sc.sock.Write(hello.AppendRequest(nil))
	frame, err := sc.frames.Next()
	switch {
	case writeErr != nil && errors.Is(err, writeErr):
		return wire.Handshake{}, err
	case errors.Is(err, wire.ErrFrameSize):
		return wire.Handshake{}, fmt.Errorf("the answer is not in ZooKeeper's protocol: %w", err)
	case err != nil:
		return wire.Handshake{}, fmt.Errorf(
			"the server closed the connection, perhaps because it has no quorum, is full or expects TLS: %w", err)
	}
	sc.frames.Limit = maxReplySize
	return wire.ReadHandshakeReply(frame)
}

// adopt checks the reply to the handshake, and makes sc the current connection. It queues the credentials and then the
// watches ahead of any request that has been waiting, because those requests may depend on both.
func (c *Conn) adopt(sc *serverConn, reply wire.Handshake, sentAt time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	isNewSession := c.id == 0
	granted := reply.Timeout > 0 && reply.Session != 0
	switch {
	case c.state.Final():
		return net.ErrClosed
	case isNewSession && !granted:
		return errors.New("the server refused a new session")
	case !isNewSession && (!granted || reply.Session != c.id):
		c.end(backend.Expired, backend.ErrSessionExpired)
		return backend.ErrSessionExpired
	}
	c.server = sc
	c.id, c.password = reply.Session, reply.Password
	c.lastErrors = nil
	c.outgoing = slices.Concat(c.credentialEntries(), c.watchEntries(), c.outgoing)
	c.renewLease(sentAt, reply.Timeout)
	if isNewSession {
		c.workers.Go(c.livenessLoop)
	}
	return nil
}

// credentialEntries returns the requests that restore the session's credentials on a new connection.
func (c *Conn) credentialEntries() (entries []*entry) {
	for _, frame := range c.credentials {
		e := c.newInternalEntry(backend.Request{Opcode: zkops.OpAuth}, nil)
		e.frame = frame
		entries = append(entries, e)
	}
	return entries
}

// serve runs the writer and the reader of a connection, and returns when both have stopped.
func (c *Conn) serve(sc *serverConn) {
	var writer sync.WaitGroup
	writer.Go(func() {
		err := c.writeLoop(sc)
		c.mu.Lock()
		defer c.mu.Unlock()
		sc.writeErr = err
	})
	err := c.readLoop(sc)
	c.mu.Lock()
	if c.server == sc {
		c.failConnection(err)
	}
	c.mu.Unlock()
	sc.close()
	writer.Wait()
}
