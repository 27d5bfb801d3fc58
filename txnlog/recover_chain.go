package txnlog

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
)

// followChain builds the list of segments by reading their headers, from the tail backwards. It is no error
// for the chain to break at or below the snapshot, because Purge removes those segments.
func (r *recovery) followChain() error {
	snapshot := r.recovered.Snapshot
	for e := r.meta.Tail; e.Number != 0; {
		s, previous, err := r.readChainedSegment(e)
		r.broken = asDamage(err)
		if err != nil && r.broken == nil {
			return err
		}
		isTail := len(r.segments) == 0
		// Without Salvage a missing segment ends the chain, and reachSnapshot reports it.
		endsChain := e.Last <= snapshot || s.missing && !r.salvage
		if r.broken != nil && !isTail && endsChain {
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

// readChainedSegment returns the segment e, and the extent of the previous segment that its header holds. If
// the file is missing or its header is bad, it still returns the segment, together with a DamageError.
func (r *recovery) readChainedSegment(e extent) (*segment, extent, error) {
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

// checkTailFile checks that the tail's file is neither missing nor shortened. That is always an error for an
// open tail, which may have lost batches that meta does not record.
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

// findPrevious searches the directory for the segment before s. It is used when the header of s, which would name
// that segment, is unreadable. It returns the zero extent if there is none. If segments between the two are missing,
// it lowers s.After to cover their records, so that the scan reports those records as a gap.
func (r *recovery) findPrevious(s *segment) (extent, error) {
	candidates := slices.DeleteFunc(slices.Clone(r.files), func(n fileName) bool {
		return n.kind != segmentFile || n.number >= s.Number || n.zxid > s.After
	})
	slices.SortFunc(candidates, func(a, b fileName) int { return cmp.Compare(b.number, a.number) })
	for _, n := range candidates {
		e, err := r.provenExtent(n, s.After)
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

// provenExtent returns the part of segment n that certainly belongs to the history that leads to record z.
// The rest of the file may hold records that were truncated. The zxids of an epoch are consecutive, so every record
// of z's epoch up to z is in that history. Any record that precedes such a record in the file is in it too.
func (r *recovery) provenExtent(n fileName, z Zxid) (proven extent, err error) {
	path := r.path(n)
	err = r.withFile(path, func(f File) error {
		s, err := readStandaloneSegment(f, path, n)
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

// checkNewerSegments checks that no segment newer than meta holds a batch. A crash can leave an empty segment
// that meta does not know yet, but a batch in such a segment means that meta has been replaced by an older copy.
func (r *recovery) checkNewerSegments() error {
	for _, n := range r.files {
		if n.kind != segmentFile || n.number <= r.meta.Segments {
			continue
		}
		var used bool
		err := r.withFile(r.path(n), func(f File) error {
			s, err := readStandaloneSegment(f, r.path(n), n)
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

// reachSnapshot checks that the chain of segments begins at or below the snapshot, so that no record is
// missing between them. With Salvage, the missing records become a gap or, if there is no good snapshot, the
// state at the chain's origin is reported as lost. reachSnapshot also removes from r.snapshots those that are of no
// further use.
func (r *recovery) reachSnapshot() error {
	start := r.recovered.Snapshot
	if start == 0 && len(r.segments) > 1 && r.segments[0].missing && r.hadSnapshot() {
		r.segments = r.segments[1:] // it was purged, so it is not a gap that a peer must fill
	}
	if r.origin() > start {
		switch {
		case r.salvage && start == 0:
			r.stateLoss = r.unreachedCause()
		case r.salvage && r.broken != nil && r.segments[0].badHeader != nil:
			r.segments[0].After = start
		default:
			return r.unreachedCause()
		}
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

// hadSnapshot reports whether there is evidence that the log once had a snapshot.
func (r *recovery) hadSnapshot() bool {
	return r.origin() > 0 || r.meta.Floor > 0 || r.meta.Installs > 0 || len(r.snapshots) > 0
}

// unreachedCause returns the damage that explains why no good snapshot reaches the chain's origin.
func (r *recovery) unreachedCause() *DamageError {
	origin := r.origin()
	switch {
	case len(r.recovered.BadSnapshots) > 0:
		return r.recovered.BadSnapshots[0]
	case r.broken != nil:
		return damaged(r.broken.File, r.broken.Offset,
			"%s, and no snapshot covers the records up to %v", r.broken.Reason, origin)
	}
	installed := fileName{snapshotFile, origin, r.meta.Installs}
	return damaged(r.path(installed), 0, "the file is missing, and the log starts after it")
}
