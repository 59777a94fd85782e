package attack

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// conn is an HTTP/1.1 connection. Whoever launches an attempt writes it, and the
// connection's one goroutine reads: the reply, or the close of an idle connection.
type conn struct {
	flight
	a      *Attacker
	server *pool

	socket net.Conn        // nil until it is connected
	stream net.Conn        // the socket, or TLS over it
	raw    syscall.RawConn // of the socket; nil where there is none

	awaited atomic.Pointer[message] // whose reply comes next

	// These pass arguments to the calls on raw, whose closures are made only once.
	out      []byte
	isSilent bool
	write    func(fd uintptr)
	peek     func(fd uintptr)

	// The attacker's lock guards these.
	cancelDial context.CancelFunc
	dormant    bool // it has no goroutine yet
	dropped    bool
	served     int
	idleSince  time.Time

	// users counts the writer and the reader of the attempt. The reply can come
	// before the request is out, and the last of the two frees the connection.
	users atomic.Int32
}

// launchConn starts an attempt on a new connection. It runs under the attacker's lock.
func (p *pool) launchConn(j job, now time.Time) {
	a := p.a
	c := &conn{a: a, server: p}
	c.carrier = c
	ctx, cancel := context.WithCancel(context.Background())
	c.cancelDial = cancel
	a.begin(&c.flight, a.number(j), now, stageConnect)
	a.workers.Go(func() {
		defer cancel()
		if c.open(ctx) {
			c.expect(j.message)
			c.send(j)
			c.startReading()
		}
	})
}

// With fewer attempts in flight, their goroutines take too little memory to matter.
const dormantFrom = 256

// startReading leaves the goroutine that connected, whose stack has grown. A new one waits in a fraction of the memory.
func (c *conn) startReading() {
	a := c.a
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.dormant = a.InFlight() >= dormantFrom && c.direct() && !c.dropped && a.dormant.hold(c); !c.dormant {
		a.workers.Go(c.read)
	}
}

// wake runs under the attacker's lock.
func (c *conn) wake() {
	if c.dormant {
		c.dormant = false
		c.a.dormant.release(c)
		c.a.workers.Go(c.read)
	}
}

func (c *conn) open(ctx context.Context) bool {
	a, stage := c.a, stageConnect
	socket, took, err := a.connect(ctx, c.server.origin)
	stream := socket
	if err == nil && c.server.tls != nil {
		stage = stageTLS
		a.mu.Lock()
		c.stage, c.connect = stage, took
		a.mu.Unlock()
		stream, err = c.server.secure(ctx, socket)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.connect = took; err != nil {
		a.finish(&c.flight, failure(stage, err))
		return false
	}
	if c.dropped {
		_ = socket.Close()
		return false
	}
	c.socket, c.stream, c.raw = socket, stream, rawConn(socket)
	c.stage, c.cancelDial = stageResponse, nil
	c.peek = func(fd uintptr) { c.isSilent = silent(fd) }
	c.write = func(fd uintptr) {
		n, _ := writeNow(fd, c.out) // the write of what is left meets any error again
		c.out = c.out[n:]
	}
	return true
}

// direct reports whether the bytes on the descriptor are the messages themselves.
func (c *conn) direct() bool { return c.raw != nil && c.server.tls == nil }

func (c *conn) expect(m *message) {
	c.users.Store(2)
	c.awaited.Store(m)
}

// drop wakes the connection's goroutine, which closes it: Close itself would wait for that goroutine.
func (c *conn) drop() {
	c.dropped = true
	if c.socket == nil {
		c.cancelDial()
		return
	}
	_ = c.socket.SetDeadline(time.Unix(1, 0))
	c.wake()
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// send writes a request and never blocks. What the socket does not take at once goes to a goroutine.
func (c *conn) send(j job) {
	start, rest := j.whole, []byte(nil)
	var buffer *[]byte
	if start == nil {
		buffer = scratch.Get().(*[]byte)
		start, rest = j.appendTo((*buffer)[:0], c.a.values(j))
		*buffer = start
	}
	if c.direct() {
		c.out = start
		_ = c.raw.Control(c.write) // as above
		start, c.out = c.out, nil
	}
	if len(start)+len(rest) > 0 {
		go c.sendRest(net.Buffers{start, rest}, buffer)
		return
	}
	c.wrote(buffer)
}

func (c *conn) sendRest(parts net.Buffers, buffer *[]byte) {
	for _, part := range parts {
		if len(part) == 0 {
			continue
		}
		// The reader says what a failure means: a server may well answer and close without reading it all.
		if _, err := c.stream.Write(part); err != nil {
			c.a.mu.Lock()
			if c.dropped = true; !c.active() {
				c.drop()
			}
			c.a.mu.Unlock()
			break
		}
	}
	c.wrote(buffer)
}

func (c *conn) wrote(buffer *[]byte) {
	if buffer != nil {
		scratch.Put(buffer)
	}
	if c.users.Add(-1) > 0 {
		return
	}
	c.a.mu.Lock()
	defer c.a.mu.Unlock()
	if !c.dropped {
		_ = c.socket.SetWriteDeadline(time.Time{})
	}
	c.park(c.a.now())
}
