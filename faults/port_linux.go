package faults

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const canSilence = true

// silenceRaw has the kernel drop, unanswered, every packet whose TTL is under 255.
// Systems send 64 or 128, and unlike a firewall rule this needs no privilege.
func silenceRaw(raw syscall.RawConn, on bool) error {
	least := 0
	if on {
		least = 255
	}
	var err error
	failed := raw.Control(func(fd uintptr) {
		// An IPv6 socket may carry IPv4 too, so it takes both options.
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MINTTL, least)
		if family, _ := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_DOMAIN); err == nil && family == unix.AF_INET6 {
			err = unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_MINHOPCOUNT, least)
		}
	})
	if err = cmp.Or(failed, err); err != nil {
		return fmt.Errorf("blackhole needs the socket option IP_MINTTL, which this kernel refused: %w", err)
	}
	return nil
}

// stopListening takes effect at once, even while a child between fork and exec has a copy of the descriptor.
func stopListening(listener *net.TCPListener) {
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RD) })
	}
	_ = listener.Close()
}

// reserve binds the address without listening, and fills in its port if that is 0.
// Connects are refused, and no other program can listen there.
func reserve(address *net.TCPAddr) (io.Closer, error) {
	family, to := unix.AF_INET, unix.Sockaddr(&unix.SockaddrInet4{Port: address.Port})
	if ip := address.IP.To4(); ip != nil {
		to = &unix.SockaddrInet4{Port: address.Port, Addr: [4]byte(ip)}
	} else if address.IP != nil {
		family, to = unix.AF_INET6, &unix.SockaddrInet6{Port: address.Port, Addr: [16]byte(address.IP)}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	// The option lets us bind beside our own connections, and if it stayed on would let anyone bind beside us.
	if err = cmp.Or(share(fd, 1), unix.Bind(fd, to), share(fd, 0)); err == nil {
		to, err = unix.Getsockname(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, &net.OpError{Op: "listen", Net: "tcp", Addr: address, Err: os.NewSyscallError("bind", err)}
	}
	switch bound := to.(type) {
	case *unix.SockaddrInet4:
		address.Port = bound.Port
	case *unix.SockaddrInet6:
		address.Port = bound.Port
	}
	return reservation(fd), nil
}

// reservation is the descriptor that holds a port.
type reservation int

// Close frees the port at once, even while a child between fork and exec has a copy of the descriptor.
func (r reservation) Close() error { return errors.Join(share(int(r), 1), unix.Close(int(r))) }

func share(fd, on int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, on) }
