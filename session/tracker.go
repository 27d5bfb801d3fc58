package session

import (
	"iter"
	"maps"
	"slices"

	"github.com/zooid/zooid/acl"
)

// A Tracker holds sessions. Calls that only read may run concurrently; the others
// are exclusive.
type Tracker struct {
	byID    map[int64]*row
	byToken map[uint64]*row
	// serials holds the low 56 bits of the last id that each server issued.
	serials map[uint8]int64
	digest  uint64
	expiry  *expiry // nil unless leading
}

type row struct {
	Session
	fixedHash uint64
}

// share is the row's part of the digest, which is the sum of all of them.
func (r *row) share() uint64 { return r.fixedHash * (r.Sequence + 1) }

// NewTracker returns a tracker without sessions.
func NewTracker() *Tracker {
	return &Tracker{byID: map[int64]*row{}, byToken: map[uint64]*row{}, serials: map[uint8]int64{}}
}

func (t *Tracker) insert(s Session) {
	r := &row{s, s.hash()}
	t.byID[s.ID], t.byToken[s.Token] = r, r
	t.digest += r.share()
}

func (t *Tracker) remove(r *row) {
	delete(t.byID, r.ID)
	delete(t.byToken, r.Token)
	t.digest -= r.share()
}

// Open adds a session and returns its id, which is above any that the server has
// issued. millis is the record's time. Opening again with the same token returns
// the same session while that lives. The tracker keeps a.Caller.
func (t *Tracker) Open(server uint8, millis int64, a Attachment) int64 {
	if r := t.byToken[a.Token]; r != nil {
		return r.ID
	}
	serial := max(millis<<counterBits&serialMask, t.serials[server]+1)
	t.serials[server] = serial
	id := int64(server)<<serialBits | serial&serialMask
	t.insert(Session{ID: id, Attachment: a, Patience: a.Timeout})
	t.expiry.attach(id)
	return id
}

// Resume gives a session a new attachment, if the password matches and previous
// is still its token: a resume that was long on its way must not take the session
// back from a later one. Resuming again with the same token changes nothing.
func (t *Tracker) Resume(id int64, previous uint64, a Attachment) error {
	r := t.byID[id]
	switch {
	case r == nil || r.Password != a.Password:
		return ErrExpired
	case r.Token == a.Token:
		return nil
	case r.Token != previous || t.byToken[a.Token] != nil:
		return ErrMoved
	}
	t.remove(r)
	t.insert(Session{ID: id, Attachment: a, Patience: max(r.Patience, a.Timeout)})
	t.expiry.attach(id)
	return nil
}

// IsNext reports whether a write is the next of a present attachment. Any other
// is a duplicate, follows a lost one, or comes too late.
func (t *Tracker) IsNext(token, sequence uint64) bool { return t.next(token, sequence) != nil }

func (t *Tracker) next(token, sequence uint64) *row {
	if r := t.byToken[token]; r != nil && r.Sequence+1 == sequence {
		return r
	}
	return nil
}

// Accept counts a write if it [Tracker.IsNext], and returns who made it.
func (t *Tracker) Accept(token, sequence uint64) (caller acl.Caller, ok bool) {
	r := t.next(token, sequence)
	if r == nil {
		return nil, false
	}
	r.Sequence++
	t.digest += r.fixedHash
	return r.Caller, true
}

// Authenticate adds identities to an attachment.
func (t *Tracker) Authenticate(token uint64, identities []acl.Identity) {
	r := t.byToken[token]
	if r == nil {
		return
	}
	s := r.Session
	s.Caller = s.Caller.With(identities...)
	t.remove(r)
	t.insert(s)
}

// Close ends the session that has this attachment, and reports whether there was
// one. So an expiry that a resume has overtaken does nothing.
func (t *Tracker) Close(token uint64) bool {
	r := t.byToken[token]
	if r != nil {
		t.remove(r)
		t.expiry.forget(r.ID)
	}
	return r != nil
}

// Get returns a session by id. The caller must not change its Caller.
func (t *Tracker) Get(id int64) (Session, bool) { return t.byID[id].session() }

// Find returns a session by the token of its attachment.
func (t *Tracker) Find(token uint64) (Session, bool) { return t.byToken[token].session() }

func (r *row) session() (Session, bool) {
	if r == nil {
		return Session{}, false
	}
	return r.Session, true
}

// All yields the sessions by id.
func (t *Tracker) All() iter.Seq[Session] {
	return func(yield func(Session) bool) {
		for _, id := range slices.Sorted(maps.Keys(t.byID)) {
			if !yield(t.byID[id].Session) {
				return
			}
		}
	}
}

// Len returns the number of sessions.
func (t *Tracker) Len() int { return len(t.byID) }

// Digest returns a hash of the table.
func (t *Tracker) Digest() uint64 { return t.digest }
