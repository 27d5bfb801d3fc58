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

// A record is one entry of the log. Sending one twice does no harm.
type record struct {
	Kind  string
	Token uint64 // names the session

	Server  uint8 // for "open"
	Timeout time.Duration

	Sequence uint64 // for "write"
	Op       tree.Op
}

// A watcher gets one event, and has room for it so that Apply never waits.
type watcher chan watch.EventType

// state is the zab.StateMachine. The tree and the sessions are replicated, and the
// watches are this node's own.
type state struct {
	mu       sync.Mutex // makes a read and its watch atomic with Apply
	tree     *tree.DataTree
	sessions *session.Tracker
	watches  watch.Registry[watcher]
	lastSeen map[watcher]int64 // the Mzxid of the znode that each is watching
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
		// The time is the leader's, from the log: this node's clock must not reach the tree.
		owner, _ := s.sessions.Find(r.Token)
		txn := tree.Txn{Zxid: int64(entry.Zxid), Time: entry.Time, Session: owner.ID}
		switch r.Kind {
		case "open":
			s.sessions.Open(r.Server, entry.Time, session.Attachment{Token: r.Token, Timeout: r.Timeout})
		case "write":
			// Accept turns away a repeat, and a write that comes after its session's end.
			if _, isNext := s.sessions.Accept(r.Token, r.Sequence); isNext {
				_, _ = s.tree.Apply(&txn, &r.Op) // a refusal changes nothing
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

// watchData returns a watcher of the next change to a znode that this node has.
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
			s.tell(w, event)
		}
	}
}

func (s *state) tell(w watcher, event watch.EventType) {
	w <- event
	delete(s.lastSeen, w)
}

// owns reports whether the znode at path is an ephemeral of the session.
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

// A snapshot has the tree last, because tree.Load reads to the end.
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

	// A snapshot skips changes, so the watches are owed their events.
	for w, since := range s.lastSeen {
		for path, mode := range s.watches.Watches(w) {
			stat, err := s.tree.Exists(nil, path)
			if event, owed := mode.Missed(watch.Node{Exists: err == nil, Mzxid: stat.Mzxid}, since); owed {
				s.watches.Remove(w, path, mode)
				s.tell(w, event)
			}
		}
	}
	return nil
}
