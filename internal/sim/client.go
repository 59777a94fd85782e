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
	Leaks          bool          // at its timeout it answers, and leaves the call open
	OnlyHeaders    bool          // its timeout ends when they arrive
	Cancels        bool          // it hangs up once its caller has left; that needs ids
	Notices        time.Duration // only after this long

	Retries    int
	Backoff    time.Duration // before the first
	Factor     float64       // by which each wait grows; 1 by default
	Jitter     Jitter
	Background bool          // it answers first, and retries afterwards
	DropsID    bool          // its retries lack the header
	Budget     float64       // retries that each request earns
	Obeys      time.Duration // the longest Retry-After that it waits for

	Bulkhead      int  // calls at once
	BulkheadWaits bool // for a free place, where it would otherwise reject
	KeepsPermits  int  // so many places are never freed after a cancelled call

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

// Breaker opens after so many failures in a row, and tries a few calls after each cooldown.
type Breaker struct {
	Failures  int
	Cooldown  time.Duration
	Trials    int  // at once; 1 by default
	StaysDown bool // once it has opened, every answer is a rejection, even after calls resume
}

type client struct {
	Client
	*server
	requests int
	inside   int
	waiting  []func()
	saved    float64 // retries in its budget

	failures   int
	open       bool
	trying     int
	everOpened bool
	until      time.Duration
}

func (c *client) handle(id string, answer func(history.Outcome)) {
	c.requests++
	c.state.Callers++
	c.saved = min(c.saved+c.Budget, 3)
	enter := func() {
		c.inside++
		e := &errand{id: id, number: c.requests, caller: c.dependency.callers[id], cancel: func() {}}
		c.watch(e)
		c.attempt(e, 0, func(ok bool) {
			if e.dropped && c.state.PermitsKept < c.KeepsPermits {
				c.state.PermitsKept++
			} else if c.inside--; len(c.waiting) > 0 {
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

// errand is the calls of one request.
type errand struct {
	id      string
	number  int
	caller  *flight       // nil if it has no id
	allowed time.Duration // its next call, by the last reply
	dropped bool          // for its caller has left
	cancel  func()        // the call in progress
}

// watch has the errand dropped once its caller has left.
func (c *client) watch(e *errand) {
	if !c.Cancels || e.caller == nil {
		return
	}
	e.dropped = e.caller.gone
	e.caller.callerLeft = func() {
		c.after(c.Notices+100*time.Microsecond, func() {
			e.dropped = true
			e.cancel()
		})
	}
}

// attempt makes one call of a request, and the retries after it.
func (c *client) attempt(e *errand, retry int, done func(ok bool)) {
	if e.dropped {
		done(false)
		return
	}
	if c.open && (c.trying >= max(c.Breaker.Trials, 1) || c.now() < c.until) {
		c.state.HeldBack++
		done(false)
		return
	}
	trial := c.open
	if trial {
		c.trying++
		c.state.MostTrials = max(c.state.MostTrials, c.state.Open+1)
	}
	if c.clock.now < e.allowed-5*time.Millisecond {
		c.state.EarlyRetries++
	}
	c.state.MostAttempts = max(c.state.MostAttempts, retry+1)
	c.callOnce(e, func(ok bool, retryAfter time.Duration) {
		c.count(ok, trial)
		if ok || retry == c.Retries || c.Budget > 0 && c.saved < 1 {
			done(ok)
			return
		}
		if c.saved--; c.Background {
			done(false)
			done = func(bool) {}
		}
		if c.DropsID {
			e.id = ""
		}
		e.allowed = c.clock.now + retryAfter
		c.after(max(c.wait(e.number, retry), min(retryAfter, c.Obeys)), func() { c.attempt(e, retry+1, done) })
	})
}

func (c *client) callOnce(e *errand, done func(ok bool, retryAfter time.Duration)) {
	ended := false
	end := func(ok bool, retryAfter time.Duration) {
		if !ended {
			ended = true
			done(ok, retryAfter)
		}
	}
	timeout := c.Timeout
	if c.dependency.fault == "blackhole" {
		timeout = c.ConnectTimeout
	} else if c.dependency.fault == hangBody && c.OnlyHeaders {
		timeout = 0
	}
	hangUp := c.call(e.id, e.caller, c.Takes, end)
	e.cancel = func() {
		hangUp()
		end(false, 0)
	}
	if timeout > 0 {
		c.after(timeout, func() {
			if !c.Leaks {
				hangUp()
			}
			end(false, 0)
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
		c.failures, c.open, c.trying = 0, false, 0
	default:
		if c.failures++; c.failures >= c.Breaker.Failures {
			c.open, c.everOpened, c.trying, c.until = true, true, max(c.trying-1, 0), c.now()+c.Breaker.Cooldown
		}
	}
}
