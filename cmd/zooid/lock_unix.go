//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
)

func forwardedSignals() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}
}

// supervise returns how to signal a program, once it has started. It gets a process
// group, so that its own children are reached too, unless it reads a terminal: only
// our group may do that.
func supervise(program *exec.Cmd) func(syscall.Signal) error {
	interactive := isTerminal(os.Stdin)
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: !interactive}
	killWithParent(program.SysProcAttr)
	return func(sig syscall.Signal) error {
		switch {
		case !interactive:
			return syscall.Kill(-program.Process.Pid, sig)
		case sig == syscall.SIGINT, sig == syscall.SIGQUIT: // the terminal has sent it to both
			return nil
		}
		return program.Process.Signal(sig)
	}
}
