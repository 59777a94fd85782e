package epoll

import (
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Set watches descriptors, each on behalf of a T. It is itself watched by the
// runtime's poller, so waiting on it holds no thread.
type Set[T any] struct {
	fd   int
	file *os.File

	mu      sync.Mutex
	watched map[int32]*T // nil once closed
}

// New makes a set, which holds a descriptor until Close.
func New[T any]() (*Set[T], error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	_ = unix.SetNonblock(fd, true) // which makes NewFile hand it to the runtime's poller
	return &Set[T]{fd: fd, file: os.NewFile(uintptr(fd), "epoll"), watched: map[int32]*T{}}, nil
}

// Run calls round whenever there are new events, and again while it says that there are more.
func (e *Set[T]) Run(round func() (more bool)) {
	if raw, err := e.file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool {
			for round() {
			}
			return false
		})
	}
}

// Ready fills events and owners without waiting, and gives their number. An owner may be nil.
func (e *Set[T]) Ready(events []unix.EpollEvent, owners []*T) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watched == nil {
		return 0
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	for i, event := range events[:n] {
		owners[i] = e.watched[event.Fd]
	}
	return int(n)
}

// Add watches a descriptor, which must be removed before it is closed.
func (e *Set[T]) Add(fd int, events uint32, owner *T) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watched == nil {
		return os.ErrClosed
	}
	err := unix.EpollCtl(e.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
	if err == nil {
		e.watched[int32(fd)] = owner
	}
	return err
}

// Renew has an edge-triggered descriptor reported again if it is still ready.
func (e *Set[T]) Renew(fd int, events uint32) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watched == nil {
		return os.ErrClosed
	}
	return unix.EpollCtl(e.fd, unix.EPOLL_CTL_MOD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

// Remove does nothing to a descriptor that is not watched.
func (e *Set[T]) Remove(fd int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watched[int32(fd)] != nil {
		delete(e.watched, int32(fd))
		_ = unix.EpollCtl(e.fd, unix.EPOLL_CTL_DEL, fd, nil)
	}
}

// Close ends Run.
func (e *Set[T]) Close() {
	e.mu.Lock()
	e.watched = nil
	e.mu.Unlock()
	_ = e.file.Close()
}

// Descriptor is valid until the connection is closed.
func Descriptor(conn syscall.Conn) int {
	found := -1
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { found = int(fd) })
	}
	return found
}
