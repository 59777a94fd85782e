package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// In these it is the plan or the network, and not the service, that misleads.

// More are in flight at the top of a ramp, though none of them waits.
func TestARampThatItKeepsUpWithIsNoOverload(t *testing.T) {
	roomy := sim.Service{Workers: 200, Time: 100 * ms}
	calm, ramp := steady(50, 3*time.Second), sim.Phase{Rate: 50, Rise: 400, Duration: 5 * time.Second}
	calm.Name = "calm"
	after := steady(50, 4*time.Second)
	expect(t, "recovers: {within: 1s, baseline: calm}", unsure, "nothing had put", sim.Run(sim.Config{Service: roomy}, calm, ramp, after))
	expect(t, "queue_bounded", unsure, "never saturated", sim.Run(sim.Config{Service: roomy}, calm, ramp))

	gauged := sim.Run(sim.Config{Service: roomy}, calm, ramp)
	gauged.Gauges = []string{"waiting"}
	gauged.Phases[1].Gauges = play(act{length: ramp.Duration, each: always(healthy), gauge: func(time.Duration) float64 { return 8 }}).Phases[0].Gauges
	expect(t, "queue_bounded: {gauge: waiting, max_held: 10}", unsure, "never saturated", gauged)

	roomy.Workers, roomy.Queue = 20, 40
	expect(t, "recovers: {within: 1s, baseline: calm}", pass, "", sim.Run(sim.Config{Service: roomy}, calm, ramp, after))

	flaky := sim.Service{Workers: 200, Time: 100 * ms, Shedder: sim.Shedder{Share: 0.5}, Routes: map[string]sim.Service{"health": {Workers: 10, Time: ms}}}
	expect(t, "protects: {request: health}", unsure, "no overload", sim.Run(sim.Config{Service: flaky, Mix: []string{sim.Request, sim.Request, sim.Request, "health"}}, calm, ramp))
}

// The first few of a ramp are far apart, so the first that it sheds comes late.
func TestSheddingByTurnsAfterARamp(t *testing.T) {
	for _, share := range []float64{0.5, 0.65, 0.8} {
		for _, takes := range []time.Duration{0, 20 * ms, 130 * ms} {
			service := sim.Service{Workers: 50, Queue: sim.Unlimited, Time: 20 * ms, Shedder: sim.Shedder{Share: share, InTurn: true, Takes: takes}}
			run := sim.Run(sim.Config{Service: service}, sim.Phase{Rate: 5, Rise: 395, Duration: 4 * time.Second}, steady(400, 5*time.Second))
			expect(t, "queue_bounded", unsure, "nothing ties", run)
		}
	}
}

func TestCallsForRequestsOfThePhaseBefore(t *testing.T) {
	down, leaving := outage("status", 40, 4*time.Second), outage("status", 100, 2*time.Second)
	leaving.Abandon = 20 * ms
	for _, before := range []sim.Phase{{Burst: 300}, leaving} {
		run := sim.Run(caller(sim.Client{Retries: 1, Backoff: 900 * ms}), steady(40, 2*time.Second), before, down)
		expect(t, "retries: {proxy: db, max: 2}", unsure, "", run)
		expect(t, "retries: {proxy: db, budget: 2}", unsure, "", run)
	}
}

func TestRequestsThatAlwaysTimeOutAreNoOverload(t *testing.T) {
	slow := sim.Service{Workers: 1000, Time: 300 * ms, Routes: map[string]sim.Service{"health": {Workers: 10, Time: ms}}}
	config := sim.Config{Service: slow, Timeout: 200 * ms, Mix: []string{sim.Request, sim.Request, sim.Request, "health"}}
	expect(t, "protects: {request: health}", unsure, "no overload", sim.Run(config, steady(20, 2*time.Second), steady(100, 4*time.Second)))
}

