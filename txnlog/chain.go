package txnlog

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
)

// followChain reads the headers of the segments, from the tail backwards. Below
// the snapshot the chain may end anywhere, since Purge removes segments from there.
func (r *recovery) followChain() error {
	snapshot := r.recovered.Snapshot
	for e := r.meta.Tail; e.Number != 0; {
		s, previous, err := r.readLink(e)
		r.broken = asDamage(err)
		if err != nil && r.broken == nil {
			return err
		}
		isTail := len(r.segments) == 0
		if r.broken != nil && !isTail && (e.Last <= snapshot || s.missing && !r.salvage) {
			break
		}
		s.badHeader = r.broken
		r.segments = append(r.segments, s)
		if r.broken != nil && r.salvage && e.After > snapshot {
			previous, err = r.findPrevious(s)
			if err != nil {
				return err
			}
		}
		e = previous
	}
	slices.Reverse(r.segments)
	return r.checkTailFile()
}

// readLink returns the segment e, and what its header says of the one before. If
// the file is missing or its header is bad, it returns the segment and the damage.
func (r *recovery) readLink(e extent) (*segment, extent, error) {
	s := &segment{extent: e}
	s.path = r.path(e.name())
	f, err := r.fs.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		s.missing = true
		return s, extent{}, missingFile(s.path)
	}
	if err != nil {
		return nil, extent{}, err
	}
	var h segmentHeader
	s.size, err = f.Size()
	if err == nil {
		h, err = readSegmentHeader(f, s.path)
	}
	if err == nil && !h.describes(e) {
		err = foreignHeader(s.path, 0)
	}
	if err := closeAfter(f, err); err != nil {
		return s, extent{}, err
	}
	return s, h.Previous, nil
}

// checkTailFile refuses a tail that may have lost batches which meta does not count.
func (r *recovery) checkTailFile() error {
	tail := r.tail()
	if tail == nil || tail.size >= r.meta.TailSize {
		return nil
	}
	tail.damaged = true
	if r.meta.TailState != tailOpen && (r.salvage || tail.Last <= r.recovered.Snapshot) {
		return nil
	}
	if tail.missing {
		return missingFile(tail.path)
	}
	return damaged(tail.path, tail.size, "the file has been shortened from %d bytes", r.meta.TailSize)
}

// findPrevious looks among the files for the segment before s, whose header is
// lost, and returns the zero extent if there is none. If segments are missing
// in between, s is stretched back over their records, which makes them a gap.
func (r *recovery) findPrevious(s *segment) (extent, error) {
	candidates := slices.DeleteFunc(slices.Clone(r.files), func(n fileName) bool {
		return n.kind != segmentFile || n.number >= s.Number || n.zxid > s.After
	})
	slices.SortFunc(candidates, func(a, b fileName) int { return cmp.Compare(b.number, a.number) })
	for _, n := range candidates {
		e, err := r.provenPart(n, s.After)
		if err != nil && asDamage(err) == nil {
			return extent{}, err
		}
		if e.Last > e.After {
			s.After = e.Last
			return e, nil
		}
	}
	return extent{}, nil
}

// provenPart returns as much of a segment as is surely part of the history that
// leads to the record z; a file may also hold records that were truncated. Counters
// have no holes, so every earlier record of z's epoch is in that history, and so is
// all that comes before such a record.
func (r *recovery) provenPart(n fileName, z Zxid) (proven extent, err error) {
	path := r.path(n)
	err = r.with(path, func(f File) error {
		s, err := readLoneSegment(f, path, n)
		if err != nil {
			return err
		}
		s.Last = z
		c := s.scan(f)
		for c.after < z {
			records, _, err := c.advance()
			if err != nil {
				return err
			}
			count := countUpto(records, z)
			if count > 0 && records[count-1].Zxid.Epoch() == z.Epoch() {
				proven = s.extent
				proven.Last = records[count-1].Zxid
				proven.End = c.offset
			}
		}
		return nil
	})
	return proven, err
}

// checkNewerSegments makes sure that those unknown to meta were never used.
func (r *recovery) checkNewerSegments() error {
	for _, n := range r.files {
		if n.kind != segmentFile || n.number <= r.meta.Segments {
			continue
		}
		var used bool
		err := r.with(r.path(n), func(f File) error {
			s, err := readLoneSegment(f, r.path(n), n)
			if err != nil {
				return err
			}
			c := s.scan(f)
			_, used, err = c.findHeader(c.offset, c.offset+1, anyZxid)
			return err
		})
		if used {
			return damaged(r.join(metaName), 0, "it is older than %q", n)
		}
		if err != nil && asDamage(err) == nil {
			return err
		}
	}
	return nil
}

// origin returns the zxid after which the chain of segments begins.
func (r *recovery) origin() Zxid {
	if len(r.segments) == 0 {
		return r.meta.Tail.Last
	}
	return r.segments[0].After
}

// reachSnapshot makes sure that the chain begins at or below the snapshot. With
// Salvage, what lies between them is a gap; or, if there is no good snapshot, the
// state at the chain's origin is lost.
func (r *recovery) reachSnapshot() error {
	start := r.recovered.Snapshot
	if start == 0 && len(r.segments) > 1 && r.segments[0].missing && r.hadSnapshot() {
		r.segments = r.segments[1:] // it was purged, so no peer need have its records
	}
	switch {
	case r.origin() <= start:
	case r.salvage && start == 0:
		r.stateLoss = r.whyUnreached()
	case r.salvage && r.broken != nil && r.segments[0].badHeader != nil:
		r.segments[0].After = start
	default:
		return r.whyUnreached()
	}
	if tail := r.tail(); tail != nil {
		r.meta.Tail.After = tail.After
	}
	r.snapshots = slices.DeleteFunc(r.snapshots, func(s *snapshot) bool {
		if s.health == bad {
			return !r.salvage
		}
		return s.zxid < r.origin()
	})
	return nil
}

// hadSnapshot reports whether there is a sign that the log once began at one.
func (r *recovery) hadSnapshot() bool {
	return r.origin() > 0 || r.meta.Floor > 0 || r.meta.Installs > 0 || len(r.snapshots) > 0
}

func (r *recovery) whyUnreached() *DamageError {
	origin := r.origin()
	switch {
	case len(r.recovered.BadSnapshots) > 0:
		return r.recovered.BadSnapshots[0]
	case r.broken != nil:
		return damaged(r.broken.File, r.broken.Offset, "%s, and no snapshot covers the records up to %v", r.broken.Reason, origin)
	}
	installed := fileName{snapshotFile, origin, r.meta.Installs}
	return damaged(r.path(installed), 0, "the file is missing, and the log starts after it")
}
