package assert_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// In these a fault of ours, or another mix of requests, does what the defence would have done, or undoes it.

// local is a request that makes no call.
var local = fate{request: "local", took: ms}

func withFault(run *history.Run, phase int, proxy, kind string) *history.Run {
	run.Phases[phase].Faults = append(run.Phases[phase].Faults, history.Fault{Proxy: proxy, Kind: kind, Text: kind, Share: 1})
	run.Phases[phase].Traffic[proxy].Faulted++
	return run
}

func TestRejectionsThatADependencyCauses(t *testing.T) {
	served := fate{took: 100 * ms, calls: []call{{took: 99 * ms, spared: true}}}
	passedOn := fate{outcome: history.Rejected, took: 2 * ms, calls: []call{{took: ms}}}
	slowed := func() func(int, time.Duration) fate {
		return slots(8, always(fate{took: 100 * ms, calls: []call{{took: 99 * ms}}}))
	}
	theirs := func(each func(int, time.Duration) fate) func(int, time.Duration) fate {
		return func(i int, at time.Duration) fate {
			if f := each(i, at); f.outcome != history.Rejected {
				return f
			}
			return passedOn
		}
	}
	own := slots(8, func(i int, _ time.Duration) fate { return every(50, passedOn, served)(i/3, 0) })
	twoRoutes := act{name: "calm", rate: 40, each: every(2, local, healthy)}
	for _, check := range []string{"queue_bounded", "rejections_fast"} {
		tell(t,
			story{"half of the calls fail", check, unsure, "passed on the failures of db", []act{calm, {rate: 300, fault: "status", share: 0.5, each: every(2, passedOn, served)}}},
			story{"a few fail, and it has a limit", check, pass, "", []act{calm, {rate: 300, fault: "status", share: 0.02, each: own}}},
			story{"the limit is our bottleneck's", check, unsure, "passed on the failures of db", []act{calm, {rate: 300, fault: "bottleneck", each: theirs(slowed())}}},
			story{"the limit is its own, before a bottleneck", check, pass, "", []act{calm, {rate: 300, fault: "bottleneck", each: slowed()}}},
			story{"one route fails with its calls", check, unsure, "passed on the failures of db", []act{twoRoutes, {rate: 300, fault: "status", each: every(10, local, passedOn)}}},
			story{"one route's breaker is open", check, unsure, "no longer served at all", []act{twoRoutes, {rate: 300, fault: "hang", each: func(i int, at time.Duration) fate {
				return every(10, local, until(20*ms, hangs(history.Rejected, 100*ms, 100*ms), rejected)(i, at))(i, at)
			}}}},
		)
	}
}

func TestRetriesThatEndWhenCallersLeave(t *testing.T) {
	config, down := caller(sim.Client{Retries: 9, Backoff: 200 * ms, Cancels: true}), outage("status", 30, 4*time.Second)
	config.Correlate, down.Abandon = true, 300*ms
	run := sim.Run(config, steady(30, 2*time.Second), down)
	expect(t, "retries: {proxy: db, max: 3}", unsure, "what ended their retries", run)
	expect(t, "retries: {proxy: db, budget: 3}", unsure, "what ended their retries", run)
}

func TestABreakerUnderAnotherMix(t *testing.T) {
	const opens, closes = "breaker: {proxy: db, opens_within: 1s}", "breaker: {proxy: db, closes_within: 1s}"
	mostlyCalls := act{name: "calm", each: every(10, local, healthy)}
	open := func(every10th bool) act {
		return act{name: "outage", fault: "status", each: func(i int, at time.Duration) fate {
			if every10th && i%10 == 0 || !every10th && i%2 == 0 {
				return local
			}
			return until(200*ms, attempts(), fallback)(i, at)
		}}
	}
	tell(t,
		story{"fewer of those that call", opens, unsure, "mix of requests changed", []act{mostlyCalls, {fault: "status", each: every(13, attempts(), local)}}},
		story{"it opens in any mix", opens, pass, "", []act{mostlyCalls, open(false)}},
		story{"it closes, but fewer call", closes, unsure, "mix of requests changed", []act{mostlyCalls, open(true), {each: every(5, healthy, local)}}},
	)
}

