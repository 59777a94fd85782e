package faults

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// h2Stream carries one call of a session.
type h2Stream struct {
	session *session
	call    *call
	halves  [2]half // by the stream that is read from each
	hung    atomic.Bool

	ctx    context.Context
	cancel context.CancelFunc
	timers []*time.Timer
}

// open begins the call that a caller's headers ask for.
func (s *session) open(id uint32, head frame) error {
	p := s.link.proxy
	st := &h2Stream{session: s}
	for i := range st.halves {
		st.halves[i].of, st.halves[i].sends = st, stream(i)
	}
	request := &st.halves[upstream]

	p.change.RLock()
	st.call = p.newCall(st, true, pathOf(head.value(":path")), head.value(p.config.Correlate))
	s.mu.Lock()
	request.peer, request.id, request.window = s.caller, id, s.caller.firstWindow
	s.caller.halves[id] = request
	s.mu.Unlock()
	st.call.meet(p.regime.Load(), true)
	if !st.hung.Load() && !st.call.ended.Load() {
		st.call.serve()
	}
	p.change.RUnlock()

	if s.link.left.Load() || s.link.isClosed() && !st.hung.Load() {
		st.call.end() // that close came before the session knew of this call
	}
	if st.call.answer.status == 0 {
		head.rehost(p.host)
		return request.receive(head)
	}
	request.cut.Store(true)
	err := request.receive(head)
	for _, f := range st.call.frames(head) {
		request.other().pass(f)
	}
	return err
}

func pathOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	if plain, err := url.PathUnescape(path); err == nil {
		return plain
	}
	return path
}

// rehost addresses a request to the TLS upstream of that name, if there is one.
func (f frame) rehost(host string) {
	if host == "" {
		return
	}
	for i, field := range f.fields {
		switch field.Name {
		case ":authority", "host":
			f.fields[i].Value = host
		case ":scheme":
			f.fields[i].Value = "https"
		}
	}
}

// frames gives the reply to a request. For gRPC it is trailers alone, the only failure that a client may retry.
func (c *call) frames(request frame) []frame {
	a := c.answer
	field := func(name, value string) hpack.HeaderField { return hpack.HeaderField{Name: name, Value: value} }
	if kind := request.value("content-type"); strings.HasPrefix(kind, "application/grpc") {
		trailers := []hpack.HeaderField{
			field(":status", "200"), field("content-type", kind),
			field("grpc-status", strconv.Itoa(a.grpcNumber())), field("grpc-message", "a fault of overload's proxy"),
		}
		if c.retryAfter > 0 {
			trailers = append(trailers, field("grpc-retry-pushback-ms", c.askToWait(time.Millisecond)))
		}
		return []frame{{fields: trailers, end: true}}
	}
	fields := []hpack.HeaderField{field(":status", strconv.Itoa(a.status))}
	if c.retryAfter > 0 {
		fields = append(fields, field("retry-after", c.askToWait(time.Second)))
	}
	if a.status == http.StatusNoContent || a.status == http.StatusNotModified || request.value(":method") == http.MethodHead {
		return []frame{{fields: fields, end: true}}
	}
	return []frame{
		{fields: append(fields, field("content-type", "text/plain; charset=utf-8"))},
		{data: []byte(http.StatusText(a.status) + "\n"), end: true},
	}
}

// hang passes on no more of a stream, either way.
func (st *h2Stream) hang(bool) {
	if !st.hung.Swap(true) {
		st.halves[upstream].cut.Store(true)
		st.halves[downstream].cut.Store(true)
		st.call.record.Hung(time.Now())
	}
}

// close resets the stream, however it was asked to end it: an END_STREAM would pass for a whole reply.
// The code is not REFUSED_STREAM, at which clients send again without counting an attempt.
func (st *h2Stream) close(ending) {
	st.session.mu.Lock()
	defer st.session.mu.Unlock()
	if !st.hung.Load() {
		st.halves[downstream].tellReset(http2.ErrCodeCancel)
		st.reset(&st.halves[upstream], http2.ErrCodeInternal)
	}
}

func (st *h2Stream) closeAfter(d time.Duration, how ending) {
	st.session.mu.Lock()
	defer st.session.mu.Unlock()
	if !st.dropped() {
		st.timers = append(st.timers, time.AfterFunc(d, func() { st.close(how) }))
	}
}

// reset ends the call, and tells one side of it so. The other knows.
func (st *h2Stream) reset(told *half, code http2.ErrCode) {
	st.call.end()
	told.tellReset(code)
	st.drop()
}

// drop takes the stream off both connections.
func (st *h2Stream) drop() {
	st.halves[upstream].abandon()
	st.halves[downstream].abandon()
}

func (st *h2Stream) dropped() bool { return st.halves[upstream].closed && st.halves[downstream].closed }

// release ends the waits of a stream that has been dropped.
func (st *h2Stream) release() {
	if st.cancel != nil {
		st.cancel()
	}
	for _, t := range st.timers {
		t.Stop()
	}
}

// waiting gives a context that ends with the stream or its link. Most streams never wait, and so have none.
func (st *h2Stream) waiting() context.Context {
	if st.ctx == nil {
		st.ctx, st.cancel = context.WithCancel(st.session.link.ctx)
	}
	return st.ctx
}
