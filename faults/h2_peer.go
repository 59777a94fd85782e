package faults

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	// The protocol's own first values.
	firstWindow     = 65_535
	frameSize       = 16 << 10
	headerTableSize = 4096

	// A stream's credit comes back as its bytes go on, and the connection's as they
	// arrive. So a stream that waits slows its own sender, and no other.
	streamWindow     = 1 << 20
	connectionWindow = 16 << 20

	fullBuffer    = 256 << 10 // no DATA is added to this much that waits for the socket
	overrunBuffer = 8 << 20   // and at this much, of frames that have no window, nothing is read
)

// peer is one HTTP/2 connection of a session. Frames for it gather in a buffer, which a goroutine
// writes out, so no reader waits on a socket and frames that come together leave together.
type peer struct {
	*session
	sends   stream           // what is read from it
	halves  map[uint32]*half // its open streams
	lastID  uint32
	greeted bool // our SETTINGS have been written
	settled bool // its own have been read
	leaving bool // it has sent GOAWAY
	evicted bool // it is open only for its hung calls, so a black hole does not hold it
	stopped bool
	ending  ending

	window      int64 // what it lets us send in all
	firstWindow int64 // and on a new stream
	maxStreams  uint32
	owed        int // credit for what it has sent

	framer  *http2.Framer // whose writes cannot fail, as they go to out
	encoder *hpack.Encoder
	block   bytes.Buffer
	out     []byte
	wake    sync.Cond
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func (s *session) newPeer(sends stream) *peer {
	p := &peer{session: s, sends: sends, halves: map[uint32]*half{}, window: firstWindow, firstWindow: firstWindow, maxStreams: maxStreams}
	p.wake.L = &s.mu
	p.encoder = hpack.NewEncoder(&p.block)
	p.framer = http2.NewFramer(writerFunc(func(b []byte) (int, error) {
		if !p.stopped {
			p.out = append(p.out, b...)
			p.wake.Signal()
		}
		return len(b), nil
	}), nil)
	return p
}

func (p *peer) greet(settings ...http2.Setting) {
	p.greeted = true
	_ = p.framer.WriteSettings(append(settings, http2.Setting{ID: http2.SettingInitialWindowSize, Val: streamWindow})...)
	_ = p.framer.WriteWindowUpdate(0, connectionWindow-firstWindow)
}

// connect runs a connection to the upstream for as long as it or the link lasts.
func (p *peer) connect() {
	l := p.link
	conn, secured, err := l.proxy.dial(l.ctx, http2.NextProtoTLS)
	if err != nil {
		p.serverLost(p, endReset)
		return
	}
	defer conn.Close()
	defer context.AfterFunc(l.ctx, func() { _ = conn.Close() })()
	socket := socketOf(conn, secured)
	go p.write(socket)
	err = p.read(p.counted(socket))
	l.proxy.noteAlert(err)
	if !p.settled && l.ctx.Err() == nil && !l.proxy.upstreamSpeaksHTTP2.Load() {
		l.proxy.warn(upstreamLacksHTTP2)
	}
	how := endReset
	if errors.Is(err, io.EOF) {
		how = endClose
	}
	p.serverLost(p, how)
}

func (p *peer) counted(socket io.Reader) io.Reader {
	proxy := p.link.proxy
	return readerFunc(func(b []byte) (int, error) {
		n, err := socket.Read(b)
		proxy.received[p.sends].Add(uint64(n))
		if p.sends == upstream && n > 0 {
			proxy.config.Recorder.Bytes(n)
		}
		return n, err
	})
}

func (p *peer) stop() {
	p.stopped, p.out = true, nil
	p.wake.Signal()
	p.moved.Broadcast()
}

// write empties the buffer into the socket. If that fails, the reader is about to fail too, and deals with it.
func (p *peer) write(socket socket) {
	l := p.link
	var batch []byte
	for {
		p.mu.Lock()
		for !p.stopped && p.ending == endNone && (len(p.out) == 0 || !p.greeted) {
			p.wake.Wait()
		}
		if !p.greeted {
			p.out = nil
		}
		if cap(batch) > fullBuffer && len(p.out) < frameSize {
			batch = nil // a burst is over
		}
		if batch, p.out = p.out, batch[:0]; len(batch) >= fullBuffer {
			p.moved.Broadcast()
		}
		stopped, how, evicted := p.stopped, p.ending, p.evicted
		p.mu.Unlock()
		if stopped {
			return
		}
		var err error
		if !evicted && !l.passable() {
			err = context.Canceled
		} else if len(batch) > 0 {
			var n int
			n, err = socket.Write(batch)
			l.proxy.sent[1-p.sends].Add(uint64(n))
		}
		switch {
		case how == endReset:
			l.close(endReset)
		case how == endClose: // a close with bytes unread would be a reset, and could lose the last replies
			_ = socket.CloseWrite()
			l.closeAfter(goAwayGrace, endClose)
		case err == nil:
			continue
		}
		p.mu.Lock()
		p.stop()
		p.mu.Unlock()
		return
	}
}

func (p *peer) writeHeaders(id uint32, fields []hpack.HeaderField, end bool) {
	p.block.Reset()
	for _, field := range fields {
		_ = p.encoder.WriteField(field)
	}
	piece := p.block.Next(frameSize)
	_ = p.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: piece, EndStream: end, EndHeaders: p.block.Len() == 0})
	for p.block.Len() > 0 {
		piece = p.block.Next(frameSize)
		_ = p.framer.WriteContinuation(id, p.block.Len() == 0, piece)
	}
}

// credit reopens the connection's window, unless the proxy holds all that it may and this session has a part in that.
func (p *peer) credit(n int) {
	if p.owed += n; p.owed < connectionWindow/4 {
		return
	}
	if p.held > alwaysHeld && p.link.proxy.held.Load() > maxHeldByProxy {
		p.starved[p] = struct{}{}
		return
	}
	delete(p.starved, p)
	_ = p.framer.WriteWindowUpdate(0, uint32(p.owed))
	p.owed = 0
}
