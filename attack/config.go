package attack

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/net/http/httpguts"
	"google.golang.org/grpc/codes"

	"github.com/overload/overload/history"
)

// What a [Config] means by zero.
const (
	DefaultTimeout     = 5 * time.Second
	DefaultMaxInFlight = 20_000
)

// MaxConnections is the most that [Config.Connections] can ask for.
const MaxConnections = 10_000

// Protocol is the version of HTTP to speak. There is no falling back from one to another.
type Protocol string

// The protocols.
const (
	HTTP1 Protocol = "http1" // HTTP/1.1, the default
	HTTP2 Protocol = "http2" // h2 for an https URL, and h2c with prior knowledge for an http one
)

// Config says what to send, and where. Only Requests is required.
type Config struct {
	Requests   []Request
	Data       *Data       // that the requests read; with none, ${data.…} and ${setup.…} are plain text
	Rejections *Rejections // nil means the statuses 503 and 429, and gRPC's UNAVAILABLE and RESOURCE_EXHAUSTED
	Proto      *Proto      // describes the gRPC methods; nil means server reflection

	// Timeout covers a whole attempt, from before any connect to the last byte of
	// the reply. Time in which our own process stood still does not count.
	Timeout time.Duration
	// MaxInFlight caps the attempts in flight. One that would pass it is unsent, never queued.
	MaxInFlight int
	// ProxyHops is the number of proxies in this process that a request may pass
	// through. Descriptors are left for them, so that our load cannot starve them.
	ProxyHops int

	// ConnectTo is a host:port, and UnixSocket a path, to which every connection
	// goes in place of its URL's address. Host and the TLS name stay the URL's.
	ConnectTo  string
	UnixSocket string
	TLS        *tls.Config
	Protocol   Protocol
	// Connections is the least that HTTP/2 and gRPC spread requests over. Above 1, every address of a name gets some.
	Connections int
	NoKeepAlive bool // a new connection for every attempt

	// Correlate names headers that carry an id: another for each request, and the same for its retries.
	Correlate []string
	// Seed decides Poisson arrivals, the order of weighted requests, jitter, ${random} and the ids.
	Seed  uint64
	Shard Shard
	// Sequence, if set, is where the numbers of the requests come from. Otherwise they start at 0.
	Sequence *Sequence

	// Observe is called for each finished attempt, one call at a time. Load waits
	// meanwhile, so it must be quick, and may call no method but [Attacker.InFlight].
	Observe func(Attempt)
}

// Rejections lists what counts as the service pushing back.
type Rejections struct {
	Statuses []int
	Codes    []codes.Code // of a reply with a grpc-status
	Refused  bool         // a refused connection
	Reset    bool         // a connection that ended before the reply was whole
}

// Shard is an interleaved share of the schedule. Attackers that differ only in
// Index together send exactly what one would. The zero value is the whole.
type Shard struct {
	Index int // counted from 1
	Of    int
}

// Attempt is a finished attempt in full, for [Config.Observe].
type Attempt struct {
	history.Sample
	Seq      uint64    // of its request in the whole schedule, counted from 0 or by [Config.Sequence]
	Order    uint64    // among this attacker's attempts, as they began: from 0, without gaps
	At       time.Time // Due, or the At of the attempt before it in Order if that is later
	Method   string
	URL      string // without user and password, and with the names of secret columns for their values
	Status   int    // 0 if no reply began
	BytesOut int64  // of the request's body
	BytesIn  int64  // of the reply's body
}

var errSharedConnections = errors.New("HTTP/2 shares its connections, so keep-alive cannot be off: drop one of the two")

// Validate reports the first thing wrong with the configuration. It uses no network.
func (c Config) Validate() error {
	if err := c.validateSettings(); err != nil {
		return err
	}
	_, err := compile(c, 0)
	return err
}

