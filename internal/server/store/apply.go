package store

import (
	"fmt"
	"slices"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/txnlog"
)

// Lookahead is how many records are decoded before the first of them is applied. Their znodes
// are then fetched from memory in parallel rather than one cache miss after another.
const Lookahead = 16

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
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.clearScratch(len(batch))
	for group := range slices.Chunk(batch, Lookahead) {
		decoded, err := s.decode(group)
		if err != nil {
			return err
		}
		for i := range group {
			s.applyFirst(&group[i], decoded[i:])
		}
	}
	return nil
}

// decode decodes a group of records and prefetches their znodes.
func (s *Store) decode(group []txnlog.Record) ([]zkops.Record, error) {
	decoded := s.scratch.records[:len(group)]
	var paths [Lookahead]string
	for i := range group {
		if err := decoded[i].Decode(group[i].Data); err != nil {
			return nil, fmt.Errorf("this release cannot read record %v: %w", group[i].Zxid, err)
		}
		paths[i] = decoded[i].Op.Path
	}
	s.content.Machine.Tree.Prefetch(paths[:len(group)])
	return decoded, nil
}

// applyFirst applies upcoming[0], which is the decoded form of entry. The watches fire before the observer learns
// of the outcome, so a client always gets an event before any reply that shows the change.
func (s *Store) applyFirst(entry *txnlog.Record, upcoming []zkops.Record) {
	u := &s.content
	record := &upcoming[0]
	outcome := &s.scratch.outcome

	wantsResult := s.observer.BeforeApply(u, upcoming)
	u.Machine.Quiet = !wantsResult && u.watches.Len() == 0
	u.Machine.Apply(entry, record, outcome)
	if outcome.Skipped {
		return
	}
	u.fire(outcome.Changes)
	s.observer.AfterApply(u, record, outcome)
}

// clearScratch drops the references that would keep the memory of an applied batch alive.
func (s *Store) clearScratch(batchLen int) {
	clear(s.scratch.records[:min(batchLen, Lookahead)])
	s.scratch.outcome = state.Outcome{}
	s.content.event = backend.Event{}
}
