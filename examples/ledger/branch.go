package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zooid/zooid/zab"
)

var errRefused = errors.New("the amount must be positive and within the balance")

// A branch is one node of the bank.
type branch struct {
	*zab.Replicator
	ledger *ledger
}

func openBranch(cfg zab.Config) (*branch, error) {
	l := newLedger()
	r, err := zab.Start(cfg, l)
	if err != nil {
		return nil, err
	}
	return &branch{r, l}, nil
}

// balances returns the balances. They reflect every transfer that completed, at any branch, before the call.
func (b *branch) balances(ctx context.Context) (map[string]int64, error) {
	if err := b.Sync(ctx); err != nil {
		return nil, err
	}
	return b.ledger.balances(), nil
}

// A teller makes one transfer at a time, and numbers its transfers.
type teller struct {
	branch *branch
	name   string // random, so that a teller can number its transfers from 1 again after a restart
	number uint64
	resent int // how many times a record was sent again
}

func (b *branch) newTeller() *teller { return &teller{branch: b, name: rand.Text()} }

// pay moves money exactly once. If it fails, no money has moved, unless the error is zab.ErrOutcomeUnknown. That error
// means that ctx ended or the node stopped before pay could learn the outcome.
func (t *teller) pay(ctx context.Context, from, to string, amount int64) error {
	t.number++
	record, err := json.Marshal(transfer{t.name, t.number, from, to, amount})
	if err != nil {
		return err
	}
	err = t.branch.Commit(ctx, record)
	for errors.Is(err, zab.ErrOutcomeUnknown) {
		// The ledger skips a transfer number that it has already seen, so it is safe to send the same record again.
		// Even if the second copy is certain to have failed, the outcome is still unknown, because the first copy may
		// have been committed.
		t.resent++
		if err = t.branch.Commit(ctx, record); err != nil && !errors.Is(err, zab.ErrOutcomeUnknown) {
			return fmt.Errorf("%w: %w", zab.ErrOutcomeUnknown, err)
		}
	}
	if err != nil {
		return err
	}
	if t.branch.ledger.latestReceipt(t.name).Refused {
		return errRefused
	}
	return nil
}
