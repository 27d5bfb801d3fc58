package txnlog

import "slices"

// Purge frees old files. It keeps the newest keep good snapshots (at least
// one), every open snapshot, the records after any of those, and the records
// after pin; pass math.MaxInt64 for no pin. While there are fewer than keep good
// snapshots it keeps the whole log.
//
// It returns the log's base: Read works for every zxid from there on.
func (l *Log) Purge(keep int, pin Zxid) (base Zxid, err error) {
	oldest, err := l.oldestToKeep(max(keep, 1))
	l.mu.Lock()
	if err == nil && oldest > 0 {
		l.retireBefore(oldest, pin)
	}
	base = l.base
	l.mu.Unlock()
	if err != nil {
		return base, err
	}
	return base, l.fail(l.sweep(l.sync))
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
	l.snapshots = slices.DeleteFunc(l.snapshots, func(s *snapshot) bool {
		unneeded := s.zxid < oldest && s.readers == 0
		if unneeded {
			l.retired = append(l.retired, &s.sharedFile)
		}
		return unneeded
	})
	floor := min(l.snapshots[0].zxid, pin)
	n := 0
	for n < len(l.segments)-1 && l.segments[n].Last <= floor && l.segments[n].readers == 0 {
		n++
	}
	if n > 0 {
		l.retireSegments(0, n)
		l.base = max(l.base, l.segments[0].After)
		l.ends = l.ends[l.ends.from(l.base+1):]
	}
}

// retireSegments drops segments[from:to]. The caller holds mu.
func (l *Log) retireSegments(from, to int) {
	for _, s := range l.segments[from:to] {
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
