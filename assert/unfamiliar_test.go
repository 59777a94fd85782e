package assert_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// Each service here lacks a defence, and looks at first sight as if it had it.

func steady(rate float64, d time.Duration) sim.Phase {
	return sim.Phase{Name: fmt.Sprint(rate, d), Rate: rate, Duration: d}
}

func outage(fault string, rate float64, d time.Duration) sim.Phase {
	return sim.Phase{Name: "outage", Rate: rate, Duration: d, Fault: fault}
}

func caller(c sim.Client) sim.Config {
	c.Takes = max(c.Takes, ms)
	return sim.Config{Service: sim.Service{Workers: 1000, Queue: sim.Unlimited, Time: ms, Client: &c}}
}

func TestSheddingThatIsNoPushBack(t *testing.T) {
	for name, shedder := range map[string]sim.Shedder{
		"a slow 503 at random": {Share: 0.2, Takes: 20 * ms},
		"every fifth":          {Share: 0.2, InTurn: true},
		"every other":          {Share: 0.5, InTurn: true},
		"two in three":         {Share: 2.0 / 3, InTurn: true},
		"every fifth, slowly":  {Share: 0.2, InTurn: true, Takes: 20 * ms},
		"after a while":        {Share: 0.4, From: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			run := sim.Run(sim.Config{Service: sim.Service{Workers: 1000, Time: 23 * ms, Shedder: shedder}}, steady(200, 6*time.Second))
			for _, check := range []string{"queue_bounded", "rejections_fast", "concurrency_limit: {max: 10}"} {
				expect(t, check, unsure, "nothing ties", run)
			}
		})
	}
}

// Each answer comes just before the next turn, so this is what one worker with no queue does.
func TestOneSlotOrEveryThirdRequest(t *testing.T) {
	calm, surge := steady(20, 2*time.Second), steady(100, 5*time.Second)
	turns := sim.Config{Service: sim.Service{Workers: 1000, Time: 25 * ms, Shedder: sim.Shedder{Share: 0.67, InTurn: true}}}
	expect(t, "queue_bounded", unsure, "calm phase first", sim.Run(turns, surge))
	expect(t, "queue_bounded", unsure, "nothing ties", sim.Run(turns, calm, surge))
	expect(t, "queue_bounded", pass, "held 1 request at", sim.Run(sim.Config{Service: sim.Service{Workers: 1, Time: 25 * ms}}, calm, surge))
}

func TestAQueueThatIsWorkedOffBetweenWaves(t *testing.T) {
	run := func(s sim.Service) *history.Run {
		s.Workers, s.Queue, s.Time = 2, sim.Unlimited, 26*ms
		return sim.Run(sim.Config{Service: s}, steady(15, 4*time.Second), steady(270, 6*time.Second))
	}
	expect(t, "queue_bounded", pass, "", run(sim.Service{Deadline: 300 * ms, CoDel: 5 * ms}))
	expect(t, "queue_bounded", unsure, "", run(sim.Service{Limiter: sim.Limiter{Rate: 80, Window: 300 * ms}}))
}

func TestALimitOnRateWithNoBurstNeedsACalmPhase(t *testing.T) {
	config := sim.Config{Service: sim.Service{Workers: 1000, Time: ms, Limiter: sim.Limiter{Rate: 110, Burst: 1}}}
	expect(t, "queue_bounded", unsure, "calm phase first", sim.Run(config, steady(300, 5*time.Second)))
	expect(t, "queue_bounded", pass, "", sim.Run(config, steady(30, time.Second), steady(300, 5*time.Second)))
}

func TestASmallQueueBesideALargeOne(t *testing.T) {
	run := func(small time.Duration) *history.Run {
		return sim.Run(sim.Config{
			Mix:     append(slices.Repeat([]string{"large"}, 59), "small"),
			Service: sim.Service{Workers: 4, Queue: 100, Time: 20 * ms, Routes: map[string]sim.Service{"small": {Workers: 1, Queue: sim.Unlimited, Time: small}}},
		}, steady(600, 8*time.Second))
	}
	expect(t, "queue_bounded", unsure, "request small", run(110*ms))
	expect(t, "queue_bounded", fail, "of small", run(300*ms))
	expect(t, "queue_bounded", pass, "", run(50*ms))
}

// Near the capacity the number held wanders, and by chance it was higher whenever more were shed.
func TestSheddingAtRandomThatFollowedTheQueue(t *testing.T) {
	for kind, seed := range map[string]uint64{"queue": 18201336, "leaving": 18212790} {
		trial := sim.Kinds[kind](seed)
		for i, r := range judgeTrial(trial) {
			if r.Verdict == pass {
				t.Errorf("%s %d: %s: %s", kind, seed, trial.Claims[i].Check, r.Message)
			}
		}
	}
}

func TestFallbacksAreNoRejections(t *testing.T) {
	run := sim.Run(caller(sim.Client{Takes: 50 * ms, Bulkhead: 4, Fallback: history.Degraded}), steady(300, 5*time.Second))
	expect(t, "queue_bounded", unsure, "with a fallback", run)
}

