package assert_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// Such a service would run as many as its rate lets in, were they slower.
func TestALimitOnRateIsNoLimitOnConcurrency(t *testing.T) {
	run := func(service sim.Service, network time.Duration) *history.Run {
		service.Time = 50 * ms
		return sim.Run(sim.Config{Service: service, Network: network}, steady(20, 2*time.Second), steady(390, 8*time.Second))
	}
	const check, quick = "concurrency_limit: {max: 50}", 100 * time.Microsecond
	for _, spread := range []sim.Spread{sim.Fixed, sim.Exponential} {
		for rate := 20.0; rate < 200; rate += 13 {
			limited := sim.Service{Workers: 100, Spread: spread, Limiter: sim.Limiter{Rate: rate, Burst: 12}}
			expect(t, check, unsure, "", run(limited, quick))
		}
	}
	expect(t, check, pass, "", run(sim.Service{Workers: 8, Spread: sim.Exponential}, quick))
	// Rejections on their way blur the number in flight, but it still takes an answer to let the next in.
	expect(t, check, pass, "a limit on rate can look the same", run(sim.Service{Workers: 8}, 700*time.Microsecond))
}

func TestALimitThatRequestsShare(t *testing.T) {
	run := func(service sim.Service) *history.Run {
		service.Time = 100 * ms
		config := sim.Config{Seed: 1, Service: service, Network: 100 * time.Microsecond, Mix: []string{"a", "b", "a", "a", "b"}}
		return sim.Run(config, sim.Phase{Name: "surge", Rate: 400, Duration: 6 * time.Second, Poisson: true})
	}
	for _, check := range []string{"concurrency_limit: {max: 50}", "concurrency_limit: {max: 50, request: a}"} {
		expect(t, check, pass, "", run(sim.Service{Workers: 12, Spread: sim.Exponential}))
		for rate := 30.0; rate < 150; rate += 17 {
			expect(t, check, unsure, "", run(sim.Service{Workers: 100, Spread: sim.Exponential, Limiter: sim.Limiter{Rate: rate, Burst: 3}}))
		}
	}
}

func TestSlotsWhoseFirstRejectionWasOvertaken(t *testing.T) {
	for _, seed := range []uint64{23, 31, 62} {
		config := sim.Config{Seed: seed, Service: sim.Service{Workers: 12, Time: 50 * ms, Spread: sim.Exponential}, Network: 50 * time.Microsecond, Jitter: 400 * time.Microsecond}
		expect(t, "concurrency_limit: {max: 14}", pass, "", sim.Run(config, steady(20, 2*time.Second), sim.Phase{Name: "surge", Rate: 800, Duration: 4 * time.Second, Poisson: true}))
	}
}

func TestAnInconclusiveLimitOnRateIsNamed(t *testing.T) {
	config := sim.Config{Service: sim.Service{Workers: 1000, Time: 80 * ms, Limiter: sim.Limiter{Rate: 100, Burst: 6}}}
	expect(t, "concurrency_limit: {max: 20}", unsure, "a limit on rate explains", sim.Run(config, steady(30, time.Second), steady(300, 5*time.Second)))
}

// As nginx's limit_req with a burst does. It bounds the queue, but would run as many as its rate lets in.
func TestALimitOnRateThatDelays(t *testing.T) {
	run := func(service sim.Service, poisson bool) *history.Run {
		config := sim.Config{Service: service, Network: 100 * time.Microsecond, Jitter: 100 * time.Microsecond}
		return sim.Run(config, steady(10, 3*time.Second), sim.Phase{Name: "surge", Rate: 197, Duration: 6 * time.Second, Poisson: poisson})
	}
	const check = "concurrency_limit: {max: 50}"
	limiter := sim.Limiter{Rate: 50, Burst: 10, Delays: true}
	for _, poisson := range []bool{false, true} {
		for _, spread := range []sim.Spread{sim.Fixed, sim.Narrow} {
			delaying := run(sim.Service{Workers: 100, Time: 50 * ms, Spread: spread, Limiter: limiter}, poisson)
			expect(t, check, unsure, "a limit on rate explains", delaying)
			expect(t, "queue_bounded", pass, "", delaying)
			expect(t, check, pass, "under saturation", run(sim.Service{Workers: 3, Queue: 10, Time: 50 * ms, Spread: spread}, poisson))
		}
	}
	// One worker whose work takes as long as the limit's gap does just what it does.
	for _, twin := range []sim.Service{{Workers: 100, Time: 20 * ms, Limiter: limiter}, {Workers: 1, Queue: 9, Time: 20 * ms}} {
		expect(t, check, pass, "a limit on rate that delays requests can look the same", run(twin, false))
	}
}

