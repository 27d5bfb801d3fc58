package pipeline

import (
	"errors"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// Everything here runs with Pipeline.mu held for writing.

// A subscriber is a watcher with the session whose identities it has.
type subscriber struct {
	session *Session
	watcher backend.Watcher
}

func (s *Session) watch(w backend.Watcher, path string, mode watch.Mode) {
	if w == nil {
		return
	}
	if s.watchers == nil {
		s.watchers = map[backend.Watcher]int{}
	}
	s.p.watches.Add(subscriber{s, w}, path, mode)
	s.p.recount(subscriber{s, w})
}

// Unwatch implements [backend.Conn].
func (s *Session) Unwatch(w backend.Watcher) {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	s.unwatch(w)
	// A parked read must not set the watch after all.
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; s.parked.Load() > 0 && i < s.queue.len(); i++ {
		if c := s.queue.at(i).call; c.Watcher == w {
			c.Watcher = nil
		}
	}
}

func (s *Session) unwatch(w backend.Watcher) {
	s.p.watches.RemoveAll(subscriber{s, w})
	s.p.recount(subscriber{s, w})
}

func (s *Session) endWatches(cause error) {
	for w := range s.watchers {
		s.unwatch(w)
		w.Notify(&backend.Event{Kind: backend.End, Err: cause})
	}
}

func (p *Pipeline) fire(changes []tree.Change) {
	for i := 0; i < len(changes) && p.watches.Len() > 0; i++ {
		c := &changes[i]
		t := watch.EventType(c.Kind)
		p.event = backend.Event{Type: t, Node: tree.Node{Path: c.Path}, Zxid: p.machine.Zxid}
		if t != watch.Deleted {
			p.event.Data, p.event.Stat, p.event.Exists = c.Data, c.Stat, true
		}
		weight := p.watches.Weight()
		told := p.watches.Trigger(t, c.Path, func(to subscriber) bool {
			p.triggered = append(p.triggered, to)
			return c.Readable(to.session.caller)
		})
		if len(told) > 0 { // or an event that waits would keep the znode's data alive
			p.event.Path = strings.Clone(c.Path)
			p.answerFinished()
		}
		for _, to := range told {
			to.watcher.Notify(&p.event)
		}
		for j := 0; j < len(p.triggered) && p.watches.Weight() != weight; j++ {
			p.recount(p.triggered[j])
		}
		clear(p.triggered)
		p.triggered = p.triggered[:0]
	}
}

// recount follows each change to a subscriber's watches.
func (p *Pipeline) recount(to subscriber) {
	s, weight := to.session, p.watches.WeightOf(to)
	s.watchWeight += weight - s.watchers[to.watcher]
	if weight > 0 {
		s.watchers[to.watcher] = weight
	} else {
		delete(s.watchers, to.watcher)
	}
}

// catchUpWatches makes up for the events that a snapshot has skipped since the
// given zxid.
func (s *Session) catchUpWatches(since int64) {
	p := s.p
	for w := range s.watchers {
		to := subscriber{s, w}
		for path, mode := range p.watches.Watches(to) {
			if mode&watch.OneShot == 0 {
				w.Notify(&backend.Event{Kind: backend.Gap})
			} else if p.catchUp(w, s.caller, backend.Watch{Path: path, Mode: mode}, since, p.machine.Zxid) {
				p.watches.Remove(to, path, mode)
			}
		}
		p.recount(to)
	}
}

// restoreWatches sets the watches that a client had on its last connection. As in
// ZooKeeper, an event does not name its cause. Clients ignore the answer, so a refusal
// must end the connection.
func (s *Session) restoreWatches(c *backend.Call) error {
	const noZxid = -1
	for _, w := range c.Watches {
		if err := s.roomForWatch(c.Watcher, w.Path, true); err != nil {
			return closedWith(err).cause
		}
		if !s.p.catchUp(c.Watcher, s.caller, w, c.Since, noZxid) {
			s.watch(c.Watcher, w.Path, w.Mode)
		}
	}
	return nil
}

// catchUp sends the event that a one-shot watch is owed, with the given zxid, and
// reports whether there was one.
func (p *Pipeline) catchUp(to backend.Watcher, caller acl.Caller, w backend.Watch, since, zxid int64) bool {
	_, stat, err := p.machine.Tree.Get(caller, w.Path)
	if errors.Is(err, tree.ErrNoAuth) {
		return false // the next event checks again
	}
	t, owed := w.Mode.Missed(watch.Node{Exists: err == nil, Mzxid: stat.Mzxid, Pzxid: stat.Pzxid}, since)
	if owed {
		to.Notify(&backend.Event{Type: t, Node: tree.Node{Path: w.Path}, Zxid: zxid})
	}
	return owed
}
