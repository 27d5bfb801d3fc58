package pipeline

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
)

const passwordSize = 16

// aclSkipper is how Config.SkipACL travels in the log.
var aclSkipper = acl.Identity{Scheme: acl.Super, ID: "skipACL"}

// A Session is one attachment of a session to this node.
type Session struct {
	p                *Pipeline
	token            uint64
	timeout          time.Duration
	password         []byte
	listener         backend.Listener
	remote, readOnly bool
	budget           *semaphore.Weighted
	place            int // in the roster, under its lock

	// These are readings of Config.Elapsed. confirmedAt is when the last confirmed
	// renewal was sent, and heardAt when a remote client last showed life.
	vouchedUntil, lookAt, confirmedAt, heardAt atomic.Int64
	// queued and parked count the queue's entries, and those that are not writes.
	queued, parked atomic.Int32
	proved         atomic.Pointer[acl.Caller] // changed under mu

	// Guarded by Pipeline.mu.
	caller acl.Caller
	// watchWeight is the sum of the weights in watchers.
	watchers    map[backend.Watcher]int
	watchWeight int

	mu         sync.Mutex
	id         int64
	state      backend.State
	link       Link
	queue      queue
	account    account
	batch      batch
	attach     []byte // the record that begins the attachment, until it is applied
	attachSent bool
	expiry     []byte // the record that ends it, after Pipeline.Expire
	// Invariant: sent <= numbered. Writes up to sent may have reached a leader.
	sent, numbered uint64
	// refusal is what new calls fail with once the session is closing or over.
	refusal           error
	closing           *backend.Call
	attachAt, renewAt time.Duration
	pings             []ping
	// unadmitted holds the calls that wait for room.
	unadmitted map[*backend.Call]context.CancelCauseFunc
}

// Hello is what a client says to begin an attachment.
type Hello struct {
	// ID and Password are those of a session to resume. An ID of 0 opens one.
	ID       int64
	Password []byte
	Timeout  time.Duration
	Caller   acl.Caller
	Listener backend.Listener
	// Remote means that the client is in another process. Its session is renewed only
	// while Touch is called, and its attachment ends wherever an in-process one would
	// wait or catch up. The port has bounded the size of its requests.
	Remote bool
	// ReadOnly asks for an attachment that is known to this node alone, serves reads
	// without a leader, and ends when there is one.
	ReadOnly bool
}