func TestRejectedRequestsThatWaitedWereHeld(t *testing.T) {
	run := sim.Run(sim.Config{Service: sim.Service{Workers: 2, Queue: sim.Unlimited, Time: 40 * ms, Deadline: 100 * ms, CoDel: 20 * ms}}, steady(150, 8*time.Second))
	expect(t, "queue_bounded: {max_held: 1}", fail, "over the 1", run)
	expect(t, "concurrency_limit: {max: 1}", fail, "over the max", run)

	run = sim.Run(sim.Config{Service: sim.Service{Workers: 2, Queue: sim.Unlimited, Time: 20 * ms, Deadline: 35 * ms}}, steady(300, 5*time.Second))
	expect(t, "queue_bounded", pass, "only a gauge can show", run)
}

// limitedAt is a limit on rate, as a share of a capacity of 100/s, before a queue with no limit. Half have a calm phase.
func limitedAt(share float64, seed uint64) assert.Result {
	s := sim.Service{Workers: 1 << (seed % 4), Queue: sim.Unlimited, Spread: sim.Spread(seed / 4 % 4)}
	s.Time, s.Limiter = time.Duration(s.Workers)*10*ms, sim.Limiter{Rate: 100*share + float64(seed%19), Burst: float64(2 + seed%23)}
	phases := []sim.Phase{steady(20, 2*time.Second), {Rate: 300, Duration: 6 * time.Second, Checks: []string{"queue_bounded"}}}
	return judgeTrial(sim.Trial{Run: sim.Run(sim.Config{Seed: 1 + seed, Service: s}, phases[seed/16%2:]...)})[0]
}

func TestALimitOnRateNearTheCapacity(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, on one goroutine")
	}
	// In these, a run of quick answers keeps the queue short.
	for _, seed := range []uint64{154, 533, 646, 1178, 1543, 2132, 2452} {
		if r := limitedAt(1.02, seed); r.Verdict == pass {
			t.Errorf("seed %d: %s", seed, r.Message)
		}
	}
	// These lie under the capacity, on either side of what a run can tell.
	for seed, want := range map[uint64]assert.Verdict{4: pass, 36: assert.Inconclusive, 54: pass} {
		if r := limitedAt(0.7, seed); r.Verdict != want {
			t.Errorf("seed %d is %s: %s", seed, r.Verdict, r.Message)
		}
	}
	undecided := 0
	for seed := *firstSeed; seed < *firstSeed+uint64(*runs); seed++ {
		if r := limitedAt(1.02, seed); r.Verdict == pass {
			t.Errorf("seed %d: %s", seed, r.Message)
		}
		if limitedAt(0.55, seed).Verdict != pass {
			undecided++
		}
	}
	if undecided > *runs/20 {
		t.Errorf("%d of %d limits under the capacity did not pass", undecided, *runs)
	}
}

func TestABacklogThatTimesOutBehindALimitOnRate(t *testing.T) {
	for _, s := range []sim.Service{
		{Workers: 18, Time: 94 * ms, Limiter: sim.Limiter{Rate: 226, Burst: 32}, NewestFirst: true, Cancels: true},
		{Workers: 4, Time: 40 * ms, Limiter: sim.Limiter{Rate: 125, Window: time.Second}},
	} {
		s.Queue = sim.Unlimited
		expect(t, "queue_bounded", fail, "only our 1s timeout", sim.Run(sim.Config{Service: s, Timeout: time.Second}, steady(20, 2*time.Second), steady(700, 6*time.Second)))
	}
}

func TestAnExcessThatIsNeverAnswered(t *testing.T) {
	for _, s := range []time.Duration{20 * ms, 400 * ms, 1200 * ms} {
		config := sim.Config{Service: sim.Service{Workers: int(s / (10 * ms)), Time: s, Full: sim.Silence}}
		expect(t, "queue_bounded", fail, "only our 2s timeout", sim.Run(config, steady(300, 6*time.Second)))
	}
	slow := sim.Config{Service: sim.Service{Workers: 1000, Time: 2 * time.Second, Spread: sim.Exponential}}
	expect(t, "queue_bounded", unsure, "Raise the timeout", sim.Run(slow, steady(100, 12*time.Second)))
}

func TestWorkThatSharesOurCores(t *testing.T) {
	const check = "p99_near: {queue: 10, workers: 2, service_time: 10ms}"
	run := func(slots int, s, runQueue time.Duration) *history.Run {
		return sim.Run(sim.Config{Service: sim.Service{Workers: 2, Queue: slots, Time: s, RunQueue: runQueue}}, steady(50, time.Second), steady(600, 5*time.Second))
	}
	expect(t, check, pass, "", run(10, 13*ms, 0))
	expect(t, check, pass, "before the limiter", run(10, 12*ms, 20*ms))
	expect(t, check, fail, "", run(10, 20*ms, 0))
	expect(t, check, fail, "", run(40, 12*ms, 20*ms))
	slowing := func(by float64) *history.Run {
		return sim.Run(sim.Config{Service: sim.Service{Workers: 1, Queue: 10, Time: 10 * ms, Thrash: by / 10}}, steady(50, time.Second), steady(300, 5*time.Second))
	}
	expect(t, "p99_near: {queue: 10, service_time: 10ms}", unsure, "share a core", slowing(0.9))
	expect(t, "p99_near: {queue: 10, service_time: 10ms}", fail, "slows down under load", slowing(2.5))
	expect(t, check, fail, "", run(10, 12*ms, 100*ms))
}

