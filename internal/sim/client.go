package sim

import (
	"cmp"
	"math"
	"time"

	"github.com/overload/overload/history"
)

// Client is how a service calls its dependency. A zero defence is left out.
type Client struct {
	Takes    time.Duration   // a healthy call
	Then     time.Duration   // more work after it
	Fallback history.Outcome // the answer when it fails; Failed by default

	Timeout        time.Duration
	ConnectTimeout time.Duration
	Leaks          bool // at its timeout it answers, and leaves the call open

	Retries    int
	Backoff    time.Duration // before the first
	Factor     float64       // by which each wait grows; 1 by default
	Jitter     Jitter
	Background bool // it answers first, and retries afterwards
	DropsID    bool // its retries lack the header

	Bulkhead      int  // calls at once
	BulkheadWaits bool // for a free place, where it would otherwise reject

	Breaker Breaker
}

// Jitter is how the waits before retries differ.
type Jitter int

// The kinds of jitter. Only the first two spread retries out.
const (
	NoJitter   Jitter = iota
	FullJitter        // from nothing to the whole wait
	HalfJitter        // from half of it
	TwoWaits          // every other request waits twice as long
	SharedTick        // all wait for the same moment
)

// Breaker opens after so many failures in a row, and tries one call after each cooldown.
type Breaker struct {
	Failures  int
	Cooldown  time.Duration
	StaysDown bool // once it has opened, every answer is a rejection, even after calls resume
}

type client struct {
	Client
	*server
	requests int
	inside   int
	waiting  []func()

	failures     int
	open, trying bool
	everOpened   bool
	until        time.Duration
}

func (c *client) handle(id string, answer func(history.Outcome)) {
	c.requests++
	enter := func() {
		c.inside++
		c.attempt(id, c.requests, 0, func(ok bool) {
			if c.inside--; len(c.waiting) > 0 {
				next := c.waiting[0]
				c.waiting = c.waiting[1:]
				next()
			}
			c.answer(ok, answer)
		})
	}
	switch {
	case c.Bulkhead == 0 || c.inside < c.Bulkhead:
		enter()
	case c.BulkheadWaits:
		c.state.KeptFromCalling++
		c.waiting = append(c.waiting, enter)
	default:
		c.state.KeptFromCalling++
		c.state.TurnedAway++
		answer(cmp.Or(c.Fallback, history.Rejected))
	}
}

func (c *client) answer(ok bool, answer func(history.Outcome)) {
	switch {
	case c.everOpened && c.Breaker.StaysDown:
		answer(history.Rejected)
	case ok:
		c.after(c.Then, func() { answer(history.OK) })
	default:
		answer(cmp.Or(c.Fallback, history.Failed))
	}
}

// attempt makes one call of a request, and the retries after it.
func (c *client) attempt(id string, request, retry int, done func(ok bool)) {
	if c.open && (c.trying || c.now() < c.until) {
		c.state.HeldBack++
		done(false)
		return
	}
	trial := c.open
	c.trying = trial
	c.state.MostAttempts = max(c.state.MostAttempts, retry+1)
	c.callOnce(id, func(ok bool) {
		c.count(ok, trial)
		if ok || retry == c.Retries {
			done(ok)
			return
		}
		if c.Background {
			done(false)
			done = func(bool) {}
		}
		if c.DropsID {
			id = ""
		}
		c.after(c.wait(request, retry), func() { c.attempt(id, request, retry+1, done) })
	})
}

func (c *client) callOnce(id string, done func(ok bool)) {
	ended := false
	end := func(ok bool) {
		if !ended {
			ended = true
			done(ok)
		}
	}
	timeout := c.Timeout
	if c.dependency.fault == "blackhole" {
		timeout = c.ConnectTimeout
	}
	hangUp := c.call(id, c.Takes, end)
	if timeout > 0 {
		c.after(timeout, func() {
			if !c.Leaks {
				hangUp()
			}
			end(false)
		})
	}
}

func (c *client) wait(request, retry int) time.Duration {
	wait := min(c.Backoff.Seconds()*math.Pow(cmp.Or(c.Factor, 1), float64(retry)), time.Hour.Seconds())
	switch c.Jitter {
	case FullJitter:
		wait *= c.random.Float64()
	case HalfJitter:
		wait *= (1 + c.random.Float64()) / 2
	case TwoWaits:
		wait *= float64(1 + request%2)
	case SharedTick:
		wait -= math.Mod(c.now().Seconds(), max(wait, 1e-3))
	}
	return seconds(wait + 0.0003*c.random.ExpFloat64()) // no timer is exact
}

// count keeps the breaker up to date.
func (c *client) count(ok, trial bool) {
	switch {
	case c.Breaker.Failures == 0 || c.open && !trial:
	case ok:
		c.failures, c.open, c.trying = 0, false, false
	default:
		if c.failures++; c.failures >= c.Breaker.Failures {
			c.open, c.everOpened, c.trying, c.until = true, true, false, c.now()+c.Breaker.Cooldown
		}
	}
}
