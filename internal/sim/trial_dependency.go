package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// composeCaller gives a service that calls its dependency, with the parts that any such may have.
func (d *draw) composeCaller() (*Service, *Client) {
	c := &Client{Takes: d.millis(2, 50)}
	if d.has("fallback", 0.4) {
		c.Fallback = history.Degraded
	}
	d.Config.Service = Service{Workers: 1000, Queue: Unlimited, Time: d.millis(0.2, 5), Client: c}
	if d.has("cache", 0.2) {
		d.Config.Service.Cache = d.between(0.3, 0.95)
	}
	return &d.Config.Service, c
}

// outage is a calm phase, mostly, and then a fault at the same rate.
func (d *draw) outage(fault string, rate float64, calm bool) []Phase {
	phases := []Phase{{Name: "outage", Rate: rate, Duration: time.Duration(4+d.IntN(5)) * time.Second, Fault: fault, Poisson: d.has("poisson", 0.25)}}
	if calm || d.has("calm", 0.8) {
		phases = slices.Insert(phases, 0, Phase{Name: "calm", Rate: rate, Duration: 2 * time.Second})
	}
	return phases
}

func drawTimeout(seed uint64) Trial {
	d := newDraw(seed)
	s, c := d.composeCaller()
	within := d.millis(100, 800).Round(time.Millisecond)
	timeout := func(part string) time.Duration {
		if !d.has(part, 0.7) {
			return 0
		}
		return seconds(within.Seconds() * d.between(0.2, 2))
	}
	c.Timeout, c.ConnectTimeout, c.Leaks = timeout("timeout"), timeout("connect timeout"), d.has("leaks", 0.15)
	if d.has("few workers", 0.3) {
		s.Workers, s.Queue = 1+d.IntN(8), 0
	}
	if d.has("breaker", 0.3) {
		c.Breaker = Breaker{Failures: 5, Cooldown: d.millis(300, 3000)}
	}
	fault := d.oneOf("hang", "blackhole")
	d.run(d.outage(fault, d.between(10, 100), true)...)
	waits := c.ConnectTimeout
	if fault == "hang" {
		waits = c.Timeout
	}
	// A history keeps three digits of a wait.
	never := waits == 0 || fault == "hang" && c.Leaks
	d.claim(Claim{fmt.Sprintf("gives_up: {proxy: db, within: %s}", within), never || waits > within+within/500, !never && waits < within*9/10-10*time.Millisecond})
	return d.Trial
}

func drawRetries(seed uint64) Trial {
	d := newDraw(seed)
	_, c := d.composeCaller()
	d.Config.Correlate, d.Config.Timeout = d.has("correlate", 0.6), 5*time.Second
	c.Retries, c.Factor = []int{0, 1, 2, 2, 2, 3, 4, 9, 50}[d.IntN(9)], []float64{1, 2, 3}[d.IntN(3)]
	if d.has("waits", 0.85) {
		c.Backoff, c.Jitter = d.millis(20, 400), Jitter(d.IntN(5))
	}
	if c.Background = d.has("background", 0.2); c.Background {
		c.Backoff *= 3
	}
	c.DropsID = d.has("drops the id", 0.1)
	switch {
	case d.has("breaker", 0.15):
		c.Breaker = Breaker{Failures: 30 + d.IntN(100), Cooldown: d.millis(300, 3000)}
	case d.has("bulkhead", 0.1):
		c.Bulkhead = 1 + d.IntN(8)
	}
	d.run(d.outage("status", d.between(10, 60), false)...)
	// The service goes on after the run, and shows what it had left in it.
	d.sim.clock.runUntil(d.sim.clock.now + time.Minute)
	most, made := 1+d.IntN(5), d.sim.State().MostAttempts
	d.claim(Claim{fmt.Sprintf("retries: {proxy: db, max: %d}", most), made > most, made <= most})
	if d.Config.Correlate {
		grows, spread := c.Backoff > 0 && c.Factor > 1, c.Backoff > 0 && (c.Jitter == FullJitter || c.Jitter == HalfJitter)
		// Ticks that grow apart may still come soon after one another.
		d.claim(Claim{"retries: {proxy: db, backoff: true}", !grows || c.Retries < 2, grows && c.Jitter != SharedTick})
		d.claim(Claim{"retries: {proxy: db, jitter: true}", !spread || c.Retries == 0, spread})
	}
	return d.Trial
}

