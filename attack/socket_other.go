//go:build unix && (!linux || 386 || s390x || race)

package attack

import (
	"errors"
	"syscall"
)

// The race detector takes these too: it learns from them that a reply comes after its request.

func readNow(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Read(int(fd), p)
	return max(n, 0), err
}

func writeNow(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Write(int(fd), p)
	return max(n, 0), err
}

// silent reports whether the peer has neither written nor closed.
func silent(fd uintptr) bool {
	var one [1]byte
	_, _, err := syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK)
	return errors.Is(err, syscall.EAGAIN)
}

// setLowWater is of use only with Linux's precise timer.
func setLowWater(uintptr, int32) error { return errors.ErrUnsupported }
