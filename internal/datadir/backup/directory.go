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

// An Entry is a record of the log, decoded.
type Entry struct {
	txnlog.Record
	// Membership is set for a Control record, and Request for any other.
	Membership core.Membership
	Request    zkops.Record
}

// Decode fills e from a record, whose memory it shares.
func (e *Entry) Decode(record txnlog.Record) (err error) {
	if *e = (Entry{Record: record}); record.Control {
		e.Membership, err = core.ParseMembership(record)
		if supported := (core.Versions{Protocol: core.Protocol, Machine: state.LatestRules}); err == nil && !supported.Covers(e.Membership.InForce) {
			err = fmt.Errorf("it puts %v in force", e.Membership.InForce)
		}
	} else {
		err = e.Request.Decode(record.Data)
	}
	if err != nil {
		return fmt.Errorf("this release cannot read record %v: %w", record.Zxid, err)
	}
	return nil
}

// A History is where a snapshot, and any records after it, lead.
type History struct {
	State      *state.Machine
	Membership core.Membership
	Last       txnlog.Zxid
	// Time is that of the last request after the snapshot, or 0.
	Time int64
}

// ReadSnapshot loads the content of the snapshot file at z, to its verified end.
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

// A Replay reads a whole log. Each of its functions may be nil.
type Replay struct {
	// Progress is told of each further stretch of bytes, and may end the replay.
	Progress func(bytes int) error
	// Visit sees each record after the snapshot, and what it did.
	Visit func(*Entry, *state.Outcome) error
}

// Run applies every record to the newest snapshot, whether or not it is known to have
// committed: a follower learns of that only after the client has.
func (r Replay) Run(log *txnlog.Log) (History, error) {
	stored := log.Recovered()
	h, err := r.start(log, stored.Snapshot)
	last := slices.Max(append([]txnlog.Zxid{stored.Snapshot}, stored.Ends...))
	for err == nil && h.Last < last {
		var records []txnlog.Record
		if records, err = log.Read(h.Last, last, replayBatchSize); err == nil {
			err = r.apply(&h, records)
		}
	}
	return h, err
}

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
		if h.Last, size = record.Zxid, size+len(record.Data); record.Control {
			h.Membership, outcome = e.Membership, state.Outcome{}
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

// A Meter is a reader that reports to a function like [Replay].Progress.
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
