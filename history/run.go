// Package history is the record of a run. Load and faults write to it on one
// clock, through a [Recorder]; checks and reports read nothing else, so a saved
// run can be judged again.
//
// Its size does not depend on the number of requests, and it never holds header
// or environment values.
package history

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Run is one pass through a plan. The fields above Start describe what is going
// to happen and are set by the caller; a [Recorder] fills in the rest.
type Run struct {
	Plan        string        `json:"plan"`
	Variant     string        `json:"variant,omitempty"`
	Target      string        `json:"target,omitempty"`   // for display, so without credentials
	Probe       bool          `json:"probe,omitempty"`    // the phases are the steps of a probe
	MaxWait     time.Duration `json:"max_wait,omitempty"` // the longest wait in a queue that the probe was asked to allow
	Seed        uint64        `json:"seed"`
	Timeout     time.Duration `json:"timeout"`
	MaxInFlight int           `json:"max_in_flight,omitempty"`
	Capacity    float64       `json:"capacity,omitempty"` // requests per second, where the plan has multiples of it
	Requests    []string      `json:"requests"`
	Proxies     []Proxy       `json:"proxies,omitempty"`
	Gauges      []string      `json:"gauges,omitempty"`
	Services    []string      `json:"services,omitempty"`
	Shards      *Shards       `json:"shards,omitempty"`
	Phases      []*Phase      `json:"phases"`

	// Audit is set where an audit wrote the plan.
	Audit *Audit `json:"audit,omitempty"`
	// Timeouts has the requests with a timeout of their own. See [Run.TimeoutOf].
	Timeouts map[string]time.Duration `json:"timeouts,omitempty"`
	// Streams lists the requests whose replies may have events.
	Streams []string `json:"streams,omitempty"`
	// GRPC lists the requests that are gRPC calls, which tell the service our timeout. See [Run.CallsGRPC].
	GRPC []string `json:"grpc,omitempty"`
	// Redirected lists the requests whose expect names a redirect by its own status.
	Redirected []string `json:"redirected,omitempty"`
	// Capacities has the requests whose capacity was measured alone.
	Capacities map[string]float64 `json:"capacities,omitempty"`
	// CapacityDoubts has the share by which chance may have put each of those off, and under "" the same for Capacity.
	CapacityDoubts map[string]float64 `json:"capacity_doubts,omitempty"`
	// CapacityFallbacks is set where fallbacks were part of a capacity.
	CapacityFallbacks bool `json:"capacity_fallbacks,omitempty"`
	// Signals are in the order of their phases.
	Signals []Signal `json:"signals,omitempty"`
	// Planned has, for each phase and each of Requests, how many are expected to fall due. It is
	// nil for a phase whose rate depends on a capacity not yet measured, and is not saved.
	Planned [][]int64 `json:"-"`

	Start       time.Time     `json:"start"`             // every time.Duration that names a moment counts from here
	Stalls      []Span        `json:"stalls,omitempty"`  // the longest times that our own process stood still
	Stalled     time.Duration `json:"stalled,omitempty"` // all of them together; of shards, the time that any stood still
	Exits       []Exit        `json:"exits,omitempty"`
	Interrupted bool          `json:"interrupted,omitempty"`
	Doubts      []string      `json:"doubts,omitempty"` // why no check can be trusted, such as a target that had not settled
}

// TimeoutOf is the timeout of a request, or for "" the longest of any request.
func (r *Run) TimeoutOf(request string) time.Duration {
	if request != "" || len(r.Requests) == 0 {
		return cmp.Or(r.Timeouts[request], r.Timeout)
	}
	var longest time.Duration
	for _, name := range r.Requests {
		longest = max(longest, cmp.Or(r.Timeouts[name], r.Timeout))
	}
	return longest
}

// CallsGRPC reports whether a request is a gRPC call. In a history that lists none, the target tells.
func (r *Run) CallsGRPC(request string) bool {
	return slices.Contains(r.GRPC, request) || r.GRPC == nil && strings.HasPrefix(r.Target, "grpc")
}

// Span is a stretch of a run.
type Span struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
}

// Exit is a started service that ended while the run needed it.
type Exit struct {
	Service string        `json:"service"`
	At      time.Duration `json:"at"`
	Status  string        `json:"status"`
}

// Target is the name of the proxy in front of the target.
const Target = "target"

// Proxy describes one of a run's proxies.
type Proxy struct {
	Name      string `json:"name"`
	HTTP      bool   `json:"http,omitempty"`      // a call is a request; otherwise it is a connection
	Correlate string `json:"correlate,omitempty"` // the header that ties the attempts of one request together
}

// Fault describes a fault that was on for a phase.
type Fault struct {
	Proxy string  `json:"proxy"`
	Kind  string  `json:"kind"`  // its key in a plan, such as "latency"
	Text  string  `json:"text"`  // with its settings, for display
	Share float64 `json:"share"` // of the calls it applies to, from 0 to 1
	Path  string  `json:"path,omitempty"`

	Varies  bool `json:"varies,omitempty"`  // it delays one call more than another
	Connect bool `json:"connect,omitempty"` // a blackhole that reset open connections, so only connects wait

	RetryAfter time.Duration `json:"retry_after,omitempty"` // the wait that its replies ask for
}
