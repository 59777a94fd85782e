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

func TestABacklogThatReachesADeadlineJustBeforeASignal(t *testing.T) {
	late := fate{outcome: history.Failed, cause: "504", took: 400 * ms}
	for from, want := range map[time.Duration]assert.Verdict{2200 * ms: unsure, 2600 * ms: fail} {
		run := play(act{each: until(from, healthy, late)}, act{each: always(fate{outcome: history.Refused})})
		signal := history.Signal{Phase: 1, Service: "api", Name: "TERM", Sent: true, At: 3 * time.Second, Exited: 3500 * ms, Caught: map[history.Outcome][]history.Caught{}}
		for sent := 2610 * ms; sent < signal.At; sent += 10 * ms {
			signal.Caught[history.Failed] = append(signal.Caught[history.Failed], history.Caught{Sent: sent, End: sent + late.took})
		}
		run.Signals = []history.Signal{signal}
		expect(t, "drains: {service: api, within: 1s}", want, "in flight", run)
	}
}

func TestMessagesNameWhatMayStayBehind(t *testing.T) {
	cutOff := every(4, fate{outcome: history.Rejected, cause: "504", took: 400 * ms}, fate{took: 200 * ms})
	tell(t,
		story{"a deadline inside the slots", "queue_bounded", pass, "some rejections took longer", []act{calm, {rate: 300, length: 5 * time.Second, each: slots(30, cutOff)}}},
		story{"slots that never came back", "recovers: {within: 1s, baseline: calm}", fail, "turns requests away at once",
			[]act{calm, {name: "outage", fault: "status", each: always(attempts())}, {each: always(rejected)}}},
	)
}

// stopped is a signal at 3s, with an exit at 3.3s. Requests were sent each 10ms of the last 300ms, and these were their fates.
func stopped(later fate, caught func(i int) (history.Outcome, time.Duration)) *history.Run {
	run := play(act{each: always(fate{took: 300 * ms})}, act{each: always(later)})
	signal := history.Signal{Phase: 1, Service: "api", Name: "TERM", Sent: true, At: 3 * time.Second, Exited: 3300 * ms, Caught: map[history.Outcome][]history.Caught{}}
	for i := range 29 {
		sent := 2710*ms + time.Duration(i)*10*ms
		outcome, took := caught(i)
		signal.Caught[outcome] = append(signal.Caught[outcome], history.Caught{Sent: sent, End: sent + took})
	}
	run.Signals = []history.Signal{signal}
	return run
}

func TestWhatAProxyInFrontMakesOfAnExit(t *testing.T) {
	const check = "drains: {service: api, within: 1s}"
	gone := fate{outcome: history.Refused}
	last := func(n int, outcome history.Outcome, took time.Duration) func(int) (history.Outcome, time.Duration) {
		return func(i int) (history.Outcome, time.Duration) {
			if i >= 29-n {
				return outcome, took
			}
			return history.OK, 300 * ms
		}
	}
	expect(t, check, unsure, "answered in its place", stopped(rejected, last(1, history.Rejected, 310*ms)))
	expect(t, check, pass, "1 of them by a rejection", stopped(gone, last(1, history.Rejected, 310*ms)))

	slowFront := fate{outcome: history.Failed, cause: "502", took: 80 * ms}
	expect(t, check, unsure, "in flight", stopped(slowFront, func(i int) (history.Outcome, time.Duration) {
		if i == 24 {
			return history.Failed, 80 * ms
		}
		return history.OK, 300 * ms
	}))
	expect(t, check, unsure, "a deadline of its own", stopped(gone, last(5, history.Failed, 350*ms)))
	expect(t, check, fail, "cut 5", stopped(gone, last(5, history.Failed, time.Second)))
}
