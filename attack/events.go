package attack

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/overload/overload/history"
)

// Stream says how a reply is cut into events, whose times are then recorded.
type Stream string

// The kinds of stream. A gRPC method that streams needs none: each message is an event.
const (
	SSE   Stream = "sse"   // server-sent events that have data
	Lines Stream = "lines" // lines that are not blank, as in JSON lines

	grpcMessages Stream = "grpc"
)

// scanner counts the events in a body as it passes, however it is cut into reads.
type scanner struct {
	kind  Stream
	count int

	// Of text.
	start   [len(byteOrderMark + "data:")]byte // of the line
	length  int                                // of the line, up to that of start
	filled  bool                               // the event has data, or the line more than spaces
	afterCR bool

	// Of gRPC, where start and length are those of a message's prefix.
	left uint32 // of the message
}

const byteOrderMark = "\ufeff"

// scan returns the number of events that end in the chunk.
func (s *scanner) scan(chunk []byte) int {
	before := s.count
	switch s.kind {
	case SSE:
		s.scanSSE(chunk)
	case Lines:
		for _, c := range chunk {
			if c == '\n' {
				s.dispatch()
			}
			s.filled = s.filled || c > ' '
		}
	case grpcMessages:
		s.scanMessages(chunk)
	}
	return s.count - before
}

// end counts a last line that has no line break. An SSE event that is cut short is none.
func (s *scanner) end() int {
	if s.kind == Lines && s.filled {
		s.dispatch()
		return 1
	}
	return 0
}

func (s *scanner) dispatch() {
	if s.filled {
		s.count++
	}
	s.filled = false
}

func (s *scanner) scanSSE(chunk []byte) {
	for _, c := range chunk {
		switch {
		case c == '\n' && s.afterCR:
		case c != '\n' && c != '\r':
			if s.length < len(s.start) {
				s.start[s.length] = c
				s.length++
			}
		case s.length == 0:
			s.dispatch()
		default:
			name, _, _ := bytes.Cut(bytes.TrimPrefix(s.start[:s.length], []byte(byteOrderMark)), []byte(":"))
			s.filled, s.length = s.filled || string(name) == "data", 0
		}
		s.afterCR = c == '\r'
	}
}

func (s *scanner) scanMessages(chunk []byte) {
	for len(chunk) > 0 {
		if s.length < grpcPrefix {
			n := copy(s.start[s.length:grpcPrefix], chunk)
			if s.length, chunk = s.length+n, chunk[n:]; s.length < grpcPrefix {
				return
			}
			s.left = binary.BigEndian.Uint32(s.start[1:])
		}
		n := min(s.left, uint32(len(chunk)))
		if s.left, chunk = s.left-n, chunk[n:]; s.left == 0 {
			s.count, s.length = s.count+1, 0
		}
	}
}

// timeline holds the times of a flight's events.
type timeline struct {
	events      *history.Events // nil before the first
	last        time.Time
	lastStalled time.Duration // the clock's total at that time
}

// sawEvents records events that came together. It runs under the attacker's lock.
func (a *Attacker) sawEvents(f *flight, n int) {
	if n == 0 || !f.active() || !f.streams {
		return
	}
	now := a.now()
	if f.events == nil {
		f.events = new(history.Events)
		f.events.First.Record(now.Sub(f.due), now.Sub(f.sent)-(a.clock.stalled-f.stalled))
	} else {
		a.noteGap(f, now)
	}
	for range n - 1 {
		f.events.Gaps.Record(0, 0)
	}
	f.last, f.lastStalled = now, a.clock.stalled
}

func (a *Attacker) noteGap(f *flight, now time.Time) {
	gap := now.Sub(f.last)
	f.events.Gaps.Record(gap, gap-(a.clock.stalled-f.lastStalled))
}

// leastSilence is more than it takes for an error to follow the event before it.
const leastSilence = 20 * time.Millisecond

// endedInSilence reports that a stream went wrong after its longest wait. A shorter one was cut off, and would flatter the other gaps.
func (f *flight) endedInSilence(outcome history.Outcome, now time.Time) bool {
	return f.events != nil && outcome != history.OK && outcome != history.Degraded && outcome != history.Abandoned &&
		now.Sub(f.last) > max(f.events.Gaps.Seen.Max(), leastSilence)
}
