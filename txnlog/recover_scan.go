package txnlog

import "bytes"

// scanWindow is how much recovery reads at a time.
const scanWindow = 256 << 10

// scanLog verifies and indexes the tail, and every other segment that has records after the snapshot.
func (r *recovery) scanLog() error {
	snapshot := r.recovered.Snapshot
	r.raiseBase(r.origin())
	for _, s := range r.segments {
		if s.Last <= snapshot && s != r.tail() {
			r.raiseBase(s.Last)
			continue
		}
		c := s.scan(nil)
		if err := r.withCursorFile(&c, func() error { return r.scanSegment(s, &c) }); err != nil {
			return err
		}
	}
	if f := r.damageAbove(snapshot); f != nil && !r.salvage {
		return f.cause
	}
	// A snapshot is taken only of a durable record, so even the name of a bad one proves that the log held it.
	for _, n := range r.files {
		isSnapshot := n.kind == snapshotFile && n.number == r.meta.Installs
		if isSnapshot && n.zxid >= max(snapshot, r.base) && !r.holds(n.zxid) {
			return damaged(r.path(n), 0, "the log ends at %v and lacks this snapshot's record", r.meta.Tail.Last)
		}
	}
	return nil
}

// raiseBase is like [Log.raiseBase], but also sets the floor to the value stored in meta, capped at the new base.
func (r *recovery) raiseBase(z Zxid) {
	r.Log.raiseBase(z)
	r.floor = min(r.meta.Floor, r.base)
}

// scanSegment verifies and indexes s. If s is an open tail, it also finds the batches that meta does not
// record.
func (r *recovery) scanSegment(s *segment, c *cursor) error {
	unsealed := s == r.tail() && r.meta.TailState != tailSealed
	open := unsealed && r.meta.TailState == tailOpen
	filled, err := r.beginScan(c, open)
	if err != nil {
		return err
	}
	if s.badHeader != nil {
		r.addDamage(s, headerDamage(s.extent, s.badHeader))
	}
	for c.after < s.Last {
		s.addToIndex(c.position)
		records, lost, err := c.advance()
		if err != nil {
			return err
		}
		if lost != nil {
			r.addGap(s, *lost)
		}
		r.addRecords(records, s.Last)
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
		return s.badHeader // neither a header nor a batch shows that this is the right file
	}
	return nil
}

// beginScan prepares c's file for one sequential pass, and returns the result of [File.Filled]. The second
// argument says whether the segment is an open tail.
func (r *recovery) beginScan(c *cursor, open bool) (filled int64, err error) {
	if c.file == nil {
		if open {
			return 0, missingFile(c.path)
		}
		return 0, nil
	}
	if open {
		if err := r.syncAndDropCache(c.file); err != nil {
			return 0, err
		}
	}
	filled, err = c.file.Filled()
	c.file = readOnce(c.file)
	c.readAhead = min(filled, c.readAhead)
	return filled, err
}

// scanOpenTail extends the tail over the batches that were appended after meta was last saved.
func (r *recovery) scanOpenTail(s *segment, c *cursor, filled int64) error {
	for {
		start := c.position
		more, err := r.scanUnrecorded(s, c, filled)
		if !more || err != nil {
			return err
		}
		s.addToIndex(start)
		r.meta.Tail.End = c.offset
		r.meta.Tail.Last = c.after
	}
}

// scanUnrecorded moves c past one batch or one gap that meta does not record. It returns false if the log
// ends at c.
func (r *recovery) scanUnrecorded(s *segment, c *cursor, filled int64) (more bool, err error) {
	b, err := c.peekBatch()
	if err == nil {
		records, err := c.consume(b)
		if err != nil {
			return false, err
		}
		r.addRecords(records, c.after)
		r.meta.Committed = b.committed()
		return true, nil
	}
	cause := asDamage(err)
	if cause == nil {
		return false, err
	}
	next, hasLater, err := c.findLaterHeader(filled)
	if err != nil || !hasLater {
		r.recovered.TornTail = c.torn()
		return false, err
	}
	if next.after <= c.after || next.after.Counter() == 0 {
		return false, cause
	}
	r.addGap(s, damagedRange{Gap: Gap{c.after, next.after}, cause: cause})
	c.seek(next)
	return true, nil
}

// findLaterHeader returns the first valid header after the bad batch at c. A batch is written only after all
// earlier batches are durable, so a later header proves that the bad batch was once complete. If there is no
// later header, the bad batch may be an unfinished write at the end of the log.
func (c *cursor) findLaterHeader(filled int64) (position, bool, error) {
	return c.findHeader(c.offset+1, filled, anyZxid)
}

// addGap records a gap, and raises the base past the part of it that the snapshot covers.
func (r *recovery) addGap(s *segment, f damagedRange) {
	r.ends.add(f.Upto)
	if snapshot := r.recovered.Snapshot; f.After < snapshot {
		r.raiseBase(min(f.Upto, snapshot))
	}
	r.addDamage(s, f)
}

// addRecords updates the epoch ends and Recovered.Controls. It ignores the records above the given zxid,
// because they have been truncated.
func (r *recovery) addRecords(records []Record, last Zxid) {
	for i := 0; i < len(records) && records[i].Zxid <= last; i++ {
		r.ends.add(records[i].Zxid)
		if records[i].Control && records[i].Zxid > r.recovered.Snapshot {
			control := records[i]
			control.Data = bytes.Clone(control.Data)
			r.recovered.Controls = append(r.recovered.Controls, control)
		}
	}
}