func TestRecoveryUnderAnotherMix(t *testing.T) {
	const check = "recovers: {within: 500ms, baseline: calm}"
	slow := fate{took: 100 * ms, calls: healthy.calls}
	base, down := act{name: "calm", each: every(5, slow, local)}, act{name: "outage", fault: "status", each: always(attempts())}
	tell(t,
		story{"the request that was down is not sent", check, unsure, "request work was not sent", []act{base, down, {each: always(local)}}},
		story{"more of the slow request", check, pass, "work: from 500ms on", []act{base, down, {each: every(5, local, slow)}}},
		story{"the rare one stays down", check, fail, "request work was still down", []act{base, down, {each: every(40, fallback, local)}}},
	)
	if r := expect(t, check, fail, "still down", play(calm, down, act{fault: "status", each: always(attempts())})); !strings.Contains(r.Advice, "more faults than the baseline") {
		t.Error(r.Advice)
	}
}

func TestAFaultOnTheTarget(t *testing.T) {
	const opens, connects = "breaker: {proxy: db, opens_within: 1s}", "gives_up: {proxy: db, within: 1s}"
	expect(t, opens, unsure, "kept requests from the service", withFault(play(calm, act{fault: "status", each: every(20, attempts(), rejected)}), 1, history.Target, "status"))
	delayed := fate{outcome: history.Degraded, took: 200 * ms}
	expect(t, opens, unsure, "fault on target counts", withFault(play(calm, act{fault: "status", each: until(100*ms, attempts(), delayed)}), 1, history.Target, "latency"))

	// An earlier fault has opened its breaker, so none of these waits is for a connect.
	opened, gone := act{name: "outage", fault: "status", each: until(100*ms, attempts(), delayed)}, act{fault: "blackhole", each: always(delayed)}
	expect(t, connects, unsure, "no request is known to have waited", withFault(play(calm, opened, gone), 2, history.Target, "latency"))
	expect(t, connects, unsure, "no request is known to have waited", play(act{name: "calm", each: always(fate{took: 205 * ms, calls: healthy.calls})}, opened, gone))
	expect(t, connects, pass, "", play(calm, opened, gone))

	stuck := act{name: "stuck", rate: 40, length: time.Second, fault: "target:hang", each: always(fate{outcome: history.Timeout, took: 10 * time.Second})}
	expect(t, "queue_bounded: {max_held: 12}", unsure, "", play(stuck, act{rate: 300, each: slots(10, always(fate{took: 100 * ms}))}))
}

func TestCallsThatTheNextPhaseHoldsUp(t *testing.T) {
	gone := act{name: "gone", fault: "blackhole", each: until(2700*ms, fate{outcome: history.Degraded, took: 300 * ms}, timedOut)}
	for next, want := range map[string]string{"target:hang": "may have held them up", "target:latency": "timed out"} {
		run := play(calm, gone, act{fault: next, each: always(timedOut)})
		run.Phases[1].Checks = []string{"gives_up: {proxy: db, within: 500ms}"}
		if r := judgeIn(run, 1)[0]; (r.Verdict == fail) != (next == "target:latency") || !strings.Contains(r.Message, want) {
			t.Errorf("before %s: %s: %s", next, r.Verdict, r.Message)
		}
	}
}

func TestAFaultThatBeginsWithASignal(t *testing.T) {
	const check = "drains: {service: api, within: 1s}"
	config := caller(sim.Client{Takes: 2 * ms})
	config.Service.Time, config.Shutdown = 300*ms, sim.Shutdown{Waits: true}
	stop := sim.Phase{Duration: 2 * time.Second, Signal: true, Fault: "status"}
	expect(t, check, unsure, "may not be the doing of TERM", sim.Run(config, steady(50, 2*time.Second), stop))
	config.Shutdown.Waits = false
	stop.Fault = ""
	expect(t, check, fail, "and perhaps", sim.Run(config, steady(20, 2*time.Second), stop))
}

