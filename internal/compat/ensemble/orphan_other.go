//go:build !linux

package ensemble

import "syscall"

// dieWithParent does nothing here, because only Linux can signal a process when its parent dies.
func dieWithParent() *syscall.SysProcAttr { return nil }
