package backup

import (
	"fmt"
	"io"
	"slices"

	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/txnlog"
)

const replayBatchSize = 1 << 20

// An Entry is a decoded log record.
type Entry struct {
	txnlog.Record
	// Membership is set for a Control record, and Request for any other record.
	Membership core.Membership
	Request    zkops.Record
}

// Decode fills e from record. Afterwards e shares memory with the record's data.
func (e *Entry) Decode(record txnlog.Record) (err error) {
	*e = Entry{Record: record}
	if record.Control {
		e.Membership, err = parseSupportedMembership(record)
	} else {
		err = e.Request.Decode(record.Data)
	}
	if err != nil {
		return fmt.Errorf("this release cannot read record %v: %w", record.Zxid, err)
	}
	return nil
}

// parseSupportedMembership parses a membership record, and fails if the record activates a version that this
// release does not support.
func parseSupportedMembership(record txnlog.Record) (core.Membership, error) {
	m, err := core.ParseMembership(record)
	supported := core.Versions{Protocol: core.Protocol, Machine: state.LatestRules}
	if err == nil && !supported.Covers(m.InForce) {
		err = fmt.Errorf("it puts %v in force", m.InForce)
	}
	return m, err
}

// A History is the result of loading a snapshot and applying any records after it.
type History struct {
	State      *state.Machine
	Membership core.Membership
	Last       txnlog.Zxid
	// Time is the time of the last request after the snapshot, in milliseconds since 1970, or 0 if there is none.
	Time int64
}

// ReadSnapshot loads the snapshot at z from file. It reads file to the end, so that every checksum is
// verified.
func ReadSnapshot(file io.Reader, z txnlog.Zxid) (h History, err error) {
	h.Last = z
	h.Membership, err = replica.ReadSnapshot(file, func(r io.Reader) (digest uint64, err error) {
		if h.State, err = state.Load(r); err != nil {
			return 0, err
		}
		_, err = io.Copy(io.Discard, r)
		return h.State.Digest(), err
	})
	return h, err
}

// A Replay rebuilds the state from a log. Either of its callbacks may be nil.
type Replay struct {
	// Progress is called with the number of bytes read since its last call. An error from it ends the replay.
	Progress func(bytes int) error
	// Visit is called with each record after the snapshot, and the outcome of applying it.
	Visit func(*Entry, *state.Outcome) error
}

// Run loads the newest snapshot and applies every later record, even those that are not known to be
// committed. Such a record may have been acknowledged to a client, because a client can learn of a commit before
// this node does.
func (r Replay) Run(log *txnlog.Log) (History, error) {
	stored := log.Recovered()
	h, err := r.start(log, stored.Snapshot)
	last := slices.Max(append([]txnlog.Zxid{stored.Snapshot}, stored.Ends...))
	for err == nil && h.Last < last {
		var records []txnlog.Record
		records, err = log.Read(h.Last, last, replayBatchSize)
		if err == nil {
			err = r.apply(&h, records)
		}
	}
	return h, err
}

// start loads the snapshot with the given zxid, or returns an empty state if that zxid is 0.
func (r Replay) start(log *txnlog.Log, snapshot txnlog.Zxid) (History, error) {
	if snapshot == 0 {
		return History{State: state.New()}, nil
	}
	file, err := log.OpenSnapshot(snapshot)
	if err != nil {
		return History{}, err
	}
	defer file.Close()
	return ReadSnapshot(Meter{file, r.Progress}, snapshot)
}

func (r Replay) apply(h *History, records []txnlog.Record) error {
	var e Entry
	var outcome state.Outcome
	size := 0
	for _, record := range records {
		if err := e.Decode(record); err != nil {
			return err
		}
		h.Last = record.Zxid
		size += len(record.Data)
		if record.Control {
			h.Membership = e.Membership
			outcome = state.Outcome{}
			h.State.Rules = e.Membership.InForce.OrFirst().Machine
		} else {
			h.Time = record.Time
			h.State.Apply(&e.Record, &e.Request, &outcome)
		}
		if r.Visit != nil {
			if err := r.Visit(&e, &outcome); err != nil {
				return err
			}
		}
	}
	if r.Progress == nil {
		return nil
	}
	return r.Progress(size)
}

// A Meter is a reader that passes the size of each read to Progress, if that is not nil. An error from
// Progress fails the read.
type Meter struct {
	In       io.Reader
	Progress func(bytes int) error
}

// Read implements [io.Reader].
func (m Meter) Read(p []byte) (int, error) {
	n, err := m.In.Read(p)
	if m.Progress != nil {
		if err := m.Progress(n); err != nil {
			return 0, err
		}
	}
	return n, err
}
