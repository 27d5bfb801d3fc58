package session

import (
	"cmp"
	"slices"
	"time"
)

// bucketWidth is how much later than its timeout a session may be found expired.
// Most renewals within that time cost nothing.
const bucketWidth = 100 * time.Millisecond

// expiry is the leader's half. A session is in a bucket, or waiting for one in
// fresh, or closing: its end has been proposed.
type expiry struct {
	buckets  map[time.Duration]map[int64]struct{}
	bucketOf map[int64]time.Duration
	fresh    map[int64]struct{}
}

// Lead starts expiry, as a new leader must. Every session gets a full timeout,
// counted from the next call to [Tracker.Expire].
func (t *Tracker) Lead() {
	t.expiry = &expiry{buckets: map[time.Duration]map[int64]struct{}{}, bucketOf: map[int64]time.Duration{}, fresh: map[int64]struct{}{}}
	for id := range t.byID {
		t.expiry.attach(id)
	}
}

// Follow stops expiry.
func (t *Tracker) Follow() { t.expiry = nil }

// Renew gives an attachment's session a full timeout from now, a reading of a
// monotonic clock. It reports false unless the tracker leads, the attachment is
// present and the session is not closing.
func (t *Tracker) Renew(token uint64, now time.Duration) bool {
	e, r := t.expiry, t.byToken[token]
	if e == nil || r == nil {
		return false
	}
	_, scheduled := e.bucketOf[r.ID]
	_, fresh := e.fresh[r.ID]
	if scheduled || fresh {
		e.schedule(r.ID, now+r.Patience)
	}
	return scheduled || fresh
}

// Expire returns the sessions whose time is up, by id, each only once. They are
// closing from now on: the caller proposes their end, and calls [Tracker.Close]
// when that is applied. The proposal must not be sent to a later leader, which may
// have renewed the session.
func (t *Tracker) Expire(now time.Duration) (expired []Session) {
	e := t.expiry
	if e == nil {
		return nil
	}
	for id := range e.fresh {
		e.schedule(id, now+t.byID[id].Patience)
	}
	for deadline, bucket := range e.buckets {
		if deadline <= now {
			for id := range bucket {
				expired = append(expired, t.byID[id].Session)
				e.forget(id)
			}
		}
	}
	slices.SortFunc(expired, func(a, b Session) int { return cmp.Compare(a.ID, b.ID) })
	return expired
}

func (e *expiry) attach(id int64) {
	if e != nil {
		e.forget(id)
		e.fresh[id] = struct{}{}
	}
}

func (e *expiry) schedule(id int64, deadline time.Duration) {
	deadline = deadline.Truncate(bucketWidth) + bucketWidth
	if present, ok := e.bucketOf[id]; ok && present >= deadline {
		return
	}
	e.forget(id)
	if e.buckets[deadline] == nil {
		e.buckets[deadline] = map[int64]struct{}{}
	}
	e.buckets[deadline][id], e.bucketOf[id] = struct{}{}, deadline
}

func (e *expiry) forget(id int64) {
	if e == nil {
		return
	}
	delete(e.fresh, id)
	if deadline, ok := e.bucketOf[id]; ok {
		delete(e.bucketOf, id)
		if delete(e.buckets[deadline], id); len(e.buckets[deadline]) == 0 {
			delete(e.buckets, deadline)
		}
	}
}
