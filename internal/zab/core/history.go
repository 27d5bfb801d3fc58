package core

import (
	"slices"
	"sort"

	"github.com/zooid/zooid/txnlog"
)

// history is the core's in-memory view of its log. It knows which zxids the whole log contains, and it caches the
// newest records.
type history struct {
	// The log holds the records in (base, last], and each can be read from the cache or the disk. The field
	// snapshot is the zxid of the newest snapshot, and committed is the greatest zxid known to be committed.
	//
	// Invariant: base <= snapshot <= committed <= last. While the log is damaged, the invariant may not hold
	// and some records may be unreadable (see repair.go).
	base, snapshot, committed, last Zxid
	// These three zxids mark how far the records have got: queued is the last record that has been put in a Job,
	// durable is the last on the disk, and applied is the last in the application's state.
	//
	// Invariant: applied <= durable <= queued <= last. The field applied is below base while an installed snapshot
	// waits to be restored. A node acknowledges only the records that are on its disk, because otherwise a power
	// cut could erase a write that a client saw succeed.
	applied, durable, queued Zxid

	// priorSnapshot is the zxid of the snapshot before the newest, if this node took both. A learner that is behind
	// it gets a snapshot instead of records (see startSync).
	priorSnapshot Zxid

	// epochEnds holds the last zxid of each epoch in the log, except the newest epoch. The counters of an epoch are
	// consecutive, so these zxids and the field last determine the zxid of every record.
	epochEnds []Zxid

	// cache holds the records in (cacheBase, last]. The driver's workers read slices of it without holding the
	// driver's lock, so an element must never be overwritten.
	//
	// Invariant: cacheBase <= durable, so a record that is not cached can be read from the disk.
	cache      []Record
	cacheBase  Zxid
	cacheBytes int
	// evictedBytes is the weight of the evicted records that the cache's backing array may still keep alive.
	evictedBytes int

	// memberships holds the membership as of the newest snapshot, followed by all later ones. The last one decides
	// every quorum from the moment that it is appended, even before it commits.
	memberships []Membership
}

const (
	// recordOverhead is added to the size of each record, so that small records also count against byte limits.
	recordOverhead = 64
	// These two values keep the cache from being copied too often. A full cache grows by at least minCacheSpace
	// records. Its array may keep maxEvictedBytes of evicted records alive, however small the cache is.
	minCacheSpace   = 1024
	maxEvictedBytes = 256 << 10
)

// weight returns how many bytes a record with the given data counts for in the Limits.
func weight(data []byte) int { return len(data) + recordOverhead }

// recover initialises the history from a recovered log. members is the membership in its newest snapshot.
func (h *history) recover(stored txnlog.Recovered, members Membership) error {
	h.reset(stored.Snapshot, members)
	h.base = stored.Base
	h.applied = stored.Snapshot
	h.committed = max(stored.Committed, stored.Base)
	h.last = max(h.last, h.base)
	if n := len(stored.Ends); n > 0 {
		h.epochEnds = slices.Clone(stored.Ends[:n-1])
		h.last = stored.Ends[n-1]
	}
	h.durable = h.last
	h.queued = h.last
	h.cacheBase = h.last
	for _, r := range stored.Controls {
		if err := h.addMembership(r); err != nil {
			return err
		}
	}
	return nil
}

// reset replaces the whole history with the snapshot at z. It keeps h.applied, because the application has not
// restored that snapshot yet.
func (h *history) reset(z Zxid, members Membership) {
	*h = history{
		base:        z,
		snapshot:    z,
		committed:   z,
		last:        z,
		applied:     h.applied,
		durable:     z,
		queued:      z,
		cacheBase:   z,
		memberships: []Membership{members},
	}
}

func (h *history) append(r Record) {
	if r.Zxid.Epoch() != h.last.Epoch() && h.last > h.base {
		h.epochEnds = append(h.epochEnds, h.last)
	}
	h.last = r.Zxid
	if len(h.cache) == cap(h.cache) {
		h.moveCache(max(len(h.cache), minCacheSpace))
	}
	h.cache = append(h.cache, r)
	h.cacheBytes += weight(r.Data)
}

