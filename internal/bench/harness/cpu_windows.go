package harness

import (
	"syscall"
	"time"
)

// CPUTime returns the CPU time that this process has used, in user and system mode.
func CPUTime() time.Duration {
	// Neither call can fail for the calling process.
	self, _ := syscall.GetCurrentProcess()
	var u syscall.Rusage
	_ = syscall.GetProcessTimes(self, &u.CreationTime, &u.ExitTime, &u.KernelTime, &u.UserTime)
	return span(u.KernelTime) + span(u.UserTime)
}

func span(t syscall.Filetime) time.Duration {
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100 * time.Nanosecond
}