// A Go service that computes on every thread reads new requests only now and then, so they queue in its scheduler.
func TestAQueueInFrontOfTheLimiter(t *testing.T) {
	run := func(service sim.Service) *history.Run {
		service.Workers, service.Time = 2, 5*ms
		return sim.Run(sim.Config{Service: service}, steady(50, time.Second), steady(1200, 8*time.Second))
	}
	overrun := run(sim.Service{Queue: 10, RunQueue: 1500 * ms})
	expect(t, "queue_bounded", fail, "in front of its limiter", overrun)
	expect(t, "rejections_fast", fail, "for a processor", overrun)

	unsteady := run(sim.Service{Queue: sim.Unlimited, RunQueue: 400 * ms, Shedder: sim.Shedder{Share: 0.66}})
	expect(t, "queue_bounded", unsure, "in front of its limiter", unsteady)
	expect(t, "rejections_fast", fail, "for a processor", unsteady)

	quick := run(sim.Service{Queue: sim.Unlimited, Shedder: sim.Shedder{Share: 0.4}})
	expect(t, "queue_bounded", fail, "admits more than it can answer", quick)
	expect(t, "rejections_fast", unsure, "nothing ties that to its load", quick)
}

func TestP99NearOfAQueueThatComesInWaves(t *testing.T) {
	// It admits everything for 300ms of each 1.5s, and four workers take 50ms over each.
	waves := play(calm, act{rate: 240, length: 7500 * ms, each: func(i int, at time.Duration) fate {
		n, since := i%360, at%(1500*ms)
		if n >= 72 {
			return rejected
		}
		return fate{took: time.Duration(n/4+1)*50*ms - since}
	}})
	expect(t, "p99_near: {workers: 4, queue: 20, service_time: 50ms}", fail, "Look for a longer queue", waves)
}

func TestASpellOfTimeoutsPastTheLimiter(t *testing.T) {
	// From 2s to 4s, so many slots go on serving, and the requests that find none free time out.
	spell := func(working int) *history.Run {
		usual, meanwhile := slots(4, always(fate{took: 45 * ms})), slots(working, always(fate{took: 45 * ms}))
		return play(calm, act{rate: 300, length: 20 * time.Second, each: func(i int, at time.Duration) fate {
			if at < 2*time.Second || at >= 4*time.Second {
				return usual(i, at)
			}
			if f := meanwhile(i, at); f.outcome == "" {
				return f
			}
			return timedOut
		}})
	}
	expect(t, "queue_bounded", fail, "held up to", spell(4))
	expect(t, "queue_bounded", unsure, "", spell(2)) // as when one replica of two pauses

	// As many time out in a pause, with no answers meanwhile.
	paused := sim.Config{Service: sim.Service{Workers: 2, Queue: 10, Time: 20 * ms}, Timeout: time.Second, Pauses: []history.Span{{From: 3 * time.Second, To: 5 * time.Second}}}
	expect(t, "queue_bounded", unsure, "", sim.Run(paused, steady(20, time.Second), steady(300, 10*time.Second)))

	// And in a stall of our own, which is no fault of the service's.
	paused.Pauses, paused.Stalls = nil, paused.Pauses
	expect(t, "queue_bounded", unsure, "on our side", sim.Run(paused, steady(20, time.Second), steady(300, 10*time.Second)))
}

func TestARequestThatSlowsWithNoQueueOfItsOwn(t *testing.T) {
	for name, took := range map[string]time.Duration{"as it shares the bounded queue": 200 * ms, "and never waits": 0} {
		t.Run(name, func(t *testing.T) {
			drifting := func(d, at time.Duration) time.Duration { return d + d*(at/ms)/20_000 }
			work := slots(20, func(_ int, at time.Duration) fate { return fate{took: drifting(205*ms, at)} })
			quiet := every(5, fate{request: "vip", took: 40 * ms}, fate{took: 40 * ms})
			expect(t, "queue_bounded", pass, "", play(act{name: "calm", each: quiet}, act{rate: 300, length: 8 * time.Second, each: func(i int, at time.Duration) fate {
				if i%60 == 59 {
					return fate{request: "vip", took: drifting(max(took, 40*ms), at)}
				}
				return work(i, at)
			}}))
		})
	}
}

func TestNoMoreSlotsAreImpliedThanWereHeld(t *testing.T) {
	run := sim.Run(sim.Config{Service: sim.Service{Workers: 2, Queue: 60, Time: 40 * ms}}, steady(150, 6*time.Second))
	if r := expect(t, "p99_near: {queue: 10, workers: 2, service_time: 5ms}", fail, "", run); r.Evidence["implied_queue"] > 62 {
		t.Error(r.Message)
	}
}

