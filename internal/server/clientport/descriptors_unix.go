//go:build unix

package clientport

import "syscall"

// DefaultMaxConns leaves a quarter of the process's descriptors to the rest of the program
// and to the log, whose failure to open a file would end the node.
func DefaultMaxConns() int {
	limit := syscall.Rlimit{Cur: mostConns}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only on bad arguments
	return int(min(limit.Cur/4*3, mostConns))
}
