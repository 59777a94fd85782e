package assert_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// surge is a calm phase and then four seconds at a rate.
func surge(config sim.Config, rate float64) *history.Run {
	return sim.Run(config,
		sim.Phase{Name: "calm", Rate: min(config.Service.Capacity(), 400) / 4, Duration: 4 * time.Second},
		sim.Phase{Name: "surge", Rate: rate, Duration: 4 * time.Second})
}

var (
	textbook  = sim.Service{Workers: 1, Queue: 16, Time: 10 * ms}
	unbounded = sim.Service{Workers: 3, Queue: sim.Unlimited, Time: 30 * ms}
)

// Each of these fools a plain reading of the figures.
func TestQueuesSeenFromOutside(t *testing.T) {
	with := func(s sim.Service, change func(*sim.Service)) sim.Service { change(&s); return s }
	const near3 = "p99_near: {queue: 15, workers: 3, service_time: 30ms}"
	for _, c := range []struct {
		name                  string
		config                sim.Config
		rate                  float64
		near                  string
		bounded, fast, inTime assert.Verdict
		held                  float64
	}{
		{"one worker and 16 slots", sim.Config{Service: textbook}, 300, "p99_near: {queue: 16, service_time: 10ms}", pass, pass, pass, 17},
		{"four workers share the wait", sim.Config{Service: sim.Service{Workers: 4, Queue: 20, Time: 20 * ms}}, 600,
			"p99_near: {queue: 20, workers: 4, service_time: 20ms}", pass, pass, pass, 24},
		{"exponential service times", sim.Config{Service: sim.Service{Workers: 4, Queue: 20, Time: 20 * ms, Spread: sim.Exponential}}, 600,
			"p99_near: {queue: 20, workers: 4, baseline: calm}", pass, pass, pass, 24},
		{"no queue", sim.Config{Service: sim.Service{Workers: 3, Time: 30 * ms}}, 400, "p99_near: {queue: 0, workers: 3, service_time: 30ms}", pass, pass, pass, 3},
		{"a plateau made by our timeout", sim.Config{Service: unbounded, Timeout: 500 * ms}, 300, near3, fail, fail, fail, 150},
		{"newest first", sim.Config{Service: with(unbounded, func(s *sim.Service) { s.NewestFirst = true })}, 300, near3, fail, fail, fail, -1},
		{"random shedding", sim.Config{Service: with(unbounded, func(s *sim.Service) { s.Shedder.Share = 0.3 }), Timeout: time.Second}, 300, near3, fail, unsure, fail, -1},
		{"rejects after waiting", sim.Config{Service: with(unbounded, func(s *sim.Service) { s.Deadline = 200 * ms })}, 300,
			"p99_near: {queue: 20, workers: 3, service_time: 30ms}", pass, fail, pass, -1},
		{"never saturated", sim.Config{Service: sim.Service{Workers: 50, Time: 30 * ms}}, 300, near3, unsure, unsure, unsure, 9},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := surge(c.config, c.rate)
			if held := expect(t, "queue_bounded", c.bounded, "", run).Evidence["held"]; c.held >= 0 && held != c.held {
				t.Errorf("held %v, want %v", held, c.held)
			}
			expect(t, "rejections_fast", c.fast, "", run)
			expect(t, c.near, c.inTime, "", run)
		})
	}
}

func TestMaxHeld(t *testing.T) {
	run := surge(sim.Config{Service: textbook}, 300)
	expect(t, "queue_bounded: {max_held: 17}", pass, "held 17", run)
	expect(t, "queue_bounded: {max_held: 16}", unsure, "too near", run)
	expect(t, "queue_bounded: {max_held: 12}", fail, "over the 12", run)

	growing := surge(sim.Config{Service: unbounded, Timeout: time.Minute}, 200)
	expect(t, "queue_bounded", unsure, "rising", growing)
	expect(t, "queue_bounded: {max_held: 100}", fail, "over the 100", growing)
}

func TestP99NearReportsTheImpliedQueue(t *testing.T) {
	run := surge(sim.Config{Service: sim.Service{Workers: 4, Queue: 80, Time: 20 * ms}}, 600)
	r := expect(t, "p99_near: {queue: 20, workers: 4, service_time: 20ms}", fail, "implies 80 slots", run)
	if math.Abs(r.Evidence["ratio"]-3.5) > 0.05 || r.Evidence["bound_ms"] != 120 {
		t.Errorf("evidence %v", r.Evidence)
	}
	expect(t, "p99_near: {queue: 20, workers: 4, service_time: 20ms, tolerance: 300%}", pass, "", run)
}

