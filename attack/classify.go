package attack

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"

	"github.com/overload/overload/history"
)

// The matches of a request, as indexes.
const (
	expectMatch = iota
	degradedMatch
	rejectedMatch
	matches
)

// header is that of a reply, in any protocol.
type header interface {
	// has reports whether the header has that value, or any if value is "".
	has(name, value string) bool
	values(name string) []string
	copy() http.Header
	// grpcStatus is from the trailers or the header, and "" if neither has one.
	grpcStatus() string
}

// statusText saves making a string for each reply.
var statusText = func() (text [1000]string) {
	for status := range text {
		text[status] = strconv.Itoa(status)
	}
	return text
}()

// answer is how a reply says that the request went: by gRPC's code if it has one, or else by its status.
type answer struct {
	status int
	code   codes.Code
	coded  bool
}

// in lets a status such as 200 stand for a call that succeeded, and never for one that failed.
func (a answer) in(statuses []int, listed []codes.Code) bool {
	return a.coded && slices.Contains(listed, a.code) || a.code == codes.OK && slices.Contains(statuses, a.status)
}

// classify gives the outcome of a whole reply.
func (m *message) classify(status int, h header, b *body, rejections *Rejections) result {
	r, a := m.request, answer{status: status}
	got := result{outcome: history.Failed, cause: causeMalformed}
	if status >= 100 && status < len(statusText) {
		got.cause = statusText[status]
	}
	plain, unreadable := b.end()
	if text := h.grpcStatus(); text != "" {
		if a.code, a.coded = codeOf(text), true; a.code != codes.OK || status == http.StatusOK {
			got.cause = codeNames[a.code]
		}
		if r.searchesBody() {
			lookInStatus(h, b)
		}
	}
	if r.keepsReply {
		if m.rpc != nil {
			plain = m.rpc.decode(plain)
		}
		got.reply = &Reply{Header: h.copy(), Body: plain}
	}
	expected := r.Expect.allows(a, a.code == codes.OK && status >= 200 && status < 400)
	if expected && m.framed && a.code == codes.OK {
		if broken := m.brokenCall(a, &b.scanner); broken != "" {
			expected, got.cause = false, broken
		}
	}
	switch e := r.Expect; {
	case a.in(rejections.Statuses, rejections.Codes), r.Rejected.holds(a, true, h, b.found[rejectedMatch]):
		got.outcome = history.Rejected
	case r.Degraded.holds(a, expected, h, b.found[degradedMatch]):
		got.outcome = history.Degraded
	case !expected && a.code == codes.DeadlineExceeded:
		got.outcome = history.Timeout
	case !expected:
	case unreadable != "":
		got.cause = unreadable
	case e != nil && !e.inHeader(h):
		got.cause = causeHeader
	case e != nil && e.BodyContains != "" && !b.found[expectMatch]:
		got.cause = causeBody
	default:
		got.outcome = history.OK
	}
	return got
}

// lookInStatus searches the text of a gRPC error, which has no body to hold it.
func lookInStatus(h header, b *body) {
	for _, text := range h.values("Grpc-Message") {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		b.look([]byte(text))
	}
}

// brokenCall gives the cause why a gRPC client would fail a call that names no error.
func (m *message) brokenCall(a answer, messages *scanner) string {
	switch {
	case !a.coded:
		return causeNoStatus
	case messages.length > 0, m.rpc != nil && !m.streams && messages.count != 1:
		return causeMalformed
	}
	return ""
}

func (m *Match) holds(a answer, anyStatus bool, h header, inBody bool) bool {
	return m != nil && m.allows(a, anyStatus) && m.inHeader(h) && (m.BodyContains == "" || inBody)
}

// allows answers otherwise for a match that names no status.
func (m *Match) allows(a answer, otherwise bool) bool {
	if m == nil || len(m.Status)+len(m.Codes) == 0 {
		return otherwise
	}
	return a.in(m.Status, m.Codes)
}

func (m *Match) inHeader(h header) bool {
	for name, value := range m.Header {
		if !h.has(name, value) {
			return false
		}
	}
	return true
}