// Its own queue is full from the first rejection on. One behind it, at workers that are never idle, would wander.
func TestAQueueThatOnlyWaitsForALimitOnRate(t *testing.T) {
	calm, surge := steady(40, 3*time.Second), steady(397, 8*time.Second)
	for seed := range uint64(10) {
		run := func(workers int, phases ...sim.Phase) *history.Run {
			service := sim.Service{Workers: workers, Queue: sim.Unlimited, Time: 50 * ms, Spread: sim.Exponential, Limiter: sim.Limiter{Rate: 166, Burst: 20, Delays: true}}
			return sim.Run(sim.Config{Seed: seed, Service: service, Network: 100 * time.Microsecond}, phases...)
		}
		expect(t, "queue_bounded", pass, "", run(30, calm, surge))
		expect(t, "queue_bounded", unsure, "", run(8, calm, surge)) // 160 in a second
	}
}

// Every fourth request goes to a steady worker with no limit, which is just over its capacity. The others hide that growth.
func TestASlowGrowthBehindALimitOnRateThatDelays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	varies := func(mean time.Duration) time.Duration { return time.Duration(random.ExpFloat64() * float64(mean)) }
	run := func(others func(at time.Duration) time.Duration) *history.Run {
		var next, free time.Duration
		var admitted int
		surge := func(_ int, at time.Duration) fate {
			turn := max(next, at)
			if turn-at > 400*ms {
				return rejected
			}
			if next, admitted = turn+10*ms, admitted+1; admitted%4 > 0 {
				return fate{took: turn - at + others(at)}
			}
			free = max(free, turn) + 41*ms
			return fate{took: free - at}
		}
		light := func(int, time.Duration) fate { return fate{took: 20*ms + varies(70*ms)} }
		return play(act{name: "calm", rate: 40, length: 3 * time.Second, each: light}, act{rate: 297, length: 5 * time.Second, each: surge})
	}
	coldStart := func(at time.Duration) time.Duration {
		if at < 800*ms {
			return varies(90 * ms)
		}
		return 5 * ms
	}
	expect(t, "queue_bounded", unsure, "backlog", run(coldStart))
	draining := func(at time.Duration) time.Duration { return 500*ms - at/40 + varies(40*ms) }
	expect(t, "queue_bounded", unsure, "backlog", run(draining))
}

// The hits come back at the pace of the limit, so it seemed to take an answer to let the next request in.
func TestACacheBehindALimitOnRateThatDelays(t *testing.T) {
	for _, seed := range []uint64{18208614, 18209407, 18213726, 18215831} {
		trial := sim.Kinds["delaying"](seed)
		if r := judgeTrial(trial)[0]; !trial.Claims[0].NoPass || r.Verdict != unsure {
			t.Errorf("seed %d is %s: %s", seed, r.Verdict, r.Message)
		}
	}
}

func TestCallsBehindALimitOnRateThatDelays(t *testing.T) {
	run := func(c sim.Client, rate float64) *history.Run {
		config := caller(c)
		config.Service.Limiter = sim.Limiter{Rate: rate, Burst: 10, Delays: true}
		return sim.Run(config, steady(20, 2*time.Second), steady(397, 6*time.Second))
	}
	const check = "concurrency_limit: {max: 8, proxy: db}"
	expect(t, check, unsure, "a limit on rate explains", run(sim.Client{Takes: 50 * ms}, 150))
	// The limit on rate does all the shedding here too, but what it lets in piles up at the pool.
	expect(t, check, pass, "at most 8 calls", run(sim.Client{Takes: 50 * ms, Bulkhead: 8, BulkheadWaits: true}, 190))
	expect(t, check, pass, "at most 8 calls", run(sim.Client{Takes: 50 * ms, Bulkhead: 8, Fallback: history.Degraded}, 300))
}

// Each of these held a steady number, and shed when it held the most.
func TestLimitsOnRateThatPassedForSlots(t *testing.T) {
	for _, c := range []struct {
		name, kind string
		seed       uint64
		says       string
	}{
		{"on a ramp, its burst is spent before the first rejection", "ramp", 18108015, "a limit on rate explains"},
		{"on a ramp, it holds more and more though none waits", "ramp", 17502846, "a limit on rate explains"},
		{"one request in flight", "queue", 18100895, "a limit on rate explains"},
		{"before a cache", "queue", 18103140, "a limit on rate explains"},
		{"fixed windows before a shared CPU", "queue", 18105410, "a limit on rate explains"},
		{"a backlog behind stragglers", "stragglers", 18114603, "a limit on rate explains"},
		{"windows too small to make waves", "ramp", 18207763, "a limit on rate explains"},
		{"it delays, and the network's jitter blurs its pace", "delaying", 18201615, "a limit on rate explains"},
		{"it delays, and slots would have shed nearly the same", "delaying", 18210563, "a limit on rate explains"},
		{"it delays, and the first answer came sooner than a worker at its pace could give one", "delaying", 18217209, "a limit on rate explains"},
		{"no limit on rate, but replicas that are seldom all full at once", "stragglers", 18218736, "again and again took in up to"},
		{"no limit on rate, but replicas of which only some are full", "stragglers", 18113369, "may have room for more"},
	} {
		trial := sim.Kinds[c.kind](c.seed)
		last := len(trial.Claims) - 1
		if r := judgeTrial(trial)[last]; !trial.Claims[last].NoPass || r.Verdict != unsure || !strings.Contains(r.Message, c.says) {
			t.Errorf("%s: %s is %s: %s", c.name, trial.Claims[last].Check, r.Verdict, r.Message)
		}
	}
}

