package sim

import (
	"fmt"
	"slices"
	"time"
)

func drawBodyTimeout(seed uint64) Trial {
	d := newDraw(seed)
	_, c := d.composeCaller()
	within := d.millis(100, 800).Round(time.Millisecond)
	c.Timeout, c.OnlyHeaders = seconds(within.Seconds()*d.between(0.2, 2)), d.has("timeout ends at the headers", 0.5)
	c.Takes = min(c.Takes, c.Timeout/2)
	d.run(d.outage(hangBody, d.between(10, 100), true)...)
	d.claim(Claim{fmt.Sprintf("gives_up: {proxy: db, within: %s}", within),
		c.OnlyHeaders || c.Timeout > within+within/500, !c.OnlyHeaders && c.Timeout < within*9/10-10*time.Millisecond})
	return d.Trial
}

func drawAbandoned(seed uint64) Trial {
	d := newDraw(seed)
	s, c := d.composeCaller()
	after, within, rate := d.millis(30, 300), d.millis(50, 500).Round(time.Millisecond), d.between(10, 100)
	d.Config.Correlate, d.Config.Timeout = true, 10*time.Second
	c.Takes, c.Cancels, c.DropsID = d.millis(10, 2000), d.has("cancels", 0.5), d.has("drops the id", 0.1)
	if c.Cancels && d.has("slow to notice", 0.3) {
		c.Notices = d.millis(10, 1000)
	}
	if d.has("timeout", 0.4) {
		// One that falls just as callers leave looks the same as cancelling, as the docs say.
		if c.Timeout = d.millis(20, 1500); (c.Timeout + s.Time - after).Abs() < 30*time.Millisecond {
			c.Timeout += 60 * time.Millisecond
		}
		c.Leaks, c.Retries, c.Backoff = d.has("leaks", 0.2), d.IntN(3), d.millis(40, 400)
	}
	if d.has("few workers", 0.25) {
		s.Workers, s.Cancels = 1+d.IntN(8), d.has("skips", 0.6)
	}
	leaving := Phase{Name: "leaving", Rate: rate, Duration: time.Duration(3+d.IntN(4)) * time.Second, Abandon: after, Poisson: d.has("poisson", 0.25)}
	if d.has("some stay", 0.5) {
		leaving.Staying = d.between(0.1, 0.9)
	}
	d.run(leaving)
	longest := d.sim.State().LongestForNobody
	d.sim.clock.runUntil(d.sim.clock.now + time.Minute)
	end := d.sim.State()
	d.Plain = d.Plain && c.Takes > 2*(after+within) && s.Workers == 1000 && c.Timeout == 0 && s.Cache == 0
	d.claim(Claim{fmt.Sprintf("drops_abandoned: {proxy: db, within: %s}", within),
		longest > within+5*time.Millisecond || !c.Cancels && !s.Cancels, end.LongestForNobody < within*9/10-10*time.Millisecond && end.Open == 0})
	return d.Trial
}

func drawBudget(seed uint64) Trial {
	d := newDraw(seed)
	_, c := d.composeCaller()
	d.Config.Correlate, d.Config.Timeout = d.has("correlate", 0.5), 5*time.Second
	c.Retries, c.Backoff, c.Jitter = d.IntN(4), d.millis(5, 200), Jitter(d.IntN(3))
	if d.has("budget", 0.6) {
		c.Budget = d.between(0.05, 0.6)
	}
	if c.Background = d.has("background", 0.15); c.Background {
		c.Backoff *= 10
	}
	switch {
	case d.has("breaker", 0.15):
		c.Breaker = Breaker{Failures: 30 + d.IntN(100), Cooldown: d.millis(300, 3000)}
	case d.has("bulkhead", 0.1):
		c.Bulkhead = 1 + d.IntN(8)
	}
	d.run(d.outage("status", d.between(20, 100), false)...)
	d.sim.clock.runUntil(d.sim.clock.now + time.Minute)
	before, end := d.during(d.last(), 0)[0], d.sim.State()
	calls, callers, budget := float64(end.Calls-before.Calls), float64(end.Callers-before.Callers), []float64{1.1, 1.2, 1.5, 2}[d.IntN(4)]
	d.claim(Claim{fmt.Sprintf("retries: {proxy: db, budget: %g}", budget), calls > 1.05*budget*callers+2, calls <= budget*callers})
	return d.Trial
}

func drawRetryAfter(seed uint64) Trial {
	d := newDraw(seed)
	_, c := d.composeCaller()
	d.Config.Correlate, d.Config.Timeout = true, 20*time.Second
	asked := d.millis(200, 2000)
	c.Retries, c.Backoff, c.Jitter, c.Factor = d.IntN(4), d.millis(10, 3000), Jitter(d.IntN(4)), float64(1+d.IntN(2))
	c.Background, c.DropsID = d.has("background", 0.15), d.has("drops the id", 0.1)
	if d.has("obeys", 0.6) {
		if c.Obeys = asked; d.has("only up to a cap", 0.25) {
			c.Obeys = d.millis(100, 2000)
		}
	}
	phases := d.outage("status", d.between(10, 60), false)
	phases[len(phases)-1].RetryAfter = asked
	if d.has("first without", 0.3) {
		phases = slices.Insert(phases, len(phases)-1, Phase{Name: "unasked", Rate: 20, Duration: time.Second, Fault: "status", Drain: true})
	}
	d.run(phases...)
	early := d.sim.State().EarlyRetries > 0
	// A backoff of its own that is just as long looks the same, as the docs say.
	soonest := []time.Duration{c.Backoff, 0, c.Backoff / 2, c.Backoff}[c.Jitter]
	alike := soonest < asked*6/5+60*time.Millisecond && soonest > asked/2 || c.Jitter == FullJitter && c.Backoff > asked
	d.Plain = d.Plain && c.Retries > 0 && !c.DropsID && c.Backoff < asked
	d.claim(Claim{"retries: {proxy: db, retry_after: true}", early || c.Obeys == 0 && !alike || c.Retries == 0, !early})
	return d.Trial
}

func drawTrials(seed uint64) Trial {
	d := newDraw(seed)
	s, c := d.composeCaller()
	c.Timeout, c.Takes = d.millis(50, 500), 2*time.Millisecond
	if d.has("breaker", 0.85) {
		c.Breaker = Breaker{Failures: int(d.between(3, 30)), Cooldown: d.millis(200, 3000), Trials: []int{1, 1, 2, 3, 5, Unlimited, Unlimited}[d.IntN(7)]}
	}
	switch {
	case d.has("bulkhead", 0.2):
		c.Bulkhead = 1 + d.IntN(8)
	case d.has("few workers", 0.15):
		s.Workers, s.Queue = 2+d.IntN(8), 0
	}
	if d.has("retries", 0.25) {
		c.Retries, c.Backoff = 2, d.millis(20, 400)
	}
	fault := d.oneOf("hang", "hang", "status")
	d.run(d.outage(fault, d.between(20, 200), false)...)
	most, end := 1+d.IntN(3), d.sim.State()
	limit := min(c.Breaker.Trials, s.Workers)
	if c.Bulkhead > 0 {
		limit = min(limit, c.Bulkhead)
	}
	d.Plain = d.Plain && fault == "hang" && c.Breaker.Failures > 0 && s.Cache == 0 && c.Timeout > 200*time.Millisecond
	d.claim(Claim{fmt.Sprintf("breaker: {proxy: db, max_trials: %d}", most), c.Breaker.Failures == 0 || limit > most, c.Breaker.Failures > 0 && end.MostTrials <= most})
	return d.Trial
}