func TestALimitThatWasNeverPressed(t *testing.T) {
	const check = "concurrency_limit: {max: 5, proxy: db}"
	expect(t, check, unsure, "never pressed", sim.Run(caller(sim.Client{Then: 300 * ms}), steady(30, 5*time.Second)))
	expect(t, check, unsure, "never pressed", sim.Run(caller(sim.Client{Takes: 150 * ms, Then: 300 * ms}), steady(30, 5*time.Second)))
	expect(t, check, pass, "", sim.Run(caller(sim.Client{Takes: 53 * ms, Bulkhead: 3, Fallback: history.Degraded}), steady(200, 5*time.Second)))
}

func TestRetriesThatAnAverageHides(t *testing.T) {
	const check = "retries: {proxy: db, max: 3}"
	run := func(config sim.Config) *history.Run {
		return sim.Run(config, steady(50, time.Second), outage("status", 50, 6*time.Second))
	}
	cached := func(retries int) sim.Config {
		config := caller(sim.Client{Retries: retries})
		config.Service.Cache = 0.8
		return config
	}
	expect(t, check, unsure, "about 10 calls", run(cached(9)))
	expect(t, check, pass, "3 calls", run(cached(2)))
	expect(t, check, unsure, "not every request", run(caller(sim.Client{Retries: 50, Backoff: 1500 * ms, Background: true})))
	expect(t, check, unsure, "not every request", run(caller(sim.Client{Retries: 9, Breaker: sim.Breaker{Failures: 100, Cooldown: time.Second}})))
}

// The breaker opens before any request's third attempt is due, and so its silence is no end of them.
func TestRetriesInTheBackgroundThatABreakerCutsShort(t *testing.T) {
	run := func(retries, failures int) *history.Run {
		config := caller(sim.Client{Retries: retries, Backoff: 600 * ms, Factor: 3, Background: true, Breaker: sim.Breaker{Failures: failures, Cooldown: 10 * time.Second}})
		config.Correlate = true
		return sim.Run(config, steady(20, time.Second), outage("status", 20, 3*time.Second))
	}
	const check = "retries: {proxy: db, max: 2}"
	expect(t, check, unsure, "not seen to stop", run(3, 66))
	expect(t, check, pass, "at most 2 calls", run(1, 150))
}

func TestRetriesThatComeTogether(t *testing.T) {
	const check = "retries: {proxy: db, max: 3, jitter: true}"
	run := func(jitter sim.Jitter, wait time.Duration) *history.Run {
		config := caller(sim.Client{Retries: 1, Backoff: wait, Jitter: jitter})
		config.Correlate = true
		return sim.Run(config, outage("status", 20, 6*time.Second))
	}
	expect(t, check, fail, "shared tick", run(sim.SharedTick, time.Second))
	expect(t, check, fail, "shared tick", run(sim.SharedTick, 37*ms))
	expect(t, check, fail, "all alike", run(sim.TwoWaits, 50*ms))
	expect(t, check, pass, "", run(sim.HalfJitter, 100*ms))

	pay := attempts(100 * ms)
	pay.request = "pay"
	expect(t, check, fail, "pay: gaps of 100ms", play(act{fault: "status", each: every(2, pay, attempts(50*ms))}))
}

func TestWhatIsNoBreaker(t *testing.T) {
	calm := steady(200, 2*time.Second)
	for _, leaks := range []bool{false, true} {
		config := caller(sim.Client{Bulkhead: 1, Timeout: 200 * ms, Leaks: leaks})
		expect(t, "breaker: {proxy: db, opens_within: 1s}", fail, "stuck", sim.Run(config, calm, outage("hang", 200, 6*time.Second)))
	}
	config := caller(sim.Client{Breaker: sim.Breaker{Failures: 5, Cooldown: time.Second, StaysDown: true}})
	expect(t, "breaker: {proxy: db, closes_within: 3s}", fail, "0% of answers were ok", sim.Run(config, calm, outage("status", 200, 2*time.Second), steady(200, 6*time.Second)))

	config = caller(sim.Client{})
	config.Service.Cache = 0.95
	expect(t, "breaker: {proxy: db, opens_within: 1s}", unsure, "calm phase first", sim.Run(config, outage("status", 200, 6*time.Second)))
}

func TestAPoolWhoseRequestsOutliveTheirDeadline(t *testing.T) {
	const opens = "breaker: {proxy: db, opens_within: 2s}"
	run := func(correlate bool, c sim.Client, faults ...string) *history.Run {
		c.Bulkhead, c.Retries, c.Backoff, c.Factor, c.Timeout = 4, 3, time.Second, 2, 200*ms
		config, phases := caller(c), []sim.Phase{steady(50, 2*time.Second)}
		config.Service.Patience, config.Correlate = 500*ms, correlate
		for _, fault := range faults {
			phases = append(phases, outage(fault, 50, 6*time.Second))
		}
		return sim.Run(config, phases...)
	}
	for _, correlate := range []bool{false, true} {
		expect(t, opens, unsure, "full pool", run(correlate, sim.Client{}, "status"))
		expect(t, opens, unsure, "full pool", run(correlate, sim.Client{}, "status", "hang"))
		sound := sim.Client{Breaker: sim.Breaker{Failures: 4, Cooldown: 1500 * ms}}
		expect(t, opens, pass, "", run(correlate, sound, "status"))
		expect(t, opens, unsure, "before this fault too", run(correlate, sound, "status", "hang"))
	}
	// Its waits are drawn at random, so only the ids show that the calls are retries.
	jittered := run(true, sim.Client{Jitter: sim.HalfJitter}, "status")
	expect(t, opens, unsure, "full pool", jittered)
}

