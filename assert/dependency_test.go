package assert_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func hangs(outcome history.Outcome, took, callTook time.Duration) fate {
	return fate{outcome: outcome, took: took, calls: []call{{took: callTook, hung: true}}}
}

func TestGivesUp(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 500ms}"
	gaveUp := fate{outcome: history.Degraded, took: 300 * ms}
	tell(t,
		story{"a response timeout", check, pass, "within 300ms", []act{{fault: "hang", each: always(hangs(history.Degraded, 300*ms, 300*ms))}}},
		story{"too long a timeout", check, fail, "waited over 500ms", []act{{fault: "hang", each: always(hangs(history.Degraded, 700*ms, 700*ms))}}},
		story{"answers but leaves the call open", check, fail, "still waiting", []act{{fault: "hang", each: always(hangs(history.Degraded, 300*ms, forever))}}},
		story{"a few stuck workers behind fast rejections", check, fail, "still waiting", []act{{fault: "hang", each: until(20*ms, hangs(history.Timeout, timeout, forever), rejected)}}},
		story{"only our timeout ends its calls", check, fail, "up to 2s", []act{{fault: "hang", each: until(20*ms, hangs(history.Timeout, timeout, timeout), hangs(history.Timeout, timeout, 10*ms))}}},
		story{"one a little late", check, unsure, "a little over", []act{{fault: "hang", each: every(1000, hangs(history.Degraded, 600*ms, 600*ms), hangs(history.Degraded, 300*ms, 300*ms))}}},
		story{"wired past the proxy", check, unsure, "wired past", []act{{fault: "hang", each: always(fate{took: ms})}}},

		story{"a connect timeout", check, pass, "within 300ms", []act{calm, {fault: "blackhole", each: always(gaveUp)}}},
		story{"no connect timeout", check, fail, "connect timeout", []act{calm, {fault: "blackhole", each: always(timedOut)}}},
		story{"two stuck connects behind fast rejections", check, fail, "2 timed out", []act{calm, {fault: "blackhole", each: until(20*ms, timedOut, rejected)}}},
		story{"requests that never call it", check, unsure, "none seems to have called", []act{calm, {fault: "blackhole", each: always(fate{took: 5 * ms})}}},
		story{"an open breaker never connects", check, unsure, "open breaker", []act{calm, {fault: "blackhole", each: always(rejected)}}},
		story{"workers still stuck from a hang", check, unsure, "stuck workers", []act{
			calm, {name: "hang", fault: "hang", each: until(80*ms, hangs(history.Timeout, timeout, forever), rejected)},
			{fault: "blackhole", each: every(100, fate{outcome: history.Rejected, took: 100 * ms}, rejected)},
		}},
		story{"no traffic before the black hole", check, unsure, "calm phase first", []act{{fault: "blackhole", each: always(gaveUp)}}},
	)
}

// attempts is a request that fails after a call, and one more after each gap.
func attempts(gaps ...time.Duration) fate {
	f := fate{outcome: history.Failed, calls: []call{{took: ms}}}
	for _, gap := range gaps {
		f.took += gap
		f.calls = append(f.calls, call{after: f.took, took: ms})
	}
	f.took += 2 * ms
	return f
}

