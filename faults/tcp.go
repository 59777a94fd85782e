package faults

import (
	"errors"
	"io"
	"sync"
	"time"
)

const bufferSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// errParked says that the relay has taken the stream over, and starts pump again when it needs to.
var errParked = errors.New("parked")

// joinStreams runs a link as plain tcp. It dials before the caller sends, since some servers speak first.
func (l *link) joinStreams() {
	l.connected = func() { go l.pipes[downstream].pump() }
	l.destination(upstream, 0)
	l.pipes[upstream].pump()
}

// pump passes a stream on until it ends or is parked.
func (p *pipe) pump() {
	l := p.link
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for {
		n, unread, err := p.read(buffer[:])
		if n > 0 {
			p.noteReceived(buffer[:n])
			p.send(chunk{data: buffer[:n], call: l.call.Load(), unread: unread})
		}
		if err != nil {
			if !errors.Is(err, errParked) {
				p.sourceEnded(err)
			}
			return
		}
	}
}

// read leaves a link with TLS on either side to its goroutines, since the relay moves bytes as they are.
func (p *pipe) read(buffer []byte) (n int, unread time.Duration, err error) {
	proxy := p.link.proxy
	if proxy.relay != nil && proxy.config.Authority == nil && proxy.config.UpstreamTLS == nil {
		return proxy.relay.read(p, buffer)
	}
	n, err = p.link.source(p.stream).Read(buffer)
	return n, 0, err
}

// sourceEnded passes on a half-close as a half-close, and anything else as a reset.
func (p *pipe) sourceEnded(err error) {
	p.drained.Store(true)
	if p.stream == upstream {
		p.link.callerLeft()
	} else {
		p.link.proxy.noteAlert(err)
	}
	how := endReset
	if errors.Is(err, io.EOF) {
		how = endClose
	}
	p.send(chunk{call: p.link.call.Load(), end: how})
}

// pastHandshake notes that a hang would now test a response timeout, and not the one on connecting.
func (l *link) pastHandshake() {
	if !l.proxy.config.HTTP {
		l.call.Load().record.Handshaking(false)
	}
}