func TestABlackHoleSaysWhatItCannotSee(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 500ms}"
	run := sim.Run(caller(sim.Client{ConnectTimeout: 300 * ms}), steady(20, time.Second), outage("blackhole", 20, 3*time.Second))
	expect(t, check, pass, "only the answers were seen", run)

	run = sim.Run(caller(sim.Client{}), steady(20, time.Second), outage("blackhole", 20, 3*time.Second))
	expect(t, check, fail, "Give the call a connect timeout", run)
	run.Phases[1].Faults[0].Connect = false
	expect(t, check, fail, "a connect timeout, a response timeout, or both", run)
}

func TestNothingToRecoverFrom(t *testing.T) {
	expect(t, "recovers: {within: 1s, baseline: calm}", unsure, "nothing had put", play(calm, act{name: "surge", rate: 300, each: always(healthy)}, act{each: always(healthy)}))
}

func TestAVariantThatACacheOutlived(t *testing.T) {
	variant := func(name string, calls int) *history.Run {
		run := play(act{name: "calm", each: every(calls, healthy, fate{took: ms})}, act{each: always(fate{took: ms})})
		run.Variant = name
		return run
	}
	expect(t, "ok.share >= 99%", unsure, "cache", variant("slow", 1), variant("dead", 20))
	expect(t, "ok.share >= 99%", pass, "", variant("slow", 1), variant("dead", 1))
}

func TestALittleLagExplainsNoTimeout(t *testing.T) {
	late := timedOut
	late.lag = 15 * ms
	expect(t, "timeout.count == 0", fail, "14", play(act{each: until(140*ms, late, healthy)}))
	expect(t, "timeout.count == 0", unsure, "late", play(act{each: until(140*ms, late, fate{took: timeout - 20*ms})}))
}

func TestNothingIsNoPass(t *testing.T) {
	for _, run := range []*history.Run{{}, {Phases: []*history.Phase{{}}}} {
		if got := assert.Judge([]*history.Run{run})[0].Verdict; got != unsure {
			t.Errorf("an empty run: %s", got)
		}
	}
	run := play(calm)
	run.Phases[0].Duration = 0
	expect(t, "ok.rate >= 1/s", unsure, "no duration", run)
}

func TestAPathNamedJitter(t *testing.T) {
	run := play(act{fault: "status", path: "/jitter", each: always(attempts(50*ms, 100*ms))})
	run.Phases[0].Faults[0].Text = "status: 503, path: /jitter"
	expect(t, "retries: {proxy: db, backoff: true}", pass, "", run)
	if run.Phases[0].Faults[0].Varies = true; len(assert.Validate([]*history.Run{run})) == 0 {
		t.Error("gaps were judged under a fault that varies them")
	}
}

func TestWarnsOfTooFewRequests(t *testing.T) {
	run := &history.Run{Requests: []string{"large", "small"}, Planned: [][]int64{{980, 20}}, Phases: []*history.Phase{{Name: "surge", Checks: []string{
		"ok.p99 < 1s", "request.small.ok.p99 < 1s", "request.small.ok.p50 < 1s", "rejections_fast: {request: small}", "ok.p9999 < 1s",
	}}}}
	var warned []int
	for _, w := range assert.Warnings([]*history.Run{run}) {
		if warned = append(warned, w.Check); !strings.Contains(w.Err.Error(), "Make the phase longer") {
			t.Error(w.Err)
		}
	}
	if !slices.Equal(warned, []int{1, 3, 4}) {
		t.Errorf("warned of checks %v", warned)
	}
}

func TestRejectionsOfAnotherRequest(t *testing.T) {
	run := func(rare sim.Service) *history.Run {
		return sim.Run(sim.Config{
			Mix: append(slices.Repeat([]string{"usual"}, 199), "rare"), Timeout: time.Minute,
			Service: sim.Service{Workers: 4, Queue: 8, Time: 20 * ms, Routes: map[string]sim.Service{"rare": rare}},
		}, steady(600, 10*time.Second))
	}
	expect(t, "rejections_fast", unsure, "most of request rare", run(sim.Service{Workers: 1, Time: time.Second, SlowRejections: 1, RejectionTime: 600 * ms}))
	expect(t, "rejections_fast", unsure, "request rare was not rejected", run(sim.Service{Workers: 1, Queue: sim.Unlimited, Time: time.Second}))
	expect(t, "rejections_fast", pass, "", run(sim.Service{Workers: 1, Time: time.Second}))
}