func TestABurstThatTakesNoTime(t *testing.T) {
	run := sim.Run(sim.Config{Service: textbook}, sim.Phase{Name: "calm", Rate: 30, Duration: 2 * time.Second}, sim.Phase{Burst: 100}, steady(30, 3*time.Second))
	expect(t, "recovers: {within: 1s, baseline: calm}", pass, "", run)
}

func TestWhatAnEarlierPhaseLeft(t *testing.T) {
	standing := sim.Run(sim.Config{Service: unbounded, Timeout: time.Minute}, steady(20, 2*time.Second), sim.Phase{Burst: 150}, steady(100, 4*time.Second))
	expect(t, "queue_bounded", unsure, "that had to wait", standing)
	expect(t, "breaker: {proxy: db, opens_within: 1s}", unsure, "an earlier fault", play(calm, act{fault: "status", each: always(rejected)}))
}

func TestRejectionsThatAreItsTimeoutOnASlowDependency(t *testing.T) {
	run := func(c sim.Client, s sim.Service) *history.Run {
		c.Takes, c.Fallback = 5*ms, history.Rejected
		s.Time, s.Client = ms, &c
		s.Routes = map[string]sim.Service{"health": {Workers: 10, Time: ms}}
		return sim.Run(sim.Config{Service: s, Mix: []string{sim.Request, sim.Request, "health"}}, steady(30, 2*time.Second), outage("hang", 300, 4*time.Second))
	}
	expect(t, "protects: {request: health}", unsure, "no overload", run(sim.Client{Timeout: 100 * ms}, sim.Service{Workers: 1000}))
	expect(t, "protects: {request: health}", pass, "", run(sim.Client{Timeout: 500 * ms}, sim.Service{Workers: 10}))

	inTime, late := fate{took: 80 * ms, calls: []call{{took: 79 * ms}}}, fate{outcome: history.Rejected, took: 100 * ms, calls: []call{{took: 99 * ms}}}
	for _, check := range []string{"queue_bounded", "concurrency_limit: {proxy: db, max: 40}"} {
		expect(t, check, unsure, "passed on the failures of db", play(calm, act{rate: 300, fault: "latency", each: every(2, late, inTime)}))
	}
}

func TestABulkheadUnderAHang(t *testing.T) {
	const check = "concurrency_limit: {proxy: db, max: 10}"
	run := func(c sim.Client, limiter sim.Limiter) *history.Run {
		c.Takes, c.Timeout = 2*ms, 500*ms
		config := caller(c)
		config.Service.Limiter = limiter
		return sim.Run(config, steady(10, 2*time.Second), outage("hang", 100, 4*time.Second))
	}
	full := func(int, time.Duration) fate { return hangs(history.Failed, 500*ms, 499*ms) }
	expect(t, check, pass, "at most 10 calls", play(calm, act{rate: 200, fault: "hang", each: slots(10, full)}))
	expect(t, check, fail, "over the max", run(sim.Client{}, sim.Limiter{}))
	expect(t, check, unsure, "", run(sim.Client{}, sim.Limiter{Rate: 15, Burst: 1}))
}

