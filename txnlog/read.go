package txnlog

import (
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
// It reads whole batches, so a maxBytes well below their size wastes work.
func (l *Log) Read(after, upto Zxid, maxBytes int) ([]Record, error) {
	r := reading{after: after, upto: upto, budget: int64(min(max(maxBytes, 0), maxBatchSize))}
	for !r.done() {
		s, c, err := l.pinForRead(&r)
		if err != nil && len(r.records) == 0 {
			return nil, err
		}
		if err != nil {
			break
		}
		err = l.with(s.path, func(f File) error {
			c.file = f
			return r.collect(&c)
		})
		l.unpin(&s.sharedFile)
		if asDamage(err) != nil && l.rewrittenSince(r.rewrites) {
			return nil, ErrPurged
		}
		if err != nil {
			return nil, wrap(err)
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
	budget      int64
	rewrites    uint64 // the log's, when the first record was read
	records     []Record
}

func (r *reading) done() bool { return r.after >= r.upto }

func noRecords(after, upto Zxid) error {
	return fmt.Errorf("txnlog: no durable record after %v and up to %v", after, upto)
}

// pinForRead returns the segment with the next record, and a cursor before it.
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
	s.readers++
	return s, s.cursor(r.after, r.upto), nil
}

// segmentReaching returns the first verified segment that ends at or after z,
// which lies in [base, last]. The caller holds mu.
func (l *Log) segmentReaching(z Zxid) *segment {
	return l.segments[sort.Search(len(l.segments), func(i int) bool {
		return l.segments[i].After >= l.base && l.segments[i].Last >= z
	})]
}

func (l *Log) rewrittenSince(rewrites uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rewrites != rewrites
}

// collect takes records from c until the reading or the segment ends.
func (r *reading) collect(c *cursor) error {
	for !r.done() && r.after < c.segment.Last {
		c.readAhead = max(r.budget, 0) + indexInterval
		start := c.offset
		records, err := c.next()
		if err != nil {
			return err
		}
		if r.records == nil {
			// Guess that the batches read ahead are like this one.
			batches := 1 + int64(len(c.unread))/(c.offset-start)
			r.records = make([]Record, 0, min(batches*int64(len(records)), 1+r.budget/recordOverhead, maxGuess))
		}
		for i := range records {
			record := &records[i]
			if record.Zxid <= r.after || record.Zxid > c.segment.Last {
				continue
			}
			r.budget -= int64(len(record.Data) + recordOverhead)
			if record.Zxid > r.upto || r.budget < 0 && len(r.records) > 0 {
				r.upto = r.after
				return nil
			}
			r.records, r.after = append(r.records, *record), record.Zxid
		}
	}
	return nil
}
