package clock

import "golang.org/x/sys/unix"

const (
	totalClock = unix.CLOCK_BOOTTIME  // runs while the machine is suspended
	awakeClock = unix.CLOCK_MONOTONIC // Go's monotonic clock
)