func TestAnotherDependencyOrASignal(t *testing.T) {
	const opens, connects = "breaker: {proxy: db, opens_within: 1s}", "gives_up: {proxy: db, within: 500ms}"
	other := func(run *history.Run, phases ...int) *history.Run {
		for _, i := range phases {
			run.Phases[i].Traffic["cache"] = &history.Traffic{Calls: 1}
			withFault(run, i, "cache", "hang")
		}
		return run
	}
	few, gone := act{fault: "status", each: every(20, attempts(), fallback)}, act{fault: "blackhole", each: always(fate{outcome: history.Degraded, took: 200 * ms})}
	expect(t, opens, unsure, "the fault on cache may be why", other(play(calm, few), 1))
	expect(t, connects, unsure, "the fault on cache may be why", other(play(calm, gone), 1))
	expect(t, opens, pass, "", other(play(calm, few), 0, 1))
	expect(t, opens, fail, "still got", other(play(calm, act{fault: "status", each: always(attempts())}), 1))

	const trials = "breaker: {proxy: db, max_trials: 1}"
	rare := act{fault: "hang", length: 6 * time.Second, each: every(60, hangs(history.Degraded, 200*ms, 199*ms), fallback)}
	expect(t, trials, pass, "", play(calm, rare))
	expect(t, trials, unsure, "the fault on cache may be why", other(play(calm, rare), 1))

	stopped := play(calm, act{fault: "status", each: until(100*ms, attempts(), fate{outcome: history.Refused, took: ms})})
	stopped.Signals = []history.Signal{{Phase: 1, Service: "api", Name: "TERM"}}
	expect(t, opens, unsure, "TERM to api may be why", stopped)

	expect(t, opens, unsure, "need not have opened", play(calm, act{fault: "status", share: 0.1, each: every(10, attempts(), healthy)}))
	expect(t, "gives_up: {proxy: db, within: 500ms}", unsure, "closes calls too",
		withFault(play(act{fault: "hang", each: always(hangs(history.Failed, 10*ms, 9*ms))}), 0, "db", "truncate"))
}

func TestCallsThatShareAConnection(t *testing.T) {
	run := func(shared bool) *history.Run {
		run := play(calm, act{fault: "hang", each: func(i int, _ time.Duration) fate {
			if f := (fate{took: time.Duration(i) * 5 * ms}); i > 0 {
				return f
			}
			return fate{took: ms, calls: []call{{took: forever, hung: true}}}
		}})
		run.Proxies[0].HTTP, run.Phases[0].Traffic["db"].HTTP2 = false, shared
		return run
	}
	const limit = "concurrency_limit: {proxy: db, max: 4}"
	expect(t, limit, pass, "1 connection", run(false))
	for _, check := range []string{limit, "gives_up: {proxy: db, within: 500ms}", "breaker: {proxy: db, opens_within: 1s}", "retries: {proxy: db, max: 3}"} {
		expect(t, check, unsure, "protocol: http", run(true))
	}
}

func TestARequestThatMakesManyCalls(t *testing.T) {
	const opens = "breaker: {proxy: db, opens_within: 1s}"
	many := fate{took: 5 * ms, calls: slices.Repeat([]call{{took: ms}}, 12)}
	first := fate{outcome: history.Failed, took: 2 * ms, calls: many.calls[:1]}
	tell(t,
		story{"it stops at the first error", opens, unsure, "stops at the first that fails", []act{{name: "calm", each: always(many)}, {fault: "status", each: always(first)}}},
		story{"behind a cache", opens, unsure, "stops at the first that fails", []act{{name: "calm", each: every(5, many, fate{took: ms})}, {fault: "status", each: every(5, first, fate{took: ms})}}},
		story{"it has a breaker", opens, pass, "", []act{{name: "calm", each: always(many)}, {fault: "status", each: until(100*ms, first, fallback)}}},
		story{"none is a retry", "retries: {proxy: db, max: 3}", fail, "even when all is well", []act{{name: "calm", each: always(many)}, {fault: "status", each: always(fate{outcome: history.Failed, took: 5 * ms, calls: many.calls})}}},
	)
}

