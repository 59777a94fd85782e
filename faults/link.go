package faults

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// ending is how a stream or a connection ends.
type ending uint8

const (
	endNone ending = iota
	endClose
	endReset
)

// link is a caller's connection, and the connection to the upstream that serves it.
type link struct {
	proxy   *Proxy
	pipes   [2]pipe                 // by stream
	call    atomic.Pointer[call]    // the latest
	session atomic.Pointer[session] // in its place, once the caller speaks HTTP/2
	hung    atomic.Bool
	left    atomic.Bool // the caller has closed, though there may be bytes of its yet to read

	spoken          atomic.Bool // by either side
	callerSpokeLast atomic.Bool
	greeted         atomic.Bool // the upstream has spoken

	// ctx ends once nothing more will be passed on.
	ctx    context.Context
	cancel context.CancelFunc

	dialing   sync.Mutex
	dialed    bool
	written   int64    // bytes given to the upstream
	protocols []string // to offer a TLS upstream
	connected func()   // starts to read the upstream

	mu       sync.Mutex      // also keeps the descriptors open while the relay uses them
	conns    [2]*net.TCPConn // by the stream that is read from it
	secured  [2]*tls.Conn    // on top of those, where TLS is spoken
	fds      [2]int
	closed   bool
	broken   bool // a write failed, so a close that is read next is no clean one
	finished streams
	timers   []*time.Timer
}

func newLink(p *Proxy, caller *net.TCPConn) *link {
	l := &link{proxy: p}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.conns[upstream], l.fds[upstream] = caller, descriptor(caller)
	for i := range l.pipes {
		pipe := &l.pipes[i]
		pipe.link, pipe.stream, pipe.room.L = l, stream(i), &pipe.mu
	}
	p.mu.Lock()
	p.links[l] = struct{}{}
	p.mu.Unlock()
	p.hangups.watch(l)
	return l
}

// enter brings the link under a regime. The caller holds the proxy's change lock.
func (l *link) enter(r *regime) {
	if l.hung.Load() {
		return
	}
	if s := l.session.Load(); s != nil {
		s.enter(r)
		return
	}
	c := l.call.Load()
	if r.door != doorOpen && c != nil && !c.ended.Load() {
		c.faulted()
	}
	if r.evicts {
		l.close(endReset)
		return
	}
	if l.proxy.port.everSilent {
		l.silence(r.door == doorSilent)
	}
	// A connection goes on after its caller has closed one half, and a request does not.
	if c != nil && (!c.request.Load() || !c.ended.Load()) {
		c.meet(r, false)
	}
}

func (l *link) silence(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	on = on && !l.hung.Load() // we must still see that caller give up
	// The listener took the same option, so only a closed connection can fail here.
	_ = silence(l.conns[upstream], on)
	_ = l.conns[upstream].SetKeepAlive(!on)
}

// hang lets go of the upstream and keeps the caller, whose bytes are read and dropped until it gives up.
// If the caller is not waiting yet, its wait is counted from when it next sends.
func (l *link) hang(waiting bool) {
	l.mu.Lock()
	if l.closed || l.hung.Swap(true) {
		l.mu.Unlock()
		return
	}
	if waiting || l.callerSpokeLast.Load() {
		l.call.Load().record.Hung(time.Now())
	}
	l.proxy.relay.forget(&l.pipes[downstream])
	conn, callerLeft := l.conns[downstream], l.pipes[upstream].drained.Load()
	l.mu.Unlock()
	l.cancel()
	disconnect(conn, endReset)
	if callerLeft {
		l.callerLeft()
	}
}

// callerLeft notes that the caller has closed. It may have closed only its sending half, so a reply still goes out.
func (l *link) callerLeft() {
	if l.isClosed() {
		return // the close was ours
	}
	l.endCalls(true)
	l.suspectDistrust()
	if l.hung.Load() {
		l.shut(endReset, true)
	}
}

// endCalls ends the calls on the link. Only its caller ends a hung one.
func (l *link) endCalls(byCaller bool) {
	if s := l.session.Load(); s != nil {
		s.endCalls(byCaller)
	} else if byCaller {
		l.call.Load().hangUp()
	} else if !l.hung.Load() {
		l.call.Load().end()
	}
}

// finish notes that a stream has ended. The link closes with the second.
func (l *link) finish(s stream, broken bool) {
	l.mu.Lock()
	l.finished |= 1 << s
	l.broken = l.broken || broken
	both, how := l.finished == onBoth, endClose
	if l.broken {
		how = endReset
	}
	l.mu.Unlock()
	if both {
		l.close(how)
	}
}

func (l *link) isClosed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

func (l *link) isBroken() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.broken
}

// close closes both connections, unless hang has caught the link.
func (l *link) close(how ending) { l.shut(how, false) }

func (l *link) closeAfter(d time.Duration, how ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.timers = append(l.timers, time.AfterFunc(d, func() { l.close(how) }))
	}
}

func (l *link) shut(how ending, evenIfHung bool) {
	p := l.proxy
	l.mu.Lock()
	if l.closed || l.hung.Load() && !evenIfHung {
		l.mu.Unlock()
		return
	}
	l.closed = true
	for _, t := range l.timers {
		t.Stop()
	}
	p.relay.forget(&l.pipes[upstream])
	p.relay.forget(&l.pipes[downstream])
	p.hangups.forget(l)
	conns := l.conns
	l.mu.Unlock()

	l.endCalls(false)
	l.cancel()
	disconnect(conns[upstream], how)
	disconnect(conns[downstream], how)
	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

func disconnect(conn *net.TCPConn, how ending) {
	if conn == nil {
		return
	}
	if how == endReset {
		_ = conn.SetLinger(0)
	}
	_ = conn.Close()
}
