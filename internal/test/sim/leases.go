package sim

import (
	"slices"
	"time"
)

// leases is the ledger's part in invariant 13, and in the expiry of silent sessions.
type leases struct {
	// promisedUntil is a whole timeout after a network client sent the last ping or
	// connect request that was answered. The client believes in its session for two
	// thirds of that time, and the last third is its promised margin for pauses.
	promisedUntil map[int64]time.Duration
	expiredAt     map[int64]time.Duration
	// silent holds the sessions whose clients will never be heard again.
	silent []int64
}

func newLeases() leases {
	return leases{
		promisedUntil: map[int64]time.Duration{},
		expiredAt:     map[int64]time.Duration{},
	}
}

func (l *ledger) extendLease(id int64, until time.Duration) {
	l.promisedUntil[id] = max(l.promisedUntil[id], until)
	l.checkLease(id)
}

// checkLease follows both an expiry and an answer, since either may come first.
func (l *ledger) checkLease(id int64) {
	at, expired := l.expiredAt[id]
	if expired && at < l.promisedUntil[id] {
		l.failf(13, "session %#x expires at %v, and its network client was promised %v", id, at, l.promisedUntil[id])
	}
}

func (l *ledger) noteExpiry(id int64, token uint64) {
	l.reach(sessionExpired)
	if slices.Contains(l.silent, id) {
		l.reach(silentSessionExpired)
	}
	l.expiredAt[id] = l.now
	l.checkLease(id)
	// Nodes that the session has left may not know that yet.
	for _, c := range l.clients {
		for _, v := range c.visits {
			visitID, _ := v.session.Negotiated()
			switch {
			case v.began && visitID == id:
				v.expired = true
				v.checkNotVouched()
			case v.session.Token() == token && !v.state.Final():
				l.reach(expiredBeforeAttached)
			}
		}
	}
}

// silentSessionLives reports whether a silent client's session has yet to expire.
func (l *ledger) silentSessionLives() bool {
	return slices.ContainsFunc(l.silent, func(id int64) bool { return l.present[id] != 0 })
}

// checkNotRevived follows each report of a live state. A node that lags may apply the
// start of an attachment whose expiry has committed already.
func (v *visit) checkNotRevived() {
	p := v.process
	id, _ := v.session.Negotiated()
	_, expired := p.ledger.expiredAt[id]
	if expired {
		p.failf(13, "node %d tells attachment %x that it is connected after it has expired", p.id, v.session.Token())
	}
}

// checkNotVouched holds from the moment that the session's expiry commits.
func (v *visit) checkNotVouched() {
	p := v.process
	if p.ended || v.state.Final() {
		return
	}
	if v.session.HasLease() {
		p.failf(13, "attachment %x expires while node %d serves its reads", v.session.Token(), p.id)
	}
	if v.state.Live() && p.now > p.lateUntil {
		p.failf(13, "attachment %x expires before node %d has suspended it", v.session.Token(), p.id)
	}
}
