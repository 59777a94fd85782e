package attack

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/windows"
)

const (
	errRefused      = windows.WSAECONNREFUSED
	errReset        = windows.WSAECONNRESET
	errAborted      = windows.WSAECONNABORTED
	errTimedOut     = windows.WSAETIMEDOUT
	errDescriptors  = windows.WSAEMFILE
	errNoAddress    = windows.WSAEADDRNOTAVAIL
	errAddressInUse = windows.WSAEADDRINUSE
	errNoBuffers    = windows.WSAENOBUFS
)

// rawConn gives nil: sockets here have no non-blocking calls, so those below are never made.
func rawConn(net.Conn) syscall.RawConn { return nil }

func readNow(uintptr, []byte) (int, error)  { return 0, errors.ErrUnsupported }
func writeNow(uintptr, []byte) (int, error) { return 0, errors.ErrUnsupported }
func silent(uintptr) bool                   { return true }
func setLowWater(uintptr, int32) error      { return errors.ErrUnsupported }
