package clock

import "golang.org/x/sys/unix"

const (
	totalClock = unix.CLOCK_MONOTONIC_RAW // mach_continuous_time, which runs while the machine sleeps
	awakeClock = unix.CLOCK_UPTIME_RAW    // mach_absolute_time, which is Go's monotonic clock
)
