package main

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/zooid/zooid/session"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/watch"
)

// A record is one entry of the log. Applying the same record twice is harmless.
type record struct {
	Kind  string // "open", "write" or "expire"
	Token uint64 // identifies the session

	// For "open".
	Server  uint8 // the id of the node that opens the session, which becomes part of the session's id
	Timeout time.Duration

	// For "write".
	Sequence uint64 // numbers the session's writes from 1, so that a duplicate can be skipped
	Op       tree.Op
}

// A watcher receives a single event. The channel is buffered so that Apply never blocks.
type watcher chan watch.EventType

// state is the zab.StateMachine. The tree and the sessions are replicated. The watches are local to this node.
type state struct {
	mu       sync.Mutex // makes a read and its watch atomic with Apply
	tree     *tree.DataTree
	sessions *session.Tracker
	watches  watch.Registry[watcher]
	lastSeen map[watcher]int64 // the Mzxid that each watcher last saw, so that Restore can detect a missed change
}

func newState() *state {
	return &state{tree: tree.New(), sessions: session.NewTracker(), lastSeen: map[watcher]int64{}}
}

func (s *state) Apply(batch []txnlog.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range batch {
		var r record
		if err := json.Unmarshal(entry.Data, &r); err != nil {
			return err
		}
		// Use the leader's time from the log. With local clocks, the replicas' trees would differ.
		owner, _ := s.sessions.Find(r.Token)
		txn := tree.Txn{Zxid: int64(entry.Zxid), Time: entry.Time, Session: owner.ID}
		switch r.Kind {
		case "open":
			s.sessions.Open(r.Server, entry.Time, session.Attachment{Token: r.Token, Timeout: r.Timeout})
		case "write":
			// Accept refuses a duplicate, and a write whose session has ended.
			if _, isNext := s.sessions.Accept(r.Token, r.Sequence); isNext {
				_, _ = s.tree.Apply(&txn, &r.Op) // A failed operation leaves the tree unchanged.
				s.fireWatches()
			}
		case "expire":
			if s.sessions.Close(r.Token) {
				s.tree.DeleteEphemerals(&txn)
				s.fireWatches()
			}
		default:
			return fmt.Errorf("unknown kind of record %q", r.Kind)
		}
	}
	return nil
}

// watchData returns a watcher for the next change to a znode, which must exist on this node.
func (s *state) watchData(path string) (watcher, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stat, err := s.tree.Exists(nil, path)
	if err != nil {
		return nil, err
	}
	w := make(watcher, 1)
	s.watches.Add(w, path, watch.Data)
	s.lastSeen[w] = stat.Mzxid
	return w, nil
}

func (s *state) fireWatches() {
	for _, change := range s.tree.Changes() {
		event := watch.EventType(change.Kind)
		mayRead := func(watcher) bool { return change.Readable(nil) }
		for _, w := range s.watches.Trigger(event, change.Path, mayRead) {
			s.notify(w, event)
		}
	}
}

func (s *state) notify(w watcher, event watch.EventType) {
	w <- event
	delete(s.lastSeen, w)
}

// owns reports whether the znode at path is an ephemeral znode of the session with the given token.
func (s *state) owns(token uint64, path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	owner, alive := s.sessions.Find(token)
	stat, err := s.tree.Exists(nil, path)
	return alive && err == nil && stat.EphemeralOwner == owner.ID
}

func (s *state) Digest() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tree.Digest() + s.sessions.Digest()
}

// A snapshot is a frozen copy of the state. The tree is written last, because tree.Load reads to the end of its input.
type snapshot struct {
	sessions *session.View
	tree     *tree.View
}

func (s *state) Snapshot() io.WriterTo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return snapshot{s.sessions.Freeze(), s.tree.Freeze()}
}

func (s snapshot) WriteTo(w io.Writer) (int64, error) {
	n, err := s.sessions.WriteTo(w)
	if err != nil {
		return n, err
	}
	m, err := s.tree.WriteTo(w)
	return n + m, err
}

func (s *state) Restore(r io.Reader) error {
	sessions, err := session.Load(r)
	if err != nil {
		return err
	}
	restored, err := tree.Load(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tree, s.sessions = restored, sessions

	// The snapshot contains changes that Apply never saw, so fire the watches that those changes would have fired.
	for w, since := range s.lastSeen {
		for path, mode := range s.watches.Watches(w) {
			stat, err := s.tree.Exists(nil, path)
			current := watch.Node{Exists: err == nil, Mzxid: stat.Mzxid}
			if event, missed := mode.Missed(current, since); missed {
				s.watches.Remove(w, path, mode)
				s.notify(w, event)
			}
		}
	}
	return nil
}
