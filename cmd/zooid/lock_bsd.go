//go:build unix && !linux

package main

import "syscall"

// killWithParent does nothing, because these systems have no common equivalent of Linux's parent-death
// signal.
func killWithParent(*syscall.SysProcAttr) {}
