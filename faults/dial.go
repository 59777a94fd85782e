package faults

import (
	"context"
	"crypto/tls"
	"io"
	"net"
)

// socket is a connection as its streams are read and written: inside TLS, where that is spoken.
type socket interface {
	io.ReadWriter
	CloseWrite() error
}

// destination is where n bytes of a stream are about to be written, or nil if
// there is no such place. The upstream is dialled on first need.
func (l *link) destination(s stream, n int) socket {
	if s == upstream {
		l.dialing.Lock()
		defer l.dialing.Unlock()
		if !l.dialed {
			l.dialed = true
			l.connect()
		}
		l.written += int64(n)
	}
	return l.source(1 - s)
}

func (l *link) source(s stream) socket {
	l.mu.Lock()
	defer l.mu.Unlock()
	return socketOf(l.conns[s], l.secured[s])
}

func socketOf(conn *net.TCPConn, secured *tls.Conn) socket {
	switch {
	case conn == nil:
		return nil
	case secured != nil:
		return tlsSocket{secured}
	}
	return conn
}

// dial connects to the upstream. If that speaks TLS, it is offered the protocols.
func (p *Proxy) dial(ctx context.Context, protocols ...string) (*net.TCPConn, *tls.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.config.Upstream)
	if err != nil {
		return nil, nil, err
	}
	secured, err := p.secureUpstream(ctx, conn, protocols)
	if err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	return conn.(*net.TCPConn), secured, nil
}

func (l *link) connect() {
	if l.ctx.Err() != nil {
		return
	}
	conn, secured, err := l.proxy.dial(l.ctx, l.protocols...)
	if err != nil {
		// The caller's connect has succeeded, so a reset is the nearest thing to the truth.
		l.pipes[downstream].send(chunk{call: l.call.Load(), end: endReset})
		return
	}
	l.mu.Lock()
	late := l.closed || l.hung.Load()
	if !late {
		l.conns[downstream], l.secured[downstream] = conn, secured
		l.fds[downstream] = descriptor(l.conns[downstream])
	}
	l.mu.Unlock()
	if late {
		_ = conn.Close()
		return
	}
	l.connected()
}

// detach lets go of the upstream so that the next write dials anew, unless it has been given other than that many bytes.
func (l *link) detach(written int64) bool {
	l.dialing.Lock()
	defer l.dialing.Unlock()
	if l.written != written {
		return false
	}
	l.mu.Lock()
	conn := l.conns[downstream]
	l.conns[downstream], l.dialed = nil, false
	l.mu.Unlock()
	disconnect(conn, endClose)
	return true
}