func (c Config) validateSettings() error {
	switch {
	case len(c.Requests) == 0:
		return errors.New("there is no request to send")
	case c.Timeout < 0:
		return fmt.Errorf("timeout %v is negative", c.Timeout)
	case c.MaxInFlight < 0:
		return fmt.Errorf("max_in_flight %d is negative", c.MaxInFlight)
	case c.Connections < 0 || c.Connections > MaxConnections:
		return fmt.Errorf("connections %d is not from 1 to %d", c.Connections, MaxConnections)
	case c.ProxyHops < 0:
		return fmt.Errorf("%d proxy hops is negative", c.ProxyHops)
	case c.Protocol != "" && c.Protocol != HTTP1 && c.Protocol != HTTP2:
		return fmt.Errorf("unknown protocol %q: use %s or %s", c.Protocol, HTTP1, HTTP2)
	case c.Protocol == HTTP2 && c.NoKeepAlive:
		return errSharedConnections
	case c.ConnectTo != "" && c.UnixSocket != "":
		return errors.New("connections cannot go both to an address and to a Unix socket: drop one of the two")
	case c.Shard != Shard{} && (c.Shard.Index < 1 || c.Shard.Index > c.Shard.Of):
		return fmt.Errorf("shard %d/%d does not exist: shards count from 1 to their number, as in 2/8", c.Shard.Index, c.Shard.Of)
	}
	if c.ConnectTo != "" {
		if host, port, err := net.SplitHostPort(c.ConnectTo); err != nil || host == "" || !validPort(port) {
			return fmt.Errorf("cannot connect to %q: write host:port, such as 127.0.0.1:8080", c.ConnectTo)
		}
	}
	for _, name := range c.Correlate {
		if !httpguts.ValidHeaderFieldName(name) || framing(name) {
			return fmt.Errorf("%q cannot carry an id: use a header such as X-Request-Id", name)
		}
	}
	if c.Rejections != nil {
		return validateStatuses("rejections", c.Rejections.Statuses)
	}
	return nil
}

// Describe puts the requests, their timeouts and which of them may stream in a run.
func (c Config) Describe(run *history.Run) {
	run.Timeout, run.Requests, run.Timeouts, run.Streams, run.GRPC, run.Redirected = cmp.Or(c.Timeout, DefaultTimeout), nil, nil, nil, nil, nil
	for _, r := range c.Requests {
		run.Requests = append(run.Requests, r.Name)
		if r.Stream != "" || r.CallsGRPC() {
			run.Streams = append(run.Streams, r.Name)
		}
		if r.CallsGRPC() {
			run.GRPC = append(run.GRPC, r.Name)
		}
		if r.Expect.namesRedirect() {
			run.Redirected = append(run.Redirected, r.Name)
		}
		if r.Timeout > 0 {
			if run.Timeouts == nil {
				run.Timeouts = map[string]time.Duration{}
			}
			run.Timeouts[r.Name] = r.Timeout
		}
	}
}

// multiplexed reports whether every request shares its connection, over HTTP/2 or gRPC.
func (c Config) multiplexed() bool {
	return c.Protocol == HTTP2 || len(c.Requests) > 0 && !slices.ContainsFunc(c.Requests, func(r Request) bool {
		return len(r.Targets) == 0 || slices.ContainsFunc(r.Targets, func(t vegeta.Target) bool { return !IsGRPC(t.URL) })
	})
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

func (c Config) withDefaults() Config {
	if c.Timeout == 0 {
		c.Timeout = DefaultTimeout
	}
	if c.MaxInFlight == 0 {
		c.MaxInFlight = DefaultMaxInFlight
	}
	if c.Rejections == nil {
		c.Rejections = &Rejections{Statuses: []int{503, 429}, Codes: []codes.Code{codes.Unavailable, codes.ResourceExhausted}}
	}
	if c.Proto == nil {
		c.Proto = new(Proto)
	}
	if c.Sequence == nil {
		c.Sequence = new(Sequence)
	}
	if c.Shard == (Shard{}) {
		c.Shard = Shard{1, 1}
	}
	return c
}
