package main

import (
	"os"
	"syscall"
	"time"
)

// pause stops a process for d. That makes a leader lose its role without ending its process.
func pause(p *os.Process, d time.Duration) error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	time.Sleep(d)
	return p.Signal(syscall.SIGCONT)
}
