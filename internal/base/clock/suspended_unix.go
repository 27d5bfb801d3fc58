//go:build linux || darwin

package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// systemSuspended returns how long the machine has been suspended since it booted, or 0 if the system does not say.
func systemSuspended() time.Duration {
	// In this order, a delay between the two readings makes the result too low, and never too high.
	var total, awake unix.Timespec
	if err := unix.ClockGettime(totalClock, &total); err != nil {
		return 0
	}
	if err := unix.ClockGettime(awakeClock, &awake); err != nil {
		return 0
	}
	return time.Duration(total.Nano() - awake.Nano())
}