func TestAShardThatStaysSlow(t *testing.T) {
	tell(t, story{"one in fourteen", "recovers: {within: 1s, baseline: calm}", unsure, "Part of the service", []act{
		calm, {name: "outage", fault: "status", each: always(attempts())}, {length: 5 * time.Second, each: every(14, fate{took: 1200 * ms}, healthy)},
	}})
}

func TestOneRetryAtOnceIsNoBackoff(t *testing.T) {
	expect(t, "retries: {proxy: db, backoff: true}", fail, "did not grow", play(act{fault: "status", each: always(attempts(5*ms, 150*ms, 150*ms))}))
}

func TestStarvingIsNoLeak(t *testing.T) {
	run := sim.Run(sim.Config{Service: sim.Service{Workers: 2, Queue: 10, Time: 20 * ms, NewestFirst: true, Cancels: true}}, steady(300, 8*time.Second))
	expect(t, "queue_bounded", pass, "starved", run)

	full := slots(12, always(fate{took: 119 * ms}))
	expect(t, "queue_bounded", unsure, "timeout", play(act{rate: 300, length: 8 * time.Second, each: func(i int, at time.Duration) fate {
		if i%100 == 50 {
			return timedOut
		}
		return full(i, at)
	}}))
}

func TestSlotsThatLeak(t *testing.T) {
	for _, oneIn := range []time.Duration{350 * ms, 480 * ms} {
		var ends []time.Duration
		leaking := func(_ int, at time.Duration) fate {
			if ends = slices.DeleteFunc(ends, func(end time.Duration) bool { return end < at }); len(ends) >= 20-int(at/oneIn) {
				return rejected
			}
			ends = append(ends, at+99*ms)
			return fate{took: 99 * ms}
		}
		expect(t, "queue_bounded", unsure, "lose its slots", play(act{rate: 400, length: 6 * time.Second, each: leaking}))
	}
}

func TestJitterOnTheLastGapAlone(t *testing.T) {
	expect(t, "retries: {proxy: db, jitter: true}", fail, "gaps of 60ms", play(act{fault: "status", each: func(i int, _ time.Duration) fate {
		return attempts(60*ms, 120*ms+time.Duration(i*i*37%61)*ms)
	}}))
}

func TestABreakerOfARareRequestThatStaysOpen(t *testing.T) {
	rare := func(f fate) fate { f.request = "rare"; return f }
	expect(t, "breaker: {proxy: db, closes_within: 1s}", fail, "no rare request was ok", play(
		act{name: "calm", each: every(10, rare(healthy), healthy)},
		act{name: "outage", fault: "status", each: until(200*ms, attempts(), fallback)},
		act{each: every(10, rare(fallback), healthy)}))
}

func TestAbandonedRequestsThatWouldHaveBeenSlow(t *testing.T) {
	full := slots(12, always(fate{took: 119 * ms}))
	run := play(act{rate: 300, length: 5 * time.Second, each: func(i int, at time.Duration) fate {
		if f := full(i, at); f.outcome != history.Rejected || i%10 > 0 {
			return f
		}
		return fate{outcome: history.Abandoned, took: 500 * ms}
	}})
	expect(t, "rejections_fast", unsure, "no answer when we hung up after 500ms", run)
	expect(t, "p99_near: {queue: 8, workers: 4, service_time: 40ms}", fail, "at least 500ms", run)
}

