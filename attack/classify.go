package attack

import (
	"net/http"
	"slices"
	"strconv"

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
}

// statusText saves making a string for each reply.
var statusText = func() (text [1000]string) {
	for status := range text {
		text[status] = strconv.Itoa(status)
	}
	return text
}()

// classify gives the outcome of a whole reply.
func (r *request) classify(status int, h header, b *body, rejections *Rejections) result {
	got := result{outcome: history.Failed, cause: causeMalformed}
	if status >= 100 && status < len(statusText) {
		got.cause = statusText[status]
	}
	plain, unreadable := b.end()
	if r.keepsReply {
		got.reply = &Reply{Header: h.copy(), Body: plain}
	}
	expected := r.Expect.allows(status, status >= 200 && status < 400)
	switch e := r.Expect; {
	case slices.Contains(rejections.Statuses, status), r.Rejected.holds(status, true, h, b.found[rejectedMatch]):
		got.outcome = history.Rejected
	case r.Degraded.holds(status, expected, h, b.found[degradedMatch]):
		got.outcome = history.Degraded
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

func (m *Match) holds(status int, anyStatus bool, h header, inBody bool) bool {
	return m != nil && m.allows(status, anyStatus) && m.inHeader(h) && (m.BodyContains == "" || inBody)
}

// allows answers otherwise for a match that names no status.
func (m *Match) allows(status int, otherwise bool) bool {
	if m == nil || len(m.Status) == 0 {
		return otherwise
	}
	return slices.Contains(m.Status, status)
}

func (m *Match) inHeader(h header) bool {
	for name, value := range m.Header {
		if !h.has(name, value) {
			return false
		}
	}
	return true
}
