package faults

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/overload/overload/internal/epoll"
)

// hangups ends a call as soon as the kernel knows that its caller has closed,
// even if nothing is reading that connection. A nil one does nothing.
type hangups struct {
	epoll *epoll.Set[link]

	mu     sync.Mutex
	events [64]unix.EpollEvent
	links  [64]*link
}

func newHangups() (*hangups, error) {
	e, err := epoll.New[link]()
	if err != nil {
		return nil, err
	}
	h := &hangups{epoll: e}
	go e.Run(func() bool { h.sweep(); return false })
	return h, nil
}

// sweep also runs before each call is counted. Otherwise a caller that closes
// one connection and opens the next could be seen with both at once.
func (h *hangups) sweep() {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for n := len(h.events); n == len(h.events); {
		n = h.epoll.Ready(h.events[:], h.links[:])
		for _, l := range h.links[:n] {
			if l != nil {
				l.left.Store(true)
				l.endCalls(true)
			}
		}
		clear(h.links[:n])
	}
}

func (h *hangups) watch(l *link) {
	if h != nil {
		// If this fails, the stream's reader still sees the close.
		_ = h.epoll.Add(l.fds[upstream], unix.EPOLLRDHUP|unix.EPOLLONESHOT, l)
	}
}

func (h *hangups) forget(l *link) {
	if h != nil {
		h.epoll.Remove(l.fds[upstream])
	}
}

func (h *hangups) close() {
	if h != nil {
		h.epoll.Close()
	}
}
