package pipeline

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
)

const (
	reapInterval = time.Second
	reapBatch    = 10_000
	// maxStep is the most that the leader's clock moves at once. A leader that
	// was paused, or too busy to hear renewals, then blames no session for it.
	maxStep = 2 * TickInterval
)

// duties is what only the leader does. Its records go through the one link that it
// belongs to and are never sent again: a later leader decides afresh.
type duties struct {
	link Link
	// clock runs no faster than Config.Elapsed, which it last read at readAt.
	clock, readAt time.Duration
	reapAt        time.Duration
	reaping       int // records proposed and not applied yet
}

func (p *Pipeline) setDuties(link Link) {
	if link == nil || !link.Leading() {
		p.duties = nil
		p.machine.Sessions.Follow()
		return
	}
	p.duties = &duties{link: link, readAt: p.cfg.Elapsed()}
	p.machine.Sessions.Lead()
	if p.published() != p.description {
		p.publishDescription()
	}
}

// Describe sets what this node puts in /zookeeper/config, now if it leads.
func (p *Pipeline) Describe(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed := text != p.description
	if p.description = text; changed && p.duties != nil {
		p.publishDescription()
	}
}

func (p *Pipeline) publishDescription() {
	p.duties.propose(zkops.Record{Opcode: zkops.OpDescribe, Op: tree.Op{Kind: tree.Describe, Data: []byte(p.description)}})
}

func (p *Pipeline) published() string {
	data, _, _ := p.machine.Tree.Get(super, tree.ConfigPath) // it cannot be deleted
	return data.String()
}

// Description returns the data of /zookeeper/config.
func (p *Pipeline) Description() string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.published()
}

func (d *duties) now(elapsed time.Duration) time.Duration {
	d.clock, d.readAt = d.clock+min(elapsed-d.readAt, maxStep), elapsed
	return d.clock
}

func (d *duties) reaped() {
	if d != nil {
		d.reaping--
	}
}

// Answer renews the sessions in a question. It is zab.Config.Answer.
func (p *Pipeline) Answer(question []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.duties == nil {
		return nil
	}
	now := p.duties.now(p.cfg.Elapsed())
	answer := make([]byte, 0, len(question)/tokenSize)
	for token := range slices.Chunk(question, tokenSize) {
		var renewed byte
		if len(token) == tokenSize && p.machine.Sessions.Renew(binary.BigEndian.Uint64(token), now) {
			renewed = 1
		}
		answer = append(answer, renewed)
	}
	return answer
}

// ExpireDetached is [Pipeline.Expire] for a session whose client has been cut off. A
// test calls it until it reports that this node leads and the session is gone.
func (p *Pipeline) ExpireDetached(id int64) (gone bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, found := p.machine.Sessions.Get(id)
	if found && p.duties != nil {
		p.duties.expire(s)
	}
	return !found && p.duties != nil
}

func (d *duties) expire(s session.Session) {
	d.propose(zkops.Record{Opcode: zkops.OpExpireSession, Session: s.ID, Token: s.Token})
}

// Sweep proposes, on the leader, the end of the sessions, containers and TTL nodes
// whose time is up, and sends remote clients away from a node that is adrift. It may wait for apply, so it must not share a goroutine with
// Tick.
func (p *Pipeline) Sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.adrift() {
		p.endWhere(func(s *Session) bool { return s.remote && !s.readOnly })
	}
	d := p.duties
	if d == nil {
		return
	}
	now := d.now(p.cfg.Elapsed())
	for _, s := range p.machine.Sessions.Expire(now) {
		d.expire(s)
	}
	if now < d.reapAt || d.reaping > 0 {
		return
	}
	paths := p.machine.Tree.Reapable(p.cfg.Now(), reapBatch)
	for _, path := range paths {
		d.propose(zkops.Record{Opcode: zkops.OpDeleteContainer, Op: tree.Op{Kind: tree.Reap, Path: path}})
	}
	if d.reaping = len(paths); len(paths) < reapBatch {
		d.reapAt = now + reapInterval
	}
}

func (d *duties) propose(r zkops.Record) { _ = d.link.Propose(r.Encode()) }
