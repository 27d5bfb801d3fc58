package main

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"io"
	"maps"
	"sync"

	"github.com/zooid/zooid/txnlog"
)

// A transfer is one record of the log.
type transfer struct {
	// Teller and Number identify the transfer, so that the ledger can skip a record that was sent twice.
	Teller string
	Number uint64

	From, To string
	Amount   int64
}

// A receipt is the outcome of a transfer.
type receipt struct {
	Number  uint64
	Refused bool
}

// books is the replicated state.
type books struct {
	Balances map[string]int64
	// Receipts holds each teller's latest receipt. The receipts are part of the snapshot, because a restored node
	// could otherwise apply a transfer twice.
	Receipts map[string]receipt
}

// A ledger is a zab.StateMachine of bank accounts.
type ledger struct {
	mu    sync.Mutex // zab makes one call at a time, but readers run concurrently with those calls
	books books
}

// newLedger returns the state before the first record, which is the same on every node.
func newLedger() *ledger {
	return &ledger{books: books{map[string]int64{"alice": 100}, map[string]receipt{}}}
}

// Apply fails only on a record that it cannot decode, because an error from Apply stops the node. A refused transfer is
// a normal outcome, and is recorded in the receipt.
func (l *ledger) Apply(batch []txnlog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range batch {
		var t transfer
		if err := json.Unmarshal(record.Data, &t); err != nil {
			return err
		}
		l.books.enter(t)
	}
	return nil
}

// enter applies a transfer, unless the transfer is a duplicate.
func (b *books) enter(t transfer) {
	if t.Number <= b.Receipts[t.Teller].Number {
		return
	}
	refused := t.Amount <= 0 || t.Amount > b.Balances[t.From]
	if !refused {
		b.Balances[t.From] -= t.Amount
		b.Balances[t.To] += t.Amount
	}
	b.Receipts[t.Teller] = receipt{t.Number, refused}
}

// Snapshot and Digest encode the whole state, which is fine for a small state. A large state needs a copy-on-write
// view and an incremental hash, like those of package tree.
func (l *ledger) Snapshot() io.WriterTo { return bytes.NewReader(l.encode()) }

func (l *ledger) Digest() uint64 { return uint64(crc32.ChecksumIEEE(l.encode())) }

// encode gives equal bytes for equal states, because JSON sorts a map's keys.
func (l *ledger) encode() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	data, _ := json.Marshal(l.books) // Marshalling strings and integers cannot fail.
	return data
}

func (l *ledger) Restore(r io.Reader) error {
	var restored books
	if err := json.NewDecoder(r).Decode(&restored); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.books = restored
	return nil
}

func (l *ledger) balances() map[string]int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.books.Balances)
}

func (l *ledger) latestReceipt(teller string) receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.books.Receipts[teller]
}
