// Package sleep provides a sleep that a context can cut short.
package sleep

import (
	"context"
	"time"
)

// For waits until d has passed or ctx has ended. It reports whether it slept for all of d.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
