package faults

import (
	"bytes"
	"errors"
	"io"
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/overload/overload/internal/epoll"
	"github.com/overload/overload/internal/timer"
)

const (
	readable     = unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET
	longestRound = time.Millisecond // on one core, nothing else runs meanwhile
	// With so many moves in the time of a round, the next are left to gather for a moment.
	denseMoves  = 32
	gatherMoves = 30 * time.Microsecond
)

// relay is the path with no fault. A stream with nothing to read is parked here,
// with no goroutine and no buffer. When bytes come, one loop moves them with one
// read and one write; for anything more it hands the stream back to pump.
type relay struct {
	epoll  *epoll.Set[pipe]
	events [256]unix.EpollEvent
	pipes  [256]*pipe
	buffer []byte

	dense   bool
	moves   int // since counted
	counted time.Time
}

func newRelay() (*relay, error) {
	e, err := epoll.New[pipe]()
	if err != nil {
		return nil, err
	}
	r := &relay{epoll: e, buffer: make([]byte, 2*bufferSize)}
	go e.Run(r.round)
	return r, nil
}

func descriptor(conn syscall.Conn) int { return epoll.Descriptor(conn) }

// read reads what the stream's source has now. If that is nothing, it parks the stream.
func (r *relay) read(p *pipe, buffer []byte) (n int, unread time.Duration, err error) {
	l := p.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || p.stream == downstream && l.hung.Load() {
		return 0, 0, net.ErrClosed
	}
	if p.delayed() {
		n, unread, err = p.receiveStamped(buffer)
	} else {
		n, err = receive(l.fds[p.stream], buffer)
	}
	if errors.Is(err, unix.EAGAIN) {
		if err = r.epoll.Add(l.fds[p.stream], readable, p); err == nil {
			p.parked, err = true, errParked
		}
	}
	return n, unread, err
}

// forget unparks a stream. The caller holds the link's lock.
func (r *relay) forget(p *pipe) {
	if p.parked {
		p.parked = false
		r.epoll.Remove(p.link.fds[p.stream])
	}
}

// round stays with busy streams for a moment, since each return to the runtime's poller has it go over the same sockets.
func (r *relay) round() (more bool) {
	begun := time.Now()
	if since := begun.Sub(r.counted); since > longestRound {
		r.dense, r.moves, r.counted = time.Duration(r.moves)*longestRound >= denseMoves*since, 0, begun
	}
	for dozed := false; ; {
		n, parked := r.epoll.Ready(r.events[:], r.pipes[:]), true
		for i, p := range r.pipes[:n] {
			if p != nil && !r.move(p, r.events[i].Events) {
				parked = false // a goroutine is waiting for the processor
			}
		}
		clear(r.pipes[:n])
		if r.moves += n; !parked || time.Since(begun) > longestRound || dozed && n == 0 {
			return n == len(r.events)
		}
		if dozed = r.dense && n <= 2 && timer.Doze(gatherMoves); !dozed && n <= 1 {
			return false
		}
	}
}

// move tells whether the stream is still parked. A short read has emptied the
// socket, which saves a second read that would only say so.
func (r *relay) move(p *pipe, events uint32) (parked bool) {
	l := p.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if !p.parked {
		return false
	}
	if events != unix.EPOLLIN || !p.plain() {
		r.forget(p)
		go p.pump()
		return false
	}
	n, err := receive(l.fds[p.stream], r.buffer)
	if err != nil {
		if !errors.Is(err, unix.EAGAIN) {
			r.forget(p)
			go p.sourceEnded(err)
		}
		return p.parked
	}
	p.noteReceived(r.buffer[:n])
	sent := transfer(l.fds[1-p.stream], r.buffer[:n])
	l.proxy.sent[p.stream].Add(uint64(sent))
	if sent < n || n == len(r.buffer) && r.epoll.Renew(l.fds[p.stream], readable) != nil {
		r.forget(p)
		rest := bytes.Clone(r.buffer[sent:n])
		go func() {
			p.send(chunk{data: rest, call: l.call.Load()})
			p.pump()
		}()
	}
	return p.parked
}

// plain tells whether bytes can go straight across. The caller holds the link's lock.
func (p *pipe) plain() bool {
	l := p.link
	for _, m := range l.call.Load().meetings() {
		if m.streams.has(p.stream) {
			return false
		}
	}
	return l.conns[downstream] != nil && !l.hung.Load() && !p.cut.Load() && p.held.Load() == 0 &&
		l.proxy.regime.Load().door == doorOpen
}

func (r *relay) close() {
	if r != nil {
		r.epoll.Close()
	}
}

// receive and transfer never block, so they skip the scheduler's bookkeeping for system calls.
func receive(fd int, buffer []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	switch {
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return int(n), nil
}

// transfer gives the number of bytes that the socket took. An error shows again when the rest is written.
func transfer(fd int, data []byte) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}
