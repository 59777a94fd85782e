package faults

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// frame is what a stream passes on: headers, data or a reset.
type frame struct {
	fields []hpack.HeaderField // nil unless it is headers
	data   []byte
	end    bool
	reset  bool
	code   http2.ErrCode

	due     time.Time
	release <-chan struct{}
}

func (f frame) value(name string) string {
	for _, field := range f.fields {
		if len(field.Name) == len(name) && strings.EqualFold(field.Name, name) {
			return field.Value
		}
	}
	return ""
}

func (f frame) size() int {
	size := len(f.data)
	for _, field := range f.fields {
		size += int(field.Size())
	}
	return size
}

// half is a stream as one of its two peers knows it, with the frames from that peer that
// have yet to go to the other. As in a pipe, what must wait joins a queue with a goroutine of its own.
type half struct {
	passage
	of    *h2Stream
	sends stream

	peer     *peer  // nil until the request is ready to go upstream
	id       uint32 // 0 until it has gone
	window   int64  // what the peer lets us send
	owed     int    // credit for what it has sent
	widened  bool
	received bool // the peer has ended its part
	sent     bool // and we ours
	closed   bool // so nothing more is said of it to the peer

	queue []frame
	held  int
}

func (h *half) other() *half { return &h.of.halves[1-h.sends] }

// receive takes headers or data from the peer, and keeps neither.
func (h *half) receive(f frame) error {
	if len(f.data) > 0 || f.fields != nil {
		h.of.call.arrive(h.sends, &h.passage)
	}
	s := h.of.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.received || h.held > 2*maxHeldByPipe {
		return errProtocol // it has sent past its end, or far past its window
	}
	h.received = f.end
	h.forward(f)
	if h.of.call.body != bodyPasses && h.sends == downstream && !f.end && f.value(":status") >= "200" {
		h.stopBody()
	}
	h.closeIfDone()
	return nil
}

// stopBody passes on no more of a reply than the headers that it has forwarded.
func (h *half) stopBody() {
	if c := h.of.call; c.body == bodyHangs {
		c.record.Hung(c.began)
		h.of.hang(true)
		return
	}
	h.tellReset(http2.ErrCodeCancel)
	h.other().cut.Store(true)
	h.forward(frame{reset: true, code: http2.ErrCodeInternal}) // behind the headers, which another fault may delay
	h.cut.Store(true)
}

// pass sends a frame of our own making as if the peer had.
func (h *half) pass(f frame) {
	if !f.reset {
		h.of.call.arrive(h.sends, &h.passage)
	}
	h.of.session.mu.Lock()
	defer h.of.session.mu.Unlock()
	h.forward(f)
}

func (h *half) forward(f frame) {
	st := h.of
	if st.dropped() || h.cut.Load() {
		h.credit(len(f.data))
		return
	}
	f.due, f.release = st.call.due(h.sends, 0)
	slowed := st.call.lingers(h.sends) || slices.ContainsFunc(st.call.meetings(), func(m *meeting) bool { return m.shapes(h.sends) })
	if len(h.queue) == 0 && f.due.IsZero() && !slowed && h.deliver(&f) {
		return
	}
	if !f.due.IsZero() && len(f.data) > 0 && !h.widened { // or a delay would also cut throughput, to one window for each
		h.widened = true
		h.credit(maxHeldByPipe - streamWindow)
	}
	f.fields, f.data = slices.Clone(f.fields), bytes.Clone(f.data)
	h.held += f.size()
	st.session.hold(f.size() + chunkOverhead)
	if h.queue = append(h.queue, f); len(h.queue) == 1 {
		go h.drain(st.waiting())
	}
}

// drain passes the queue on in order.
func (h *half) drain(ctx context.Context) {
	s := h.of.session
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(h.queue) > 0 {
		f := h.queue[0]
		s.mu.Unlock()
		s.link.proxy.clock.wait(ctx, f.due, f.release)
		h.deliverSlowly(ctx, f)
		s.mu.Lock()
		h.queue[0] = frame{}
		h.queue, h.held = h.queue[1:], h.held-f.size()
		s.hold(-f.size() - chunkOverhead)
	}
	h.queue = nil
}

