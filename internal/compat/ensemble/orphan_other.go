//go:build !linux

package ensemble

import "syscall"

// dieWithParent asks for nothing: the signal at a parent's death is Linux's.
func dieWithParent() *syscall.SysProcAttr { return nil }
