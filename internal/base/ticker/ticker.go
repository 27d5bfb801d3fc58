// Package ticker runs periodic work at multiples of its period, so that all work with the same period runs
// together and wakes the processor only once. On an idle node, a wake-up costs far more than the work itself.
package ticker

import "time"

// Every calls f once per period until stop is closed. The first call comes within one period. If f runs for
// longer than a period, the calls that it has missed are skipped.
func Every(period time.Duration, stop <-chan struct{}, f func()) { every(period, 0, stop, f) }

// EveryUrgent is like Every, for work that must not wait in a busy process. When several timers are due together, the
// goroutine of the last one runs next, and the others join the run queue. So its timer is due just after Every's.
func EveryUrgent(period time.Duration, stop <-chan struct{}, f func()) {
	every(period, 50*time.Microsecond, stop, f)
}

func every(period, offset time.Duration, stop <-chan struct{}, f func()) {
	now := time.Now()
	untilFirst := now.Add(-offset).Truncate(period).Add(period + offset).Sub(now)
	due := now.Add(untilFirst) // Truncate drops the monotonic clock reading, but Add keeps it
	timer := time.NewTimer(time.Until(due))
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			f()
			due = due.Add(time.Since(due).Truncate(period) + period)
			timer.Reset(time.Until(due))
		case <-stop:
			return
		}
	}
}
