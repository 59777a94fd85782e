// Package ports finds free ports for the services and proxies of a run.
package ports

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
)

// Free ports come from below the range that systems give to outgoing connections,
// so that our own load cannot take one before its service has bound it.
const firstPort, lastPort = 12_000, 32_000

// The process takes ports in one shuffled order, so that plans which run side by side never get the same.
var (
	portOrder  = sync.OnceValue(func() []int { return rand.Perm(lastPort - firstPort) })
	portsTried atomic.Uint64
)

// Free gives a port on loopback that nothing listens on. On Linux, no other overload process is given it too.
func Free() (int, error) {
	for range 100 {
		if port := firstPort + portOrder()[portsTried.Add(1)%(lastPort-firstPort)]; claim(port) && isFree(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free port on loopback")
}

func isFree(port int) bool {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	return err == nil && listener.Close() == nil
}
