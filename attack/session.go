package attack

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net"
	"slices"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/overload/overload/history"
)

// What RFC 9113 sets until a peer says otherwise.
const (
	defaultWindow    = 65535
	defaultFrameSize = 16 << 10
	defaultTableSize = 4096
)

// session is an HTTP/2 connection. One goroutine reads it, and another writes
// what the socket does not take at once. The attacker's lock guards the fields.
type session struct {
	*multiplexer
	life       context.Context
	cancel     context.CancelFunc
	address    int // the index of the one that it tries first
	began      time.Time
	stage      string
	ready      bool      // the server's settings are in: a stream opened before them could pass its limit
	retired    bool      // it takes no more streams, and closes after the last
	asked      time.Time // when we last called for a sign of life
	unanswered bool

	waiting []*stream // until it is ready
	open    map[uint32]*stream
	nextID  uint32
	density density

	maxStreams   int
	frameSize    int
	streamWindow int64     // that a new stream has
	sendWindow   int64     // of the connection
	owed         int64     // the bytes of bodies that are yet to be framed
	uploads      int       // streams with a body
	blocked      []*stream // that owe some, oldest first

	output
	framer  *http2.Framer // writes to out
	encoder *hpack.Encoder
	block   bytes.Buffer // that the encoder writes to
	encoded *message     // whose header that is
}

func (m *multiplexer) newSession(now time.Time) *session {
	s := &session{
		multiplexer: m, address: m.quietest(), began: now, stage: stageConnect, open: map[uint32]*stream{}, nextID: 1,
		maxStreams: math.MaxInt32, frameSize: defaultFrameSize, streamWindow: defaultWindow, sendWindow: defaultWindow,
	}
	s.life, s.cancel = context.WithCancel(m.a.life)
	s.framer, s.encoder = http2.NewFramer(&s.out, nil), hpack.NewEncoder(&s.block)
	s.out.Write(preface)
	return s
}

// takes reports whether a stream could go out whole without waiting for another.
// A server leaves the bodies in its queue unread, and they use up the window of the connection.
func (s *session) takes(st *stream) bool {
	streams, window := s.maxStreams, s.sendWindow
	if !s.ready {
		streams, window = s.streams, s.window
	}
	size := int64(len(st.payload))
	return len(s.open)+len(s.waiting) < streams && s.out.Len() < maxBacklog && (size == 0 || s.uploads == 0 || s.owed+size <= window)
}

// ask calls for a sign of life. It sends empty settings, since a gRPC server closes on a client that pings.
func (s *session) ask() {
	if now := s.a.now(); !s.unanswered && now.Sub(s.asked) >= askEvery {
		s.asked, s.unanswered = now, true
		_ = s.framer.WriteSettings()
	}
}

// silent reports whether the connection seems lost. After an outage TCP waits
// long to send again, and new requests would time out against a server that is back.
func (s *session) silent(now time.Time) bool {
	return s.unanswered && now.Sub(s.asked) > joinWithin
}

func (s *session) await(st *stream) {
	st.join(s)
	st.stage = s.stage
	s.waiting = append(s.waiting, st)
}

// retire keeps new streams away.
func (s *session) retire() {
	if !s.retired {
		s.retired = true
		s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other == s })
	}
	if len(s.open)+len(s.waiting) == 0 {
		s.cancel()
	}
}

// run connects, and reads until the connection is of no more use.
func (s *session) run() {
	defer s.cancel()
	a, o := s.a, s.origin
	socket, took, err := s.connect()
	wire := socket
	if err == nil {
		context.AfterFunc(s.life, func() { _ = socket.Close() }) // not the TLS above it, whose close can block
		defer socket.Close()
	}
	if err == nil && o.tls != nil {
		s.enter(stageTLS, took)
		wire, err = o.secure(s.life, socket)
	}
	if err == nil {
		s.enter(stageResponse, took)
		err = offersHTTP2(wire)
	}
	if err == nil {
		s.attach(wire)
		err = s.read(wire)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	r := failure(s.stage, err)
	if _, broken := errors.AsType[http2.ConnectionError](err); broken || errors.Is(err, errNoHTTP2) || errors.Is(err, http2.ErrFrameTooLarge) {
		r = result{outcome: history.Failed, cause: causeHTTP2}
	}
	s.retire()
	for _, st := range slices.Concat(s.waiting, s.above(0)) {
		st.end(a, r)
	}
}

// connect keeps to one address, as HTTP/1.1 does, unless the load is to be spread.
func (s *session) connect() (net.Conn, time.Duration, error) {
	if s.least == 1 {
		return s.a.connect(s.life, s.origin)
	}
	return s.a.connectFrom(s.life, s.origin, s.address)
}

func (s *session) enter(stage string, connect time.Duration) {
	s.a.mu.Lock()
	defer s.a.mu.Unlock()
	s.stage = stage
	for _, st := range s.waiting {
		st.stage, st.connect = stage, connect
	}
}

// opened starts the streams that waited for the server's settings.
func (s *session) opened() {
	waiting := s.waiting
	s.ready, s.waiting = true, nil
	s.streams, s.window = max(s.maxStreams, 1), s.sendWindow
	s.owed, s.uploads = 0, 0
	if s.maxStreams == 0 {
		s.retire()
	}
	for i, st := range waiting {
		st.session = nil
		switch {
		case s.retired && s.maxStreams > 0:
			s.resend(st, true)
		case s.takes(st):
			s.start(st)
		case i == 0: // it takes no request at all, and nor might the next
			st.end(s.a, result{outcome: history.Refused, cause: causeHTTP2})
		default:
			// We guessed its limits too high. That wait was ours, so the attempt starts over and shows it as lag.
			now, resent := s.a.now(), st.resent
			s.a.unlink(&st.flight)
			s.a.begin(&st.flight, st.job, now, stageConnect)
			st.resent = resent
			s.place(st, now)
		}
	}
	if s.retired {
		s.retire()
	}
}

// above lists the open streams past an id, in the order that they were sent.
func (s *session) above(last uint32) []*stream {
	var streams []*stream
	for id, st := range s.open {
		if id > last {
			streams = append(streams, st)
		}
	}
	slices.SortFunc(streams, func(a, b *stream) int { return int(a.id) - int(b.id) })
	return streams
}