func TestHealthChecksAreNoCallsOfRequests(t *testing.T) {
	// Each tenth request stands in for a moment at which the service checks its dependency.
	checking := func(took time.Duration, hung bool, each fate) func(int, time.Duration) fate {
		both := each
		both.calls = append(slices.Clone(each.calls), call{took: took, hung: hung, own: true})
		return every(10, both, each)
	}
	const givesUp = "gives_up: {proxy: db, within: 500ms}"
	well := act{name: "calm", each: checking(ms, false, healthy)}
	tell(t,
		story{"only they time out", givesUp, unsure, "no request was seen to make one", []act{well, {fault: "hang", each: checking(150*ms, true, rejected)}}},
		story{"beside a page that is slow anyway", givesUp, unsure, "no request was seen to make one", []act{
			{name: "calm", each: checking(ms, false, fate{took: 100 * ms})}, {fault: "hang", each: checking(150*ms, true, fate{took: 100 * ms})},
		}},
		story{"calls in the background time out", givesUp, pass, "", []act{well, {fault: "hang", each: always(fate{took: ms, noID: true, calls: []call{{took: 150 * ms, hung: true}}})}}},
		story{"only they do not", givesUp, unsure, "uncounted", []act{well, {fault: "hang", each: checking(2*time.Second, true, hangs(history.Degraded, 200*ms, 200*ms))}}},
		story{"a request's do not either", givesUp, fail, "still waiting", []act{well, {fault: "hang", each: until(50*ms, hangs(history.Timeout, timeout, forever), rejected)}}},
		story{"they are no retries", "retries: {proxy: db, max: 1}", unsure, "uncounted", []act{well, {fault: "status", each: checking(ms, false, attempts())}}},
		story{"nor over a budget", "retries: {proxy: db, budget: 1.02}", unsure, "uncounted", []act{well, {fault: "status", each: checking(ms, false, attempts())}}},
		story{"retries with no id are", "retries: {proxy: db, max: 1}", fail, "over the max", []act{well, {fault: "status", each: always(fate{outcome: history.Failed, took: 3 * ms, calls: []call{{took: ms}, {after: ms, took: ms, own: true}}})}}},
	)
}

func TestWhatATCPProxyTakesForACall(t *testing.T) {
	const givesUp = "gives_up: {proxy: db, within: 500ms}"
	tcp := func(each fate, change func(*history.Traffic)) *history.Run {
		run := play(act{fault: "hang", each: always(each)})
		run.Proxies[0].HTTP, run.Proxies[0].Correlate = false, ""
		change(run.Phases[0].Traffic["db"])
		return run
	}
	closes := hangs(history.Failed, 300*ms, 300*ms)
	expect(t, givesUp, unsure, "logging in", tcp(closes, func(t *history.Traffic) { t.Handshakes = t.Abandoned.Count() }))
	expect(t, givesUp, pass, "", tcp(closes, func(t *history.Traffic) { t.Handshakes = t.Abandoned.Count() - 1 }))
	expect(t, givesUp, fail, "it has a timeout", tcp(hangs(history.Failed, 300*ms, forever), func(*history.Traffic) {}))
	expect(t, "concurrency_limit: {proxy: db, max: 5}", fail, "refills a pool", tcp(closes, func(*history.Traffic) {}))
	expect(t, "retries: {proxy: db, max: 3}", unsure, "Use reset", tcp(closes, func(t *history.Traffic) { t.Calls, t.Bytes = 0, 100 }))
}

func TestAPoolWhoseCallersGiveUpWaiting(t *testing.T) {
	// Five places and a wait of up to 500ms for one. The latency is lifted as the load ends, so the last requests are quick.
	free := make([]time.Duration, 5)
	each := func(i int, at time.Duration) fate {
		place := slices.Index(free, slices.Min(free))
		wait, took := max(free[place]-at, 0), 220*ms+time.Duration(i%5)*ms
		if wait > 500*ms {
			return fate{outcome: history.Failed, took: 500 * ms}
		}
		if at+wait > 3900*ms {
			took = 10 * ms
		}
		free[place] = at + wait + took
		return fate{took: wait + took, calls: []call{{after: wait, took: took - ms/10}}}
	}
	expect(t, "concurrency_limit: {proxy: db, max: 5}", pass, "", play(act{rate: 60, length: 4 * time.Second, each: each}))
}

