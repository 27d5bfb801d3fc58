package pipeline

import (
	"slices"
	"sync"
	"time"
)

// roster lists the attached sessions under a lock of its own, so that a long
// apply cannot delay their suspension.
type roster struct {
	mu       sync.Mutex
	sessions []*Session
	link     Link
}

// add returns the present link.
func (r *roster) add(s *Session) Link {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.place, r.sessions = len(r.sessions), append(r.sessions, s)
	return r.link
}

func (r *roster) remove(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.sessions) - 1
	r.sessions[s.place], r.sessions[last].place = r.sessions[last], s.place
	r.sessions = slices.Delete(r.sessions, last, last+1)
}

func (r *roster) all() []*Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.sessions)
}

// setLink returns the sessions that still have the old link.
func (r *roster) setLink(link Link) []*Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.link = link
	return slices.Clone(r.sessions)
}

// due returns the sessions that need a look, and the present link.
func (r *roster) due(now time.Duration) (due []*Session, link Link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		if time.Duration(s.lookAt.Load()) <= now {
			due = append(due, s)
		}
	}
	return due, r.link
}
