package main

import (
	"os"
	"os/exec"
	"syscall"
)

func forwardedSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

// supervise returns how to signal a program, once it has started. Only a kill can be
// sent: the console tells the program of the others.
func supervise(program *exec.Cmd) func(syscall.Signal) error {
	return func(sig syscall.Signal) error { return program.Process.Signal(sig) }
}