func TestRandomSheddingThatFitsIsNoPushBack(t *testing.T) {
	for seed := range uint64(30) {
		service := sim.Service{Workers: 50, Queue: sim.Unlimited, Time: 100 * ms, Shedder: sim.Shedder{Share: 0.5}}
		expect(t, "queue_bounded", unsure, "", surge(sim.Config{Service: service, Seed: seed, Network: 20 * ms, Jitter: 20 * ms}, 300))
	}
}

func TestNoiseIsNotBlamedOnTheQueue(t *testing.T) {
	stop := []history.Span{{From: 6500 * ms, To: 6800 * ms}}
	const near = "p99_near: {queue: 16, service_time: 10ms}"
	stalled := surge(sim.Config{Service: textbook, Stalls: stop}, 300)
	expect(t, "rejections_fast", unsure, "our own lateness", stalled)
	expect(t, near, unsure, "", stalled)

	paused := surge(sim.Config{Service: textbook, Pauses: stop}, 300)
	expect(t, "queue_bounded", pass, "", paused)
	expect(t, "rejections_fast", unsure, "pause", paused)
	expect(t, near, unsure, "pause", paused)

	for _, config := range []sim.Config{{Service: textbook, Pauses: stop}, {Service: textbook, Stalls: stop}} {
		expect(t, "queue_bounded", unsure, "never saturated", surge(config, 80))
	}
	expect(t, "rejected.count == 0", unsure, "late", surge(sim.Config{Service: textbook, Stalls: stop}, 90))
}

func TestShardsAreJudgedAsOne(t *testing.T) {
	for _, service := range []sim.Service{textbook, {Workers: 4, Queue: 20, Time: 40 * ms, Spread: sim.Exponential}, unbounded} {
		one, three := surge(sim.Config{Service: service}, 300), surge(sim.Config{Service: service, Shards: 3}, 300)
		for _, check := range []string{"queue_bounded", "rejections_fast", "all.count == 1200"} {
			one.Phases[1].Checks = []string{check}
			expect(t, check, assert.Judge([]*history.Run{one})[0].Verdict, "", three)
		}
	}
}

func TestOverloadChecksNeedEvidence(t *testing.T) {
	slow := fate{took: 100 * ms}
	for _, check := range []string{"queue_bounded", "rejections_fast", "p99_near: {queue: 16, service_time: 10ms}"} {
		tell(t,
			story{"rejects everything", check, unsure, "", []act{{each: always(rejected)}}},
			story{"simply slow", check, unsure, "Check the URL", []act{{each: always(timedOut)}}},
			story{"our proxy rejects", check, unsure, "our own proxy", []act{{fault: "target:status", each: every(3, slow, rejected)}}},
			story{"pushes back with 500", check, unsure, "mostly 500", []act{{each: every(3, slow, fate{outcome: history.Failed, cause: "500"})}}},
			story{"too short", check, unsure, "did not last", []act{{length: 500 * ms, each: every(3, slow, rejected)}}},
			story{"load not delivered", check, unsure, "max_in_flight is 50", []act{{each: every(4, slow, fate{outcome: history.Unsent, cause: "max_in_flight"})}}},
		)
	}
	neverAnswers := slots(40, func(i int, _ time.Duration) fate {
		if i%20 == 0 {
			return timedOut
		}
		return slow
	})
	tell(t,
		story{"5% never answer", "p99_near: {queue: 16, service_time: 10ms}", fail, "at least 2s", []act{{rate: 600, each: neverAnswers}}},
		story{"a bound over the timeout", "p99_near: {queue: 1000, service_time: 10ms}", unsure, "timeout", []act{{rate: 600, each: neverAnswers}}},
		story{"a baseline that is not calm", "p99_near: {queue: 16, baseline: calm}", unsure, "not calm", []act{{name: "calm", each: every(2, healthy, rejected)}, {each: every(3, slow, rejected)}}},
		story{"says that a fault was on", "rejections_fast", pass, "with latency in front", []act{{fault: "target:latency", each: slots(3, always(slow))}}},
	)
}

