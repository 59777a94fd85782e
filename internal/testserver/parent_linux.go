package testserver

import "syscall"

// dieWithParent covers a test that panics or times out, and so never cleans up.
func dieWithParent(quit syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: quit}
}
