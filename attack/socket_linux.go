//go:build !386 && !s390x && !race

package attack

import (
	"syscall"
	"unsafe"
)

// These calls never block, so they go round the scheduler. A write on loopback
// takes long enough for it to hand our processor to another thread, and that
// costs more than the write. The socket calls also skip the kernel's file layer.

func readNow(fd uintptr, p []byte) (int, error) { return call(syscall.SYS_RECVFROM, fd, p, 0) }

func writeNow(fd uintptr, p []byte) (int, error) {
	return call(syscall.SYS_SENDTO, fd, p, syscall.MSG_NOSIGNAL)
}

// silent reports whether the peer has neither written nor closed.
func silent(fd uintptr) bool {
	var one [1]byte
	_, err := call(syscall.SYS_RECVFROM, fd, one[:], syscall.MSG_PEEK)
	return err == syscall.EAGAIN //nolint:errorlint // a bare errno
}

// setLowWater keeps fewer than that many bytes from waking anyone.
func setLowWater(fd uintptr, bytes int32) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_SETSOCKOPT, fd, syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, uintptr(unsafe.Pointer(&bytes)), unsafe.Sizeof(bytes), 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func call(trap, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
