package ensemble

import "syscall"

// dieWithParent keeps a server from outliving a test that panics or times out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
