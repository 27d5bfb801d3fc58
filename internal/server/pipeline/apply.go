package pipeline

import (
	"fmt"
	"io"
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/txnlog"
)

// applyGroup is how many records are decoded ahead, to prefetch their znodes.
const applyGroup = 16

// Apply implements zab.StateMachine. It fails only on a record that a later
// release has made.
func (p *Pipeline) Apply(batch []txnlog.Record) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The scratch space would keep the batch's memory alive.
	defer func() {
		clear(p.records[:min(len(batch), applyGroup)])
		p.outcome, p.event = state.Outcome{}, backend.Event{}
	}()
	for group := range slices.Chunk(batch, applyGroup) {
		var paths [applyGroup]string
		for i := range group {
			if err := p.records[i].Decode(group[i].Data); err != nil {
				return fmt.Errorf("this release cannot read record %v: %w", group[i].Zxid, err)
			}
			paths[i] = p.records[i].Op.Path
		}
		p.machine.Tree.Prefetch(paths[:len(group)])
		for i := range group {
			p.apply(&group[i], &p.records[i])
		}
		p.answerFinished()
	}
	return nil
}

func (p *Pipeline) apply(entry *txnlog.Record, r *zkops.Record) {
	s := p.attached[r.Token]
	if f := p.finished.session; f != nil && (f != s || f.parked.Load() > 0 || r.Opcode.AboutSession()) {
		p.answerFinished()
	}
	if s != nil && s.parked.Load() > 0 && p.machine.Sessions.IsNext(r.Token, r.Sequence) {
		s.mu.Lock()
		s.runParked(true)
		s.mu.Unlock()
	}
	if s != nil && r.Opcode == zkops.OpExpireSession {
		// Its contexts end before anybody here can take over its locks.
		if _, present := p.machine.Sessions.Find(r.Token); present {
			s.end(lost(session.ErrExpired, true))
			s = nil
		}
	}
	p.machine.Quiet = s == nil && p.watches.Len() == 0
	if p.machine.Apply(entry, r, &p.outcome); !p.outcome.Skipped {
		p.publish(s, r, &p.outcome)
	}
}

// publish tells the local sessions of an outcome. s is the record's own, if it is
// attached here.
func (p *Pipeline) publish(s *Session, r *zkops.Record, out *state.Outcome) {
	switch r.Opcode {
	case zkops.OpCreateSession, zkops.OpResumeSession:
		if previous := p.attached[r.Attach.Previous]; previous != nil && out.Err == nil {
			previous.end(lost(session.ErrMoved, true))
		}
		if s != nil && out.Err != nil {
			s.end(lost(out.Err, true))
		} else if s != nil {
			s.refresh()
		}
	case zkops.OpDeleteContainer:
		p.duties.reaped()
		p.fire(out.Changes)
	default:
		p.fire(out.Changes)
		if s != nil {
			s.finishWrite(r.Opcode, out)
		}
	}
}

// refresh takes the attachment over from the state.
func (s *Session) refresh() {
	if stored, ok := s.p.machine.Sessions.Find(s.token); ok {
		s.begin(stored)
	}
}

// finished is the outcomes of a run of one session's writes, which are answered together so
// that the applier seldom meets their callers at the session's lock.
type finished struct {
	session *Session
	count   int
	calls   [applyGroup]*backend.Call
	writes  [applyGroup]struct {
		zxid int64
		state.Outcome
	}
}

// finishWrite notes the outcome of the next write in the queue.
func (s *Session) finishWrite(op zkops.Opcode, out *state.Outcome) {
	p, f := s.p, &s.p.finished
	w := &f.writes[f.count]
	w.zxid, w.Outcome, f.session, f.count = p.machine.Zxid, *out, s, f.count+1
	switch op {
	case zkops.OpAuth:
		s.refresh()
	case zkops.OpCloseSession:
		p.answerFinished()
		s.end(closedWith(backend.ErrClosed))
	}
}

// answerFinished answers the writes, and runs the reads that waited for them. It comes
// before whatever else their session could see.
func (p *Pipeline) answerFinished() {
	f := &p.finished
	s, calls := f.session, f.calls[:f.count]
	if s == nil {
		return
	}
	s.mu.Lock()
	for i := range calls {
		calls[i] = s.shift()
	}
	readsWait := s.parked.Load() > 0
	s.mu.Unlock()
	for i, c := range calls {
		w := &f.writes[i]
		c.Zxid, c.Err, c.Path, c.Stat, c.Results = w.zxid, w.Err, w.Result.Path, w.Result.Stat, w.Results
		c.Complete()
	}
	clear(calls)
	clear(f.writes[:f.count])
	if f.session, f.count = nil, 0; readsWait {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.runParked(false)
	}
}

// Snapshot implements zab.StateMachine.
func (p *Pipeline) Snapshot() io.WriterTo {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.machine.Freeze()
}

// Digest implements zab.StateMachine. Only the caller's goroutine changes what it
// reads, so it needs no lock.
func (p *Pipeline) Digest() uint64 { return p.machine.Digest() }

// SetRules puts a version of the rules in force for the records that follow.
func (p *Pipeline) SetRules(version int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.machine.Rules = version
}

// Restore implements zab.StateMachine. Reads go on while the new state loads.
func (p *Pipeline) Restore(r io.Reader) error {
	machine, err := state.Load(r)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	since := p.machine.Zxid
	p.setMachine(machine)
	p.endWhere(func(s *Session) bool { return s.remote })
	for _, s := range p.roster.all() {
		s.catchUp(since)
	}
	return nil
}

// catchUp settles what the records inside a snapshot did to the session.
func (s *Session) catchUp(since int64) {
	stored, present := s.p.machine.Sessions.Find(s.token)
	if !present {
		s.mu.Lock()
		id, began := s.id, s.attach == nil
		s.mu.Unlock()
		if _, elsewhere := s.p.machine.Sessions.Get(id); began && elsewhere {
			s.end(lost(session.ErrMoved, false))
		} else if began {
			s.end(lost(session.ErrExpired, false))
		}
		return
	}
	s.caller = stored.Caller
	s.catchUpWatches(since)
	s.skipApplied(stored.Sequence)
	s.begin(stored)
}

// skipApplied answers the writes up to a sequence number, whose results are lost,
// and the reads before them, whose moment has passed.
func (s *Session) skipApplied(sequence uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	skipped := 0
	for i := range s.queue.len() {
		if e := s.queue.at(i); e.record != nil && e.sequence <= sequence {
			skipped = i + 1
		}
	}
	for range skipped {
		switch e := s.queue.head(); {
		case e.call.Opcode == zkops.OpSync, e.call.Opcode == zkops.OpAuth:
			s.pop(nil)
		case e.record != nil:
			s.pop(fmt.Errorf("%w: the node caught up by a snapshot, which skipped the result", backend.ErrOutcomeUnknown))
		default:
			s.pop(fmt.Errorf("%w: the node caught up by a snapshot, past the session's later writes", backend.ErrConnectionLost))
		}
	}
	s.runParked(false)
}
