package txnlog

import (
	"cmp"
	"fmt"
	"slices"
)

// Truncate atomically drops every record after last, which must be a record of
// the log or its base, and not below the newest snapshot.
func (l *Log) Truncate(last Zxid) error {
	s, err := l.pinForTruncate(last)
	if s == nil {
		return err
	}
	defer l.unpin(&s.sharedFile)
	tail, err := l.cutAt(s, last)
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
	s.index = s.index[:s.indexedBefore(last)]
	l.ends = l.ends[:l.ends.from(last)]
	if last > l.base {
		l.ends.add(last)
	}
	l.rewrites++
	l.publishTail()
	l.mu.Unlock()
	return l.fail(l.tidyAfterSeal())
}

// pinForTruncate returns the segment that is to become the tail, or nil if
// there is nothing to drop. The pin keeps Purge away from it and all after it.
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

// cutAt returns the extent of s up to the record last.
func (l *Log) cutAt(s *segment, last Zxid) (extent, error) {
	c := s.cursor(last-1, last)
	c.readAhead = 2 * indexInterval
	err := l.with(s.path, func(f File) (err error) {
		for c.file = f; err == nil && c.after < last; {
			_, err = c.next()
		}
		return err
	})
	cut := s.extent
	cut.Last, cut.End = last, c.offset
	return cut, err
}

// tidyAfterSeal frees what a sealed meta no longer needs.
func (l *Log) tidyAfterSeal() error {
	if err := l.closeTail(); err != nil {
		return err
	}
	if err := l.trimTail(); err != nil {
		return err
	}
	return l.sweep(l.syncCounted)
}

// trimTail gives back the unused space of a tail that takes no more batches,
// unless so little is unused that the file is worth more for recycling.
func (l *Log) trimTail() error {
	l.mu.Lock()
	s := l.tail()
	l.mu.Unlock()
	if s == nil {
		return nil
	}
	// A cut inside a block would make the file system write that block again.
	end := roundUp(s.End, int64(cmp.Or(s.BlockSize, defaultBlockSize)))
	if end >= s.size/2 {
		return nil
	}
	s.size = end
	return l.with(s.path, func(f File) error {
		if err := f.Truncate(s.size); err != nil {
			return err
		}
		return l.countSync(f.Sync())
	})
}
