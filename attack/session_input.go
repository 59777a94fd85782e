package attack

import (
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/overload/overload/internal/timer"
)

// Servers write each reply by itself, and to wake for one costs several times what
// it does to read it. Where replies come as fast as wide turns send, they gather
// for a moment first, and are timed up to that much late.
const (
	gatherFor   = 250 * time.Microsecond
	gatherBytes = 8 << 10 // fewer wake no thread meanwhile; many more would have the kernel change our window
	gatherOpen  = 4       // streams that must be open

	denseWindow  = 4 * wideTurnGap
	denseReplies = 4 * wideTurnRequests
)

// density says whether a session's replies come fast enough to gather.
type density struct {
	since           time.Time
	replies, before int // in the window from since, and in the one that ended then
}

func (d *density) add(now time.Time) {
	if age := now.Sub(d.since); age >= 2*denseWindow {
		*d = density{since: now}
	} else if age >= denseWindow {
		*d = density{since: d.since.Add(denseWindow), before: d.replies}
	}
	d.replies++
}

func (d *density) dense(now time.Time) bool {
	return d.before >= denseReplies && now.Sub(d.since) < denseWindow+wideTurnGap
}

// input reads a session's connection. Before it waits for more, it sends what the frames so far have called for.
type input struct {
	*session
	wire    io.Reader
	raw     syscall.RawConn // nil under TLS
	sleep   *timer.Timer    // nil until replies first gather
	drained bool            // the last read left nothing behind

	// These pass arguments to the calls on raw, whose closures are made only once.
	space       []byte
	n           int
	err         error
	readNow     func(fd uintptr) (done bool)
	lowWater    int32
	setLowWater func(fd uintptr)
}

func (s *session) newInput(wire net.Conn) *input {
	in := &input{session: s, wire: wire, raw: rawConn(wire)}
	in.readNow = func(fd uintptr) bool {
		if in.n, in.err = readNow(fd, in.space); in.n == 0 && in.err == nil {
			in.err = io.EOF
		}
		return !errors.Is(in.err, syscall.EAGAIN)
	}
	in.setLowWater = func(fd uintptr) { in.err = setLowWater(fd, in.lowWater) }
	return in
}

func (in *input) Read(p []byte) (int, error) {
	a := in.a
	a.mu.Lock()
	a.writeUnflushed()
	gathers := in.drained && len(in.open) >= gatherOpen && in.density.dense(a.clock.seen)
	a.mu.Unlock()
	if in.raw == nil {
		return in.wire.Read(p)
	}
	if gathers {
		in.gather()
	}
	in.space = p
	if err := in.raw.Read(in.readNow); err != nil {
		return 0, err
	}
	in.drained = in.n < len(p)
	return in.n, in.err
}

func (in *input) gather() {
	if in.lowWater = gatherBytes; in.raw.Control(in.setLowWater) != nil || in.err != nil {
		return
	}
	if in.sleep == nil {
		in.sleep = in.a.newTimer()
	}
	_ = in.sleep.Until(in.life, time.Now().Add(gatherFor)) // the read meets the end of its life too
	in.lowWater = 1
	_ = in.raw.Control(in.setLowWater) // as above
}

func (in *input) close() {
	if in.sleep != nil {
		in.sleep.Close()
	}
}
