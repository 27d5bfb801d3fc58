//go:build unix

package clientport

import "syscall"

// DefaultMaxConns returns the default for [Settings.MaxConns]. It leaves a quarter of the process's file
// descriptors for the rest of the program and for the transaction log. Writes have to wait while the log
// cannot open a file.
func DefaultMaxConns() int {
	limit := syscall.Rlimit{Cur: defaultMaxConnsCap}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only on bad arguments
	return int(min(limit.Cur/4*3, defaultMaxConnsCap))
}