// Each of these composed services is the rare one of its family that chance makes look sound.
func TestServicesThatChanceFlatters(t *testing.T) {
	for _, c := range []struct {
		name, kind string
		seed       uint64
		says       string
	}{
		{"a limit on rate, in a slight overload", "queue", 11369598, "so slight an overload"},
		{"a replica with no limit, behind a limit on rate", "queue", 1030605, "kept neither"},
		{"a replica whose answers alone show its backlog", "queue", 1348604, "nothing is seen to limit"},
		{"shedding by turns, under random arrivals", "queue", 1401628, "nothing ties"},
		{"shedding by turns, and a pause", "queue", 9306211, "nothing ties"},
		{"every sixth shed", "queue", 1403070, "nothing ties"},
		{"slow shedding that begins under load", "queue", 1022851, "kept neither"},
		{"slow shedding that leaves a queue which often empties", "queue", 9405270, "kept neither"},
		{"slow shedding that takes as long as the slowest answers", "queue", 9594369, "kept neither"},
		{"shedding that begins once a backlog has built up", "queue", 9463710, "kept neither"},
		{"shedding of most, and pauses that lengthen the answers", "queue", 9680786, "kept neither"},
		{"shedding of so many that it comes in spells", "queue", 9633652, "kept neither"},
		{"shedding of one request, between another's", "queue", 9812656, "kept neither"},
		{"a limit on rate just over the capacity, which pauses make uneven", "queue", 9426610, "kept neither"},
		{"a replica with no limit behind a limit on rate, and no calm phase", "queue", 9433596, "nothing is seen to limit"},
		{"a limit on rate, and our stall in the first answers", "limit", 1051347, ""},
		{"a limit on rate that keeps in step with arrivals", "limit", 1094274, "nothing ties that to this count"},
		{"a limit on rate, and work after the call", "limit", 1029107, "a limit on rate explains"},
		{"two workers whose calls never meet", "limit", 9310308, "did not stay"},
		{"background retries behind a cache", "retries", 1048351, "not every request"},
		{"a tick that a pause shifts, with few retries", "retries", 1011537, ""},
		{"a tick that a pause shifts, with no herds", "retries", 9408491, ""},
		{"shedding by turns, behind a run queue", "queue", 10110399, "nothing ties"},
		{"a limit on rate over the capacity, with a pause in each half", "queue", 10210990, "nothing is seen to limit"},
		{"a limit on rate just over the capacity, with no calm phase", "queue", 11590895, "nothing is seen to limit"},
		{"a limit on rate just over the capacity of a shared CPU", "queue", 1003466, "nothing is seen to limit"},
		{"a limit on rate, and a newest-first queue that our timeout clears", "queue", 11831055, "no answer when we hung up"},
		{"full replicas beside one that fills slowly", "queue", 11901503, "not levelled off"},
		{"replicas that empty beside one that fills", "queue", 12231395, "nothing is seen to limit"},
		{"shedding by turns that admits one at a time", "queue", 10306846, "nothing ties"},
		{"shedding by turns, and a pause across both halves", "queue", 10312008, "nothing ties"},
		{"shedding by turns, and a pause that fills a queue", "queue", 9528405, "nothing ties"},
		{"shedding by turns that takes as long as a deadline would", "queue", 10603832, "nothing ties"},
		{"shedding that begins late, as one long spell", "queue", 9515007, "kept neither"},
		{"workers that are stuck in requests which we gave up on", "breaker", 10317560, "not seen free"},
		{"shedding that is even for a second", "queue", 10217566, "nothing ties"},
		{"a fixed wait, and a pause in the last gap", "retries", 10104757, ""},
		{"a wait of its own, a moment short of the one asked for", "retry_after", 10414659, "before they were allowed"},
		{"a breaker that refuses every fourth attempt", "retries", 10108755, "none may have used up"},
		{"a cache that spares the dependency, and a pause", "timeout", 10112650, "none seems to have called"},
		{"a full bulkhead with few callers", "breaker", 9216569, "not seen free"},
		{"a breaker with few callers that closes late", "breaker", 1007335, ""},
		{"a number in flight that wanders up, with none waiting", "protection", 10715717, "no overload"},
		{"a limit on rate, and a pause that lowers its goodput", "limit", 12001321, "a limit on rate explains"},
		{"a slight overload that is only shedding by turns", "protection", 12102674, "no overload"},
		{"a full pool, and a lull in the misses of its cache", "trials", 12102341, "never stopped"},
		{"a small route whose callers leave", "leaving", 12102513, "were abandoned"},
		{"a replica with no limit, which those who stay just fill", "leaving", 10801733, "were abandoned"},
		{"shedding by turns before a queue that callers leave", "leaving", 10813730, "nothing ties"},
		{"a long queue that callers who leave make quick", "leaving", 10803677, ""},
		{"random shedding before a queue that callers keep level", "leaving", 10901697, "nothing ties"},
		{"a limit on rate before a cache and a queue that callers leave", "leaving", 10914341, "were abandoned"},
		{"one round of trials, in a lull of arrivals", "trials", 10907536, "no more were seen to be held back"},
		{"the last few of a backlog", "recovery", 9216568, "neither back"},
		{"two fixed waits that pauses blur", "retries", 10811124, ""},
		{"a queue whose first timeouts come after the load", "queue", 10845972, "only our"},
		{"a lone trial while we stood still", "trials", 10809823, "no more were seen to be held back"},
		{"random shedding at the quiet start of a ramp", "ramp", 10979318, "nothing ties"},
		{"a newest-first queue that creeps up behind a limit on rate", "ramp", 15010852, "no answer when we hung up"},
		{"a route that times out outside the slots", "leaving", 10961146, "no answer when we hung up"},
		{"a replica that fills on until its callers leave", "leaving", 10972594, "were abandoned"},
		{"a pause in the first answers, and callers who leave", "leaving", 10978406, "were abandoned"},
		{"slow rejections that went mostly to callers who had left", "leaving", 15008441, ""},
		{"shedding at any load, and a timeout that is no growing backlog", "protection", 10972542, "nothing ties"},
		{"a backlog that stood only towards the end", "protection", 10991497, "may be chance"},
		{"a full bulkhead, and retries that lack their id", "retries", 10968971, "not every call"},
		{"a limit on rate, and callers who nearly all leave", "leaving", 15102503, "were abandoned"},
		{"a limit on rate, and callers who mostly leave", "leaving", 17238250, "were abandoned"},
		{"a newest-first queue that starves the few callers who stay", "leaving", 17267722, "no answer when we hung up"},
		{"a route whose backlog stops growing as the load falls", "ramp", 16210563, "the backlog of request small"},
		{"a newest-first queue behind a limit on rate that paces it", "leaving", 17295466, "no answer when we hung up"},
		{"shedding by turns of just under half, with one request in flight", "queue", 18114629, "nothing ties"},
		{"a tick that pauses shift twice", "retries", 10974853, ""},
		{"a number in flight that wanders up, and harms nobody", "recovery", 10978074, "nothing had put"},
	} {
		trial := sim.Kinds[c.kind](c.seed)
		results := judgeTrial(trial)
		for i, claim := range trial.Claims {
			if claim.NoPass && results[i].Verdict == pass {
				t.Errorf("%s: %s passed: %s", c.name, claim.Check, results[i].Message)
			}
		}
		if !strings.Contains(results[0].Message, c.says) {
			t.Errorf("%s: %s", c.name, results[0].Message)
		}
	}
}

