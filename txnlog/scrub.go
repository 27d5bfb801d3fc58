package txnlog

import (
	"errors"
	"io"
	"slices"

	"github.com/zooid/zooid/internal/base/chunk"
)

// openCost is charged against Scrub's maxBytes for each file opened, so that the number of small files per
// call is bounded too.
const openCost = sectorSize

// A scrubPass holds the progress of Scrub. It keeps no file open or pinned. Files are created and removed
// between calls, so each call finds its place again by zxid and by segment number.
type scrubPass struct {
	begun bool
	// last and lastSegment are the end of the log when the pass began. The pass stops there, because it
	// might never catch up with a growing log.
	last        Zxid
	lastSegment uint64

	nextSnapshot Zxid      // the snapshots below this zxid are done
	snapshot     *snapshot // the partly verified snapshot, which the next call resumes at nextChunk
	nextChunk    chunk.Position

	nextSegment uint64   // the segments below this number are done
	segment     *segment // the segment verified last; if it is unfinished, the next call resumes at position
	position    position
}

// Scrub verifies the stored data incrementally, in passes over meta, the snapshots and the segments. Each
// call reads about maxBytes, and at least one batch or chunk. On Linux it reads from the disk and not from
// the page cache. It reports whether it has finished a pass; the next call then begins another.
//
// Scrub does not return damage as an error: it records the damage for [Log.Damage], and repairs a bad copy
// of meta. After an error from the file system, the pass continues with the next file. Scrub is a reader
// (see [Log]), but only one call may run at a time.
func (l *Log) Scrub(maxBytes int) (finished bool, err error) {
	l.mu.Lock()
	closed := l.closed
	l.mu.Unlock()
	if closed {
		return false, errClosed
	}
	for budget := int64(max(maxBytes, 1)); budget > 0; {
		used, finished, err := l.scrubNext(budget)
		if finished || err != nil {
			return finished, wrap(err)
		}
		budget -= used + openCost
	}
	return false, nil
}

// scrubNext verifies a piece of one file, and returns how many bytes it has read.
func (l *Log) scrubNext(budget int64) (used int64, finished bool, err error) {
	if !l.pass.begun {
		l.beginPass()
		return 2 * metaCopySize, false, l.scrubMeta()
	}
	snapshot := l.pinSnapshotToScrub()
	if snapshot != nil {
		used, err = l.scrubSnapshot(snapshot, budget)
		return used, false, err
	}
	segment, c, rewrites := l.pinSegmentToScrub()
	if segment != nil {
		used, err = l.scrubSegment(segment, &c, rewrites, budget)
		return used, false, err
	}
	l.pass = scrubPass{}
	return 0, true, nil
}

func (l *Log) beginPass() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pass = scrubPass{begun: true, last: l.last}
	if tail := l.tail(); tail != nil {
		l.pass.lastSegment = tail.Number
	}
}

// scrubMeta rewrites meta if a copy is bad. It first checks without metaFile.mu, so that the log writer does
// not wait for the read. A concurrent save can make a copy look bad, so it checks again under the lock.
func (l *Log) scrubMeta() error {
	f := &l.metaFile
	if _, found := f.findBadCopy(); !found {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	i, found := f.findBadCopy()
	if !found || l.failure() != nil {
		return nil
	}
	f.first = i
	return l.saveMetaUncounted(f.saved)
}

func (l *Log) pinSnapshotToScrub() *snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.snapshots {
		if s.zxid >= l.pass.nextSnapshot && s.zxid <= l.pass.last && s.health != bad {
			s.readers++
			return s
		}
	}
	return nil
}

// scrubSnapshot verifies about budget bytes of s, and returns how many it has read. It releases the caller's
// pin on s.
func (l *Log) scrubSnapshot(s *snapshot, budget int64) (used int64, err error) {
	p := &l.pass
	resumed := p.snapshot == s
	p.snapshot = nil
	p.nextSnapshot = s.zxid + 1
	r, err := l.readSnapshot(s)
	if err != nil {
		return 0, unlessDamage(err)
	}
	if resumed {
		r.seek(p.nextChunk)
	}
	dropCache(r.file)
	start := r.chunks.Position().Offset
	for err == nil && used < budget {
		err = r.chunks.Next()
		used = r.chunks.Position().Offset - start
	}
	dropCache(r.file)
	r.recordHealth(err)
	if err == nil {
		p.snapshot = s
		p.nextSnapshot = s.zxid
		p.nextChunk = r.chunks.Position()
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return used, errors.Join(unlessDamage(err), r.Close())
}

// pinSegmentToScrub pins and returns the next segment of the pass, with a cursor at its start and the
// current value of l.rewrites. The segment is nil if there is none left.
func (l *Log) pinSegmentToScrub() (*segment, cursor, uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.segments, func(s *segment) bool { return s.Number >= l.pass.nextSegment })
	if i < 0 || l.segments[i].Number > l.pass.lastSegment {
		return nil, cursor{}, 0
	}
	s := l.segments[i]
	s.readers++
	return s, s.scan(nil), l.rewrites
}

// scrubSegment verifies about budget bytes of s, and returns how many it has read. It releases the caller's
// pin on s.
func (l *Log) scrubSegment(s *segment, c *cursor, rewrites uint64, budget int64) (used int64, err error) {
	defer l.unpin(&s.sharedFile)
	p := &l.pass
	resumed := p.segment == s
	if resumed {
		c.position = p.position
	}
	c.readAhead = min(c.readAhead, budget)
	start := c.offset
	last := min(c.segment.Last, p.last)
	err = l.withCursorFile(c, func() error {
		dropCache(c.file)
		defer dropCache(c.file)
		var err error
		if !resumed {
			err = c.checkHeaders()
		}
		for err == nil && c.after < last && c.offset-start < budget {
			_, _, err = c.advance()
		}
		return err
	})

	p.segment = s
	p.position = c.position
	p.nextSegment = c.segment.Number
	if err != nil || c.after >= last {
		p.nextSegment++
	}
	if len(c.damagedRanges) > 0 && l.recordDamage(s, c.damagedRanges, rewrites) {
		err = errors.Join(err, l.saveDamageState())
	}
	return max(c.offset-start, 0), err
}
