package pipeline

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/store"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
)

const (
	tokenSize          = 8
	passwordSize       = 16
	defaultMaxSessions = 500_000
)

// Hello is a client's request for an attachment.
type Hello struct {
	// ID and Password name a session to resume. An ID of 0 opens a new session.
	ID       int64
	Password []byte
	Timeout  time.Duration
	Caller   acl.Caller
	Listener backend.Listener
	// Remote means that the client is in another process, and can move to another node. Its session
	// is renewed only while Touch is being called. Its attachment ends if the node stays without a
	// leader or catches up through a snapshot. The client port has checked the size of its requests.
	Remote bool
	// ReadOnly asks, for a remote client, for an attachment that only this node knows. It serves
	// reads while the node has no leader, and ends when there is one.
	ReadOnly bool
}

func (h *Hello) kind() clientKind {
	switch {
	case h.ReadOnly:
		return readOnly
	case h.Remote:
		return remote
	default:
		return inProcess
	}
}

// Attach opens or resumes a session. It does not wait: the listener is told of the outcome.
func (p *Pipeline) Attach(h Hello) (*Session, error) {
	if p.cfg.SkipACL {
		h.Caller = append(slices.Clip(h.Caller), store.SkipACL)
	}
	s := p.newSession(&h)
	if err := backend.CheckCaller(h.Caller); err != nil {
		return nil, err
	}
	var err error
	p.store.Update(func(u *store.Update) {
		switch {
		case p.stopCause != nil:
			err = p.stopCause
		case h.ReadOnly:
			err = s.attachReadOnly(u)
		default:
			err = s.proposeAttach(u)
		}
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (p *Pipeline) newSession(h *Hello) *Session {
	random := make([]byte, tokenSize+passwordSize)
	p.cfg.Random(random)
	s := &Session{
		p:        p,
		kind:     h.kind(),
		token:    binary.BigEndian.Uint64(random) | 1, // 0 means no attachment
		password: random[tokenSize:],
		client:   store.Client{SessionID: h.ID},
	}
	if h.ID != 0 {
		s.password = bytes.Clone(h.Password)
	}
	s.identities.Store(new(h.Caller))
	s.queue.init(h.ID, p.budget)
	s.lease.init(&s.queue, h, p.cfg.Timeouts.Negotiate(h.Timeout), p.cfg.Elapsed())
	return s
}

// proposeAttach registers the attachment, and sends the record that opens or resumes its session.
func (s *Session) proposeAttach(u *store.Update) error {
	p := s.p
	id := s.client.SessionID
	record := zkops.Record{Opcode: zkops.OpResumeSession, Session: id, Token: s.token, Identities: s.Identities()}
	if id == 0 {
		if err := p.checkSessionLimit(u); err != nil {
			return err
		}
		p.opening++
		record.Opcode = zkops.OpCreateSession
	}
	known, _ := u.Machine.Sessions.Get(id) // apply refuses to resume an unknown session
	record.Attach = zkops.Attach{
		Server:   p.cfg.Server,
		Previous: known.Token,
		Timeout:  s.lease.timeout,
		Password: session.HashPassword(s.password),
	}
	p.byToken[s.token] = s
	link := p.sessions.add(s)
	s.queue.sendAttach(link, record.Encode())
	return nil
}

// checkSessionLimit counts the sessions that this node is opening, but not those that other nodes
// are opening. The ensemble can exceed the limit by that many.
func (p *Pipeline) checkSessionLimit(u *store.Update) error {
	limit := cmp.Or(p.cfg.Limits.Sessions, defaultMaxSessions)
	if u.Machine.Sessions.Len()+p.opening >= limit {
		return store.LimitError("the number of sessions", limit, "MaxSessions, zooid.maxSessions")
	}
	return nil
}

// attachApplied starts serving the session, once the replicated state holds its attachment.
// It does nothing if it has been called before.
//
// The attach record counts as the first renewal: a majority confirmed the leader by committing it,
// and the expiry of an earlier attachment names another token, so it cannot end this one.
func (s *Session) attachApplied(u *store.Update, stored session.Session) {
	if !s.queue.attachApplied(stored.ID) {
		return
	}
	if s.client.SessionID == 0 {
		s.p.opening--
	}
	s.client.SessionID = stored.ID
	s.client.Caller = stored.Caller
	s.confirmRenewal(u, s.lease.start())
}
