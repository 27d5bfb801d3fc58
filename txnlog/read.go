package txnlog

import (
	"bytes"
	"fmt"
	"sort"
)

const (
	// recordOverhead is what a record counts for in Read beside its data, so
	// that empty records do not come without limit.
	recordOverhead = 4
	// maxGuess bounds the records that Read makes room for before it sees them.
	maxGuess = 16 << 10
)

// Read returns the first durable records in (after, upto]: as many as fit in
// about maxBytes, and at least one unless after >= upto. The caller owns them.
// It fails with [ErrPurged] if after is below the log's base.
//
// It stops short of a gap, and fails with a [*DamageError] if the first record is
// in one. A gap that it is the first to meet is recorded for [Log.Damage].
//
// It reads whole batches, so a maxBytes well below their size wastes work.
func (l *Log) Read(after, upto Zxid, maxBytes int) ([]Record, error) {
	r := reading{after: after, upto: upto, budget: int64(min(max(maxBytes, 0), maxBatchSize))}
	for !r.done() {
		err := l.readMore(&r)
		if err != nil && len(r.records) == 0 {
			return nil, err
		}
		if err != nil {
			break // the next Read meets it
		}
	}
	if len(r.records) == 0 && after < upto {
		return nil, noRecords(after, upto)
	}
	return r.records, nil
}

// A reading is the progress of one Read.
type reading struct {
	after, upto Zxid
	stop        Zxid // where the segment being read ends, or a known gap begins
	budget      int64
	rewrites    uint64 // the log's, when the first record was read
	records     []Record
}

func (r *reading) done() bool { return r.after >= r.upto }

func noRecords(after, upto Zxid) error {
	return fmt.Errorf("txnlog: no durable record after %v and up to %v", after, upto)
}

// readMore takes records from one segment or one mended gap, or finds a new gap.
func (l *Log) readMore(r *reading) error {
	s, c, err := l.pinForRead(r)
	if s == nil {
		return err
	}
	defer l.unpin(&s.sharedFile)
	err = l.withFile(&c, func() error { return r.collect(&c) })
	if !l.noteFlaws(s, c.flaws, r.rewrites) {
		return ErrPurged
	}
	if err == nil && len(c.flaws) > 0 {
		return l.recordRepairs()
	}
	return wrap(err)
}

// pinForRead returns the segment with the next record, and a cursor before it. If
// that record is in a gap, it takes what has been mended and returns no segment.
func (l *Log) pinForRead(r *reading) (*segment, cursor, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil, cursor{}, errClosed
	case r.after < l.base, len(r.records) > 0 && r.rewrites != l.rewrites:
		return nil, cursor{}, ErrPurged
	case r.after >= l.last:
		return nil, cursor{}, noRecords(r.after, r.upto)
	}
	r.rewrites = l.rewrites
	s := l.segmentReaching(r.after + 1)
	r.stop = s.Last
	if f := l.flawAbove(r.after); f != nil {
		if f.After <= r.after {
			return nil, cursor{}, r.takeMended(f)
		}
		r.stop = min(r.stop, f.After)
	}
	s.readers++
	return s, s.cursor(r.after, min(r.upto, r.stop)), nil
}

// segmentReaching returns the first segment that ends above the base and at or
// after z, which lies in [base, last]. There must be records above the base. The
// caller holds mu.
func (l *Log) segmentReaching(z Zxid) *segment {
	return l.segments[sort.Search(len(l.segments), func(i int) bool {
		return l.segments[i].Last > l.base && l.segments[i].Last >= z
	})]
}

// collect takes records from c until the reading ends, or reaches its stop or a gap.
func (r *reading) collect(c *cursor) error {
	for !r.done() && r.after < r.stop {
		c.readAhead = max(r.budget, 0) + indexInterval
		start := c.offset
		records, lost, err := c.advance()
		if err != nil || lost != nil && lost.Upto > r.after {
			return err
		}
		if r.records == nil && lost == nil {
			// Guess that the batches read ahead are like this one.
			batches := 1 + int64(len(c.unread))/(c.offset-start)
			r.records = make([]Record, 0, min(batches*int64(len(records)), 1+r.budget/recordOverhead, maxGuess))
		}
		r.take(records[:countUpto(records, r.stop)])
	}
	return nil
}

func (r *reading) takeMended(f *flaw) error {
	if countUpto(f.mended, r.after) == len(f.mended) {
		return f.cause
	}
	first := len(r.records)
	r.take(f.mended)
	for i := first; i < len(r.records); i++ {
		r.records[i].Data = bytes.Clone(r.records[i].Data)
	}
	return nil
}

// take adds those of the records that are wanted, and ends the reading at one that
// is past its range or its budget.
func (r *reading) take(records []Record) {
	for i := countUpto(records, r.after); i < len(records); i++ {
		record := &records[i]
		r.budget -= int64(len(record.Data) + recordOverhead)
		if record.Zxid > r.upto || r.budget < 0 && len(r.records) > 0 {
			r.upto = r.after
			return
		}
		r.records = append(r.records, *record)
		r.after = record.Zxid
	}
}
