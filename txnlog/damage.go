package txnlog

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
)

// A Gap is a range of records, (After, Upto], that cannot be read. Each end is a record of the log or the
// log's base.
type Gap struct{ After, Upto Zxid }

// Damage describes what is known to be wrong with an open log. The zero value means no known damage.
type Damage struct {
	// Gaps holds the gaps above the base that RepairGap has not filled, in ascending order.
	Gaps []Gap
	// NoState is set if the state is lost, which means that the log has no good snapshot to continue from. Its value
	// is then the base, and the caller must get the state at this zxid or a later one from elsewhere.
	NoState Zxid
	// Upto is how far the damage reaches: a new snapshot at or above Upto, followed by Purge, removes all the known
	// damage. It is zero if no file is damaged. Bad snapshots count as damage, and so do gaps that RepairGap has
	// filled.
	Upto Zxid
	// Cause describes the first damaged place, for use in messages.
	Cause *DamageError
}

// A damagedRange is a damaged part of the segments. If its Gap is empty (After == Upto), the damage is in the
// header of the segment that begins after that zxid. A bad header loses no records, but it counts as damage because
// recovery needs the header to find the older segments.
type damagedRange struct {
	Gap
	cause *DamageError
	// repaired holds the records that RepairGap has received, which are a prefix of the gap.
	repaired []Record
}

func headerDamage(e extent, cause *DamageError) damagedRange {
	return damagedRange{Gap: Gap{e.After, e.After}, cause: cause}
}

// Damage returns the damage that Open, Read, Scrub and snapshot readers have found. It does no I/O, and
// allocates nothing unless there are gaps.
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
	for _, f := range l.damagedRanges {
		d.Upto = max(d.Upto, f.Upto)
		d.Cause = cmp.Or(d.Cause, f.cause)
		gap := l.unrepaired(f)
		if gap.After < gap.Upto {
			d.Gaps = append(d.Gaps, gap)
		}
	}
	return d
}

// unrepaired returns the part of f that is above the base and still unreadable. It may be empty. The caller
// holds mu.
func (l *Log) unrepaired(f *damagedRange) Gap {
	after := max(f.After, l.base)
	if n := len(f.repaired); n > 0 {
		after = max(after, f.repaired[n-1].Zxid)
	}
	return Gap{min(after, f.Upto), f.Upto}
}

// damageAbove returns the first damaged range that ends above z, or nil. The caller holds mu.
func (l *Log) damageAbove(z Zxid) *damagedRange {
	for _, f := range l.damagedRanges {
		if f.Upto > z {
			return f
		}
	}
	return nil
}

// RepairGap fills all or the start of a gap with records from a peer, so that Read can return them. The first
// argument must be the After of one of the [Damage].Gaps. Records past the gap's Upto are ignored. The log copies
// the records and keeps them only in memory, until a snapshot and Purge make them unnecessary.
//
// RepairGap returns false, and keeps nothing, if no gap starts at the given zxid, if the records do not continue
// consecutively from that zxid, or if they go past Upto without including it.
func (l *Log) RepairGap(after Zxid, records []Record) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.damageAbove(after)
	if f == nil || l.unrepaired(f).After != after {
		return false
	}
	n := 0
	for n < len(records) && records[n].Zxid <= f.Upto {
		n++
	}
	if n == 0 || firstGap(after, records[:n]) >= 0 {
		return false
	}
	skipsEnd := n < len(records) && records[n-1].Zxid != f.Upto
	if skipsEnd {
		return false
	}
	for _, record := range records[:n] {
		record.Data = bytes.Clone(record.Data)
		f.repaired = append(f.repaired, record)
		l.ends.include(record.Zxid)
	}
	return true
}

// countUpto returns how many of the records, which are in ascending order, are at or below z.
func countUpto(records []Record, z Zxid) int {
	return sort.Search(len(records), func(i int) bool { return records[i].Zxid > z })
}

// recordDamage records the damage that a reader has found in s. The last argument is the value that l.rewrites had
// when the reader began. If a truncation or an install has happened since, what looked like damage may be only a
// file that was trimmed during the read. In that case recordDamage records nothing and returns false.
func (l *Log) recordDamage(s *segment, found []damagedRange, rewrites uint64) bool {
	if len(found) == 0 {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rewrites != rewrites {
		return false
	}
	for _, f := range found {
		l.addDamage(s, f)
	}
	return true
}

// addDamage marks s as damaged, and records the parts of f that are above the floor and not yet known. The
// caller holds mu.
func (l *Log) addDamage(s *segment, f damagedRange) {
	s.damaged = true
	if f.Upto <= l.floor {
		return
	}
	if f.After == f.Upto {
		touches := func(known *damagedRange) bool { return known.After <= f.After && f.After <= known.Upto }
		if !slices.ContainsFunc(l.damagedRanges, touches) {
			l.insertDamage(f)
		}
		return
	}
	for after := max(f.After, l.floor); after < f.Upto; {
		known := l.damageAbove(after)
		if known == nil || known.After >= f.Upto {
			l.insertDamage(damagedRange{Gap: Gap{after, f.Upto}, cause: f.cause})
			return
		}
		if known.After > after {
			l.insertDamage(damagedRange{Gap: Gap{after, known.After}, cause: f.cause})
		}
		after = known.Upto
	}
}

// insertDamage adds f, which must overlap no known range. If a known range ends where f begins, it extends
// that range instead.
func (l *Log) insertDamage(f damagedRange) {
	i := sort.Search(len(l.damagedRanges), func(i int) bool { return l.damagedRanges[i].Upto > f.After })
	if i > 0 && l.damagedRanges[i-1].Upto == f.After {
		l.damagedRanges[i-1].Upto = f.Upto
		return
	}
	l.damagedRanges = slices.Insert(l.damagedRanges, i, &f)
}

// truncateDamage forgets the damage above the given zxid. The caller holds mu.
func (l *Log) truncateDamage(last Zxid) {
	l.damagedRanges = slices.DeleteFunc(l.damagedRanges, func(f *damagedRange) bool { return f.After >= last })
	if f := l.damageAbove(last); f != nil {
		f.Upto = last
		f.repaired = f.repaired[:countUpto(f.repaired, last)]
	}
}
