package attack

import (
	"context"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/overload/overload/internal/epoll"
)

// dormant holds new connections until their first reply begins. A service that hangs
// has us open thousands, and a goroutine to read each would be most of our memory.
// The attacker's lock guards it.
type dormant struct{ set *epoll.Set[conn] }

// hold reports whether the connection will be read once it has something, or is dropped.
func (d *dormant) hold(c *conn) bool {
	if d.set == nil && !d.open(c.a) {
		return false
	}
	return d.set.Add(epoll.Descriptor(c.socket.(syscall.Conn)), unix.EPOLLIN|unix.EPOLLONESHOT, c) == nil
}

func (d *dormant) release(c *conn) { d.set.Remove(epoll.Descriptor(c.socket.(syscall.Conn))) }

func (d *dormant) open(a *Attacker) bool {
	set, err := epoll.New[conn]()
	if err != nil {
		return false
	}
	d.set = set
	context.AfterFunc(a.life, set.Close)
	a.workers.Go(func() {
		var events [64]unix.EpollEvent
		var conns [len(events)]*conn
		set.Run(func() (more bool) {
			n := set.Ready(events[:], conns[:])
			a.mu.Lock()
			defer a.mu.Unlock()
			for _, c := range conns[:n] {
				if c != nil {
					c.wake()
				}
			}
			clear(conns[:n])
			return n == len(events)
		})
	})
	return true
}