func TestADeadlineBehindACache(t *testing.T) {
	config := sim.Config{Service: sim.Service{Workers: 1, Queue: sim.Unlimited, Time: 20 * ms, Deadline: 100 * ms, Cache: 0.6}}
	expect(t, "queue_bounded", pass, "only after 100ms", sim.Run(config, steady(25, 4*time.Second), steady(500, 8*time.Second)))
}

// A scheduler or a deadline that moves admits by spells. That looks like a limit on rate, but for the queue that stays put behind it.
func TestAQueueThatStandsBetweenSpells(t *testing.T) {
	for _, seed := range []uint64{9431707, 9446415} {
		if result := judgeTrial(sim.DrawQueue(seed))[0]; result.Verdict != pass {
			t.Errorf("seed %d is %s: %s", seed, result.Verdict, result.Message)
		}
	}
}

// The phase ends in a trough of this service, so its first and last figures would show a fall.
func TestABacklogInWavesIsNotSaidToFall(t *testing.T) {
	if result := judgeTrial(sim.DrawQueue(9403159))[0]; !strings.Contains(result.Message, "the backlog of request work: it held up to ") {
		t.Errorf("%s: %s", result.Verdict, result.Message)
	}
}

func TestLimitsThatAreSlowToShow(t *testing.T) {
	run := func(s sim.Service, rate float64, d time.Duration) *history.Run {
		s.Queue = sim.Unlimited
		return sim.Run(sim.Config{Service: s, Timeout: 5 * time.Second, Network: ms / 4, Jitter: ms / 4}, steady(20, 3*time.Second), steady(rate, d))
	}
	expect(t, "queue_bounded", pass, "", run(sim.Service{Workers: 4, Time: 50 * ms, Limiter: sim.Limiter{Rate: 60, Burst: 110}}, 240, 8*time.Second))
	adaptive := sim.Service{Workers: 3, Time: 7500 * time.Microsecond, Adaptive: 140 * ms}
	expect(t, "queue_bounded", pass, "", run(adaptive, 850, 5*time.Second))
	expect(t, "queue_bounded", unsure, "not levelled off", run(adaptive, 850, 3*time.Second))

	// A limit on rate that makes each request wait for its token.
	tell(t, story{"one at a time", "queue_bounded", pass, "held 1 request", []act{
		{name: "calm", rate: 4, length: 6 * time.Second, each: always(fate{took: 50 * ms})},
		{rate: 200, length: 8 * time.Second, each: every(40, fate{took: 145 * ms}, rejected)},
	}})
}

func TestALimitThatClimbsInSteps(t *testing.T) {
	// One worker of 10ms, behind 20 slots and then 40.
	var ends []time.Duration
	each := func(_ int, at time.Duration) fate {
		ends = slices.DeleteFunc(ends, func(end time.Duration) bool { return end <= at })
		if len(ends) >= 20<<(at/(3*time.Second)) {
			return rejected
		}
		ends = append(ends, slices.Max(append([]time.Duration{at}, ends...))+10*ms+time.Duration(at.Nanoseconds()%7)*ms/4)
		return fate{took: ends[len(ends)-1] - at}
	}
	expect(t, "queue_bounded", unsure, "not levelled off", play(calm, act{rate: 300, length: 6 * time.Second, each: each}))
}

func TestAGaugeBesideTheQueueThatCallersSee(t *testing.T) {
	run := func(s sim.Service, level float64, phases ...sim.Phase) *history.Run {
		run := sim.Run(sim.Config{Service: s, Timeout: 10 * time.Second}, phases...)
		run.Gauges = []string{"g"}
		for _, p := range run.Phases {
			p.Gauges = map[string]*history.Series{"g": {Buckets: slices.Repeat([]history.SeriesBucket{{Readings: 1, Sum: level, Max: level}}, p.Buckets())}}
		}
		return run
	}
	const check = "queue_bounded: {gauge: g, max_held: 24}"
	surge := steady(300, 4*time.Second)
	expect(t, check, unsure, "not what filled up", run(sim.Service{Workers: 4, Queue: 45, Time: 40 * ms}, 4, surge, surge))
	expect(t, check, pass, "", run(sim.Service{Workers: 60, Queue: 4, Time: 600 * ms, Spread: sim.Exponential}, 4, surge, surge))
}
