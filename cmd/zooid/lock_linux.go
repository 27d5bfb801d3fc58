package main

import "syscall"

// killWithParent keeps a program from running on without the lock if we are killed.
func killWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
