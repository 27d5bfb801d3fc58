package pipeline

import (
	"slices"
	"sync"

	"github.com/zooid/zooid/internal/server/store"
)

// A barrierBatcher lets the linearizable reads of a node share barriers. One barrier is in flight at
// a time. A read that arrives meanwhile waits for the next, because the one in flight may have
// started before a write that the read must see.
type barrierBatcher struct {
	onPassed func() // [Pipeline.barrierPassed]
	yield    func() // see Config.Yield

	mu      sync.Mutex
	link    Link
	started uint64 // the number of the last barrier that was started
	// inFlight holds the sessions that wait for the barrier in flight. The field next holds the sessions that wait
	// for a barrier which has not started yet.
	inFlight, next []*Session
	// nextReads counts the reads that wait for the next barrier.
	nextReads int
	// shared means that several reads used the last barrier, or that reads arrived while it was in flight. The
	// method launch then yields before it starts the next barrier.
	shared bool
	// launching means that a goroutine is about to call launch.
	launching bool
}

// request returns the number of a barrier that will start no earlier than now. If mustLaunch is true,
// the caller must call launch once it holds no lock.
func (b *barrierBatcher) request(s *Session) (number uint64, mustLaunch bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.next) == 0 || b.next[len(b.next)-1] != s {
		b.next = append(b.next, s)
	}
	b.nextReads++
	if len(b.inFlight) == 0 && !b.launching {
		b.launching = true
		mustLaunch = true
	}
	return b.started + 1, mustLaunch
}

// launch starts the next barrier. If the last one was shared, it first lets other goroutines run: the
// readers that have just been answered are about to read again, and one barrier can serve them all. Without
// that, 64 readers have about 15% less throughput.
func (b *barrierBatcher) launch() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shared && b.yield != nil {
		b.mu.Unlock()
		b.yield()
		b.mu.Lock()
	}
	b.launching = false
	b.startLocked()
}

func (b *barrierBatcher) startLocked() {
	if b.link == nil || len(b.inFlight) > 0 || len(b.next) == 0 {
		return
	}
	b.started++
	b.inFlight = b.next
	b.next = nil
	b.shared = b.nextReads > 1
	b.nextReads = 0
	_ = b.link.Barrier(b.onPassed)
}

// finish ends the barrier in flight, and returns its number and its sessions. mustLaunch is as in request.
func (b *barrierBatcher) finish() (number uint64, sessions []*Session, mustLaunch bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sessions = b.inFlight
	b.inFlight = nil
	if len(b.next) > 0 && !b.launching {
		b.launching = true
		b.shared = true
		mustLaunch = true
	}
	return b.started, sessions, mustLaunch
}

// setLink starts a barrier on the new link for all the waiting sessions. That includes the sessions of the barrier
// that was in flight, which was lost with the old link.
func (b *barrierBatcher) setLink(link Link) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.link = link
	b.next = slices.Concat(b.inFlight, b.next)
	b.inFlight = nil
	b.startLocked()
}

// barrierPassed serves the reads that waited for the barrier in flight.
func (p *Pipeline) barrierPassed() {
	var mustLaunch bool
	p.store.Update(func(u *store.Update) {
		var sessions []*Session
		p.passedBarrier, sessions, mustLaunch = p.barriers.finish()
		for _, s := range sessions {
			s.serveQueuedReads(u)
		}
	})
	if mustLaunch {
		p.barriers.launch()
	}
}
