//go:build unix && !linux

package main

import "syscall"

// killWithParent does nothing, since these systems have no common way to ask for it.
func killWithParent(*syscall.SysProcAttr) {}