func TestAPassSaysThatABreakerMayHideRetries(t *testing.T) {
	expect(t, "retries: {proxy: db, max: 2}", pass, "hides retries", play(calm, act{fault: "status", each: until(400*ms, attempts(), fallback)}))
}

// withOther puts a fault on a second http dependency in the last phase, which that many calls met.
func withOther(run *history.Run, f history.Fault, calls int64) *history.Run {
	last := run.Phases[len(run.Phases)-1]
	f.Proxy, run.Proxies = "stock", append(run.Proxies, history.Proxy{Name: "stock", HTTP: true})
	last.Faults, last.Traffic["stock"] = append(last.Faults, f), &history.Traffic{Calls: calls, Faulted: calls}
	return run
}

func TestAnotherDependencyCanEndTheCalls(t *testing.T) {
	const why = "the fault on stock may be why"
	down, flaky, slow := history.Fault{Kind: "status", Share: 1}, history.Fault{Kind: "status", Share: 0.5}, history.Fault{Kind: "latency", Share: 1, Varies: true}
	closes := func() *history.Run {
		return play(calm, act{fault: "hang", each: always(fate{outcome: history.Failed, took: 200 * ms, calls: []call{{took: 199 * ms, hung: true}}})})
	}
	expect(t, "gives_up: {proxy: db, within: 500ms}", unsure, why, withOther(closes(), down, 300))
	expect(t, "gives_up: {proxy: db, within: 500ms}", pass, "", withOther(closes(), flaky, 300))
	expect(t, "gives_up: {proxy: db, within: 500ms}", pass, "", withOther(closes(), slow, 300))
	tooSlow := withOther(closes(), slow, 300)
	tooSlow.Phases[1].Traffic["stock"].HungUp = 290
	expect(t, "gives_up: {proxy: db, within: 500ms}", unsure, why, tooSlow)
	expect(t, "gives_up: {proxy: db, within: 50ms}", fail, "", withOther(closes(), down, 300))
	expect(t, "gives_up: {proxy: db, within: 500ms}", unsure, "no further than the fault on db", edited(func(run *history.Run) {
		withOther(run, down, 0).Phases[0].Traffic["stock"] = &history.Traffic{Calls: 300}
	}, calm, act{fault: "hang", each: always(healthy)}))

	tries := func(gaps ...time.Duration) *history.Run {
		return play(calm, act{fault: "status", each: always(attempts(gaps...))})
	}
	expect(t, "retries: {proxy: db, max: 4}", unsure, why, withOther(tries(20*ms, 20*ms), down, 300))
	expect(t, "retries: {proxy: db, max: 4}", pass, "", withOther(tries(20*ms, 20*ms), flaky, 300))
	expect(t, "retries: {proxy: db, budget: 1.2}", unsure, why, withOther(tries(), flaky, 300))

	spread := func() *history.Run {
		random := rand.New(rand.NewPCG(1, 2))
		return play(calm, act{fault: "status", each: func(int, time.Duration) fate { return attempts(100*ms + time.Duration(random.Int64N(int64(80*ms)))) }})
	}
	expect(t, "retries: {proxy: db, jitter: true}", unsure, why, withOther(spread(), slow, 600))
	expect(t, "retries: {proxy: db, jitter: true}", pass, "", withOther(spread(), slow, 300))
}

func TestEachOfSeveralFaultsMustBeMet(t *testing.T) {
	for met, want := range map[string]assert.Verdict{"latency": unsure, "latency hang": pass} {
		run := withFault(play(act{fault: "latency", each: always(healthy)}), 0, "db", "hang")
		run.Phases[0].Traffic["db"].Met = strings.Fields(met)
		expect(t, "ok.share >= 99%", want, "", run)
	}
}

