package attack

import (
	"bytes"
	"math"
	"net"
	"slices"
	"syscall"

	"golang.org/x/net/http2"
)

const (
	// A batch this large goes out without waiting for the end of the dispatcher's turn.
	largeBatch = 32 << 10
	// With this much behind a full socket, a new stream would wait for other streams' bytes.
	maxBacklog = 128 << 10
)

// output gathers the frames of a session, so that many requests share one system call.
// Frames are written to memory, which cannot fail, so the errors of a framer are left unread.
type output struct {
	out     bytes.Buffer
	listed  bool // among the attacker's unflushed
	writing bool // whoever sets it owns what follows, and needs no lock for it

	batch    bytes.Buffer
	raw      syscall.RawConn // nil unless the bytes on the descriptor are the frames themselves
	writeNow func(fd uintptr)
	wake     chan struct{} // hands the batch to the session's writer; nil until it is connected
}

// flush writes the frames that have gathered. It never blocks.
func (a *Attacker) flush() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.writeUnflushed()
}

// writeUnflushed runs under the attacker's lock.
func (a *Attacker) writeUnflushed() {
	for len(a.unflushed) > 0 {
		last := len(a.unflushed) - 1
		s := a.unflushed[last]
		a.unflushed[last], a.unflushed = nil, a.unflushed[:last]
		s.listed = false
		s.write()
	}
}

// attach starts the writer.
func (s *session) attach(wire net.Conn) {
	s.a.mu.Lock()
	defer s.a.mu.Unlock()
	s.raw, s.wake = rawConn(wire), make(chan struct{}, 1)
	s.writeNow = func(fd uintptr) {
		n, _ := writeNow(fd, s.batch.Bytes()) // the write of what is left meets any error again
		s.batch.Next(n)
	}
	s.a.workers.Go(func() {
		for {
			select {
			case <-s.life.Done():
				return
			case <-s.wake:
				s.writeRest(wire)
			}
		}
	})
	s.write()
}

func (s *session) writeRest(wire net.Conn) {
	for more := true; more; {
		_, err := s.batch.WriteTo(wire)
		s.a.mu.Lock()
		if err != nil {
			s.retire() // the reader says what it means: replies and a GOAWAY may be waiting for it
		}
		more = err == nil && s.nextBatch()
		s.a.mu.Unlock()
	}
}

// Everything below runs under the attacker's lock.

func (s *session) needsFlush() {
	if !s.listed {
		s.listed, s.a.unflushed = true, append(s.a.unflushed, s)
	}
}

// write gives the socket what it takes at once, and the writer the rest. It lets go of the lock meanwhile.
func (s *session) write() {
	if s.writing || s.wake == nil || !s.nextBatch() {
		return
	}
	if s.raw != nil {
		s.a.mu.Unlock()
		_ = s.raw.Control(s.writeNow) // as above
		s.a.mu.Lock()
	}
	if s.batch.Len() > 0 || s.nextBatch() {
		s.wake <- struct{}{}
	}
}

// nextBatch reports whether there is one to write.
func (s *session) nextBatch() bool {
	s.blocked = slices.DeleteFunc(s.blocked, s.upload)
	s.batch.Reset()
	s.batch, s.out = s.out, s.batch
	s.writing = s.batch.Len() > 0
	return s.writing
}

// start opens a stream.
func (s *session) start(st *stream) {
	st.join(s)
	st.id, st.window, st.stage = s.nextID, s.streamWindow, stageResponse
	s.open[st.id] = st
	block := s.encodeHeader(st)
	n := min(len(block), s.frameSize)
	_ = s.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: st.id, EndStream: len(st.payload) == 0, EndHeaders: n == len(block), BlockFragment: block[:n]})
	for block = block[n:]; len(block) > 0; block = block[n:] {
		n = min(len(block), s.frameSize)
		_ = s.framer.WriteContinuation(st.id, n == len(block), block[:n])
	}
	if !s.upload(st) {
		s.blocked = append(s.blocked, st)
	}
	if s.nextID += 2; s.nextID > math.MaxInt32 {
		s.retire()
	}
	s.needsFlush()
}

// encodeHeader uses the last block again if it can. One of a byte for each field
// holds only indexes, so it has no value that varies, and left the table as it was.
func (s *session) encodeHeader(st *stream) []byte {
	if s.encoded != st.message || s.block.Len() != len(st.header) {
		s.block.Reset()
		for _, f := range st.header {
			_ = s.encoder.WriteField(f)
		}
		s.encoded = st.message
	}
	return s.block.Bytes()
}

// upload frames as much of a body as may go, and reports whether that was all.
func (s *session) upload(st *stream) bool {
	for len(st.unsent) > 0 && s.out.Len() < maxBacklog {
		n := min(int64(len(st.unsent)), int64(s.frameSize), st.window, s.sendWindow)
		if n <= 0 {
			break
		}
		_ = s.framer.WriteData(st.id, n == int64(len(st.unsent)), st.unsent[:n])
		st.unsent, st.window, s.sendWindow, s.owed = st.unsent[n:], st.window-n, s.sendWindow-n, s.owed-n
	}
	return len(st.unsent) == 0
}

func (s *session) reset(id uint32, code http2.ErrCode) {
	_ = s.framer.WriteRSTStream(id, code)
	s.needsFlush()
}
