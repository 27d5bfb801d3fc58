// Package store holds one node's copy of the replicated state and the watches that are set on it,
// behind one lock.
//
// A [Store] is the state machine that zab drives. It applies committed records, fires the watches that they
// trigger, and serves reads. It knows nothing of leaders, leases or the order of a session's calls. Package
// pipeline adds those, and learns of each record by being the store's [Observer].
//
// The lock makes a read atomic with the watch that it sets, and a record atomic with its events.
// Only this package touches the lock. Other code runs inside [Store.View] or [Store.Update], and
// a function that takes a *View or an *Update can only be called with the lock held.
//
// Work that grows with what one client has asked for is kept out of the lock. A long read runs on a frozen tree
// (listing.go), and many watches are removed in slices (unwatch.go).
package store

import (
	"io"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/base/rwlock"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/state"
	"github.com/zooid/zooid/watch"
)

// A Store is the state and the watches of one node. It is safe for concurrent use.
type Store struct {
	observer Observer
	space    space

	// mu guards content, and every [Client].
	mu      *rwlock.Lock
	content Update
	scratch applyScratch // used only by the goroutine that calls Apply
}

// A View gives read access to a store. It is valid only during the call that it is passed to.
type View struct {
	// Machine is the replicated state. Only [Store.Apply] changes its replicated parts.
	Machine *state.Machine
	freezer *freezer
	watches watch.Registry[subscriber]
	// usage is the sum over the clients that have not ended. The registry may hold more: see [Update.ended].
	usage usage
}

// An Update gives exclusive access to a store. It is valid only during the call that it is passed to.
type Update struct {
	View
	limits WatchLimits

	// ended holds the clients that have ended, but that still have watchers in the registry.
	ended           []*Client
	addedSinceSweep int // the weight of the watches that have been set since the last slice of sweeping

	// event and triggered are reused from change to change, so that firing allocates nothing.
	event     backend.Event
	triggered []subscriber
	// checkers is nil except while the many changes of one record fire. It then remembers what each client may read.
	checkers map[*Client]*acl.Checker
}

// A Client is what the store knows of one attached session: who it is, and what it watches.
// The store's lock guards all of its fields.
type Client struct {
	// SessionID is 0 until a new session's first record has been applied.
	SessionID int64
	// Caller holds the identities that reads and events are checked against.
	Caller acl.Caller

	// watchers holds each of the client's watchers that has a watch.
	// Invariant: until the client ends, usage is the sum over watchers.
	watchers map[backend.Watcher]usage
	usage    usage
	// endCause is set once the client has ended. From then on, watchers holds those that have yet to be told.
	endCause error
}

// New returns a store with the state of a new ensemble.
func New(limits WatchLimits, observer Observer) *Store {
	s := &Store{observer: observer, mu: rwlock.New()}
	s.content.limits = limits.orDefaults()
	s.content.setMachine(state.New())
	s.publishSize()
	return s
}

func (u *Update) setMachine(m *state.Machine) {
	m.Spill = u.fire
	m.Filter = u.selectWatched
	u.Machine = m
	u.freezer = new(freezer)
}

// View calls f while no record is being applied. Several views may be open at once.
func (s *Store) View(f func(*View)) {
	held := s.mu.RLock()
	defer held.RUnlock()
	f(&s.content.View)
}

// Update calls f with exclusive access. f must not wait for anything.
func (s *Store) Update(f func(*Update)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&s.content)
}

// Snapshot implements zab.StateMachine.
func (s *Store) Snapshot() io.WriterTo { return s.Image() }

// Image freezes the state, for a snapshot or a backup.
func (s *Store) Image() (image state.Image) {
	s.Update(func(u *Update) { image = u.Machine.Image() })
	return image
}

// Digest implements zab.StateMachine. It needs no lock, because zab calls it from the only
// goroutine that changes the replicated state.
func (s *Store) Digest() uint64 { return s.content.Machine.Digest() }

// SetRules puts a version of the rules in force for the records that follow.
func (s *Store) SetRules(version int) {
	s.Update(func(u *Update) { u.Machine.Rules = version })
}

// Restore implements zab.StateMachine. Reads of the old state go on while the new one loads.
func (s *Store) Restore(r io.Reader) error {
	machine, err := state.Load(r)
	if err != nil {
		return err
	}
	s.Update(func(u *Update) {
		previous := u.Machine.Zxid
		u.setMachine(machine)
		s.publishSize()
		s.observer.Restored(u, previous)
	})
	return nil
}
