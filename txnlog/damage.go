package txnlog

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
)

// A Gap says that the records in (After, Upto] cannot be read. Both ends are
// records of the log, or its base.
type Gap struct{ After, Upto Zxid }

// Damage is what is known to be wrong with an open log. The zero value means nothing.
type Damage struct {
	// Gaps holds those above the base that are not yet mended, ascending.
	Gaps []Gap
	// NoState, if not zero, is the base, and says that no good snapshot reaches
	// the log. The state at this zxid or a later one must come from elsewhere.
	NoState Zxid
	// Upto, if not zero, says that some file is damaged; mended gaps and bad
	// snapshots count. A new snapshot at or above it, followed by Purge, leaves
	// no damage that matters.
	Upto Zxid
	// Cause is the first of the faults, for messages.
	Cause *DamageError
}

// A flaw is a damaged place in the segments. If its Gap is empty it is the header
// of the segment that begins there, which is needed only to find the older ones.
type flaw struct {
	Gap
	cause *DamageError
	// mended holds the first of the gap's records, as a peer gave them.
	mended []Record
}

func headerFlaw(e extent, cause *DamageError) flaw {
	return flaw{Gap: Gap{e.After, e.After}, cause: cause}
}

// Damage returns what Open, Read, Scrub and the snapshots' readers have found. It
// does no I/O, and allocates nothing unless there are gaps.
func (l *Log) Damage() Damage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.damage()
}

// damage is Damage for a caller that holds mu.
func (l *Log) damage() Damage {
	var d Damage
	hasState := l.base == 0
	for _, s := range l.snapshots {
		if s.health == bad {
			d.Upto = s.zxid
			d.Cause = cmp.Or(d.Cause, s.cause)
		} else if s.zxid >= l.base {
			hasState = true
		}
	}
	if !hasState {
		d.NoState = l.base
		d.Upto = max(d.Upto, l.base)
		d.Cause = cmp.Or(d.Cause, l.stateLoss)
	}
	for _, f := range l.flaws {
		d.Upto = max(d.Upto, f.Upto)
		d.Cause = cmp.Or(d.Cause, f.cause)
		if gap := l.unmended(f); gap.After < gap.Upto {
			d.Gaps = append(d.Gaps, gap)
		}
	}
	return d
}

// unmended returns the part of f that a reader would miss, which may be empty.
// The caller holds mu.
func (l *Log) unmended(f *flaw) Gap {
	after := max(f.After, l.base)
	if n := len(f.mended); n > 0 {
		after = max(after, f.mended[n-1].Zxid)
	}
	return Gap{min(after, f.Upto), f.Upto}
}

// flawAbove returns the first flaw that ends above z, or nil. The caller holds mu.
func (l *Log) flawAbove(z Zxid) *flaw {
	for _, f := range l.flaws {
		if f.Upto > z {
			return f
		}
	}
	return nil
}

// Mend takes records from a peer that continue from the After of one of the
// [Damage].Gaps, and ignores those past its Upto. Read then serves them. It keeps
// a copy in memory only, until a snapshot and Purge make them needless.
//
// It returns false, and keeps nothing, if no gap starts at after, or if the
// records do not follow it or lead past Upto without including it.
func (l *Log) Mend(after Zxid, records []Record) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.flawAbove(after)
	if f == nil || l.unmended(f).After != after {
		return false
	}
	n := 0
	for n < len(records) && records[n].Zxid <= f.Upto {
		n++
	}
	if n == 0 || firstGap(after, records[:n]) >= 0 || n < len(records) && records[n-1].Zxid != f.Upto {
		return false
	}
	for _, record := range records[:n] {
		record.Data = bytes.Clone(record.Data)
		f.mended = append(f.mended, record)
		l.ends.include(record.Zxid)
	}
	return true
}

// countUpto returns how many of the records, which ascend, are at or below z.
func countUpto(records []Record, z Zxid) int {
	return sort.Search(len(records), func(i int) bool { return records[i].Zxid > z })
}

// noteFlaws records what a reader has found in s. It returns false, and records
// nothing, if the log has been truncated or replaced since the reader saw the
// given count of rewrites: the reader may then have met a trimmed file.
func (l *Log) noteFlaws(s *segment, found []flaw, rewrites uint64) bool {
	if len(found) == 0 {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rewrites != rewrites {
		return false
	}
	for _, f := range found {
		l.addFlaw(s, f)
	}
	return true
}

// addFlaw records the parts of f that are new and above the floor. The caller holds mu.
func (l *Log) addFlaw(s *segment, f flaw) {
	s.damaged = true
	if f.Upto <= l.floor {
		return
	}
	if f.After == f.Upto {
		touches := func(known *flaw) bool { return known.After <= f.After && f.After <= known.Upto }
		if !slices.ContainsFunc(l.flaws, touches) {
			l.insertFlaw(f)
		}
		return
	}
	for after := max(f.After, l.floor); after < f.Upto; {
		known := l.flawAbove(after)
		if known == nil || known.After >= f.Upto {
			l.insertFlaw(flaw{Gap: Gap{after, f.Upto}, cause: f.cause})
			return
		}
		if known.After > after {
			l.insertFlaw(flaw{Gap: Gap{after, known.After}, cause: f.cause})
		}
		after = known.Upto
	}
}

// insertFlaw adds f, which overlaps no other, or extends the one that ends where it begins.
func (l *Log) insertFlaw(f flaw) {
	i := sort.Search(len(l.flaws), func(i int) bool { return l.flaws[i].Upto > f.After })
	if i > 0 && l.flaws[i-1].Upto == f.After {
		l.flaws[i-1].Upto = f.Upto
		return
	}
	l.flaws = slices.Insert(l.flaws, i, &f)
}

// truncateFlaws forgets those after the record last. The caller holds mu.
func (l *Log) truncateFlaws(last Zxid) {
	l.flaws = slices.DeleteFunc(l.flaws, func(f *flaw) bool { return f.After >= last })
	if f := l.flawAbove(last); f != nil {
		f.Upto = last
		f.mended = f.mended[:countUpto(f.mended, last)]
	}
}
