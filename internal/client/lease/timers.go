package lease

// A busy core runs its due timers each time that it preempts a goroutine, which is every 10 to 20 ms. The goroutine
// that a timer starts takes the core's "run next" slot, ahead of every queue. But there is only one slot. If a later
// timer of the same batch wakes a goroutine too, the first moves to the back of the core's queue, where it can wait for
// seconds (see runqput in the runtime). It cannot arrange a second attempt from there. A lease therefore sets many
// timers in advance, to fire in different batches, and any one of them is enough.

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Timer i fires i*i*timerSpacing after the deadline. Half of the timers fire within 200 ms, in time for the shortest
	// session timeout. The others are spread over most of a second, to outlast a burst of the process's own timers.
	timerCount   = 16
	timerSpacing = 4 * time.Millisecond
	// recheckInterval is the longest wait of the first timer. Timers stop while the machine is suspended, so they must
	// be set again from the lease's clock soon after it wakes.
	recheckInterval = 500 * time.Millisecond
)

// timers holds the timers of a lease. They start only once somebody may be waiting, so they cost nothing in a session
// whose contexts are not used.
type timers struct {
	start sync.Once
	all   atomic.Pointer[[timerCount]*time.Timer] // nil until they have started
}

func (l *Lease) startTimers() {
	l.timers.start.Do(func() {
		if l.Err() != nil {
			return
		}
		var all [timerCount]*time.Timer
		for i := range all {
			all[i] = time.AfterFunc(l.timerDelay(i), l.timerFired)
		}
		l.timers.all.Store(&all)
		l.timerFired() // A renewal, an end or a timer that came before the store has not seen the timers.
	})
}

func (l *Lease) timerFired() {
	if cause := l.Err(); cause != nil {
		l.End(cause)
	} else {
		l.resetTimers()
	}
}

// resetTimers sets the timers for the present deadline. It reads the clock for each, so that a preemption makes at
// most one of them late.
func (l *Lease) resetTimers() {
	if all := l.timers.all.Load(); all != nil {
		for i, timer := range all {
			timer.Reset(l.timerDelay(i))
		}
	}
}

func (l *Lease) timerDelay(i int) time.Duration {
	if i == 0 {
		return min(l.remaining(), recheckInterval)
	}
	return l.remaining() + time.Duration(i*i)*timerSpacing
}

func (l *Lease) stopTimers() {
	if all := l.timers.all.Load(); all != nil {
		for _, timer := range all {
			timer.Stop()
		}
	}
}
