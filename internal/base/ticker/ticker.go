// Package ticker runs periodic work in step with all other such work of the same period.
// Waking the processor costs an idle node far more than what it then does.
package ticker

import "time"

// Every calls f once a period until stop is closed. The first call comes within a period.
// It drops the calls that f is too slow for.
func Every(period time.Duration, stop <-chan struct{}, f func()) {
	now := time.Now()
	due := now.Add(now.Truncate(period).Add(period).Sub(now)) // which keeps the monotonic clock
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
