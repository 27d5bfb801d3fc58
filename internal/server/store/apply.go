package store

import (
	"fmt"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/txnlog"
)

// Lookahead is how many records are decoded before the first of them is applied. Their znodes
// are then fetched from memory in parallel rather than one cache miss after another.
const Lookahead = 16

// Apply releases the lock between turns, so that a long batch does not keep readers waiting. A turn's work is counted
// in bytes of records, and takes a few milliseconds at most. Shorter turns would cost throughput, because Apply has to
// wait for the readers that it lets in.
const (
	workPerTurn  = 256 << 10
	workPerZnode = 64 // added for each record, and for each ephemeral that a record deletes
)

// An Observer is told of each change to a store, with the store's lock held. It is unrelated to the observer role
// of a node.
type Observer interface {
	// BeforeApply is called before upcoming[0] is applied. The other records in the slice are applied directly
	// after it, before the lock is released. BeforeApply reports whether somebody waits for the result of
	// upcoming[0].
	BeforeApply(u *Update, upcoming []zkops.Record) (wantsResult bool)
	// AfterApply is called once a record has been applied and its watches have fired. It is not
	// called for a record that was skipped. The outcome is valid only during the call.
	AfterApply(u *Update, r *zkops.Record, outcome *state.Outcome)
	// Restored is called once a snapshot has replaced the state, which was at previousZxid.
	Restored(u *Update, previousZxid int64)
}

// applyScratch is memory that Apply reuses, so that a record costs no allocation of its own.
type applyScratch struct {
	records [Lookahead]zkops.Record
	outcome state.Outcome
}

// Apply implements zab.StateMachine. It fails only if it cannot decode a record, which means that a later release
// wrote that record.
func (s *Store) Apply(batch []txnlog.Record) error {
	defer clear(s.scratch.records[:min(len(batch), Lookahead)]) // or they would keep the batch's memory alive
	for len(batch) > 0 {
		applied, err := s.applyTurn(batch)
		if err != nil {
			return err
		}
		batch = batch[applied:]
	}
	return nil
}

// applyTurn applies groups from the start of a batch until it has done one turn's work, and returns the number of
// records that it applied. It decodes the first group before it takes the lock.
func (s *Store) applyTurn(batch []txnlog.Record) (applied int, err error) {
	group, err := s.decodeGroup(batch)
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.clearOutcome()
	defer s.publishSize()
	for work := 0; err == nil; {
		work += s.applyGroup(batch[applied:], group)
		applied += len(group)
		rest := batch[applied:]
		if len(rest) == 0 || work+len(rest[0].Data) >= workPerTurn {
			break
		}
		group, err = s.decodeGroup(rest)
	}
	return applied, err
}

// decodeGroup decodes the records at the start of a batch that are to be applied together. A large record does not
// join a group that has begun, so that the lock can be released before it.
func (s *Store) decodeGroup(batch []txnlog.Record) ([]zkops.Record, error) {
	group := s.scratch.records[:min(len(batch), Lookahead)]
	size := 0
	for i := range group {
		size += len(batch[i].Data)
		if i > 0 && size > workPerTurn {
			return group[:i], nil
		}
		if err := group[i].Decode(batch[i].Data); err != nil {
			return nil, fmt.Errorf("this release cannot read record %v: %w", batch[i].Zxid, err)
		}
		if endsSession(group[i].Opcode) { // its size says nothing of its cost
			return group[:i+1], nil
		}
	}
	return group, nil
}

func endsSession(opcode zkops.Opcode) bool {
	return opcode == zkops.OpCloseSession || opcode == zkops.OpExpireSession
}

// applyGroup applies a group, which is the decoded form of the start of batch. It returns the work that this took.
func (s *Store) applyGroup(batch []txnlog.Record, group []zkops.Record) (work int) {
	var paths [Lookahead]string
	for i := range group {
		paths[i] = group[i].Op.Path
	}
	s.content.Machine.Tree.Prefetch(paths[:len(group)])
	for i := range group {
		s.applyFirst(&batch[i], group[i:])
		work += len(batch[i].Data) + workPerZnode*(1+s.scratch.outcome.Ephemerals)
	}
	return work
}

// applyFirst applies upcoming[0], which is the decoded form of entry. The watches fire before the observer learns
// of the outcome, so a client always gets an event before any reply that shows the change.
func (s *Store) applyFirst(entry *txnlog.Record, upcoming []zkops.Record) {
	u := &s.content
	record := &upcoming[0]
	outcome := &s.scratch.outcome

	wantsResult := s.observer.BeforeApply(u, upcoming)
	u.Machine.Quiet = !wantsResult && u.usage.watches == 0
	u.Machine.Apply(entry, record, outcome)
	if outcome.Skipped {
		return
	}
	u.fire(outcome.Changes)
	s.observer.AfterApply(u, record, outcome)
}

// clearOutcome drops the references that would keep the memory of an applied record alive.
func (s *Store) clearOutcome() {
	s.scratch.outcome = state.Outcome{}
	s.content.event = backend.Event{}
}

// ReclaimZnodes frees the memory of some znodes that the end of their session has deleted. Writes do that too, but an
// idle node depends on regular calls of this method. Each takes a few milliseconds at most.
func (s *Store) ReclaimZnodes() {
	const limit = 8192
	s.Update(func(u *Update) {
		u.Machine.Tree.Reclaim(limit)
		s.publishSize()
	})
}