func TestRetries(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	upTo := func(d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }
	jittered := func(first, second time.Duration) []act {
		return failing(func(int, time.Duration) fate { return attempts(upTo(first), upTo(second)) })
	}
	// One request in five is a payment.
	mix := func(pay, rest fate) []act { pay.request = "pay"; return failing(every(5, pay, rest)) }
	background := func(gaps ...time.Duration) fate { f := attempts(gaps...); f.took = 2 * ms; return f }
	const three, backoff, jitter = "retries: {proxy: db, max: 3}", "retries: {proxy: db, backoff: true}", "retries: {proxy: db, jitter: true}"
	tell(t,
		story{"three calls", three, pass, "at most 3", failing(always(attempts(ms, ms)))},
		story{"four calls for one request", three, fail, "4 calls", failing(every(100, attempts(ms, ms, ms), attempts()))},
		story{"three on average", three, pass, "on average", failing(always(noID(attempts(ms, ms))))},
		story{"four on average", three, fail, "4 calls", failing(always(noID(attempts(ms, ms, ms))))},
		story{"nothing failed", three, unsure, "nothing made", []act{{fault: "latency", each: always(healthy)}}},
		story{"few calls fail", three, unsure, "share", []act{{fault: "status", share: 0.05, each: every(20, attempts(ms), healthy)}}},
		story{"never seen to stop", three, unsure, "timed out", []act{{fault: "hang", each: always(hangs(history.Timeout, timeout, forever))}}},
		story{"for ever, in the background", three, unsure, "background", []act{{fault: "status", each: always(background(1400*ms, 1400*ms, 1400*ms))}}},
		story{"a few times in the background", three, pass, "at most 3", failing(always(background(100*ms, 200*ms)))},
		story{"another request's retries", "retries: {proxy: db, request: pay, max: 1}", pass, "at most 1", mix(attempts(), attempts(ms, ms))},
		story{"another request's backoff", "retries: {proxy: db, request: pay, backoff: true}", fail, "at once", mix(attempts(ms, ms), attempts(50*ms, 100*ms))},
		story{"no id from that request", "retries: {proxy: db, request: pay, max: 3}", unsure, "from pay", mix(noID(attempts(ms, ms, ms)), attempts())},

		story{"doubling", backoff, pass, "50ms to 100ms", failing(always(attempts(50*ms, 100*ms)))},
		story{"doubling with full jitter", backoff, pass, "grew", jittered(100*ms, 200*ms)},
		story{"constant", backoff, fail, "did not grow", failing(always(attempts(50*ms, 50*ms)))},
		story{"constant with full jitter", backoff, fail, "did not grow", jittered(100*ms, 100*ms)},
		story{"2ms is at once", backoff, fail, "at once", failing(always(attempts(2*ms, 2*ms)))},
		story{"5ms is a wait", backoff, fail, "did not grow", failing(always(attempts(5*ms, 5*ms)))},
		story{"at once", backoff, fail, "at once", failing(always(attempts(ms, ms)))},
		story{"one gap", backoff, unsure, "one gap", failing(always(attempts(50 * ms)))},
		story{"the id is not passed on", backoff, unsure, "carried X-Id", failing(always(noID(attempts(50*ms, 100*ms))))},

		story{"jitter", jitter, pass, "spread", jittered(100*ms, 200*ms)},
		story{"a tenth either way", jitter, pass, "spread", failing(func(int, time.Duration) fate { return attempts(450*ms + upTo(120*ms)) })},
		story{"a busy machine is no jitter", jitter, unsure, "busy machine", failing(func(int, time.Duration) fate {
			f := attempts(200*ms+upTo(100*ms), 200*ms+upTo(100*ms))
			f.lag = upTo(30 * ms)
			return f
		})},
		story{"a second loop with a fixed wait", backoff, unsure, "gaps did not grow", failing(every(4, attempts(100*ms, 100*ms), attempts(100*ms, 200*ms)))},
		story{"XOR for a power", backoff, fail, "fell from", failing(always(attempts(180*ms, ms, 60*ms, 360*ms)))},
		story{"lockstep", jitter, fail, "all alike", failing(always(attempts(50*ms, 100*ms)))},
		story{"a short wait, with just enough jitter", jitter, pass, "spread over", failing(func(int, time.Duration) fate { return attempts(20*ms + upTo(26*ms)) })},
		story{"the worst part decides", "retries: {proxy: db, max: 3, backoff: true, jitter: true}", fail, "all alike", failing(always(attempts(50*ms, 100*ms)))},
	)
}

