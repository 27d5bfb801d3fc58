package clientport

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/netip"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/pipeline"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/txnlog"
)

const (
	handshakeTimeout = 10 * time.Second
	maxHandshakeSize = 4 << 10
)

// greet answers a four-letter word or a handshake, and reports whether a session has
// begun. Closing without a word makes a client try another server.
func (c *conn) greet() (ok bool, err error) {
	ctx, cancel := context.WithTimeout(c.ctx, handshakeTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	if err := c.sock.SetDeadline(deadline); err != nil {
		return false, err
	}
	first, err := c.frames.Peek(4)
	if err != nil {
		return false, err
	}
	if answer, isWord := c.server.answerWord(string(first)); isWord {
		_, err := c.sock.Write(answer)
		return false, err
	}
	frame, err := c.frames.Next()
	if err != nil {
		return false, err
	}
	h, err := wire.ReadHandshakeRequest(frame)
	if err != nil {
		return false, err
	}
	reply, answered := c.attach(ctx, h)
	if !answered {
		return false, nil
	}
	if _, err := c.sock.Write(reply.AppendReply(nil)); err != nil {
		return false, err
	}
	// If the session has ended meanwhile, the writer finds its outbox closed.
	return reply.Timeout > 0, c.sock.SetDeadline(time.Time{})
}

func (c *conn) attach(ctx context.Context, h wire.Handshake) (reply wire.Handshake, answered bool) {
	p := c.server.Pipeline
	readOnly := !c.server.catchUp(ctx, h)
	if readOnly && (!c.server.ReadOnlyMode || !h.ReadOnly) {
		return reply, false
	}
	if zxid := p.Store().Zxid(); h.LastZxid > zxid {
		c.server.warnings.Warn("refused a client that has seen a later zxid, as after a loss of data",
			"client", c.host, "seen", fmt.Sprintf("%#x", h.LastZxid), "applied", fmt.Sprintf("%#x", zxid))
		return reply, false
	}
	// The session may have outlived the loss, but its client may believe in a lock that has not.
	if h.Session != 0 && c.server.Replicator.Lacks(txnlog.Zxid(h.LastZxid)) {
		c.server.warnings.Warn("expired a client that has seen writes which this ensemble's copies lack",
			"client", c.host, "seen", fmt.Sprintf("%#x", h.LastZxid))
		return wire.Handshake{HasReadOnly: h.HasReadOnly}, true
	}
	s, err := p.Attach(pipeline.Hello{
		ID: h.Session, Password: h.Password, Timeout: h.Timeout, Caller: c.identities(), Listener: c.stateChanged, Remote: true, ReadOnly: readOnly,
	})
	if err != nil {
		c.noteLimit(err)
		return reply, false
	}
	s.Touch()
	c.session.Store(s)
	reply.HasReadOnly = h.HasReadOnly
	select {
	case <-c.attached:
	case <-ctx.Done():
	}
	state := s.State()
	if state.Live() {
		reply.Session, reply.Timeout = s.Negotiated()
		reply.Password, reply.ReadOnly = s.Password(), readOnly
	}
	return reply, state.Live() || state == backend.Expired
}

// catchUp reports whether the node has a leader. It waits through an election, so that
// the clients of a dead leader find a home at their first attempt.
func (s *Server) catchUp(ctx context.Context, h wire.Handshake) bool {
	if _, adrift := s.Pipeline.Linked(); adrift {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, pipeline.LeaderlessAfter)
	defer cancel()
	if h.Session == 0 && h.LastZxid <= s.Pipeline.Store().Zxid() {
		_, err := s.Replicator.Link(ctx)
		return err == nil
	}
	// Lagging must not be mistaken for lost data, or for a move of the session.
	return s.Replicator.Sync(ctx) == nil
}

// identities returns what the socket proves.
func (c *conn) identities() (caller acl.Caller) {
	if addr, err := netip.ParseAddr(c.host); err == nil {
		caller = append(caller, acl.Identity{Scheme: acl.IP, ID: addr.Unmap().WithZone("").String()})
	}
	secure, ok := c.sock.(*tls.Conn)
	if !ok || len(secure.ConnectionState().VerifiedChains) == 0 {
		return caller
	}
	subject, err := subjectName(secure.ConnectionState().PeerCertificates[0].RawSubject)
	if err != nil {
		return caller
	}
	return caller.With(withSuper(acl.Identity{Scheme: acl.X509, ID: subject}, c.server.X509SuperUser)...)
}

func withSuper(who acl.Identity, superUser string) []acl.Identity {
	if superUser != "" && who.ID == superUser {
		return []acl.Identity{who, {Scheme: acl.Super}}
	}
	return []acl.Identity{who}
}