// deliverSlowly sends a frame's end apart from its data, so that a fault may come between them.
func (h *half) deliverSlowly(ctx context.Context, f frame) {
	s, c := h.of.session, h.of.call
	await := func(f frame) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for s.link.ctx.Err() == nil && !h.deliver(&f) {
			s.moved.Wait()
		}
		return ctx.Err() == nil
	}
	if len(f.data) > 0 {
		c.shape(ctx, h.sends, f.data, func(piece []byte, final bool) bool {
			return await(frame{data: piece, end: final && f.end && !c.lingers(h.sends)})
		})
		if f.data = nil; !f.end || !c.lingers(h.sends) {
			return
		}
	}
	if f.end {
		c.linger(ctx, h.sends)
	}
	await(f)
}

// deliver writes as much of a frame as the other peer will take now, and tells whether that was all.
func (h *half) deliver(f *frame) bool {
	to := h.other()
	switch {
	case f.reset:
		h.of.reset(to, f.code)
		return true
	case to.closed:
		h.credit(len(f.data))
		return true
	case to.id == 0 && !to.open():
		return false
	}
	p := to.peer
	for len(f.data) > 0 || f.fields == nil {
		n := int(max(0, min(int64(len(f.data)), frameSize, to.window, p.window)))
		if len(f.data) > 0 && (n == 0 || len(p.out) >= fullBuffer) {
			return false
		}
		last := n == len(f.data)
		h.endCall(last && f.end)
		_ = p.framer.WriteData(to.id, last && f.end, f.data[:n])
		to.window, p.window, f.data = to.window-int64(n), p.window-int64(n), f.data[n:]
		if h.credit(n); last {
			break
		}
	}
	if f.fields != nil {
		h.endCall(f.end)
		p.writeHeaders(to.id, f.fields, f.end)
	}
	to.sent = f.end
	to.closeIfDone()
	return true
}

// endCall comes before the end of the reply goes out, which lets the caller begin its next.
func (h *half) endCall(atEnd bool) {
	if atEnd && h.sends == downstream {
		h.of.call.end()
	}
}

// open gives the stream a number on the upstream's connection, once that has said that it has room.
// The caller keeps to the same limit, so only calls made before it knew the limit wait here.
func (h *half) open() bool {
	s := h.of.session
	if h.peer == nil {
		if s.server == nil {
			s.server = s.dial()
		}
		h.peer = s.server
	}
	p := h.peer
	if !p.settled || uint32(len(p.halves)) >= p.maxStreams {
		return false
	}
	p.lastID = (p.lastID + 1) | 1
	h.id, h.window, p.halves[p.lastID] = p.lastID, p.firstWindow, h
	return true
}

// credit reopens the stream's window.
func (h *half) credit(n int) {
	if h.owed += n; h.owed >= streamWindow/4 && h.id != 0 && !h.received && !h.closed {
		_ = h.peer.framer.WriteWindowUpdate(h.id, uint32(h.owed))
		h.owed = 0
	}
}

func (h *half) tellReset(code http2.ErrCode) {
	if h.id != 0 && !h.closed {
		_ = h.peer.framer.WriteRSTStream(h.id, code)
	}
}

func (h *half) closeIfDone() {
	if !h.sent || !h.received || h.closed {
		return
	}
	if h.abandon(); h.sends == downstream {
		return
	}
	// A request that outlasts its reply still goes upstream, unless some of it was dropped.
	if reply := h.other(); reply.id == 0 || reply.closed || h.cut.Load() {
		h.of.reset(reply, http2.ErrCodeCancel)
	}
}

// abandon takes the stream off its peer's connection.
func (h *half) abandon() {
	if h.closed {
		return
	}
	h.closed = true
	s := h.of.session
	if h.id != 0 {
		delete(h.peer.halves, h.id)
	}
	if h.of.dropped() {
		h.of.release()
	}
	s.moved.Broadcast()
	if h.sends == upstream {
		s.closeIfDone()
	}
}
