package txnlog

import (
	"cmp"
	"fmt"
	"slices"
)

// Truncate atomically discards every record after the given zxid. That zxid must be a record of the log or the
// log's base, and must not be below the newest snapshot. If it is inside a gap, Truncate cannot check that it is a
// record, and trusts the caller.
func (l *Log) Truncate(last Zxid) error {
	s, err := l.pinForTruncate(last)
	if s == nil {
		return err
	}
	defer l.unpin(&s.sharedFile)
	tail, c, err := l.cutAt(s, last)
	if err != nil {
		return wrap(err)
	}
	l.meta.seal(tail)
	if err := l.identifyTail(); err != nil {
		return l.fail(err)
	}
	if err := l.saveMeta(); err != nil {
		return l.fail(err)
	}

	l.mu.Lock()
	l.retireSegments(slices.Index(l.segments, s)+1, len(l.segments))
	s.index = slices.DeleteFunc(s.index, func(p position) bool { return p.after >= last || p.offset > tail.End })
	s.missing = c.file == nil
	s.damaged = s.damaged || s.missing
	for _, f := range c.damagedRanges {
		l.addDamage(s, f)
	}
	l.truncateDamage(last)
	l.ends = l.ends[:l.ends.from(last)]
	if last > l.base {
		l.ends.add(last)
	}
	l.rewrites++
	l.publishTail()
	l.mu.Unlock()
	return l.fail(l.cleanUpAfterSeal())
}

// pinForTruncate pins and returns the segment that is to become the tail, or nil if there is nothing to
// discard. The pin stops Purge from removing that segment and all later ones.
func (l *Log) pinForTruncate(last Zxid) (*segment, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.err != nil || last == l.last:
		return nil, l.err
	case last < l.newestSnapshot():
		return nil, fmt.Errorf("txnlog: cannot truncate to %v, below the snapshot at %v", last, l.newestSnapshot())
	case !l.holds(last):
		return nil, fmt.Errorf("txnlog: cannot truncate to %v, which the log does not hold", last)
	}
	s := l.segmentReaching(last)
	s.readers++
	return s, nil
}

// cutAt returns the extent of s up to the record with the given zxid, and the cursor that found that record. If the
// record is in a gap, the extent ends where the bad batches begin.
func (l *Log) cutAt(s *segment, last Zxid) (extent, cursor, error) {
	c := s.cursor(last-1, last)
	c.readAhead = 2 * indexInterval
	cut := s.extent
	cut.Last = last
	err := l.withCursorFile(&c, func() error {
		cut.End = c.offset
		for c.after < last {
			_, lost, err := c.advance()
			if err != nil || lost != nil && lost.Upto >= last {
				return err
			}
			cut.End = c.offset
		}
		return nil
	})
	return cut, c, err
}

// cleanUpAfterSeal closes and trims the sealed tail, and frees the retired files.
func (l *Log) cleanUpAfterSeal() error {
	if err := l.closeTail(); err != nil {
		return err
	}
	if err := l.trimTail(); err != nil {
		return err
	}
	return l.freeRetired(l.syncCounted)
}

// trimTail frees the unused space of a tail that will receive no more batches. A file that is at least half
// full keeps its size, so that it can be recycled later.
func (l *Log) trimTail() error {
	l.mu.Lock()
	s := l.tail()
	l.mu.Unlock()
	if s == nil || l.tailIsDamaged() {
		return nil
	}
	// Truncating inside a block would make the file system rewrite that block, which holds acknowledged
	// records.
	end := roundUp(s.End, int64(cmp.Or(s.BlockSize, defaultBlockSize)))
	if end >= s.size/2 {
		return nil
	}
	l.mu.Lock()
	s.size = end
	l.mu.Unlock()
	return l.withFile(s.path, func(f File) error {
		if err := f.Truncate(end); err != nil {
			return err
		}
		return l.countSync(f.Sync())
	})
}
