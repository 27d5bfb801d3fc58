package pipeline

import (
	"iter"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/server/state"
)

// Zxid returns that of the last record applied.
func (p *Pipeline) Zxid() int64 {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.machine.Zxid
}

// Inspect calls f with the state, and this node's watches by session id. Nothing is
// applied meanwhile, and f must change nothing.
func (p *Pipeline) Inspect(f func(m *state.Machine, watches iter.Seq2[int64, backend.Watch])) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	f(p.machine, func(yield func(int64, backend.Watch) bool) {
		for to := range p.watches.Watchers() {
			for path, mode := range p.watches.Watches(to) {
				if !yield(to.session.id, backend.Watch{Path: path, Mode: mode}) {
					return
				}
			}
		}
	})
}

// Image freezes the state, for a backup.
func (p *Pipeline) Image() state.Image {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.machine.Image()
}

// HasLease reports whether the node would serve a read for the session now.
func (s *Session) HasLease() bool { return s.vouched(s.p.cfg.Elapsed()) }
