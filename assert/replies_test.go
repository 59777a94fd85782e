package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
)

func TestALoginThatLapses(t *testing.T) {
	const opens, back, lapsed = "breaker: {proxy: db, opens_within: 1s}", "recovers: {within: 1s, baseline: calm}", "came to be answered"
	refused, toForm := fate{outcome: history.Failed, cause: "401", took: ms}, fate{cause: "302", took: ms}
	callsThenRefuses := refused
	callsThenRefuses.calls = attempts().calls
	down := act{name: "outage", fault: "status", each: always(attempts())}
	tell(t,
		story{"is no breaker", opens, unsure, lapsed + " 401", []act{calm, {fault: "status", each: until(600*ms, attempts(), refused)}}},
		story{"a breaker before the dependency that checks logins", opens, pass, "", []act{calm, {fault: "status", each: until(100*ms, callsThenRefuses, refused)}}},
		story{"nor behind a fallback that counts as ok", opens, unsure, lapsed + " 401", []act{calm, {fault: "status", each: until(600*ms, healthy, refused)}}},
		story{"nor when it redirects then", opens, unsure, lapsed + " 302", []act{calm, {fault: "status", each: until(600*ms, healthy, toForm)}}},
		story{"nor when expect forbids that", opens, unsure, lapsed + " 302", []act{calm, {fault: "status", each: until(600*ms, attempts(), fate{outcome: history.Failed, cause: "302", took: ms})}}},
		story{"is no recovery", back, unsure, lapsed + " 302", []act{calm, down, {each: always(toForm)}}},
		story{"nor a failure to recover", back, unsure, lapsed + " 401", []act{calm, down, {each: always(refused)}}},
		story{"logins work again in time", back, pass, "", []act{calm, down, {each: until(800*ms, refused, healthy)}}},
		story{"it always redirects", back, pass, "", []act{{name: "calm", each: always(toForm)}, down, {each: always(toForm)}}},
		story{"a threshold judges what it says", "ok.share >= 99%", fail, "401", []act{calm, {each: always(refused)}}},
	)
}

func TestARedirectThatThePlanExpects(t *testing.T) {
	for status, want := range map[int]assert.Verdict{303: pass, 399: unsure} {
		run := play(calm, act{name: "outage", fault: "status", each: always(attempts())}, act{each: always(fate{cause: "303", took: ms})})
		attack.Config{Timeout: timeout, Requests: []attack.Request{{Name: "work", Expect: &attack.Match{Status: []int{200, 303, status}}}}}.Describe(run)
		expect(t, "recovers: {within: 1s, baseline: calm}", want, "", run)
	}
}

func TestRowsThatAreNotFound(t *testing.T) {
	missing := fate{outcome: history.Failed, cause: "404", took: ms}
	tell(t, story{"are named", "recovers: {within: 1s, baseline: calm}", fail, "Some were answered 404", []act{calm, {name: "outage", fault: "status", each: always(attempts())}, {each: every(3, missing, healthy)}}})
}

func TestFallbacksUnderOverload(t *testing.T) {
	for counted, want := range map[bool]assert.Verdict{true: unsure, false: fail} {
		run := play(act{each: every(2, fallback, healthy)})
		run.Capacity, run.CapacityFallbacks = 100, counted
		expect(t, "ok.rate >= 0.9x capacity", want, "capacity 100/s", run)
	}
	late := []act{calm, {rate: 300, each: slots(30, always(fate{outcome: history.Degraded, took: 300 * ms}))}}
	tell(t,
		story{"may leave their work behind", "queue_bounded", pass, "fallbacks after 300ms", late},
		story{"are left out of a p99", "p99_near: {queue: 28, workers: 2, service_time: 20ms}", unsure, "degraded.p99",
			[]act{calm, {rate: 300, each: slots(30, until(50*ms, healthy, fate{outcome: history.Degraded, took: 300 * ms}))}}},
	)
}

func TestFullSlotsWhoseWorkersStandStill(t *testing.T) {
	// Now and then, slow requests have every worker.
	work := func(_ int, at time.Duration) fate {
		end := at + 100*ms
		for _, from := range []time.Duration{2500 * ms, 3700 * ms, 6 * time.Second, 6900 * ms} {
			if end > from && at < from+400*ms {
				end += 400 * ms
			}
		}
		return fate{took: end - at}
	}
	expect(t, "queue_bounded: {max_held: 21}", pass, "held 20", play(calm, act{rate: 600, length: 8 * time.Second, each: slots(20, work)}))
}

func TestRequestsThatWaitToBeRejected(t *testing.T) {
	full, slow := slots(12, always(fate{took: 120 * ms})), rejected
	slow.took = time.Second
	expect(t, "queue_bounded: {max_held: 14}", unsure, "waiting to be rejected", play(calm, act{rate: 400, length: 5 * time.Second, each: func(i int, at time.Duration) fate {
		if f := full(i, at); f.outcome != history.Rejected || i%3 != 0 {
			return f
		}
		return slow
	}}))
}

func TestQuickRejectionsBesideTimeouts(t *testing.T) {
	full := slots(12, always(fate{took: 120 * ms}))
	expect(t, "rejections_fast", pass, "timed out with no rejection", play(calm, act{rate: 400, length: 8 * time.Second, each: func(i int, at time.Duration) fate {
		if i%4 == 0 { // a key with a lock of its own, and no limit
			return map[bool]fate{true: {took: at}, false: timedOut}[at < timeout]
		}
		return full(i, at)
	}}))
}

func TestMessagesNameWhatMayStayBehind(t *testing.T) {
	cutOff := every(4, fate{outcome: history.Rejected, cause: "504", took: 400 * ms}, fate{took: 200 * ms})
	tell(t,
		story{"a deadline inside the slots", "queue_bounded", pass, "some rejections took longer", []act{calm, {rate: 300, length: 5 * time.Second, each: slots(30, cutOff)}}},
		story{"slots that never came back", "recovers: {within: 1s, baseline: calm}", fail, "turns requests away at once",
			[]act{calm, {name: "outage", fault: "status", each: always(attempts())}, {each: always(rejected)}}},
	)
}
