package txnlog

import (
	"slices"
	"sort"
)

// epochEnds holds the last zxid of each epoch in a range of the history, in ascending order. Within an epoch,
// zxids are consecutive from counter 1, so these ends determine which records the range holds.
type epochEnds []Zxid

// add extends the range to z, which must not be below the range's last record.
func (e *epochEnds) add(z Zxid) {
	if n := len(*e); n > 0 && (*e)[n-1].Epoch() == z.Epoch() {
		(*e)[n-1] = z
	} else {
		*e = append(*e, z)
	}
}

// include is like [epochEnds.add], but z may lie anywhere in the range.
func (e *epochEnds) include(z Zxid) {
	i := e.from(NewZxid(z.Epoch(), 0))
	if i < len(*e) && (*e)[i].Epoch() == z.Epoch() {
		(*e)[i] = max((*e)[i], z)
	} else {
		*e = slices.Insert(*e, i, z)
	}
}

// from returns the index of the first entry at or after z.
func (e epochEnds) from(z Zxid) int {
	return sort.Search(len(e), func(i int) bool { return e[i] >= z })
}

// holds reports whether z is the log's base or a record after it. The records inside a gap are unknown, so
// for a z inside a gap it reports only whether z could be a record. The caller holds mu.
func (l *Log) holds(z Zxid) bool {
	if z <= l.base {
		return z == l.base
	}
	if f := l.damageAbove(z); f != nil && l.unrepaired(f).After < z {
		return z.Counter() > 0
	}
	i := l.ends.from(z)
	return i < len(l.ends) && l.ends[i].Epoch() == z.Epoch() && z.Counter() > 0
}
