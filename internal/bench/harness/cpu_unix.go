//go:build unix

package harness

import (
	"syscall"
	"time"
)

// CPUTime returns the CPU time that this process has used, in user and system mode.
func CPUTime() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // cannot fail with these arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}
