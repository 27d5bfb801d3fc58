package main

import "syscall"

// killWithParent makes the kernel kill the program if this process dies, so that it cannot run on without
// the lock.
func killWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