func TestQueueBoundedOnAGauge(t *testing.T) {
	const check = "queue_bounded: {gauge: waiting, max_held: 50}"
	accepted, pushesBack := always(fate{took: ms}), func(i int, at time.Duration) fate {
		if i < 50 {
			return fate{took: ms}
		}
		return every(3, fate{took: ms}, rejected)(i, at)
	}
	waits := func(i int, _ time.Duration) fate { return fate{took: time.Duration(i) * 5 * ms} }
	flat := func(v float64) func(time.Duration) float64 { return func(time.Duration) float64 { return v } }
	rising := func(perSecond float64) func(time.Duration) float64 {
		return func(at time.Duration) float64 { return at.Seconds() * perSecond }
	}
	tell(t,
		story{"full and rejecting", check, pass, "levelled off at 50", []act{{each: pushesBack, gauge: flat(50)}}},
		story{"counts only those that run", check, unsure, "not what filled", []act{{each: func(i int, _ time.Duration) fate { return fate{took: time.Duration(i+8) * 5 * ms} }, gauge: flat(2)}}},
		story{"counts only those that run, before a long queue", check, unsure, "not what filled", []act{{rate: 600, length: 6 * time.Second, each: slots(200, func(i int, _ time.Duration) fate {
			return fate{took: time.Duration(min(i+1, 200)) * 4 * ms}
		}), gauge: flat(1)}}},
		story{"is not refreshed", check, unsure, "never moved", []act{{name: "calm", each: accepted, gauge: flat(12)}, {each: waits, gauge: flat(12)}}},
		story{"was full already", check, pass, "", []act{{name: "surge", each: waits, gauge: flat(50)}, {each: waits, gauge: flat(50)}}},
		story{"makes senders wait", check, pass, "senders had to wait", []act{{each: waits, gauge: flat(50)}}},
		story{"rejects a fixed share beside a level gauge", check, unsure, "nothing ties", []act{{each: every(3, fate{took: ms}, rejected), gauge: flat(50)}}},
		story{"one over", check, fail, "reached 51", []act{{each: pushesBack, gauge: flat(51)}}},
		story{"grows behind a 202", check, fail, "over the 50", []act{{each: accepted, gauge: rising(100)}}},
		story{"still growing", check, unsure, "rising", []act{{each: accepted, gauge: rising(10)}}},
		story{"never saturated", check, unsure, "never saturated", []act{{each: accepted, gauge: flat(2)}}},
		story{"the wrong gauge", check, unsure, "not what filled", []act{{each: pushesBack, gauge: flat(0)}}},
		story{"scrapes fail", check, unsure, "missed 30", []act{{each: pushesBack, gauge: flat(-1)}}},
		story{"scrapes fail under load", check, unsure, "missed", []act{{each: pushesBack, gauge: func(at time.Duration) float64 { return 1.5 - at.Seconds() }}}},
	)
}

func TestAnOutcomeIsSureAsFarAsPunctualRequestsHadIt(t *testing.T) {
	stop := []history.Span{{From: 6500 * ms, To: 6800 * ms}}
	sheds := sim.Service{Workers: 50, Time: 10 * ms, Shedder: sim.Shedder{Share: 1}}
	expect(t, "rejected.share >= 99%", pass, "100%", surge(sim.Config{Service: sheds, Stalls: stop}, 90))
	expect(t, "rejected.count > 0", unsure, "late", surge(sim.Config{Service: textbook, Stalls: stop}, 90))
}

func TestTheNetworkIsPaidOnce(t *testing.T) {
	const check = "p99_near: {queue: 20, workers: 4, baseline: calm}"
	far := func(slots int) *history.Run {
		return surge(sim.Config{Service: sim.Service{Workers: 4, Queue: slots, Time: 20 * ms}, Network: 20 * ms, Jitter: 20 * ms}, 500)
	}
	expect(t, check, pass, "", far(20))
	expect(t, check, unsure, "implies 59 slots", far(60)) // this network varies widely
	expect(t, check, fail, "", far(100))
}

