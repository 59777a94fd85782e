package ports

import (
	"errors"
	"net"
	"strconv"
	"sync"
	"syscall"
)

// Each claim holds a descriptor, and a process may run plans without end, so the oldest lapse.
const maxClaims = 64

var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// claim keeps our other processes off a port that its service has yet to bind. It takes a name in
// the abstract namespace, which is shared by just those that share our ports, and leaves nothing behind.
func claim(port int) bool {
	name, err := net.ListenPacket("unixgram", "@overload-port-"+strconv.Itoa(port))
	if err != nil {
		return !errors.Is(err, syscall.EADDRINUSE)
	}
	claims.Lock()
	defer claims.Unlock()
	if claims.held = append(claims.held, name); len(claims.held) > maxClaims {
		_ = claims.held[0].Close()
		claims.held = claims.held[1:]
	}
	return true
}
