package txnlog

import "bytes"

// scanWindow is how much recovery reads at a time.
const scanWindow = 256 << 10

// scanLog verifies and indexes the segments that go beyond the snapshot, and
// the tail in any case.
func (r *recovery) scanLog() error {
	snapshot := r.recovered.Snapshot
	r.raiseBase(r.origin())
	for _, s := range r.segments {
		if s.Last <= snapshot && s != r.tail() {
			r.raiseBase(s.Last)
			continue
		}
		c := s.scan(nil)
		if err := r.withFile(&c, func() error { return r.scanSegment(s, &c) }); err != nil {
			return err
		}
	}
	if f := r.flawAbove(snapshot); f != nil && !r.salvage {
		return f.cause
	}
	// Even a bad snapshot proves by its name that its record was durable.
	for _, n := range r.files {
		if n.kind == snapshotFile && n.number == r.meta.Installs && n.zxid >= max(snapshot, r.base) && !r.holds(n.zxid) {
			return damaged(r.path(n), 0, "the log ends at %v and lacks this snapshot's record", r.meta.Tail.Last)
		}
	}
	return nil
}

// raiseBase also brings the floor as near to the stored one as the base allows.
func (r *recovery) raiseBase(z Zxid) {
	r.Log.raiseBase(z)
	r.floor = min(r.meta.Floor, r.base)
}

func (r *recovery) scanSegment(s *segment, c *cursor) error {
	unsealed := s == r.tail() && r.meta.TailState != tailSealed
	open := unsealed && r.meta.TailState == tailOpen
	filled, err := r.beginScan(c, open)
	if err != nil {
		return err
	}
	if s.badHeader != nil {
		r.addFlaw(s, headerFlaw(s.extent, s.badHeader))
	}
	for c.after < s.Last {
		s.note(c.position)
		records, lost, err := c.advance()
		if err != nil {
			return err
		}
		if lost != nil {
			r.noteGap(s, *lost)
		}
		r.noteRecords(records, s.Last)
	}
	if !r.holds(s.Last) || unsealed && c.position != (position{s.End, s.Last}) {
		return damaged(s.path, c.offset, "the segment does not end with its last record, %v", s.Last)
	}
	if !open {
		return nil
	}
	c.limit = s.size
	if err := r.scanOpenTail(s, c, filled); err != nil {
		return err
	}
	if s.badHeader != nil && c.records == nil {
		return s.badHeader // it may be another file altogether
	}
	return nil
}

// beginScan returns the offset from which on the cursor's file has only zeros.
func (r *recovery) beginScan(c *cursor, open bool) (filled int64, err error) {
	if c.file == nil {
		if open {
			return 0, missingFile(c.path)
		}
		return 0, nil
	}
	if open {
		if err := r.settle(c.file); err != nil {
			return 0, err
		}
	}
	filled, err = c.file.Filled()
	c.file = readOnce(c.file)
	c.readAhead = min(filled, c.readAhead)
	return filled, err
}

// scanOpenTail takes in the batches that were appended since meta was saved.
func (r *recovery) scanOpenTail(s *segment, c *cursor, filled int64) error {
	for {
		start := c.position
		more, err := r.takeUncounted(s, c, filled)
		if !more || err != nil {
			return err
		}
		s.note(start)
		r.meta.Tail.End = c.offset
		r.meta.Tail.Last = c.after
	}
}

// takeUncounted moves past one batch or one gap, unless the log ends at c.
func (r *recovery) takeUncounted(s *segment, c *cursor, filled int64) (more bool, err error) {
	b, err := c.peekBatch()
	if err == nil {
		records, err := c.consume(b)
		if err != nil {
			return false, err
		}
		r.noteRecords(records, c.after)
		r.meta.Committed = b.committed()
		return true, nil
	}
	cause := asDamage(err)
	if cause == nil {
		return false, err
	}
	next, vouched, err := c.findVoucher(filled)
	if err != nil || !vouched {
		r.recovered.TornTail = c.torn()
		return false, err
	}
	if next.after <= c.after || next.after.Counter() == 0 {
		return false, cause
	}
	r.noteGap(s, flaw{Gap: Gap{c.after, next.after}, cause: cause})
	c.seek(next)
	return true, nil
}

// findVoucher returns the first header after the bad batch under c. A batch is
// written only once those before it are durable, so any later header proves that
// this one was whole. Without one, the log may end here.
func (c *cursor) findVoucher(filled int64) (position, bool, error) {
	return c.findHeader(c.offset+1, filled, anyZxid)
}

// noteGap raises the base past as much of the gap as the snapshot covers.
func (r *recovery) noteGap(s *segment, f flaw) {
	r.ends.add(f.Upto)
	if snapshot := r.recovered.Snapshot; f.After < snapshot {
		r.raiseBase(min(f.Upto, snapshot))
	}
	r.addFlaw(s, f)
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
