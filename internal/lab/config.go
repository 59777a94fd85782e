package lab

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/overload/overload/internal/suggest"
)

const (
	// Unbounded is the Queue that is never full.
	Unbounded = math.MaxInt

	// Reject is the WhenFull that never waits.
	Reject time.Duration = 0
	// Wait is the WhenFull that never rejects.
	Wait time.Duration = math.MaxInt64

	maxServiceTime = time.Hour // keeps the longest draw within a time.Duration
	maxAttempts    = 100
)

// Config describes a service. The zero value is one worker that answers at once, with no queue.
type Config struct {
	Workers      int // 0 means 1
	ServiceTime  time.Duration
	Distribution Distribution // "" means Fixed
	Seed         uint64

	Queue         int           // slots for waiting requests
	WhenFull      time.Duration // how long a request waits for a slot before it is rejected
	NewestFirst   bool
	Shed          float64 // the share of requests rejected at random, from 0 to 1
	SkipAbandoned bool    // drop a waiting request once its caller has gone
	Async         bool    // answer 202 as soon as the request has a slot

	Priority    string        // a header: a request that has it always gets a slot, at the head of the queue
	Tenant      string        // a header: the requests with one value of it may take half of the workers and slots
	QueueHealth bool          // /healthz is work like any other
	Leaks       int           // workers that are lost, one for each caller who leaves during its work
	Outage      time.Duration // for which it rejects everything, once, two seconds after its first request

	Events         int  // in a streamed reply, spread evenly over its service time; 0 means 10
	ErrorsInStream bool // a stream begins with a 200 at once, and a rejection is an event in it

	Dependency Dependency

	Simulated bool // use the runtime's timers alone, which testing/synctest needs
}

// Dependency describes what the route /call calls. Each defence is off at its zero value.
type Dependency struct {
	URL             string
	ConnectTimeout  time.Duration
	ResponseTimeout time.Duration // from the connection being made until the reply is whole
	OnlyHeaders     bool          // ResponseTimeout ends when the headers arrive
	Cancels         bool          // a call ends when its caller leaves
	RetryAfter      bool          // wait for as long as a reply asks
	Budget          float64       // retries for each request, on average
	Trials          int           // calls that a half-open breaker lets through; 0 means 1
	Attempts        int           // the first one included; 0 means 1
	Backoff         time.Duration // before the second attempt; it doubles for each after that
	Jitter          bool          // spread each gap by half its length either way
	Correlate       string        // a request header to pass on
	Breaker         time.Duration // how long the breaker stays open
	MaxCalls        int           // at once; further ones are not made
	Fallback        bool          // answer 200 when the call fails
}

func (c Config) validate() error {
	switch {
	case c.Workers < 0 || c.Queue < 0 || c.ServiceTime < 0 || c.WhenFull < 0:
		return errors.New("workers, queue, service time and deadline cannot be negative")
	case c.ServiceTime > maxServiceTime:
		return fmt.Errorf("a service time of %s is too long: the limit is 1h", c.ServiceTime)
	case c.Distribution != "" && !slices.Contains(distributions, string(c.Distribution)):
		return suggest.Unknown("distribution", string(c.Distribution), distributions)
	case c.Events < 0 || c.Events > maxEvents:
		return fmt.Errorf("%d events are not from 1 to %d", c.Events, maxEvents)
	case c.Tenant != "" && c.Queue == Unbounded:
		return errors.New("a tenant's half of an unbounded queue is no limit: give the queue a length")
	case c.Async && (c.SkipAbandoned || c.Dependency.Cancels || c.Leaks > 0):
		return errors.New("every caller leaves after its 202, so an async service cannot skip abandoned requests, cancel their calls or leak: choose one")
	}
	return c.Dependency.validate()
}

func (d Dependency) validate() error {
	if d.URL == "" {
		return nil
	}
	u, err := url.Parse(d.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("the dependency is not an HTTP URL, such as http://127.0.0.1:8081/work")
	case d.Attempts > maxAttempts:
		return fmt.Errorf("%d attempts are too many: the limit is %d", d.Attempts, maxAttempts)
	case d.Correlate != "" && !httpguts.ValidHeaderFieldName(d.Correlate):
		return fmt.Errorf("%q is not the name of a header, such as X-Request-Id", d.Correlate)
	}
	return nil
}