func TestAQueueThatCallersLeave(t *testing.T) {
	run := func(s sim.Service, after time.Duration, staying float64) *history.Run {
		return sim.Run(sim.Config{Service: s}, steady(40, 3*time.Second), sim.Phase{Rate: 600, Duration: 6 * time.Second, Poisson: true, Abandon: after, Staying: staying})
	}
	for _, cancels := range []bool{false, true} {
		for _, after := range []time.Duration{10 * ms, 50 * ms} {
			bounded := run(sim.Service{Workers: 4, Queue: 20, Time: 20 * ms, Cancels: cancels}, after, 0.7)
			expect(t, "queue_bounded", pass, "", bounded)
			expect(t, "rejections_fast", pass, "", bounded)
		}
	}
	// Only those who leave keep these from growing.
	open := sim.Service{Workers: 4, Queue: sim.Unlimited, Time: 20 * ms, Cancels: true}
	expect(t, "queue_bounded", unsure, "were abandoned", run(sim.Service{Replicas: []sim.Service{open, {Workers: 4, Queue: 4, Time: 20 * ms}}}, 200*ms, 0.5))
	open.Limiter = sim.Limiter{Rate: 260, Burst: 10}
	expect(t, "queue_bounded", unsure, "were abandoned", run(open, 200*ms, 0.5))

	// Its slow rejections come once their callers have left.
	twoWays := sim.Service{Workers: 4, Queue: 4, Time: 20 * ms, SlowRejections: 0.2, RejectionTime: 300 * ms}
	expect(t, "rejections_fast", unsure, "rejected later", run(twoWays, 45*ms, 0.01))
}

func TestAPoolThatAbandonedRequestsFill(t *testing.T) {
	run := func(c sim.Client, abandon, timeout time.Duration) *history.Run {
		c.Takes, c.Timeout, c.Retries, c.Backoff = 2*ms, 100*ms, 2, 400*ms
		config, hang := caller(c), outage("hang", 100, 6*time.Second)
		config.Timeout, hang.Abandon = timeout, abandon
		return sim.Run(config, steady(100, 2*time.Second), hang)
	}
	const opens, trials = "breaker: {proxy: db, opens_within: 1s}", "breaker: {proxy: db, max_trials: 3}"
	expect(t, opens, unsure, "not seen free", run(sim.Client{Bulkhead: 2}, 80*ms, 0))
	expect(t, trials, unsure, "never stopped", run(sim.Client{Bulkhead: 2}, 80*ms, 0))
	expect(t, trials, unsure, "never stopped", run(sim.Client{Bulkhead: 2}, 0, 150*ms))
	expect(t, opens, pass, "", run(sim.Client{Breaker: sim.Breaker{Failures: 5, Cooldown: time.Second}}, 80*ms, 0))
}

func TestWorkersThatABlackHoleKeepsUnseen(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 500ms}"
	left, slowNo := fate{outcome: history.Abandoned, took: 200 * ms}, every(100, fate{outcome: history.Rejected, took: 100 * ms}, rejected)
	tell(t,
		story{"their callers left", check, unsure, "we hung up", []act{calm, {fault: "blackhole", each: func(i int, at time.Duration) fate {
			return until(40*ms, left, slowNo(i, at))(i, at)
		}}}},
		story{"their callers timed out in the phase before", check, unsure, "stuck workers", []act{
			calm, {name: "first", fault: "blackhole", each: until(40*ms, timedOut, rejected)}, {fault: "blackhole", each: slowNo},
		}},
	)
}

func TestRetriesThatABreakerHoldsBack(t *testing.T) {
	const check = "retries: {proxy: db, max: 2}"
	run := func(c sim.Client, phases ...sim.Phase) *history.Run {
		c.Breaker = sim.Breaker{Failures: 8, Cooldown: 600 * ms}
		config := caller(c)
		config.Correlate = true
		return sim.Run(config, append([]sim.Phase{steady(50, 2*time.Second)}, phases...)...)
	}
	down := outage("status", 50, 5*time.Second)
	expect(t, check, pass, "at most 1 call", run(sim.Client{}, down))
	expect(t, check, unsure, "used up its attempts", run(sim.Client{Retries: 9}, down, down))
	expect(t, check, unsure, "used up its attempts", run(sim.Client{Retries: 1, Backoff: 300 * ms}, down))
}