// A slot that is freed a moment before the reply, as when a proxy stands in front, admits as evenly as a limit on rate.
func TestOneSteadyWorkerIsNoLimitOnRate(t *testing.T) {
	var free time.Duration
	var held []time.Duration
	worker := func(_ int, at time.Duration) fate {
		if held = slices.DeleteFunc(held, func(end time.Duration) bool { return end <= at }); len(held) == 5 {
			return rejected
		}
		free = max(free, at) + 40*ms
		held = append(held, free)
		return fate{took: free - at + 4*ms}
	}
	run := play(act{name: "calm", rate: 10, length: 3 * time.Second, each: always(fate{took: 44 * ms})}, act{rate: 90, length: 6 * time.Second, each: worker})
	expect(t, "concurrency_limit: {max: 7}", pass, "held 5 requests", run)
}

// The network is most of an answer's time, and no part of the worker's pace.
func TestOneSteadyWorkerFarAway(t *testing.T) {
	config := sim.Config{Service: sim.Service{Workers: 1, Queue: 20, Time: 5 * ms}, Network: 10 * ms, Jitter: 2 * ms}
	expect(t, "concurrency_limit: {max: 40}", pass, "held 2", sim.Run(config, steady(40, 3*time.Second), steady(597, 6*time.Second)))
}

// At 50 in a second and 960ms for each, nearly every rejection is one that slots would make too.
func TestASlidingWindowNearlyAsLongAsTheWork(t *testing.T) {
	var admitted []time.Duration
	window := func(_ int, at time.Duration) fate {
		if n := len(admitted); n >= 50 && at < admitted[n-50]+time.Second {
			return rejected
		}
		admitted = append(admitted, at)
		return fate{took: 960 * ms}
	}
	expect(t, "concurrency_limit: {max: 300}", unsure, "a limit on rate explains", play(act{rate: 197, length: 8 * time.Second, each: window}))
}

// Every third request arrives just as the slot is freed, and only the time at which it was sent shows that it came first.
func TestOneSlotWhoseAnswersMeetTheArrivals(t *testing.T) {
	one := sim.Service{Workers: 1, Time: 100*ms + 50*time.Microsecond}
	run := sim.Run(sim.Config{Service: one, Network: 100 * time.Microsecond}, steady(3, 3*time.Second), steady(30, 8*time.Second))
	for _, p := range run.Phases {
		p.Connect = 500 * time.Microsecond // longer than a round trip on a kept connection
		for _, tally := range p.Tallies {
			for i := range tally.Latest {
				if tally.Outcome == history.OK {
					tally.Latest[i].To -= 150 * time.Microsecond // the reply is written before the slot is freed
				}
			}
		}
	}
	expect(t, "concurrency_limit: {max: 3}", pass, "held 1 request", run)
}

func TestOneRequestsPartOfALimitOnRateThatDelays(t *testing.T) {
	service := sim.Service{Workers: 100, Time: 50 * ms, Limiter: sim.Limiter{Rate: 50, Burst: 10, Delays: true}}
	config := sim.Config{Service: service, Network: 100 * time.Microsecond, Mix: []string{"a", "b", "a", "a", "b"}}
	expect(t, "concurrency_limit: {max: 50, request: a}", unsure, "a limit on rate explains", sim.Run(config, steady(10, 3*time.Second), steady(197, 6*time.Second)))
}

// Callers see no fixed number in flight, as those that have yet to call, or have called, hold no slot.
func TestABulkheadAmidOtherWork(t *testing.T) {
	run := func(c sim.Client, limiter sim.Limiter, poisson bool) *history.Run {
		config := caller(c)
		config.Service.Before, config.Service.Limiter = 20*ms, limiter
		return sim.Run(config, steady(10, 3*time.Second), sim.Phase{Name: "surge", Rate: 130, Duration: 6 * time.Second, Poisson: poisson})
	}
	const check = "concurrency_limit: {max: 4, proxy: db}"
	for _, poisson := range []bool{false, true} {
		for _, fallback := range []history.Outcome{history.Rejected, history.Degraded} {
			expect(t, check, pass, "at most 4 calls", run(sim.Client{Takes: 100 * ms, Then: 60 * ms, Bulkhead: 4, Fallback: fallback}, sim.Limiter{}, poisson))
		}
		for rate := 25.0; rate < 40; rate++ {
			expect(t, "concurrency_limit: {max: 8, proxy: db}", unsure, "", run(sim.Client{Takes: 100 * ms, Then: 60 * ms}, sim.Limiter{Rate: rate, Burst: 2}, poisson))
		}
	}
}
