package txnlog

import (
	"bytes"
	"fmt"
	"sort"
)

const (
	// recordOverhead is charged against Read's maxBytes for each record, in addition to its data, so that
	// the number of empty records is bounded too.
	recordOverhead = 4
	// maxPreallocatedRecords bounds the capacity that Read allocates from an estimate of the record count.
	maxPreallocatedRecords = 16 << 10
)

// Read returns the first durable records in (after, upto]: as many as fit in about maxBytes, and at least
// one unless the range is empty. The caller owns the records. Read fails with [ErrPurged] if the range starts below
// the log's base.
//
// Read stops before a gap, and fails with a [*DamageError] if the first record is in a gap. If it discovers
// a new gap, [Log.Damage] reports that gap from then on.
//
// Read loads whole batches, so a maxBytes well below the size of a batch wastes work.
func (l *Log) Read(after, upto Zxid, maxBytes int) ([]Record, error) {
	r := readRequest{after: after, upto: upto, budget: int64(min(max(maxBytes, 0), maxBatchSize))}
	for !r.done() {
		err := l.readMore(&r)
		if err != nil && len(r.records) == 0 {
			return nil, err
		}
		if err != nil {
			break // return what was read; the next Read reports the error
		}
	}
	if len(r.records) == 0 && after < upto {
		return nil, noRecords(after, upto)
	}
	return r.records, nil
}

// A readRequest holds the progress of one Read.
type readRequest struct {
	after, upto Zxid   // the records in (after, upto] are still wanted
	stop        Zxid   // where the segment being read ends, or a known gap begins
	budget      int64  // what is left of maxBytes
	rewrites    uint64 // the value of Log.rewrites when the first record was read
	records     []Record
}

func (r *readRequest) done() bool { return r.after >= r.upto }

func noRecords(after, upto Zxid) error {
	return fmt.Errorf("txnlog: no durable record after %v and up to %v", after, upto)
}

// readMore adds records from one segment or one repaired gap to r, or discovers a new gap.
func (l *Log) readMore(r *readRequest) error {
	s, c, err := l.pinForRead(r)
	if s == nil {
		return err
	}
	defer l.unpin(&s.sharedFile)
	err = l.withCursorFile(&c, func() error { return r.collect(&c) })
	if !l.recordDamage(s, c.damagedRanges, r.rewrites) {
		return ErrPurged
	}
	if err == nil && len(c.damagedRanges) > 0 {
		return l.saveDamageState()
	}
	return wrap(err)
}

// pinForRead pins the segment that holds the next record, and returns it with a cursor at or before that
// record. If the record is in a gap, it adds the gap's repaired records to r and returns no segment.
func (l *Log) pinForRead(r *readRequest) (*segment, cursor, error) {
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
	if f := l.damageAbove(r.after); f != nil {
		if f.After <= r.after {
			return nil, cursor{}, r.takeRepaired(f)
		}
		r.stop = min(r.stop, f.After)
	}
	s.readers++
	return s, s.cursor(r.after, min(r.upto, r.stop)), nil
}

// segmentReaching returns the first segment that ends above the base and at or after z. z must lie in [base,
// last], and the log must have records above the base. The caller holds mu.
func (l *Log) segmentReaching(z Zxid) *segment {
	return l.segments[sort.Search(len(l.segments), func(i int) bool {
		return l.segments[i].Last > l.base && l.segments[i].Last >= z
	})]
}

// collect adds records from the cursor c until the request is done, or reaches r.stop or a gap.
func (r *readRequest) collect(c *cursor) error {
	for !r.done() && r.after < r.stop {
		c.readAhead = max(r.budget, 0) + indexInterval
		start := c.offset
		records, lost, err := c.advance()
		if err != nil || lost != nil && lost.Upto > r.after {
			return err
		}
		if r.records == nil && lost == nil {
			// Estimate the number of records by assuming that the batches read ahead are like this one.
			batches := 1 + int64(len(c.unread))/(c.offset-start)
			estimate := min(batches*int64(len(records)), 1+r.budget/recordOverhead)
			r.records = make([]Record, 0, min(estimate, maxPreallocatedRecords))
		}
		r.take(records[:countUpto(records, r.stop)])
	}
	return nil
}

// takeRepaired adds copies of f's repaired records to r. It returns f.cause if the next record that r wants has not
// been repaired.
func (r *readRequest) takeRepaired(f *damagedRange) error {
	if countUpto(f.repaired, r.after) == len(f.repaired) {
		return f.cause
	}
	first := len(r.records)
	r.take(f.repaired)
	for i := first; i < len(r.records); i++ {
		r.records[i].Data = bytes.Clone(r.records[i].Data)
	}
	return nil
}

// take adds the records that come after r.after. It ends the request at the first record that is beyond its
// range or its budget.
func (r *readRequest) take(records []Record) {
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
