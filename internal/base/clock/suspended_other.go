//go:build !linux && !darwin

package clock

import "time"

// systemSuspended has nothing to add on Windows. Go's monotonic clock is the interrupt time there, which includes sleep
// and hibernation. On other systems, suspended time counts only if Go's monotonic clock counts it.
func systemSuspended() time.Duration { return 0 }