func TestBreaker(t *testing.T) {
	const opens, closes = "breaker: {proxy: db, opens_within: 1s}", "breaker: {proxy: db, closes_within: 1s}"
	failed := attempts()
	opensAt := func(d time.Duration) act {
		return act{name: "outage", fault: "status", length: 6 * time.Second, each: func(i int, at time.Duration) fate {
			if at < d || i%100 == 0 {
				return failed
			}
			return fallback
		}}
	}
	slowly := fate{outcome: history.Degraded, took: 300 * ms}
	waitsForTrials := act{fault: "status", length: 6 * time.Second, each: func(i int, at time.Duration) fate {
		if i > 200 && i%200 > 160 {
			return slowly
		}
		return opensAt(500*ms).each(i, at)
	}}
	tell(t,
		story{"opens", opens, pass, "1% of its usual", []act{calm, opensAt(500 * ms)}},
		story{"opens late", opens, fail, "only later", []act{calm, opensAt(1400 * ms)}},
		story{"none", opens, fail, "still got 100% of its usual calls", []act{calm, opensAt(forever)}},
		story{"stuck workers make no calls either", opens, fail, "stuck", []act{calm, {fault: "hang", each: until(40*ms, hangs(history.Timeout, timeout, forever), rejected)}}},
		story{"nor does a small pool with a timeout", opens, fail, "stuck", []act{calm, {fault: "hang", each: every(25, hangs(history.Failed, time.Second, time.Second), rejected)}}},
		story{"nor one whose workers sleep between retries", opens, unsure, "not seen free", []act{calm, {fault: "status", each: every(40, attempts(500*ms, time.Second), rejected)}}},
		story{"callers retry while it is open", opens, fail, "give up at once", []act{calm, {fault: "status", each: until(500*ms, failed, slowly)}}},
		story{"callers wait for its trials", opens, unsure, "trial calls", []act{calm, waitsForTrials}},
		story{"but it closes all the same", closes, pass, "resumed", []act{calm, waitsForTrials, {each: always(healthy)}}},
		story{"it lets all through until one times out", "breaker: {proxy: db, opens_within: 2s}", pass, "", []act{calm, {fault: "hang", length: 8 * time.Second, each: func(i int, _ time.Duration) fate {
			if i%300 < 20 {
				return hangs(history.Failed, 200*ms, 200*ms)
			}
			return fallback
		}}}},
		story{"calls to a healthy path", opens, unsure, "no fault", []act{calm, {fault: "status", path: "/stock", each: func(i int, at time.Duration) fate {
			if i%2 == 0 {
				return fate{request: "other", took: 5 * ms, calls: []call{{took: ms, spared: true}}}
			}
			return until(500*ms, failed, fallback)(i, at)
		}}}},
		story{"too few requests", opens, unsure, "only 10", []act{calm, {rate: 5, fault: "status", each: until(500*ms, failed, fallback)}}},
		story{"closes", closes, pass, "resumed", []act{calm, opensAt(500 * ms), {each: until(800*ms, fallback, healthy)}}},
		story{"one shard stays open", closes, unsure, "to the end only", []act{calm, opensAt(500 * ms), {each: every(8, fallback, healthy)}}},
		story{"closes late", closes, fail, "stayed open", []act{calm, opensAt(500 * ms), {each: until(1600*ms, fallback, healthy)}}},
		story{"never opened", closes, unsure, "none to close: from 1.5s on, db still got 100%", []act{calm, opensAt(forever), {each: always(healthy)}}},
		story{"both", "breaker: {proxy: db, opens_within: 1s, closes_within: 1s}", fail, "stayed open", []act{calm, opensAt(500 * ms), {each: always(fallback)}}},
	)
}

func TestRecovers(t *testing.T) {
	const check = "recovers: {within: 1s, baseline: calm}"
	slow := fate{took: 800 * ms}
	after := func(each func(int, time.Duration) fate) []act {
		return []act{calm, {length: 4 * time.Second, each: each}}
	}
	tell(t,
		story{"in time", check, pass, "100% ok", after(until(900*ms, timedOut, healthy))},
		story{"a rare error", check, pass, "", []act{calm, {name: "outage", fault: "status", each: always(attempts())}, {rate: 200, length: 9 * time.Second, each: every(67, rejected, healthy)}}},
		story{"one connection stays dead", check, unsure, "all through", []act{calm, {name: "outage", fault: "status", each: always(attempts())}, {length: 9 * time.Second, each: every(100, timedOut, healthy)}}},
		story{"late", check, fail, "back only after", after(until(2*time.Second, timedOut, healthy))},
		story{"stays down", check, fail, "still down", after(always(timedOut))},
		story{"ok but slow", check, fail, "p50 7", after(always(slow))},
		story{"on its fallback", check, fail, "0% ok", after(always(fallback))},
		story{"one pause", check, unsure, "pause", after(func(i int, _ time.Duration) fate {
			if i/40 == 6 {
				return slow
			}
			return healthy
		})},
		story{"a broken baseline", check, unsure, "not calm", []act{{name: "calm", each: always(timedOut)}, {each: always(timedOut)}}},
		story{"a trigger that met nothing", check, unsure, "no traffic", []act{calm, {name: "outage", fault: "hang", each: always(fate{took: ms})}, {each: always(healthy)}}},
	)
}