func drawBreaker(seed uint64) Trial {
	d := newDraw(seed)
	s, c := d.composeCaller()
	c.Timeout, c.Leaks = d.millis(50, 500), d.has("leaks", 0.1)
	if d.has("breaker", 0.6) {
		c.Breaker = Breaker{Failures: int(d.between(3, 100)), Cooldown: d.millis(200, 5000), StaysDown: d.has("stays down", 0.15)}
	}
	switch {
	case d.has("bulkhead", 0.3):
		c.Bulkhead, c.Takes = 1+d.IntN(4), 2*time.Millisecond
	case d.has("few workers", 0.2):
		s.Workers, s.Queue, c.Takes = 2+d.IntN(4), 0, 2*time.Millisecond
	}
	if d.has("retries", 0.25) {
		c.Retries, c.Backoff = 2, d.millis(20, 400)
		if s.Patience = seconds(d.alsoHas("answers at a deadline", 0.3, 0.1, 0.6)); s.Patience > 0 {
			c.Backoff *= 4
		}
	}
	rate, opens, closes := d.between(40, 200), d.millis(500, 2500).Round(time.Millisecond), d.millis(500, 3000).Round(time.Millisecond)
	d.run(append(d.outage(d.oneOf("status", "hang"), rate, false), Phase{Name: "healed", Rate: rate, Duration: 5 * time.Second})...)

	outage := d.Run.Phases[len(d.Run.Phases)-2]
	share := func(states []State) float64 {
		open := slices.DeleteFunc(slices.Clone(states), func(s State) bool { return !s.BreakerOpen })
		return float64(len(open)) / float64(len(states))
	}
	const margin = 400 * time.Millisecond // a check reads a few buckets, and a pause may fall on them
	wasOpen := share(d.during(outage, opens-margin)) == 1
	// With few callers, even one trial after each cooldown is more than a trickle.
	trickles := c.Breaker.Cooldown.Seconds()*rate*(1-s.Cache) > 10 && !c.Leaks
	d.claim(Claim{fmt.Sprintf("breaker: {proxy: db, opens_within: %s}", opens), share(d.during(outage, opens+margin)) < 0.9, wasOpen && trickles})
	opened := share(d.during(outage, 0)) > 0
	d.claim(Claim{fmt.Sprintf("breaker: {proxy: db, closes_within: %s}", closes),
		!opened || c.Breaker.StaysDown || share(d.during(d.last(), closes+margin)) > 0.1,
		share(d.during(d.last(), closes-margin)) == 0 && !c.Breaker.StaysDown})
	return d.Trial
}

func drawLimit(seed uint64) Trial {
	d := newDraw(seed)
	s, c := d.composeCaller()
	limit := int(d.between(1, 17))
	c.Takes = max(d.millis(10, 200), time.Duration(limit)*5*time.Millisecond)
	capacity := float64(limit) / c.Takes.Seconds()
	switch d.oneOf("bulkhead", "bulkhead", "few workers", "no limit", "rate limiter", "shedder") {
	case "bulkhead":
		c.Bulkhead, c.BulkheadWaits = limit, d.has("waits", 0.5)
	case "few workers":
		s.Workers, s.Queue = limit, d.IntN(20)
	case "rate limiter":
		s.Limiter = Limiter{Rate: capacity, Burst: 2}
	case "shedder":
		s.Shedder = Shedder{Share: d.between(0.1, 0.9), As: c.Fallback}
	}
	if d.has("works after the call", 0.3) {
		c.Then = d.millis(5, 400)
	}
	d.run(Phase{Name: "surge", Rate: min(capacity*d.between(0.3, 5)/(1-s.Cache), 600), Duration: time.Duration(3+d.IntN(4)) * time.Second, Poisson: d.has("poisson", 0.25)})
	most, end := max(limit+d.IntN(5)-2, 1), d.sim.State()
	// Workers limit calls too, if no more than max of them exist and more wanted in.
	// So, to all effect, did a limit on rate that hardly turned a request away with fewer running than it ever had.
	pressed := end.KeptFromCalling > 0 || s.Workers <= most && end.MostHeld >= s.Workers || end.TurnedAway > 0 && end.TurnedAwayWithRoom <= end.TurnedAway/10
	d.claim(Claim{fmt.Sprintf("concurrency_limit: {proxy: db, max: %d}", most), end.MostOpen > most || !pressed, end.MostOpen <= most})
	return d.Trial
}

func drawRecovery(seed uint64) Trial {
	d := newDraw(seed)
	s := Service{Workers: int(d.between(1, 9)), Queue: Unlimited, Spread: Spread(d.IntN(4)), Cancels: d.IntN(2) == 0}
	s.Time = seconds(float64(s.Workers) / d.between(80, 300))
	rate := s.Capacity() * d.between(0.2, 0.5)
	trigger := Phase{Name: "trigger", Rate: s.Capacity() * d.between(0.5, 4), Duration: d.millis(1000, 3000)}
	if d.has("slots", 0.4) {
		s.Queue = int(s.Capacity() * d.between(0.1, 2))
	}
	if d.has("dependency", 0.4) {
		trigger.Rate, trigger.Fault = rate, d.oneOf("hang", "status")
		s.Client = &Client{Takes: 200 * time.Microsecond}
		if d.has("timeout", 0.8) {
			s.Client.Timeout = d.millis(50, 500)
		}
		if d.has("breaker", 0.5) {
			s.Client.Breaker = Breaker{Failures: 5, Cooldown: d.millis(300, 8000)}
		}
	}
	d.Config.Service = s
	d.run(Phase{Name: "calm", Rate: rate, Duration: 4 * time.Second}, trigger, Phase{Name: "after", Rate: rate, Duration: 6 * time.Second})

	within := d.millis(500, 4000).Round(time.Millisecond)
	down := func(longest time.Duration) func(State) bool {
		return func(state State) bool {
			return state.BreakerOpen || float64(state.Pools[0].Backlog)/s.Capacity() > longest.Seconds()
		}
	}
	const margin = 400 * time.Millisecond
	stillDown := !slices.ContainsFunc(d.sim.between(d.last().Start+within, d.last().Start+within+margin), func(state State) bool {
		return !down(5*s.Time + 50*time.Millisecond)(state)
	})
	untested := trigger.Fault == "" && trigger.Rate < 0.6*s.Capacity() && d.Plain
	back := median(d.sim.between(d.last().Start+within-margin, d.last().Start+within), func(state State) int {
		if down(s.Time)(state) {
			return 1
		}
		return 0
	}) == 0 && !d.during(d.last(), within)[0].BreakerOpen && (trigger.Fault != "hang" || s.Client.Timeout > 0)
	d.claim(Claim{fmt.Sprintf("recovers: {within: %s, baseline: calm}", within), stillDown || untested, back})
	return d.Trial
}
