package pipeline

import (
	"errors"

	"github.com/zooid/zooid/internal/backend"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// Everything here runs with Pipeline.mu held for writing.

// A subscriber is a watcher with the session whose identities it has.
type subscriber struct {
	session *Session
	watcher backend.Watcher
}

func (s *Session) watch(c *backend.Call, mode watch.Mode) {
	if c.Watcher == nil {
		return
	}
	if s.watchers == nil {
		s.watchers = map[backend.Watcher]struct{}{}
	}
	s.watchers[c.Watcher] = struct{}{}
	s.p.watches.Add(subscriber{s, c.Watcher}, c.Op.Path, mode)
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
	delete(s.watchers, w)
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
		for _, to := range p.watches.Trigger(t, c.Path, func(to subscriber) bool {
			p.triggered = append(p.triggered, to)
			return c.Readable(to.session.caller)
		}) {
			to.watcher.Notify(&p.event)
		}
		for _, to := range p.triggered {
			p.forgetIfSpent(to)
		}
		clear(p.triggered)
		p.triggered = p.triggered[:0]
	}
}

func (p *Pipeline) forgetIfSpent(to subscriber) {
	if !p.watches.Watching(to) {
		delete(to.session.watchers, to.watcher)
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
			} else if p.catchUp(to, path, mode, since) {
				p.watches.Remove(to, path, mode)
			}
		}
		p.forgetIfSpent(to)
	}
}

// catchUp reports whether a one-shot watch is used up.
func (p *Pipeline) catchUp(to subscriber, path string, mode watch.Mode, since int64) bool {
	data, stat, err := p.machine.Tree.Get(to.session.caller, path)
	if errors.Is(err, tree.ErrNoAuth) {
		return false // the next event checks again
	}
	t, owed := mode.Missed(watch.Node{Exists: err == nil, Mzxid: stat.Mzxid, Pzxid: stat.Pzxid}, since)
	if owed {
		to.watcher.Notify(&backend.Event{Type: t, Node: tree.Node{Path: path, Data: data, Stat: stat}, Exists: err == nil, Zxid: p.machine.Zxid})
	}
	return owed
}