func TestConcurrencyLimit(t *testing.T) {
	const atProxy, atGauge = "concurrency_limit: {max: 3, proxy: db}", "concurrency_limit: {max: 3, gauge: waiting}"
	other := slots(10, always(fate{took: 199 * ms}))
	calling := func(n int, took time.Duration) func(int, time.Duration) fate {
		return slots(n, always(fate{took: 59 * ms, calls: []call{{took: took}}}))
	}
	flat := func(v float64) func(time.Duration) float64 { return func(time.Duration) float64 { return v } }
	tell(t,
		story{"three", atProxy, pass, "at most 3", []act{{each: calling(3, 59*ms)}}},
		story{"four", atProxy, fail, "4 calls", []act{{each: calling(4, 59*ms)}}},
		story{"four for a moment", atProxy, unsure, "for a moment", []act{{each: calling(3, 61*ms)}}},
		story{"never pressed", atProxy, unsure, "never pressed", []act{calm}},
		story{"wired past the proxy", atProxy, unsure, "wired past", []act{{each: every(2, fate{took: 200 * ms}, rejected)}}},
		story{"saturated somewhere else", "concurrency_limit: {max: 5, proxy: db}", unsure, "not at this limit", []act{{each: calling(3, 15*ms)}}},
		story{"requests are held, but not by a limit", "concurrency_limit: {max: 5, proxy: db}", unsure, "never pressed", []act{{each: always(fate{took: 300 * ms, calls: []call{{took: 29 * ms}}})}}},
		story{"every other one is rejected", atProxy, unsure, "nothing ties that to this count", []act{{each: every(2, fate{took: 59 * ms, calls: []call{{took: 59 * ms}}}, rejected)}}},
		story{"another request is pressed", atProxy, unsure, "not at this limit", []act{{each: func(i int, at time.Duration) fate {
			if i%20 == 1 {
				return healthy
			}
			f := other(i, at)
			f.request = "other"
			return f
		}}}},
		story{"gauge at three", atGauge, pass, "peaked at 3", []act{{each: calling(3, ms), gauge: flat(3)}}},
		story{"gauge of one process", atGauge, pass, "one process of several", []act{{rate: 300, each: calling(9, ms), gauge: flat(3)}}},
		story{"gauge at four", atGauge, fail, "reached 4", []act{{each: calling(3, ms), gauge: flat(4)}}},
		story{"gauge unread", atGauge, unsure, "missed", []act{{each: calling(3, ms), gauge: flat(-1)}}},
	)
	outside := func(workers, queue int) *history.Run {
		return surge(sim.Config{Service: sim.Service{Workers: workers, Queue: queue, Time: 50 * ms}}, 400)
	}
	expect(t, "concurrency_limit: {max: 3}", pass, "held 3", outside(3, 0))
	expect(t, "concurrency_limit: {max: 3}", fail, "held 6", outside(6, 0))
	expect(t, "concurrency_limit: {max: 3, baseline: calm}", fail, "ran at once", outside(6, 0))
	expect(t, "concurrency_limit: {max: 3, service_time: 50ms}", unsure, "running or waiting", outside(3, 10))
}

func TestThreeRequestsMayAllBeAccidents(t *testing.T) {
	const check = "retries: {proxy: db, max: 3}"
	failing := act{rate: 1, fault: "status", each: always(attempts(100 * ms))}
	expect(t, check, unsure, "", play(failing))
	failing.rate = 2
	expect(t, check, pass, "", play(failing))
}
