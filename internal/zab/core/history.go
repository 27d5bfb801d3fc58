package core

import (
	"slices"
	"sort"

	"github.com/zooid/zooid/txnlog"
)

// history is the core's picture of its log: the shape of all of it, and the
// newest records themselves.
type history struct {
	// Invariant: base <= snapshot <= committed <= last. The records after base
	// can be read, from the cache or the disk. Damage suspends both: see repair.go.
	base, snapshot, committed, last Zxid
	// Invariant: applied <= durable <= queued <= last, except that applied lags
	// behind base while an installed snapshot waits to be restored. Only durable
	// is ever acknowledged: otherwise a power cut could erase a write that a
	// client saw succeed.
	applied, durable, queued Zxid

	// priorSnapshot is the one before snapshot, if this node took both.
	priorSnapshot Zxid

	// closed holds the last zxid of each finished epoch after base. Counters
	// have no holes, so this names every record.
	closed []Zxid

	// cache holds the records after cacheBase. Workers read slices of it without
	// the lock, so an element is never overwritten.
	// Invariant: cacheBase <= durable.
	cache      []Record
	cacheBase  Zxid
	cacheBytes int
	// shedBytes is the weight of the evicted records that the cache's array may
	// still keep alive.
	shedBytes int

	// memberships holds the one in force at snapshot and all later ones. The
	// last decides every quorum from the moment that it is logged.
	memberships []Membership
}

const (
	// recordOverhead makes small records count against byte limits too.
	recordOverhead = 64
	// The cache is not moved for less than these.
	leastCacheRoom = 1024
	mostShed       = 256 << 10
)

func weight(data []byte) int { return len(data) + recordOverhead }

func (h *history) recover(stored txnlog.Recovered, members Membership) error {
	h.reset(stored.Snapshot, members)
	h.base, h.applied, h.committed = stored.Base, stored.Snapshot, max(stored.Committed, stored.Base)
	h.last = max(h.last, h.base)
	if n := len(stored.Ends); n > 0 {
		h.closed, h.last = slices.Clone(stored.Ends[:n-1]), stored.Ends[n-1]
	}
	h.durable, h.queued, h.cacheBase = h.last, h.last, h.last
	for _, r := range stored.Controls {
		if err := h.addMembership(r); err != nil {
			return err
		}
	}
	return nil
}

// reset makes a snapshot the whole history.
func (h *history) reset(z Zxid, members Membership) {
	*h = history{
		base: z, snapshot: z, committed: z, last: z, durable: z, queued: z, cacheBase: z,
		applied: h.applied, memberships: []Membership{members},
	}
}

func (h *history) append(r Record) {
	if r.Zxid.Epoch() != h.last.Epoch() && h.last > h.base {
		h.closed = append(h.closed, h.last)
	}
	h.last = r.Zxid
	if len(h.cache) == cap(h.cache) {
		h.moveCache(max(len(h.cache), leastCacheRoom))
	}
	h.cache = append(h.cache, r)
	h.cacheBytes += weight(r.Data)
}

// floor returns the greatest zxid of the history that is at most z, which must
// not be below base.
func (h *history) floor(z Zxid) Zxid {
	before := h.base
	for _, end := range append(slices.Clip(h.closed), h.last) {
		if end >= z {
			if end.Epoch() == z.Epoch() {
				return z
			}
			break
		}
		before = end
	}
	return before
}

// canCommit reports whether z may be taken for committed: it is already, or it names
// a record. Delivery would never reach a zxid that lies between two.
func (h *history) canCommit(z Zxid) bool {
	return z <= h.committed || z <= h.last && z.Counter() > 0 && (z.Epoch() == h.last.Epoch() || h.floor(z) == z)
}

// holds reports whether z is the base or a record that is known to follow it.
func (h *history) holds(z Zxid) bool { return h.base <= z && z <= h.last && h.floor(z) == z }

// fillIn notes a record that damage had hidden.
func (h *history) fillIn(r Record) error {
	if r.Zxid > h.base && r.Zxid.Epoch() != h.last.Epoch() {
		i := sort.Search(len(h.closed), func(i int) bool { return h.closed[i].Epoch() >= r.Zxid.Epoch() })
		if i < len(h.closed) && h.closed[i].Epoch() == r.Zxid.Epoch() {
			h.closed[i] = max(h.closed[i], r.Zxid)
		} else {
			h.closed = slices.Insert(h.closed, i, r.Zxid)
		}
	}
	if r.Control {
		return h.addMembership(r)
	}
	return nil
}

// adopt notes a peer's snapshot of a record that the log holds.
func (h *history) adopt(z Zxid, members Membership) {
	if z < h.snapshot {
		return
	}
	h.snapshot = z
	h.memberships = slices.DeleteFunc(h.memberships, func(m Membership) bool { return m.Zxid <= z })
	h.memberships = slices.Insert(h.memberships, 0, members)
}

// truncate drops the records after z. Nothing may be on its way to the disk.
func (h *history) truncate(z Zxid) {
	h.last, h.durable, h.queued = z, z, z
	h.cache, h.cacheBase, h.cacheBytes = nil, z, 0
	h.closed = slices.DeleteFunc(h.closed, func(end Zxid) bool { return end >= z })
	h.memberships = slices.DeleteFunc(h.memberships, func(m Membership) bool { return m.Zxid > z })
}

// compact notes a new snapshot, and that the log now starts after base.
func (h *history) compact(snapshot, base Zxid) {
	if snapshot > h.snapshot {
		h.priorSnapshot, h.snapshot = h.snapshot, snapshot
	}
	h.base = max(h.base, base)
	h.closed = slices.DeleteFunc(h.closed, func(end Zxid) bool { return end <= h.base })
	for len(h.memberships) > 1 && h.memberships[1].Zxid <= h.snapshot {
		h.memberships = h.memberships[1:]
	}
}

// cached returns the first records of (after, upto], about limit bytes of them,
// and their weight. after must not be below cacheBase.
func (h *history) cached(after, upto Zxid, limit int) (records []Record, bytes int) {
	from := sort.Search(len(h.cache), func(i int) bool { return h.cache[i].Zxid > after })
	to := from
	for to < len(h.cache) && h.cache[to].Zxid <= upto && bytes < limit {
		bytes += weight(h.cache[to].Data)
		to++
	}
	return h.cache[from:to:to], bytes
}

// evict forgets the records up to unwanted, and more while over the limit.
func (h *history) evict(unwanted Zxid, limit int) {
	for len(h.cache) > 0 {
		r := &h.cache[0]
		if r.Zxid > h.durable || r.Zxid > unwanted && h.cacheBytes <= limit {
			break
		}
		h.shedBytes += weight(r.Data)
		h.cacheBase, h.cacheBytes, h.cache = r.Zxid, h.cacheBytes-weight(r.Data), h.cache[1:]
	}
	// Evicted records go only with their array, since they are never overwritten.
	if h.shedBytes > max(min(limit, mostShed), h.cacheBytes) {
		h.moveCache(0)
	}
}

// moveCache copies the cache to an array with room for more records.
func (h *history) moveCache(room int) {
	h.cache, h.shedBytes = append(make([]Record, 0, len(h.cache)+room), h.cache...), 0
}

func (c *Core) evict() {
	unwanted := c.history.applied
	for l := range c.learners {
		if l.phase >= syncing {
			unwanted = min(unwanted, l.sent)
		}
	}
	c.history.evict(unwanted, c.Limits.CacheBytes)
}

func lastOf(records []Record) Zxid { return records[len(records)-1].Zxid }
