package audit

import (
	"context"
	"net"
	"os"
	"strconv"
	"time"

	sockets "github.com/shirou/gopsutil/v4/net"
)

// A service that ignores a variable and one that never makes the call look the same at the proxy.
// The machine's table of sockets tells them apart.

type connection struct{ from, to sockets.Addr }

// watchSockets notes the connections that other processes make from now on. Its result waits
// for the last look, and then says whether any went to a host:port, or that they could not be seen.
func watchSockets(ctx context.Context) (stop func() (reached func(hostPort string) bool, err error)) {
	const every = 300 * time.Millisecond
	known, foreign := map[connection]bool{}, map[connection]bool{}
	var failure error
	look := func(first bool) {
		all, err := sockets.ConnectionsWithoutUidsWithContext(ctx, "tcp")
		if err != nil {
			failure = err
		}
		for _, c := range all {
			// Either end may be the one that is left in the table.
			for _, pair := range []connection{{c.Laddr, c.Raddr}, {c.Raddr, c.Laddr}} {
				if first || int(c.Pid) == os.Getpid() {
					known[pair] = true
				}
				foreign[pair] = c.Status != "LISTEN"
			}
		}
	}
	look(true)
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(every):
				look(false)
			}
		}
	}()
	return func() (func(string) bool, error) {
		close(quit)
		<-done
		look(false) // closed connections stay in the table for a while
		return func(hostPort string) bool {
			_, port, _ := net.SplitHostPort(hostPort)
			for c, open := range foreign {
				if open && !known[c] && strconv.Itoa(int(c.to.Port)) == port {
					return true
				}
			}
			return false
		}, failure
	}
}
