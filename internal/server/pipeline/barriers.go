package pipeline

import (
	"runtime"
	"sync"
)

// barriers lets all the linearizable reads of a node share one barrier at a time.
type barriers struct {
	// passed is the number of the last barrier to pass. Pipeline.mu guards it.
	passed uint64

	mu      sync.Mutex
	link    Link
	started uint64
	// inFlight wait for barrier number started, and next for the one after.
	inFlight, next []*Session
	// requests counts the reads behind next, and crowded says that the last barrier had several.
	requests int
	crowded  bool
	// gathering means that somebody is about to call launchBarrier.
	gathering bool
}

// requestBarrier returns the number of a barrier that starts no earlier than now. If launch
// is set, the caller must call launchBarrier.
func (p *Pipeline) requestBarrier(s *Session) (number uint64, launch bool) {
	b := &p.barriers
	b.mu.Lock()
	defer b.mu.Unlock()
	if n := len(b.next); n == 0 || b.next[n-1] != s {
		b.next = append(b.next, s)
	}
	b.requests++
	launch = len(b.inFlight) == 0 && !b.gathering
	b.gathering = b.gathering || launch
	return b.started + 1, launch
}

// launchBarrier is called without a lock. After a crowded barrier it yields first: the
// readers that have just been answered are about to ask again, and one round will serve all.
func (p *Pipeline) launchBarrier() {
	b := &p.barriers
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.crowded {
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
	b.gathering = false
	p.startBarrier()
}

func (p *Pipeline) startBarrier() {
	b := &p.barriers
	if b.link == nil || len(b.inFlight) > 0 || len(b.next) == 0 {
		return
	}
	b.started++
	b.inFlight, b.next = b.next, nil
	b.crowded, b.requests = b.requests > 1, 0
	_ = b.link.Barrier(p.barrierPassed)
}

func (p *Pipeline) setBarrierLink(link Link) {
	b := &p.barriers
	b.mu.Lock()
	defer b.mu.Unlock()
	b.link, b.inFlight, b.next = link, nil, append(b.inFlight, b.next...)
	p.startBarrier()
}

func (p *Pipeline) barrierPassed() {
	if p.answerBarrier() {
		p.launchBarrier()
	}
}

func (p *Pipeline) answerBarrier() (launch bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := &p.barriers
	b.mu.Lock()
	waiting := b.inFlight
	b.passed, b.inFlight = b.started, nil
	launch = len(b.next) > 0 && !b.gathering
	b.gathering, b.crowded = b.gathering || launch, b.crowded || launch
	b.mu.Unlock()
	for _, s := range waiting {
		s.mu.Lock()
		s.runParked(false)
		s.mu.Unlock()
	}
	return launch
}