func TestAFarService(t *testing.T) {
	far := func(c sim.Client, seed uint64) sim.Config {
		config := caller(c)
		config.Network, config.Jitter, config.Seed, config.Correlate = 70*ms, 5*ms, seed, true
		return config
	}
	const opens = "breaker: {proxy: db, opens_within: 1s}"
	expect(t, opens, pass, "", sim.Run(far(sim.Client{Breaker: sim.Breaker{Failures: 5, Cooldown: time.Second}}, 1), outage("status", 100, 5*time.Second)))

	hang := outage("hang", 200, 6*time.Second)
	hang.Poisson = true
	for seed := range uint64(5) {
		pool := far(sim.Client{Takes: 2 * ms, Timeout: 200 * ms, Retries: 2, Backoff: 500 * ms, Bulkhead: 3}, seed)
		run := sim.Run(pool, steady(200, 2*time.Second), hang)
		expect(t, opens, unsure, "not seen free", run)
	}

	// Callers leave while the answers of its cache are on their way, which is not while they wait in a queue.
	cached := far(sim.Client{Takes: 2 * ms}, 1)
	cached.Service.Cache = 0.5
	expect(t, "drops_abandoned: {proxy: db, within: 100ms}", unsure, "might have anyway", sim.Run(cached, sim.Phase{Rate: 50, Duration: 3 * time.Second, Abandon: 50 * ms}))

	// Our stall makes some answers seem to have taken less than the network does.
	stalled := sim.Config{Service: sim.Service{Workers: 2, Time: 20 * ms}, Network: 80 * ms, Stalls: []history.Span{{From: 6000 * ms, To: 6250 * ms}}}
	expect(t, "concurrency_limit: {max: 2}", unsure, "", surge(stalled, 300))
}

func TestErrorsThatComeAnywayAreNotCutByASignal(t *testing.T) {
	const check = "drains: {service: api, within: 5s}"
	// About one request in 200 outlasts our timeout, and those are many of the ones in flight.
	service := sim.Service{Workers: 1000, Time: 200 * ms, Spread: sim.Exponential}
	fails := map[bool][]string{}
	for seed := range uint64(10) {
		for _, waits := range []bool{true, false} {
			config := sim.Config{Service: service, Timeout: 1060 * ms, Seed: seed, Shutdown: sim.Shutdown{Waits: waits}}
			run := sim.Run(config, steady(300, 8*time.Second), sim.Phase{Duration: 6 * time.Second, Signal: true, Checks: []string{check}})
			if r := judgeIn(run, 1)[0]; r.Verdict == fail {
				fails[waits] = append(fails[waits], r.Message)
			}
		}
	}
	if len(fails[true]) > 0 || len(fails[false]) < 10 {
		t.Errorf("fails of a service that drains: %q; of one that does not: %q", fails[true], fails[false])
	}
}

func TestABacklogThatADrainHides(t *testing.T) {
	const check = "recovers: {within: 500ms, baseline: calm}"
	run := func(s sim.Service) *history.Run {
		return sim.Run(sim.Config{Service: s, Timeout: time.Minute},
			sim.Phase{Name: "calm", Rate: 30, Duration: 2 * time.Second}, sim.Phase{Rate: 300, Duration: 3 * time.Second, Drain: true}, steady(30, 4*time.Second))
	}
	expect(t, check, unsure, "Leave out drain", run(unbounded))
	expect(t, check, pass, "", run(textbook))
}

func TestWhoseTimeoutItWas(t *testing.T) {
	patient := sim.Service{Workers: 2, Queue: sim.Unlimited, Time: 20 * ms, Deadline: 1900 * ms}
	run := sim.Run(sim.Config{Service: patient}, steady(20, 2*time.Second), steady(300, 10*time.Second))
	expect(t, "queue_bounded", pass, "", run)
	run.GRPC = run.Requests
	expect(t, "queue_bounded", unsure, "deadline that we sent", run)
	run.GRPC, run.Target = nil, "grpc://127.0.0.1:50051"
	expect(t, "queue_bounded", unsure, "deadline that we sent", run)

	run = play(calm, act{each: every(10, local, fate{outcome: history.Timeout, took: 300 * ms})})
	run.Timeouts = map[string]time.Duration{"work": 300 * ms}
	expect(t, "rejections_fast", fail, "waited 300ms", run)
}

func TestOtherWaysToTurnRequestsAway(t *testing.T) {
	full := slots(8, always(fate{took: 99 * ms}))
	tell(t,
		story{"by a fallback", "queue_bounded", unsure, "under rejected in place of degraded", []act{calm, {rate: 300, each: func(i int, at time.Duration) fate {
			if f := full(i, at); f.outcome != history.Rejected {
				return f
			}
			return fallback
		}}}},
		story{"by a timeout before a swamped backend", "rejections_fast", fail, "500ms at p99", []act{calm, {rate: 300, length: 6 * time.Second, each: func(i int, _ time.Duration) fate {
			if i < 100 {
				return fate{took: time.Duration(i+1) * 5 * ms}
			}
			return fate{outcome: history.Rejected, took: 500 * ms}
		}}}},
	)
}
