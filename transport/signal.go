package transport

import (
	"sync"
	"time"
)

// A signal is a condition variable whose wait can also end at a deadline or on cancellation. The waiter
// creates the channel and the timer, so they belong to the waiter's synctest bubble. The callers of both
// methods must hold the mutex that guards the condition.
type signal struct {
	woken chan struct{} // nil if nobody has waited since the last broadcast
}

func (s *signal) broadcast() {
	if s.woken != nil {
		close(s.woken)
		s.woken = nil
	}
}

// wait releases mu until there is a broadcast, the deadline is reached, or the channel cancel is closed.
func (s *signal) wait(mu *sync.Mutex, deadline time.Time, cancel <-chan struct{}) {
	if s.woken == nil {
		s.woken = make(chan struct{})
	}
	woken := s.woken
	mu.Unlock()
	defer mu.Lock()

	var timeout <-chan time.Time
	if !deadline.IsZero() {
		timer := time.NewTimer(time.Until(deadline))
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-woken:
	case <-timeout:
	case <-cancel:
	}
}

// For the method wait and the two functions below, the zero time means never.

func passed(t time.Time) bool { return !t.IsZero() && time.Until(t) <= 0 }

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
