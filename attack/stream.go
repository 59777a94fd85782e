package attack

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/overload/overload/history"
)

// stream is an attempt over HTTP/2. Once it is in flight, the attacker's lock guards the fields.
type stream struct {
	flight
	session    *session // nil between two
	id         uint32   // 0 while it waits for its session to open
	turnedAway int

	filled  *message // whose header this is, if it has no blanks
	header  []hpack.HeaderField
	text    []byte // holds the values that were filled in
	payload []byte
	unsent  []byte // the end of the payload
	window  int64

	status   int    // 0 until the reply begins
	fields   fields // of the reply, trailers included
	reply    body
	received uint32 // since its window was topped up
}

var streams = sync.Pool{New: func() any { return new(stream) }}

func newStream() *stream {
	st := streams.Get().(*stream)
	st.carrier, st.status, st.received, st.turnedAway, st.reply.size = st, 0, 0, 0, 0
	return st
}

func (st *stream) release() {
	st.job, st.payload, st.unsent, st.reply.kept = job{}, nil, nil, nil
	streams.Put(st)
}

// fill makes the request. It fails only for a gRPC message that its values do not fit.
func (st *stream) fill(m *message, v values) (err error) {
	if st.filled == m {
		st.payload, _ = m.body.fixed()
		return nil
	}
	st.filled = m
	m.lockData()
	defer m.unlockData()
	st.text = st.text[:0]
	st.header = append(st.header[:0], hpack.HeaderField{Name: ":method", Value: m.method}, hpack.HeaderField{Name: ":scheme", Value: m.origin.httpScheme()})
	st.add(":authority", m.host, v)
	st.add(":path", m.path, v)
	for _, f := range m.fields {
		st.add(f.name, f.value, v)
	}
	var fixed bool
	if st.payload, fixed = st.render(m.body, v); m.rpc != nil && !fixed {
		st.payload, err = m.rpc.encode(st.payload)
	}
	if m.rpc == nil && m.statesLength(len(st.payload)) {
		start := len(st.text)
		st.text = strconv.AppendInt(st.text, int64(len(st.payload)), 10)
		st.addBytes("content-length", st.text[start:], false)
	}
	return err
}

func (st *stream) render(t template, v values) (text []byte, fixed bool) {
	if text, fixed = t.fixed(); fixed {
		return text, true
	}
	st.filled = nil
	start := len(st.text)
	st.text = t.appendTo(st.text, v)
	return st.text[start:], false
}

func (st *stream) add(name string, t template, v values) {
	value, fixed := st.render(t, v)
	st.addBytes(name, value, fixed)
}

// addBytes makes no copy. The encoder keeps no value that is marked sensitive, so
// ours may change afterwards, and those that differ each time do not crowd its table.
func (st *stream) addBytes(name string, value []byte, fixed bool) {
	st.header = append(st.header, hpack.HeaderField{Name: name, Value: unsafe.String(unsafe.SliceData(value), len(value)), Sensitive: !fixed})
}

func (st *stream) join(s *session) {
	st.session, st.id, st.unsent, st.status = s, 0, st.payload, 0
	if s.owed += int64(len(st.payload)); len(st.payload) > 0 {
		s.uploads++
	}
}

// leave takes the stream off its session.
func (st *stream) leave() {
	s := st.session
	if s == nil {
		return
	}
	st.session = nil
	if s.owed -= int64(len(st.unsent)); len(st.payload) > 0 {
		s.uploads--
	}
	same := func(other *stream) bool { return other == st }
	if delete(s.open, st.id); st.id == 0 {
		s.waiting = slices.DeleteFunc(s.waiting, same)
	} else if len(st.unsent) > 0 {
		s.blocked = slices.DeleteFunc(s.blocked, same)
	}
	if s.retired || !s.ready && len(s.waiting) == 0 {
		s.retire()
	}
}

func (st *stream) drop() {
	if st.session == nil {
		return // its reply is being unpacked
	}
	if s := st.session; st.id != 0 {
		if s.reset(st.id, http2.ErrCodeCancel); st.deadline.outcome == history.Timeout {
			s.ask()
		}
	}
	st.leave()
	st.release()
}

func (st *stream) end(a *Attacker, r result) {
	r.status, r.bytes = st.status, st.reply.size
	st.leave()
	a.finish(&st.flight, r)
	st.release()
}

// gotHeader takes a header or the trailers, and reports whether they make sense there. It may leave other room in their place.
func (st *stream) gotHeader(got *fields, ends bool) bool {
	if st.status != 0 {
		st.fields = append(st.fields, *got...)
		return ends
	}
	status, err := strconv.Atoi(got.get(":status"))
	if err != nil || status < http.StatusOK {
		return err == nil && status >= http.StatusContinue && !ends // an interim reply
	}
	st.status, st.fields, *got = status, *got, st.fields
	st.reply.begin(st.message, &st.fields)
	return true
}

// complete ends a stream whose reply is whole.
func (st *stream) complete() {
	s := st.session
	a, m := s.a, st.message
	s.density.add(a.clock.seen)
	if len(st.unsent) > 0 {
		s.reset(st.id, http2.ErrCodeCancel) // or the server would keep its place for the rest
	}
	if stated := st.fields.get("content-length"); stated != "" && hasBody(m.method, st.status) && st.fields.grpcStatus() == "" {
		if length, err := strconv.ParseInt(stated, 10, 64); err == nil && length > st.reply.size {
			st.end(a, result{outcome: history.Reset, cause: causeClosed})
			return
		}
	}
	a.sawEvents(&st.flight, st.reply.scanner.end())
	if !st.reply.keeps {
		st.end(a, m.classify(st.status, &st.fields, &st.reply, a.config.Rejections))
		return
	}
	// To unpack a body can take long, and the lock holds up every request.
	st.leave()
	a.workers.Go(func() {
		r := m.classify(st.status, &st.fields, &st.reply, a.config.Rejections)
		a.mu.Lock()
		defer a.mu.Unlock()
		st.end(a, r)
	})
}

// fields is the header of a reply in HTTP/2.
type fields []hpack.HeaderField

// get takes a name in lower case, and gives the last value.
func (h *fields) get(name string) string {
	for _, f := range slices.Backward(*h) {
		if f.Name == name {
			return f.Value
		}
	}
	return ""
}

func (h *fields) grpcStatus() string { return h.get(grpcStatus) }

func (h *fields) has(name, value string) bool {
	return slices.ContainsFunc(*h, func(f hpack.HeaderField) bool {
		return strings.EqualFold(f.Name, name) && f.Value != "" && (value == "" || f.Value == value)
	})
}

func (h *fields) values(name string) (all []string) {
	for _, f := range *h {
		if strings.EqualFold(f.Name, name) {
			all = append(all, f.Value)
		}
	}
	return all
}

func (h *fields) copy() http.Header {
	header := http.Header{}
	for _, f := range *h {
		if !f.IsPseudo() {
			header.Add(f.Name, f.Value)
		}
	}
	return header
}
