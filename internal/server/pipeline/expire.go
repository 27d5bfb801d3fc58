package pipeline

// The methods in this file let embedtest expire a session without waiting for its timeout.

import (
	"github.com/zooid/zooid/internal/server/store"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// Expire suspends a session for good and proposes its expiry. It returns false if the session is not
// attached to this node.
func (p *Pipeline) Expire(id int64) bool {
	for _, s := range p.sessions.all() {
		if s.queue.currentSessionID() == id {
			s.lease.abandon()
			record := zkops.Record{Opcode: zkops.OpExpireSession, Session: id, Token: s.token}
			s.queue.sendExpiry(record.Encode())
			return true
		}
	}
	return false
}

// ExpireDetached proposes the expiry of a session that no node is serving. It does nothing unless this node leads.
// It returns true if this node leads and the session is gone, so a test calls it until then.
func (p *Pipeline) ExpireDetached(id int64) (gone bool) {
	p.store.Update(func(u *store.Update) {
		if p.leader == nil {
			return
		}
		s, found := u.Machine.Sessions.Get(id)
		if found {
			p.leader.expire(s)
		}
		gone = !found
	})
	return gone
}
