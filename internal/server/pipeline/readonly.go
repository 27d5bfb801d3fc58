package pipeline

import (
	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
)

// A read-only attachment changes nothing replicated, and keeps no session alive.

// beginReadOnly runs under Pipeline.mu. A resume that this node cannot check is
// turned away, and not called expired: only the log can say that.
func (s *Session) beginReadOnly(caller acl.Caller) error {
	p := s.p
	known, ok := p.machine.Sessions.Get(s.id)
	if p.linked || s.id != 0 && (!ok || known.Password != session.HashPassword(s.password)) {
		return backend.ErrConnectionLost
	}
	if s.id == 0 {
		// No real id has so early a time in it.
		s.id = int64(p.cfg.Server)<<56 | int64(s.token>>32) | 1
	}
	s.caller, p.attached[s.token] = caller, s
	p.roster.add(s)
	s.vouchedUntil.Store(int64(s.attachAt + s.timeout))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setState(backend.Connected, nil)
	s.scheduleLook()
	return nil
}

func (s *Session) submitReadOnly(c *backend.Call) {
	switch {
	case c.Err != nil:
	case c.Opcode == zkops.OpAuth:
		_, c.Err = s.identify(&c.Request)
		s.p.mu.Lock()
		defer s.p.mu.Unlock()
		s.caller = s.Identities()
		c.Complete()
		return
	case c.Opcode == zkops.OpCloseSession:
		c.Complete()
		s.Detach()
		return
	case c.Opcode.IsWrite(), c.Opcode == zkops.OpSync, c.Opcode == zkops.OpReconfig:
		c.Err = backend.ErrReadOnly
	}
	s.readNow(c)
}
