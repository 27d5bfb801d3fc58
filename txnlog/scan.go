package txnlog

import "bytes"

// scanWindow is how much recovery reads at a time.
const scanWindow = 256 << 10

// scanLog verifies and indexes the segments that go beyond the snapshot, and
// the tail in any case.
func (r *recovery) scanLog() error {
	snapshot := r.recovered.Snapshot
	r.base = r.origin()
	for _, s := range r.segments {
		if s.Last <= snapshot && s != r.tail() {
			r.base = s.Last
			continue
		}
		if err := r.with(s.path, func(f File) error { return r.scanSegment(s, f) }); err != nil {
			return err
		}
	}
	// Even a bad snapshot proves by its name that its record was durable.
	for _, n := range r.files {
		if n.kind == snapshotFile && n.number == r.meta.Installs && n.zxid >= snapshot && !r.holds(n.zxid) {
			return damaged(r.path(n), 0, "the log ends at %v and lacks this snapshot's record", r.meta.Tail.Last)
		}
	}
	return nil
}

func (r *recovery) scanSegment(s *segment, f File) error {
	open := s == r.tail() && r.meta.TailState == tailOpen
	if open {
		if err := r.settle(f); err != nil {
			return err
		}
	}
	filled, err := f.Filled()
	if err != nil {
		return err
	}
	c := s.scan(readOnce(f))
	c.readAhead = min(filled, c.readAhead)
	for c.offset < s.End {
		s.note(c.position)
		records, err := c.next()
		if err != nil {
			return err
		}
		r.noteRecords(records, s.Last)
	}
	if !r.holds(s.Last) {
		return damaged(s.path, c.offset, "the segment ends without its last record, %v", s.Last)
	}
	if !open {
		return nil
	}
	c.limit = s.size
	return r.scanOpenTail(s, &c, filled)
}

// scanOpenTail takes in the batches that were appended since meta was saved.
func (r *recovery) scanOpenTail(s *segment, c *cursor, filled int64) error {
	for {
		start := c.position
		b, err := c.peekBatch()
		if damage := asDamage(err); damage != nil {
			return r.judgeEnd(c, damage, filled)
		}
		if err != nil {
			return err
		}
		records, err := c.consume(b)
		if err != nil {
			return err
		}
		s.note(start)
		r.noteRecords(records, c.after)
		r.meta.Tail.End, r.meta.Tail.Last, r.meta.Committed = c.offset, c.after, b.committed()
	}
}

// judgeEnd decides whether the log may end at the bad batch under c. A batch
// is written only once those before it are durable, so any later header proves
// that this one was whole.
func (r *recovery) judgeEnd(c *cursor, bad *DamageError, filled int64) error {
	vouched, err := c.findHeader(c.offset+1, filled)
	if err != nil {
		return err
	}
	if vouched {
		return bad
	}
	if b := batch(c.unread); len(b) >= batchHeaderSize {
		r.recovered.TornTail = b.salted(c.segment) || b.signed(c.segment, c.offset)
	}
	return nil
}

// noteRecords takes in those up to last; the rest have been truncated.
func (r *recovery) noteRecords(records []Record, last Zxid) {
	for i := 0; i < len(records) && records[i].Zxid <= last; i++ {
		r.ends.add(records[i].Zxid)
		if records[i].Control && records[i].Zxid > r.recovered.Snapshot {
			control := records[i]
			control.Data = bytes.Clone(control.Data)
			r.recovered.Controls = append(r.recovered.Controls, control)
		}
	}
}
