package attack

import (
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/net/http/httpguts"
)

const (
	// A request keeps about this many bytes of messages. Its further targets are compiled as they fall due.
	messageRoom     = 16 << 20
	messageOverhead = 800 // bytes, beside its text

	maxRemembered = 1000 // shapes, and header values
	longValue     = 100  // bytes, over which a header's value is shared
)

// TargetError is what is wrong with one of a request's several targets.
type TargetError struct {
	Index int // in [Request.Targets]
	Err   error
}

func (e *TargetError) Error() string { return fmt.Sprintf("target %d: %v", e.Index+1, e.Err) }
func (e *TargetError) Unwrap() error { return e.Err }

// targets gives the messages of a request, of which a file may hold a million.
type targets struct {
	request *request
	config  Config
	origins map[originKey]*origin
	kept    []*message          // of the first targets
	values  map[string]template // of headers, long and without blanks
}

// shape is all that can make a target invalid, once its path is known to be fine.
// A header or a body is in it by its address, unless it is too plain to matter.
type shape struct {
	server, method string
	header, body   uintptr
	size           int
}

// shapeOf is not ok if the path may have something wrong with it.
func (t *targets) shapeOf(target vegeta.Target) (s shape, ok bool) {
	_, rest, _ := strings.Cut(target.URL, "://")
	start := strings.IndexAny(rest, "/?#")
	if start < 0 || strings.Contains(rest, "${") || strings.ContainsFunc(rest[start:], unfitForURL) || IsGRPC(target.URL) {
		return s, false
	}
	s = shape{server: target.URL[:len(target.URL)-len(rest)+start], method: target.Method}
	if !t.plainHeader(target.Header) {
		s.header = reflect.ValueOf(target.Header).Pointer()
	}
	if body := target.Body; len(body) > smallBody || bytes.Contains(body, []byte("${")) {
		s.body, s.size = reflect.ValueOf(body).Pointer(), len(body)
	}
	return s, true
}

// plainHeader reports whether any HTTP request could have the header.
func (t *targets) plainHeader(header http.Header) bool {
	for name, texts := range header {
		if !httpguts.ValidHeaderFieldName(name) || framing(name) || strings.EqualFold(name, "Upgrade") ||
			t.request.Stream != "" && strings.EqualFold(name, "Accept-Encoding") {
			return false
		}
		for _, text := range texts {
			if t.values[text] == nil && (strings.Contains(text, "${") || !httpguts.ValidHeaderFieldValue(text)) {
				return false
			}
		}
	}
	return true
}

// compile validates every target, notes its origin, and keeps messages while there is room.
func (t *targets) compile(room int) error {
	all := t.request.Targets
	keepsAll := room > 0 && t.request.CallsGRPC() // a call is bound to its method before the load
	valid := map[shape]bool{}
	t.values = map[string]template{}
	for i, target := range all {
		keeps := keepsAll || room > 0
		s, plainPath := t.shapeOf(target)
		if !keeps && plainPath && valid[s] {
			continue
		}
		m, err := newMessage(t.request, target, t.config, t.origins)
		if err != nil && len(all) > 1 {
			return &TargetError{i, err}
		} else if err != nil {
			return err
		}
		if plainPath && len(valid) < maxRemembered {
			valid[s] = true
		}
		if keeps {
			t.kept = append(t.kept, t.prepared(m))
			room -= messageOverhead + 3*len(target.URL) + 2*len(m.whole)
			for _, p := range m.head {
				room -= len(p.text)
			}
		}
	}
	return nil
}

func (t *targets) prepared(m *message) *message {
	if !m.origin.multiplexed(t.config) {
		m.prepare()
	}
	return m
}

// message is for one goroutine at a time.
func (t *targets) message(i int) *message {
	if i < len(t.kept) {
		return t.kept[i]
	}
	m, _ := newMessage(t.request, t.request.Targets[i], t.config, t.origins) // compile has found no fault with it
	return t.prepared(m)
}
