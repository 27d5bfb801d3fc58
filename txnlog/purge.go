package txnlog

import "slices"

// Purge frees old files. It keeps the newest keep good snapshots (at least
// one), every open snapshot, the records after any of those, and the records
// after pin; pass math.MaxInt64 for no pin. While there are fewer than keep good
// snapshots it keeps the whole log.
//
// Damage overrides all that. Where a good snapshot is at or above a damaged place,
// Purge raises the base past the place, and drops the older snapshots, which would
// need it. It drops the bad snapshots below a good one too.
//
// It returns the log's base: Read works for every zxid from there on.
func (l *Log) Purge(keep int, pin Zxid) (base Zxid, err error) {
	oldest, err := l.oldestToKeep(max(keep, 1))
	var repaired bool
	l.mu.Lock()
	if err == nil {
		repaired = l.retireDamage()
		if oldest > 0 {
			l.retireBefore(oldest, pin)
		}
	}
	base = l.base
	l.mu.Unlock()
	if err != nil {
		return base, err
	}
	if err := l.fail(l.sweep(l.sync)); err != nil || !repaired {
		return base, err
	}
	return base, l.recordRepairs()
}

// retireDamage gives up the damage that the newest good snapshot covers, and reports
// whether any of it was in a segment. The caller holds mu.
func (l *Log) retireDamage() (repaired bool) {
	covered := l.newestGoodSnapshot()
	for _, f := range l.flaws {
		if f.After < covered || f.Upto <= covered {
			l.floor = max(l.floor, min(f.Upto, covered))
			repaired = true
		}
	}
	l.raiseBase(l.floor)
	l.flaws = slices.DeleteFunc(l.flaws, func(f *flaw) bool { return f.Upto <= l.floor })
	if f := l.flawAbove(l.floor); f != nil && f.After < l.floor {
		f.After = l.floor
		f.mended = slices.Delete(f.mended, 0, countUpto(f.mended, l.floor))
	}
	l.retireSnapshots(func(s *snapshot) bool { return s.zxid < covered && (s.health == bad || s.zxid < l.floor) })
	if covered > 0 {
		l.retireSegmentsUpto(l.floor)
	}
	if l.damage().Upto == 0 {
		l.retireStrays()
	}
	return repaired
}

// retireStrays drops the segments that Salvage left alone. The caller holds mu.
func (l *Log) retireStrays() {
	l.retired = append(l.retired, l.strays...)
	l.strays = nil
}

// oldestToKeep returns the zxid of the keep-th newest good snapshot, or 0.
func (l *Log) oldestToKeep(keep int) (Zxid, error) {
	if err := l.failure(); err != nil {
		return 0, err
	}
	// Only this lane changes the list.
	if len(l.snapshots) < keep {
		return 0, nil
	}
	for _, s := range slices.Backward(l.snapshots) {
		if l.healthOf(s) == unverified {
			if err := l.verify(s); err != nil && asDamage(err) == nil {
				return 0, wrap(err)
			}
		}
		if l.healthOf(s) == good {
			if keep--; keep == 0 {
				return s.zxid, nil
			}
		}
	}
	return 0, nil
}

func (l *Log) healthOf(s *snapshot) health {
	l.mu.Lock()
	defer l.mu.Unlock()
	return s.health
}

// retireBefore drops what neither the snapshot at oldest, nor pin, nor a reader
// needs. The caller holds mu.
func (l *Log) retireBefore(oldest, pin Zxid) {
	l.retireSnapshots(func(s *snapshot) bool { return s.zxid < oldest && s.readers == 0 })
	l.retireSegmentsUpto(min(l.snapshots[0].zxid, pin))
}

// retireSnapshots drops those that are unneeded. The caller holds mu.
func (l *Log) retireSnapshots(unneeded func(*snapshot) bool) {
	for _, s := range l.snapshots {
		if unneeded(s) {
			l.retired = append(l.retired, &s.sharedFile)
		}
	}
	l.snapshots = slices.DeleteFunc(l.snapshots, unneeded)
}

// retireSegmentsUpto drops the oldest segments that end at or below z, as far as the
// first that is in use. The caller holds mu.
func (l *Log) retireSegmentsUpto(z Zxid) {
	n := 0
	for n < len(l.segments)-1 && l.segments[n].Last <= z && l.segments[n].readers == 0 {
		n++
	}
	if n > 0 {
		l.retireSegments(0, n)
		l.floor = max(l.floor, l.segments[0].After)
		l.raiseBase(l.floor)
	}
}

// raiseBase makes the base at least z. The caller holds mu.
func (l *Log) raiseBase(z Zxid) {
	l.base = max(l.base, z)
	l.ends = l.ends[l.ends.from(l.base+1):]
}

// retireSegments drops segments[from:to]. The caller holds mu.
func (l *Log) retireSegments(from, to int) {
	for _, s := range l.segments[from:to] {
		if s.damaged {
			s.size = 0 // so that it is not recycled: its blocks may be bad, or gone
		}
		l.retired = append(l.retired, &s.sharedFile)
	}
	l.segments = slices.Delete(l.segments, from, to)
}

// sweep recycles or removes the retired files. Those that are still being read
// wait for the next sweep.
func (l *Log) sweep(syncDir func() error) error {
	var idle []*sharedFile
	l.mu.Lock()
	l.retired = slices.DeleteFunc(l.retired, func(f *sharedFile) bool {
		if f.readers == 0 {
			idle = append(idle, f)
		}
		return f.readers == 0
	})
	l.mu.Unlock()
	if len(idle) == 0 {
		return nil
	}
	for _, f := range idle {
		if err := l.recycleOrRemove(f); err != nil {
			return err
		}
	}
	return syncDir()
}
