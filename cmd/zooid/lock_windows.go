package main

import (
	"os"
	"os/exec"
	"syscall"
)

func forwardedSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

// supervise returns a function that signals program once it runs. Windows can send only a kill. The console
// delivers the other signals to the program directly.
func supervise(program *exec.Cmd) func(syscall.Signal) error {
	return func(sig syscall.Signal) error { return program.Process.Signal(sig) }
}
