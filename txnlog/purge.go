package txnlog

import "slices"

// Purge frees old files. The first argument is how many of the newest good snapshots to keep; at least one is
// always kept. Purge also keeps every open snapshot, the records after any kept snapshot, and the records after the
// zxid pin. Pass math.MaxInt64 for no pin. While there are fewer good snapshots than requested, it keeps the whole log.
//
// Damage overrides these rules. If a good snapshot is at or above damaged records, Purge raises the base
// past those records, and removes the older snapshots, which are useless without them. It also removes every
// bad snapshot that is older than a good one.
//
// Purge returns the log's base, which is the lowest zxid that [Log.Read] accepts as its first argument.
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
	if err := l.fail(l.freeRetired(l.sync)); err != nil || !repaired {
		return base, err
	}
	return base, l.saveDamageState()
}

// retireDamage discards the damage that the newest good snapshot covers, and reports whether any of that
// damage was in a segment. The caller holds mu.
func (l *Log) retireDamage() (repaired bool) {
	covered := l.newestGoodSnapshot()
	for _, f := range l.damagedRanges {
		if f.After < covered || f.Upto <= covered {
			l.floor = max(l.floor, min(f.Upto, covered))
			repaired = true
		}
	}
	l.raiseBase(l.floor)
	l.damagedRanges = slices.DeleteFunc(l.damagedRanges, func(f *damagedRange) bool { return f.Upto <= l.floor })
	if f := l.damageAbove(l.floor); f != nil && f.After < l.floor {
		f.After = l.floor
		f.repaired = slices.Delete(f.repaired, 0, countUpto(f.repaired, l.floor))
	}
	l.retireSnapshots(func(s *snapshot) bool { return s.zxid < covered && (s.health == bad || s.zxid < l.floor) })
	if covered > 0 {
		l.retireSegmentsUpto(l.floor)
	}
	if l.damage().Upto == 0 {
		l.retireOrphans()
	}
	return repaired
}

// retireOrphans retires the segment files that Open kept because of Salvage. To retire a file is to move it to
// l.retired, from which [Log.freeRetired] frees it once it has no readers. The caller holds mu.
func (l *Log) retireOrphans() {
	l.retired = append(l.retired, l.orphans...)
	l.orphans = nil
}

// oldestToKeep counts back the given number of good snapshots from the newest, and returns the zxid of the last one
// counted, or 0 if there are too few. On the way it verifies the snapshots whose health is not yet known.
func (l *Log) oldestToKeep(keep int) (Zxid, error) {
	if err := l.failure(); err != nil {
		return 0, err
	}
	// Only the background worker changes l.snapshots, so it can read the list without mu.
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
			keep--
			if keep == 0 {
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

// retireBefore retires the snapshots below the zxid oldest that no reader has open. It then retires the segments
// that hold no record after a remaining snapshot or after the zxid pin. The caller holds mu.
func (l *Log) retireBefore(oldest, pin Zxid) {
	l.retireSnapshots(func(s *snapshot) bool { return s.zxid < oldest && s.readers == 0 })
	l.retireSegmentsUpto(min(l.snapshots[0].zxid, pin))
}

// retireSnapshots moves the snapshots that satisfy the given function to l.retired. The caller holds mu.
func (l *Log) retireSnapshots(unneeded func(*snapshot) bool) {
	for _, s := range l.snapshots {
		if unneeded(s) {
			l.retired = append(l.retired, &s.sharedFile)
		}
	}
	l.snapshots = slices.DeleteFunc(l.snapshots, unneeded)
}

// retireSegmentsUpto retires the oldest segments that end at or below z. It stops at the tail, or at the
// first segment that has a reader. The caller holds mu.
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

// retireSegments moves segments[from:to] to l.retired. The caller holds mu.
func (l *Log) retireSegments(from, to int) {
	for _, s := range l.segments[from:to] {
		if s.damaged {
			s.size = 0 // prevents recycling: the file may be missing or have bad blocks
		}
		l.retired = append(l.retired, &s.sharedFile)
	}
	l.segments = slices.Delete(l.segments, from, to)
}

// freeRetired recycles or removes the retired files. A file that still has readers is left for a later call.
func (l *Log) freeRetired(syncDir func() error) error {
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
