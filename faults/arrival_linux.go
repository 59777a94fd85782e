package faults

import (
	"encoding/binary"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel's stamp is on the wall clock, which may be set, and is of the last packet read, which
// may have overtaken the others. So only this much of it is believed, and a delay is never shorter by more.
const mostUnread = time.Millisecond

// receiveStamped is receive for a stream that is delayed. It also tells how long the bytes
// lay unread while we woke, which is part of their delay. That is 0 for the first read.
func (p *pipe) receiveStamped(buffer []byte) (n int, unread time.Duration, err error) {
	fd := p.link.fds[p.stream]
	if !p.stamped {
		p.stamped = true
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS_NEW, 1) // without it, a delay counts from the read
	}
	var control [unix.SizeofCmsghdr + 16]byte
	n, controlLen, _, _, err := unix.Recvmsg(fd, buffer, control[:], 0)
	switch {
	case err != nil:
		return 0, 0, err
	case n == 0:
		return 0, 0, io.EOF
	case controlLen == len(control):
		stamp := control[unix.SizeofCmsghdr:]
		unread = time.Since(time.Unix(int64(binary.NativeEndian.Uint64(stamp)), int64(binary.NativeEndian.Uint64(stamp[8:]))))
	}
	return n, min(max(unread, 0), mostUnread), nil
}

func (p *pipe) delayed() bool {
	for _, m := range p.link.call.Load().meetings() {
		if m.delay != nil && m.streams.has(p.stream) {
			return true
		}
	}
	return false
}
