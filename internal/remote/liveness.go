package remote

import (
	"errors"
	"fmt"
	"time"

	"github.com/zooid/zooid/internal/backend"
)

// Everything here is a share of the session's timeout. Counted from the sending of the
// last ping that was answered:
//
//	1/6  the next ping is sent, however busy the connection is
//	1/2  a server that has sent nothing since then is given up
//	2/3  the session is suspended, before the ensemble can expire it
//	4/3  it is taken for expired, if no server has been heard either
const looksPerTimeout = 24

type liveness struct {
	confirmedAt time.Time // when the last answered ping or handshake was sent
	pingedAt    time.Time
	heardAt     time.Time
}

// vouched allows for the time until the next look.
func (c *Conn) vouched(since time.Time) bool {
	return time.Since(since) < c.timeout*2/3-c.timeout/looksPerTimeout
}

func (c *Conn) confirm(sentAt time.Time) {
	// After a pause the lapse may not have been noticed yet, and must not be hidden.
	if !c.vouched(c.liveness.confirmedAt) {
		c.suspend()
	}
	c.liveness.confirmedAt, c.liveness.heardAt = sentAt, time.Now()
	if c.liveness.pingedAt.Before(sentAt) {
		c.liveness.pingedAt = sentAt
	}
	switch {
	case !c.vouched(sentAt):
	case c.state == backend.Connecting:
		c.setState(backend.Connected, nil)
	case c.state == backend.Suspended:
		c.setState(backend.Reconnected, nil)
	}
}

func (c *Conn) suspend() {
	if c.state.Live() {
		c.setState(backend.Suspended, backend.ErrSuspended)
		c.failReads()
	}
}

func (c *Conn) failReads() {
	c.failOutgoing(backend.ErrSuspended, func(e *entry) bool { return !e.call.WaitsForResume() && !restores(e) })
}

func (c *Conn) watchTime() {
	for c.ctx.Err() == nil {
		c.sleep(c.look())
	}
}

// look returns how long to wait for the next.
func (c *Conn) look() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, t, l := time.Now(), &c.liveness, c.link
	if !c.vouched(t.confirmedAt) {
		c.suspend()
	}
	if l != nil && l.heard.Swap(false) {
		t.heardAt = now
	}
	switch {
	case l == nil && now.Sub(t.heardAt) > c.timeout*4/3:
		c.end(backend.Expired, fmt.Errorf("%w: no server has answered for %v", backend.ErrSessionExpired, c.timeout*4/3))
	case l == nil:
	case len(l.pingsSent) > 0 && min(now.Sub(l.pingsSent[0]), now.Sub(t.heardAt)) > c.timeout/3:
		c.trouble = errors.New("the server has gone silent")
		c.dropLink(fmt.Errorf("%w: %w", backend.ErrConnectionLost, c.trouble))
	case now.Sub(t.pingedAt) >= c.timeout/6:
		t.pingedAt, l.pingDue = now, true
		c.sendable.Signal()
	}
	return c.timeout / looksPerTimeout
}