func TestSeveralFaultsOnOneDependency(t *testing.T) {
	beside := func(f history.Fault, acts ...act) *history.Run {
		f.Proxy = "db"
		return edited(func(run *history.Run) { run.Phases[1].Faults = append(run.Phases[1].Faults, f) }, acts...)
	}
	closes := act{fault: "hang", each: always(hangs(history.Failed, 200*ms, 200*ms))}
	expect(t, "gives_up: {proxy: db, within: 500ms}", unsure, "closes calls too", beside(history.Fault{Kind: "status", Share: 1, Path: "/b"}, calm, closes))
	expect(t, "gives_up: {proxy: db, within: 500ms}", pass, "", beside(history.Fault{Kind: "status", Share: 0.3}, calm, closes))

	for hungUp, want := range map[int64]assert.Verdict{0: pass, 300: unsure} {
		slow := history.Fault{Kind: "latency", Share: 1, Path: "/b"}
		run := beside(slow, calm, closes)
		run.Phases[1].Traffic["db"].HungUp = 300 + hungUp
		expect(t, "gives_up: {proxy: db, within: 500ms}", want, "", run)
		run = beside(slow, calm, act{fault: "status", each: always(attempts(20 * ms))})
		run.Phases[1].Traffic["db"].HungUp = hungUp
		expect(t, "retries: {proxy: db, max: 3}", want, "at most 2 calls", run)
	}

	// It retries each 503, and nothing else.
	some := act{fault: "status", each: every(10, attempts(20*ms), attempts())}
	expect(t, "retries: {proxy: db, budget: 1.2}", unsure, "in one way", beside(history.Fault{Kind: "status", Share: 0.1}, calm, some))
}

func TestARetryAfterSetsTheGaps(t *testing.T) {
	for gap, want := range map[time.Duration]assert.Verdict{500 * ms: unsure, 100 * ms: fail} {
		asked := edited(func(run *history.Run) { run.Phases[1].Faults[0].RetryAfter = 500 * ms }, calm, act{length: 5 * time.Second, fault: "status", each: always(attempts(gap, gap))})
		expect(t, "retries: {proxy: db, backoff: true}", want, "did not grow", asked)
	}
}

func TestABlackHoleThatNoConnectMayHaveMet(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 500ms}"
	works := act{name: "calm", each: always(fate{took: 230 * ms, calls: []call{{after: 80 * ms, took: 150 * ms}}})}
	after := func(resets int64, took time.Duration) *history.Run {
		return edited(func(run *history.Run) {
			run.Phases[0].Traffic["db"].Faulted, run.Phases[1].Faults[0].Connect = resets, true
		}, works, act{fault: "blackhole", each: always(fate{outcome: history.Rejected, took: took})})
	}
	expect(t, check, unsure, "no request is known to have waited", after(2, 80*ms))
	expect(t, check, pass, "", after(0, 80*ms))
	expect(t, check, pass, "", after(2, 180*ms))
	expect(t, check, unsure, "may have opened a breaker", after(7, 180*ms))
	expect(t, "gives_up: {proxy: db, within: 100ms}", fail, "that a request takes anyway", after(0, 130*ms))

	cached := func(i int, at time.Duration) fate {
		if i == 0 {
			return healthy
		}
		return every(20, fate{took: 300 * ms}, fate{took: 5 * ms})(i, at)
	}
	expect(t, check, unsure, "hardly called db", play(act{name: "calm", each: cached}, act{fault: "blackhole", each: every(20, fate{took: 300 * ms}, fate{took: 5 * ms})}))
}

func TestRetriesAtTwoLayers(t *testing.T) {
	nested := act{length: 5 * time.Second, fault: "status", each: always(attempts(30*ms, 100*ms, 30*ms, 200*ms, 30*ms))}
	expect(t, "retries: {proxy: db, backoff: true}", unsure, "two layers", play(calm, nested))
}
