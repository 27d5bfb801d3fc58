package pipeline

import "sync"

// barriers lets all the linearizable reads of a node share one barrier at a time.
type barriers struct {
	// passed is the number of the last barrier to pass. Pipeline.mu guards it.
	passed uint64

	mu      sync.Mutex
	link    Link
	started uint64
	// inFlight wait for barrier number started, and next for the one after.
	inFlight, next []*Session
}

// requestBarrier returns the number of a barrier that starts no earlier than now.
func (p *Pipeline) requestBarrier(s *Session) uint64 {
	b := &p.barriers
	b.mu.Lock()
	defer b.mu.Unlock()
	if n := len(b.next); n == 0 || b.next[n-1] != s {
		b.next = append(b.next, s)
	}
	number := b.started + 1
	p.startBarrier()
	return number
}

func (p *Pipeline) startBarrier() {
	b := &p.barriers
	if b.link == nil || len(b.inFlight) > 0 || len(b.next) == 0 {
		return
	}
	b.started++
	b.inFlight, b.next = b.next, nil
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
	p.mu.Lock()
	defer p.mu.Unlock()
	b := &p.barriers
	b.mu.Lock()
	waiting := b.inFlight
	b.passed, b.inFlight = b.started, nil
	p.startBarrier()
	b.mu.Unlock()
	for _, s := range waiting {
		s.mu.Lock()
		s.runParked(false)
		s.mu.Unlock()
	}
}