// floor returns the greatest zxid in the history that is at most z. z must not be below base.
func (h *history) floor(z Zxid) Zxid {
	before := h.base
	for _, end := range append(slices.Clip(h.epochEnds), h.last) {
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

// canCommit reports whether z is a valid commit point: either it is already committed, or it is the zxid of a
// record in the log. The application could never reach a commit point that lay between two records.
func (h *history) canCommit(z Zxid) bool {
	if z <= h.committed {
		return true
	}
	if z > h.last || z.Counter() == 0 {
		return false
	}
	return z.Epoch() == h.last.Epoch() || h.floor(z) == z
}

// holds reports whether z is base, or the zxid of a record that is known to be in the log.
func (h *history) holds(z Zxid) bool { return h.base <= z && z <= h.last && h.floor(z) == z }

// fillIn updates the epoch ends and the memberships with a record that was unreadable until a peer supplied it.
func (h *history) fillIn(r Record) error {
	if r.Zxid > h.base && r.Zxid.Epoch() != h.last.Epoch() {
		i := sort.Search(len(h.epochEnds), func(i int) bool { return h.epochEnds[i].Epoch() >= r.Zxid.Epoch() })
		if i < len(h.epochEnds) && h.epochEnds[i].Epoch() == r.Zxid.Epoch() {
			h.epochEnds[i] = max(h.epochEnds[i], r.Zxid)
		} else {
			h.epochEnds = slices.Insert(h.epochEnds, i, r.Zxid)
		}
	}
	if r.Control {
		return h.addMembership(r)
	}
	return nil
}

// adopt records a snapshot that a peer has supplied for a repair. The log contains z, and is kept.
func (h *history) adopt(z Zxid, members Membership) {
	if z < h.snapshot {
		return
	}
	h.snapshot = z
	h.memberships = slices.DeleteFunc(h.memberships, func(m Membership) bool { return m.Zxid <= z })
	h.memberships = slices.Insert(h.memberships, 0, members)
}

// truncate drops the records after z. No write to the log may be in flight.
func (h *history) truncate(z Zxid) {
	h.last = z
	h.durable = z
	h.queued = z
	h.cache = nil
	h.cacheBase = z
	h.cacheBytes = 0
	h.epochEnds = slices.DeleteFunc(h.epochEnds, func(end Zxid) bool { return end >= z })
	h.memberships = slices.DeleteFunc(h.memberships, func(m Membership) bool { return m.Zxid > z })
}

// compact records that there is a new snapshot, and that the log now starts after base.
func (h *history) compact(snapshot, base Zxid) {
	if snapshot > h.snapshot {
		h.priorSnapshot = h.snapshot
		h.snapshot = snapshot
	}
	h.base = max(h.base, base)
	h.epochEnds = slices.DeleteFunc(h.epochEnds, func(end Zxid) bool { return end <= h.base })
	for len(h.memberships) > 1 && h.memberships[1].Zxid <= h.snapshot {
		h.memberships = h.memberships[1:]
	}
}

// cached returns a prefix of the records in (after, upto], and its weight. The prefix ends with the record that
// brings its weight to limit or beyond. The caller must ensure that after >= h.cacheBase.
func (h *history) cached(after, upto Zxid, limit int) (records []Record, bytes int) {
	from := sort.Search(len(h.cache), func(i int) bool { return h.cache[i].Zxid > after })
	to := from
	for to < len(h.cache) && h.cache[to].Zxid <= upto && bytes < limit {
		bytes += weight(h.cache[to].Data)
		to++
	}
	return h.cache[from:to:to], bytes
}

// evict drops the records up to the zxid unwanted from the cache, and then further records while the cache weighs
// more than limit. It never drops a record that is not yet durable.
func (h *history) evict(unwanted Zxid, limit int) {
	for len(h.cache) > 0 {
		r := &h.cache[0]
		worthKeeping := r.Zxid > unwanted && h.cacheBytes <= limit
		if r.Zxid > h.durable || worthKeeping {
			break
		}
		h.evictedBytes += weight(r.Data)
		h.cacheBytes -= weight(r.Data)
		h.cacheBase = r.Zxid
		h.cache = h.cache[1:]
	}
	// Evicted elements cannot be cleared, so their data is freed only when the whole array is replaced.
	if h.evictedBytes > max(min(limit, maxEvictedBytes), h.cacheBytes) {
		h.moveCache(0)
	}
}

// moveCache copies the cache to a new array with space for the given number of further records.
func (h *history) moveCache(space int) {
	h.cache = append(make([]Record, 0, len(h.cache)+space), h.cache...)
	h.evictedBytes = 0
}

// evict drops the cached records that have been applied and have been sent to every learner.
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