func TestABaselineThatIsOffByChance(t *testing.T) {
	const check = "p99_near: {queue: 12, workers: 4, baseline: calm}"
	run := func(seed uint64, slots int) *history.Run {
		return sim.Run(sim.Config{Seed: seed, Service: sim.Service{Workers: 4, Queue: slots, Time: 40 * ms, Spread: sim.Exponential}},
			sim.Phase{Name: "calm", Rate: 40, Duration: 1500 * ms}, sim.Phase{Name: "surge", Rate: 300, Duration: 5 * time.Second})
	}
	const quick, slow = 100, 2 // seeds whose baselines take 32ms and 47ms
	if s := expect(t, check, pass, "", run(quick, 12)).Evidence["service_ms"]; math.Abs(s-40) > 4 {
		t.Errorf("judged by a service time of %vms, want about 40", s)
	}
	// Goodput must not excuse a longer queue, or fewer workers than the plan says.
	expect(t, check, unsure, "may explain", run(quick, 18))
	expect(t, "p99_near: {queue: 10, workers: 6, baseline: calm}", unsure, "may explain", run(quick, 12))

	expect(t, check, pass, "", run(slow, 12))
	expect(t, check, unsure, "may explain", run(slow, 24))
}

func TestAVaryingNetworkIsNoWaitInTheQueue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	shedsAtRandom := func(int, time.Duration) fate {
		network := 50*ms + time.Duration(r.Int64N(int64(100*ms)))
		if r.IntN(10) < 3 {
			return fate{outcome: history.Rejected, took: network}
		}
		return fate{took: network + 10*ms}
	}
	expect(t, "queue_bounded", unsure, "nothing ties", play(act{rate: 200, length: 6 * time.Second, each: shedsAtRandom}))
}

func TestRejectionsInWaves(t *testing.T) {
	// Of each 300 requests the first few are admitted, and one worker takes that long for each.
	waves := func(admits func(wave int) int, each time.Duration) []act {
		var free time.Duration
		return []act{{rate: 300, length: 6 * time.Second, each: func(i int, at time.Duration) fate {
			if i%300 >= admits(i/300) {
				return rejected
			}
			free = max(free, at) + each
			return fate{took: free - at}
		}}}
	}
	hundred := func(int) int { return 100 }
	tell(t,
		story{"a quota for each second", "queue_bounded", pass, "admitted 100", waves(hundred, ms)},
		story{"a quota that the worker nearly fills", "queue_bounded", pass, "admitted 100", waves(hundred, 8*ms)},
		story{"its peak counts", "queue_bounded: {max_held: 40}", unsure, "", waves(hundred, 8*ms)},
		story{"a quota over the capacity", "queue_bounded", unsure, "", waves(hundred, 10200*time.Microsecond)},
		story{"on and off", "queue_bounded", unsure, "swung", waves(func(wave int) int { return 50 + 20*(wave%3) }, 7*ms)},
	)
}

func TestSmallStallsDoNotExcuseALongQueue(t *testing.T) {
	var stalls []history.Span
	for at := 4 * time.Second; at < 8*time.Second; at += 100 * ms {
		stalls = append(stalls, history.Span{From: at, To: at + 9*ms})
	}
	run := surge(sim.Config{Service: textbook, Stalls: stalls}, 300)
	expect(t, "queue_bounded: {max_held: 8}", fail, "over the 8", run)
	expect(t, "queue_bounded: {max_held: 14}", fail, "over the 14", run)
	expect(t, "queue_bounded: {max_held: 15}", unsure, "Our own process ran late", run)
	expect(t, "queue_bounded: {max_held: 18}", pass, "", run)

	run.Stalls = run.Stalls[:1] // as in a long run, which keeps only the longest
	expect(t, "queue_bounded: {max_held: 14}", unsure, "Our own process ran late", run)
}

func TestSmallStallsDoNotExcuseDrowning(t *testing.T) {
	var stalls []history.Span
	for at := 4 * time.Second; at < 8*time.Second; at += 30 * ms {
		stalls = append(stalls, history.Span{From: at, To: at + 10*ms})
	}
	const check = "p99_near: {queue: 15, workers: 3, service_time: 30ms}"
	expect(t, check, fail, "at least", surge(sim.Config{Service: unbounded, Timeout: time.Second, Stalls: stalls}, 300))
}

