package txnlog

import (
	"errors"
	"io"
	"slices"

	"github.com/zooid/zooid/internal/base/chunk"
)

// openCost is what opening a file counts for in Scrub, so that small files do not
// come without limit.
const openCost = sectorSize

// A scrubPass is how far Scrub has got. It holds no file, and finds its place again
// by zxid and by segment number, because files come and go between calls.
type scrubPass struct {
	begun bool
	// The pass ends where the log did when it began, or else it might never end.
	last        Zxid
	lastSegment uint64

	nextSnapshot Zxid      // those below it are done
	snapshot     *snapshot // the snapshot that nextChunk belongs to
	nextChunk    chunk.Position

	nextSegment uint64   // those below it are done
	segment     *segment // the one that position belongs to
	position    position
}

// Scrub verifies the next piece of meta, the snapshots and the segments: about
// maxBytes, but at least one batch or chunk. On Linux it reads past the page cache.
// It reports whether it has finished a pass; the next call then begins another.
//
// It records damage for [Log.Damage], and mends a bad copy of meta. An error is one
// of the file system, and the pass then goes on with the next file. Scrub is a
// reader, but takes one call at a time.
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

// scrubMeta first looks without the file's lock, so that the log lane does not wait
// for it. A copy that seems bad may then have been in the middle of a save.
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
	return l.saveMetaAside(f.saved)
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

// scrubSnapshot takes over a pin on s, and returns how many bytes it has read.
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
	r.judge(err)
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

// pinSegmentToScrub returns the next segment, or nil; a cursor at its start; and
// the log's count of rewrites.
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

// scrubSegment takes over a pin on s, and returns how many bytes it has read.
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
	err = l.withFile(c, func() error {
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
	if len(c.flaws) > 0 && l.noteFlaws(s, c.flaws, rewrites) {
		err = errors.Join(err, l.recordRepairs())
	}
	return max(c.offset-start, 0), err
}