// Attach opens or resumes a session. It does not wait: the listener hears the
// outcome.
func (p *Pipeline) Attach(h Hello) (*Session, error) {
	random := make([]byte, 8+passwordSize)
	p.cfg.Random(random)
	s := &Session{
		p: p, id: h.ID, token: binary.BigEndian.Uint64(random) | 1, password: bytes.Clone(h.Password), timeout: p.cfg.Timeouts.Negotiate(h.Timeout),
		remote: h.Remote, readOnly: h.ReadOnly, listener: h.Listener, budget: semaphore.NewWeighted(sessionBudget), attachAt: p.cfg.Elapsed(),
	}
	s.lookAt.Store(math.MaxInt64)
	if p.cfg.SkipACL {
		h.Caller = append(slices.Clip(h.Caller), aclSkipper)
	}
	if err := backend.CheckCaller(h.Caller); err != nil {
		return nil, err
	}
	s.proved.Store(new(h.Caller))
	r := zkops.Record{Opcode: zkops.OpResumeSession, Session: h.ID, Token: s.token, Identities: h.Caller}
	if h.ID == 0 {
		r.Opcode, s.password = zkops.OpCreateSession, random[8:]
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped != nil {
		return nil, p.stopped
	}
	if h.ReadOnly {
		return s, s.beginReadOnly(h.Caller)
	}
	if h.ID == 0 {
		if err := p.roomForSession(); err != nil {
			return nil, err
		}
		p.opening++
	}
	known, _ := p.machine.Sessions.Get(h.ID)
	r.Attach = zkops.Attach{Server: p.cfg.Server, Previous: known.Token, Timeout: s.timeout, Password: session.HashPassword(s.password)}
	s.attach = r.Encode()
	p.attached[s.token] = s
	s.setLink(p.roster.add(s))
	return s, nil
}

// Negotiated returns the session's id and timeout.
func (s *Session) Negotiated() (id int64, timeout time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id, s.timeout
}

// State returns the attachment's state.
func (s *Session) State() backend.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Password returns what it takes to resume the session.
func (s *Session) Password() []byte { return s.password }

// Token returns the name of the attachment.
func (s *Session) Token() uint64 { return s.token }

// begin notes that the attachment is in the state. The commit of its record was
// a quorum round, and no expiry of an earlier attachment can touch it, so it
// counts as a renewal. The caller holds Pipeline.mu.
func (s *Session) begin(stored session.Session) {
	s.caller = stored.Caller
	s.stopOpening()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.attach != nil {
		// id is also read under Pipeline.mu alone.
		s.id, s.attach, s.renewAt = stored.ID, nil, s.attachAt+s.timeout/renewalsPerTimeout
		s.confirm(s.attachAt)
	}
}

// stopOpening comes just before a new session gets its id, or ends without one.
func (s *Session) stopOpening() {
	if s.id == 0 {
		s.p.opening--
	}
}

// setState tells the listener, unless it has been told of the end already.
func (s *Session) setState(state backend.State, cause error) {
	s.state = state
	if s.closing == nil {
		s.listener(state, cause)
	}
	s.turnAwayRefused()
}

// BeginClose tells the listener that the session is closed, refuses further calls
// and queues the session's end behind its writes. It returns that call. Unless it
// completes, the caller must Detach.
func (s *Session) BeginClose() *backend.Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing != nil {
		return s.closing
	}
	s.closing = &backend.Call{Request: backend.Request{Opcode: zkops.OpCloseSession}}
	if s.refusal != nil {
		s.closing.Complete()
		return s.closing
	}
	s.refusal = backend.ErrClosed
	s.listener(backend.Closed, backend.ErrClosed)
	s.turnAwayRefused()
	r := zkops.Record{Opcode: zkops.OpCloseSession, Token: s.token}
	s.pushWrite(entry{call: s.closing, record: r.Encode()})
	return s.closing
}

// Detach stops serving the session. Unless it is resumed, it will expire.
func (s *Session) Detach() {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	s.end(closedWith(backend.ErrClosed))
}

// An ending says how an attachment came to its end.
type ending struct {
	state backend.State
	cause error
	// inOrder means that the end was seen in the log, so every write that is still
	// waiting will be skipped.
	inOrder bool
}

func closedWith(cause error) ending {
	if !errors.Is(cause, backend.ErrClosed) {
		cause = fmt.Errorf("%w: %w", backend.ErrClosed, cause)
	}
	return ending{state: backend.Closed, cause: cause}
}

// lost returns the ending of an attachment that the state does not hold.
func lost(cause error, inOrder bool) ending {
	if errors.Is(cause, session.ErrExpired) {
		return ending{backend.Expired, cause, inOrder}
	}
	return ending{backend.Closed, cause, inOrder}
}

// end may be called again, and does nothing then. The caller holds Pipeline.mu.
func (s *Session) end(e ending) {
	p := s.p
	if p.attached[s.token] != s {
		return
	}
	delete(p.attached, s.token)
	p.roster.remove(s)
	s.stopOpening()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal == nil {
		s.refusal = e.cause
	}
	s.vouchedUntil.Store(0)
	s.link = nil
	s.setState(e.state, e.cause)
	for s.queue.len() > 0 {
		switch head := s.queue.head(); {
		case head.call == s.closing && e.state == backend.Expired:
			s.pop(nil)
		case head.record != nil && head.sequence <= s.sent && !e.inOrder:
			s.pop(fmt.Errorf("%w: %w", backend.ErrOutcomeUnknown, e.cause))
		default:
			s.pop(e.cause)
		}
	}
	for _, waiting := range s.pings {
		waiting.call.Fail(e.cause)
	}
	s.pings = nil
	s.endWatches(e.cause)
}