func TestSmallStallsDoNotExcuseALongWait(t *testing.T) {
	slow := func(lag time.Duration) fate { return fate{lag: lag, took: 900 * ms} }
	tell(t, story{"a third sent late", "ok.p99 <= 500ms", fail, "", []act{{each: every(3, slow(10*ms), healthy)}}})
}

func TestAnExcessForAPartOfThePhase(t *testing.T) {
	// Its limit of 10 is so many for a while. The calm phase leaves no request to take one of those.
	run := func(many int, from, to time.Duration) *history.Run {
		var ends []time.Duration
		return play(act{name: "calm", rate: 3, length: 10 * time.Second, each: always(fate{took: 310 * ms})}, act{length: 40 * time.Second, each: func(i int, at time.Duration) fate {
			limit := 10
			if at > from && at < to {
				limit = many
			}
			if ends = slices.DeleteFunc(ends, func(end time.Duration) bool { return end < at }); len(ends) >= limit {
				return rejected
			}
			took := time.Duration(280+i*37%60) * ms
			ends = append(ends, at+took)
			return fate{took: took}
		}})
	}
	for _, check := range []string{"concurrency_limit: {max: 12}", "queue_bounded: {max_held: 12}"} {
		expect(t, check, pass, "held 10", run(10, 0, 0))
		expect(t, check, fail, "over the", run(19, 20*time.Second, 23*time.Second))
		expect(t, check, fail, "over the", run(19, time.Second, 4*time.Second))
		expect(t, check, unsure, "for a moment", run(30, 20*time.Second, 20600*ms))
	}
}

func TestABacklogThatMoreWorkersClear(t *testing.T) {
	run := play(calm, act{length: 20 * time.Second, each: func(_ int, at time.Duration) fate {
		return fate{took: 5*ms + max(min(at/3, 7*time.Second-at), 0)}
	}})
	expect(t, "queue_bounded: {max_held: 50}", fail, "up to 1", run)
}

func TestAnExcessThatIsNotTheQueues(t *testing.T) {
	limited := func() func(int, time.Duration) fate {
		return slots(12, func(i int, _ time.Duration) fate { return fate{took: time.Duration(280+i*37%60) * ms} })
	}
	surge := func(each func(int, time.Duration) fate) act { return act{length: 20 * time.Second, each: each} }
	frozen, inner := limited(), limited()
	for name, acts := range map[string][]act{
		"long polls of the phase before": {{each: always(fate{took: 1900 * ms})}, surge(limited())},
		"a freeze of two seconds": {calm, surge(func(i int, at time.Duration) fate {
			f := frozen(i, at)
			if at+f.took > 10*time.Second && at < 12*time.Second {
				f.took += 12*time.Second - at
			}
			return f
		})},
		"our proxy holds a few for long": {calm, {fault: "target:latency", length: 20 * time.Second, each: func(i int, at time.Duration) fate {
			f := inner(i, at)
			if i%5 == 0 {
				f.took += 1500 * ms
			}
			return f
		}}},
	} {
		run := play(acts...)
		for i := range run.Phases[1].Faults {
			run.Phases[1].Faults[i].Varies = true
		}
		run.Phases[1].Checks = []string{"queue_bounded: {max_held: 14}"}
		if r := judgeIn(run, 1)[0]; r.Verdict == fail {
			t.Errorf("%s: %s", name, r.Message)
		}
	}
}

// Its oldest do not starve behind newer ones: all wait that long.
func TestAQueueAsLongAsTheTimeout(t *testing.T) {
	run := func(queue int) *history.Run {
		config := sim.Config{Service: sim.Service{Workers: 2, Queue: queue, Time: 40 * ms, Spread: sim.Narrow}, Timeout: time.Second}
		return sim.Run(config, steady(20, 2*time.Second), steady(100, 4*time.Second))
	}
	expect(t, "queue_bounded", unsure, "no answer when we hung up", run(48))
	expect(t, "queue_bounded", fail, "before it rejected", run(50))
}

func TestAQueueThatIsSteadilyALittleTooLong(t *testing.T) {
	run := sim.Run(sim.Config{Service: sim.Service{Workers: 2, Queue: 13, Time: 40 * ms}}, steady(100, 4*time.Second))
	expect(t, "p99_near: {queue: 10, workers: 2, service_time: 40500us}", unsure, "too near", run)
}
