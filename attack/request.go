package attack

import (
	"errors"
	"fmt"
	"slices"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/net/http/httpguts"
	"google.golang.org/grpc/codes"
)

const (
	maxWeight   = 1_000_000
	maxAttempts = 100
)

// Request is one kind of request, with a row of its own in the results.
type Request struct {
	Name string
	// Targets are sent in turn; most requests have one. A URL is absolute and goes
	// out as typed. In its path and query, in a header's value and in the body,
	// ${seq} becomes the request's number and ${random} 16 hex digits, ${random:1..5000}
	// a whole number in that range, and ${data.users.id} a value of [Config.Data],
	// escaped for where it lands; see [Literal]. A URL such as
	// grpc://host:port/package.Service/Method, or grpcs:// for TLS, is a gRPC call: its
	// body is protobuf's JSON, and its headers are metadata.
	Targets []vegeta.Target
	Weight  int // its part of the load, against the others'; 0 means 1

	Expect   *Match // what is ok; nil means any 2xx or 3xx, or gRPC's OK
	Degraded *Match // what is a fallback answer
	Rejected *Match // what is push-back, beside [Config.Rejections]; with no status, any will do
	Retry    Retry
	Stream   Stream // if set, the events of the reply are timed

	Timeout   time.Duration // if set, in place of [Config.Timeout]
	KeepAlive *bool         // if set, in place of [Config.NoKeepAlive]
}

// Match describes a reply. Every part that is set must hold.
type Match struct {
	Status       []int             // one of these; if none, a status that the request expects
	Codes        []codes.Code      // or one of these, in a reply with a grpc-status
	Header       map[string]string // each has that value, or any value where it is ""
	BodyContains string            // once any Content-Encoding is undone
}

// namesRedirect does not count the whole class, which 3xx stands for and 399 gives away.
func (m *Match) namesRedirect() bool {
	return m != nil && slices.ContainsFunc(m.Status, func(status int) bool { return status/100 == 3 }) && !slices.Contains(m.Status, 399)
}

// Retry makes a request try again after any outcome but ok, degraded, abandoned and unsent.
// The zero value never does.
type Retry struct {
	Attempts int           // in all, the first included
	Backoff  time.Duration // the wait before the second attempt; it doubles for each further one
	Jitter   bool          // each wait is drawn evenly from zero to its full length
}

// Validate reports the first thing wrong with the request, without naming it.
func (r Request) Validate() error { return r.ValidateWith(nil) }

// ValidateWith is [Request.Validate] for a request that reads data.
func (r Request) ValidateWith(data *Data) error { return new(Proto).Check(r, data) }

func (r Request) validateSettings() error {
	switch {
	case len(r.Targets) == 0:
		return errors.New("it has no URL")
	case r.Weight < 0 || r.Weight > maxWeight:
		return fmt.Errorf("weight %d is not from 1 to 1,000,000", r.Weight)
	case r.Retry.Attempts < 0 || r.Retry.Attempts > maxAttempts:
		return fmt.Errorf("retry: %d attempts is not from 1 to %d", r.Retry.Attempts, maxAttempts)
	case r.Retry.Backoff < 0:
		return fmt.Errorf("retry: backoff %v is negative", r.Retry.Backoff)
	case r.Timeout < 0:
		return fmt.Errorf("timeout %v is negative", r.Timeout)
	case r.Stream != "" && r.Stream != SSE && r.Stream != Lines:
		return fmt.Errorf("unknown stream %q: use %s or %s", r.Stream, SSE, Lines)
	case r.Rejected.empty():
		return errors.New("rejected describes nothing: give it status, header or body_contains")
	case r.Degraded.empty():
		return errors.New("degraded describes nothing: give it status, header or body_contains")
	}
	return errors.Join(r.Expect.validate("expect"), r.Degraded.validate("degraded"), r.Rejected.validate("rejected"))
}

// reconnects reports whether each attempt has a connection of its own.
func (r Request) reconnects(c Config) bool {
	if r.KeepAlive != nil {
		return !*r.KeepAlive
	}
	return c.NoKeepAlive
}

func (m *Match) empty() bool {
	return m != nil && len(m.Status)+len(m.Codes) == 0 && len(m.Header) == 0 && m.BodyContains == ""
}

func (m *Match) validate(what string) error {
	if m == nil {
		return nil
	}
	for name := range m.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%s: %q is not a header name", what, name)
		}
	}
	return validateStatuses(what, m.Status)
}

func validateStatuses(what string, statuses []int) error {
	for _, status := range statuses {
		if status < 100 || status > 999 {
			return fmt.Errorf("%s: %d is not an HTTP status, such as 200 or 503", what, status)
		}
	}
	return nil
}

// request is a [Request] made ready to send.
type request struct {
	Request
	targets    targets
	needles    [matches][]byte // what each match looks for in the body
	data       *Data
	timeout    *deadline
	ownConn    bool // it never takes an idle connection, and leaves none
	keepsReply bool
}

// compiled is every request of a configuration, and the servers that they name.
type compiled struct {
	requests []*request
	origins  map[originKey]*origin
}

// compile keeps about room bytes of messages for each request. With none, it only validates.
func compile(c Config, room int) (compiled, error) {
	all := compiled{origins: map[originKey]*origin{}}
	named := map[string]bool{}
	for _, r := range c.Requests {
		switch {
		case r.Name == "":
			return all, errors.New("a request has no name")
		case named[r.Name]:
			return all, fmt.Errorf("two requests are named %q", r.Name)
		}
		named[r.Name] = true
		ready, err := compileRequest(r, c, all.origins, room)
		if err != nil {
			return all, fmt.Errorf("request %q: %w", r.Name, err)
		}
		all.requests = append(all.requests, ready)
	}
	return all, nil
}

func compileRequest(r Request, c Config, origins map[originKey]*origin, room int) (*request, error) {
	if err := r.validateSettings(); err != nil {
		return nil, err
	}
	ready := &request{Request: r, data: c.Data, ownConn: r.reconnects(c)}
	ready.Weight = max(r.Weight, 1)
	for i, m := range [matches]*Match{expectMatch: r.Expect, degradedMatch: r.Degraded, rejectedMatch: r.Rejected} {
		if m != nil && m.BodyContains != "" {
			ready.needles[i] = []byte(m.BodyContains)
		}
	}
	ready.targets = targets{request: ready, config: c, origins: origins}
	return ready, ready.targets.compile(room)
}

func (r *request) searchesBody() bool {
	return slices.ContainsFunc(r.needles[:], func(needle []byte) bool { return needle != nil })
}
