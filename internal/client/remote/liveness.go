package remote

import (
	"errors"
	"fmt"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
)

// Everything here is a share of the session's timeout. Counted from the sending of the
// last ping that was answered:
//
//	1/6  the next ping is sent, however busy the connection is
//	1/2  a server that has sent nothing since then is given up
//	2/3  the session is suspended, before the ensemble can expire it
//	4/3  it is taken for expired, if no server has been heard either
//	10   a server that keeps sending, and has not answered the ping, is given up too
const looksPerTimeout = 24

var (
	errSilent = errors.New("it has gone silent")
	errDeaf   = errors.New("it answers no ping")
)

type liveness struct {
	confirmedAt time.Time // when the last answered ping or handshake was sent
	pingedAt    time.Time
	heardAt     time.Time
	looks       *time.Ticker
}

func lookInterval(timeout time.Duration) time.Duration {
	return max(timeout/looksPerTimeout, time.Millisecond)
}

// vouched allows for the time until the next look.
func (c *Conn) vouched() bool {
	return time.Since(c.liveness.confirmedAt) < c.timeout*2/3-lookInterval(c.timeout)
}

// confirm counts a renewal, for the timeout that the server has granted.
func (c *Conn) confirm(sentAt time.Time, timeout time.Duration) {
	t := &c.liveness
	// After a pause the lapse may not have been noticed yet, and must not be hidden.
	if !c.vouched() {
		c.suspend()
	}
	if timeout != c.timeout {
		c.timeout = timeout
		t.looks.Reset(lookInterval(timeout))
	}
	if t.confirmedAt, t.heardAt = sentAt, time.Now(); t.pingedAt.Before(sentAt) {
		t.pingedAt = sentAt
	}
	switch {
	case !c.vouched():
		c.suspend()
	case c.state == backend.Connecting:
		c.setState(backend.Connected, nil)
	case c.state == backend.Suspended:
		if c.writeGate.refusal() == nil {
			c.readGate = newGate()
		}
		c.setState(backend.Reconnected, nil)
	}
}

func (c *Conn) suspend() {
	if c.state.Live() {
		c.readGate.shut(backend.ErrSuspended)
		c.setState(backend.Suspended, backend.ErrSuspended)
		c.breakStreams(backend.ErrSuspended)
		c.failReads()
	}
}

func (c *Conn) failReads() {
	c.failOutgoing(backend.ErrSuspended, func(e *entry) bool { return !e.own && !e.call.WaitsForResume() })
}

func (c *Conn) watchTime() {
	for {
		select {
		case <-c.liveness.looks.C:
			c.look()
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *Conn) look() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, t, l := time.Now(), &c.liveness, c.link
	if !c.vouched() {
		c.suspend()
	}
	if l != nil && l.heard.Swap(false) {
		t.heardAt = now
	}
	switch limit := c.timeout * 4 / 3; {
	case l == nil && now.Sub(t.heardAt) > limit:
		// As text, since calls fail with this and must not seem to have timed out themselves.
		why := c.troubles.addTo(fmt.Errorf("no server has answered for %v", limit.Round(time.Millisecond))).Error()
		c.end(backend.Expired, fmt.Errorf("%w: %s", backend.ErrSessionExpired, why))
	case l == nil:
	case l.writeErr != nil:
		c.failLink(l.writeErr)
	case len(l.pings) > 0 && now.Sub(l.pings[0]) > 10*c.timeout:
		c.failLink(errDeaf)
	case len(l.pings) > 0 && min(now.Sub(l.pings[0]), now.Sub(t.heardAt)) > c.timeout/3:
		c.failLink(errSilent)
	case !l.pingDue && now.Sub(t.pingedAt) >= c.timeout/6:
		t.pingedAt, l.pings, l.pingDue = now, append(l.pings, now), true
		c.sendable.Signal()
	}
}
