package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
)

// read returns why the connection is of no further use.
func (c *Conn) read(l *link) error {
	for {
		frame, err := l.frames.Next()
		if err == nil {
			err = c.receive(l, frame)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Conn) receive(l *link, frame []byte) error {
	r := jute.NewReader(frame)
	h := wire.ReadReplyHeader(&r)
	refusal := h.Code.Err()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.link != l:
		return net.ErrClosed
	case r.Err() != nil:
		return r.Err()
	case errors.Is(refusal, session.ErrMoved), errors.Is(refusal, session.ErrExpired):
		return refusal // the next handshake will tell
	case h.Xid == wire.XidEvent:
		return c.receiveEvent(&r, h.Zxid)
	case h.Xid == wire.XidPing:
		if len(l.pings) > 0 && refusal == nil {
			c.confirm(l.pings[0], c.timeout)
			l.pings = l.pings[1:]
		}
		return refusal
	case len(l.pending) == 0 || l.pending[0].xid != h.Xid:
		return fmt.Errorf("the server answered request %d out of turn", h.Xid)
	}
	if call := l.pending[0].call; refusal == nil {
		if err := readReply(&r, call); err != nil {
			call.Response = backend.Response{}
			return err
		}
	}
	e := shift(&l.pending)
	if len(l.pending) == 0 && c.maySend(l) {
		c.sendable.Signal()
	}
	return c.answer(e, h)
}

// readReply also refuses a child's name that would lead a walk in a circle, or out of
// its subtree.
func readReply(r *jute.Reader, call *backend.Call) error {
	if err := wire.ReadReply(r, call); err != nil {
		return err
	}
	for _, name := range call.Children {
		if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return fmt.Errorf("the server listed a child named %.64q", name)
		}
	}
	return nil
}

// answer completes a call, and returns an error if the connection cannot go on after it.
func (c *Conn) answer(e *entry, h wire.ReplyHeader) error {
	l, call, op, at := c.link, e.call, e.call.Opcode, e.call.Op.Path
	// Until the last batch of watches is back, some have not seen what came before this.
	if c.seenZxid = max(c.seenZxid, h.Zxid); op != zkops.OpSetWatches && op != zkops.OpAuth {
		c.watchedZxid = max(c.watchedZxid, h.Zxid)
	}
	refusal := h.Code.Err()
	if call.Zxid = h.Zxid; changesTree(e) && leavesDoubt(h.Code) {
		call.Err = fmt.Errorf("%w: %w", backend.ErrOutcomeUnknown, refusal)
	} else if refusal != nil {
		call.Err = refusal
	}
	c.cfg.Chroot.inward(call)
	c.register(e)
	c.complete(e, nil)
	switch {
	case op == zkops.OpCloseSession:
		c.end(backend.Closed, backend.ErrClosed)
	case op == zkops.OpAuth && refusal == nil:
		if !slices.ContainsFunc(c.credentials, func(frame []byte) bool { return bytes.Equal(frame, e.frame) }) {
			c.credentials = append(c.credentials, e.frame)
		}
	case op == zkops.OpAuth && e.own && errors.Is(refusal, acl.ErrAuthFailed):
		c.end(backend.AuthFailed, refusal)
	case op == zkops.OpAuth && !e.own && atLimit(refusal):
	case op == zkops.OpAddWatch && atLimit(refusal) && c.awaited[at] == 0 && !c.watches.Watched(at):
		delete(l.lasting, at) // nothing has counted on it yet
	case op == zkops.OpAuth, op == zkops.OpSetWatches, op == zkops.OpAddWatch, op == zkops.OpSync && e.own:
		return refusal // the requests behind these count on them
	}
	return nil
}

func atLimit(refusal error) bool {
	return errors.Is(refusal, tree.ErrQuotaExceeded) || errors.Is(refusal, tree.ErrBadArguments)
}

// leavesDoubt reports whether a code tells of a server's own trouble, such as a timeout,
// which may have come after the write was logged.
func leavesDoubt(code wire.Code) bool {
	const firstRefusal, requestTimeout = -100, -122
	if code == wire.NewConfigNoQuorum || code == wire.ReconfigInProgress { // refusals, for all their numbers
		return false
	}
	return errors.Is(code.Err(), code) && (code > firstRefusal || code == requestTimeout)
}
