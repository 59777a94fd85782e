package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
)

// opensAfter is a phase in which every call fails, and a breaker stops them after that long.
func opensAfter(d time.Duration) act {
	return act{name: "outage", fault: "status", each: until(d, attempts(), rejected)}
}

func TestABreakerLeftOpenIsNoPushBack(t *testing.T) {
	beside := func(work fate) func(int, time.Duration) fate {
		return every(8, fate{request: "health", took: ms}, work)
	}
	well := act{name: "calm", rate: 40, each: beside(healthy)}
	acts := []act{well, {name: "outage", rate: 40, length: time.Second, fault: "status", each: beside(attempts())}, {rate: 320, each: beside(rejected)}}
	slowed := act{rate: 200, fault: "latency", each: every(4, fate{request: "health", took: 200 * ms, calls: []call{{took: 199 * ms}}}, rejected)}
	tell(t,
		story{"the queue", "queue_bounded", unsure, "no longer served at all", acts},
		story{"the rejections", "rejections_fast", unsure, "no longer served at all", acts},
		story{"a health check", "protects: {request: health}", unsure, "no overload was seen", acts},
		story{"a health check, once all was well again", "protects: {request: health}", pass, "", []act{well, acts[1], {name: "healed", rate: 40, each: beside(healthy)}, acts[2]}},
		story{"a priority that a lasting latency shuts out", "protects: {request: health}", pass, "", []act{well, slowed, slowed}},
		story{"a quota, with no fault", "queue_bounded", unsure, "no longer served at all", []act{well, {rate: 320, each: func(i int, at time.Duration) fate {
			return beside(until(200*ms, healthy, rejected)(i, at))(i, at)
		}}}},
		story{"slots, just after a fault under which it shed", "queue_bounded", unsure, "Put a calm phase between", []act{
			{name: "calm", rate: 10, each: always(healthy)}, {name: "outage", rate: 40, fault: "hang", each: always(rejected)}, {rate: 300, each: slots(8, always(fate{took: 99 * ms}))},
		}},
	)
}

func TestABreakerMustBeSeenToOpen(t *testing.T) {
	const check = "breaker: {proxy: db, opens_within: 1s}"
	again := func(each func(int, time.Duration) fate) act { return act{name: "again", fault: "status", each: each} }
	open, quickly, hit := again(every(100, attempts(), rejected)), again(opensAfter(100*ms).each), fate{took: ms}
	warm := act{name: "warm", each: every(20, healthy, hit)}
	tell(t,
		story{"it was still open", check, unsure, "before this fault too", []act{calm, opensAfter(2500 * ms), {name: "healed", each: always(rejected)}, open}},
		story{"it had closed", check, pass, "", []act{calm, opensAfter(100 * ms), {name: "healed", each: until(time.Second, rejected, healthy)}, quickly}},
		story{"the same fault goes on", check, pass, "", []act{calm, opensAfter(100 * ms), open}},
		story{"slow calls had filled its pool", check, pass, "", []act{
			calm, {name: "slow", fault: "latency", each: every(10, fate{took: 399 * ms, calls: []call{{took: 398 * ms}}}, rejected)}, quickly,
		}},
		story{"a cache had filled", check, unsure, "a cache may have filled", []act{calm, warm, again(every(20, attempts(), hit))}},
	)
	restarted := play(calm, act{name: "killed", each: always(fate{outcome: history.Refused})}, quickly)
	restarted.Signals = []history.Signal{{Phase: 1, Service: "api", Name: "KILL", Sent: true, At: 3 * time.Second, Exited: 3 * time.Second}}
	expect(t, check, pass, "", restarted)
}

func TestARetryBudgetThatAnEarlierFaultSpent(t *testing.T) {
	const check = "retries: {proxy: db, max: 3}"
	healed, twice := act{name: "healed", each: always(healthy)}, attempts(ms)
	first := func(fault string, f fate) act { return act{name: "first", rate: 10, fault: fault, each: always(f)} }
	second := func(each func(int, time.Duration) fate) act { return act{rate: 20, fault: "status", each: each} }
	tell(t,
		story{"now and then it has a token", check, unsure, "spent its retry budget", []act{first("reset", twice), healed, second(every(8, twice, attempts()))}},
		story{"it has none", check, unsure, "spent its retry budget", []act{first("status", attempts(ms, ms, ms, ms)), healed, second(always(attempts()))}},
		story{"it has as many as before", check, pass, "at most 2", []act{first("status", twice), healed, second(always(twice))}},
		story{"it retries only the other fault", check, pass, "at most 1", []act{first("reset", twice), healed, second(always(attempts()))}},
	)
}

func TestABaselineThatAnIncidentSlowed(t *testing.T) {
	const check = "p99_near: {queue: 8, workers: 8, baseline: after}"
	light := func(name string, took time.Duration) act {
		return act{name: name, rate: 20, each: always(fate{took: took})}
	}
	surge := act{rate: 200, length: 5 * time.Second, each: slots(28, always(fate{took: 349 * ms}))}
	tell(t,
		story{"it was quicker before", check, unsure, "against phase before", []act{light("before", 100*ms), opensAfter(forever), light("after", 240*ms), surge}},
		story{"it was not", check, pass, "", []act{light("before", 240*ms), opensAfter(forever), light("after", 240*ms), surge}},
	)
}

func TestABlackHoleAfterAnIncident(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 500ms}"
	gone := func(each func(int, time.Duration) fate) act { return act{fault: "blackhole", each: each} }
	failed := func(took time.Duration) fate { return fate{outcome: history.Failed, took: took} }
	tailed := act{name: "calm", each: every(33, fate{took: 200 * ms, calls: healthy.calls}, healthy)}
	surge := act{name: "surge", rate: 300, each: slots(60, always(fate{took: 599 * ms, calls: healthy.calls}))}
	tell(t,
		story{"an open breaker behind rare slow work", check, unsure, "no request is known to have waited", []act{tailed, opensAfter(100 * ms), gone(every(33, failed(200*ms), failed(ms)))}},
		story{"a timeout beside that work", check, pass, "", []act{tailed, opensAfter(forever), gone(always(failed(200 * ms)))}},
		story{"only the misses of a cache wait", check, pass, "", []act{tailed, opensAfter(forever), gone(every(33, failed(210*ms), fate{took: ms}))}},
		story{"the backlog of a surge", check, unsure, "backlog of the phase before", []act{calm, surge, gone(until(2*time.Second, failed(1500*ms), failed(300*ms)))}},
		story{"no timeout after a surge", check, fail, "timed out", []act{calm, surge, gone(always(timedOut))}},
		story{"a request that never waited", check, pass, "no report request waited", []act{calm, gone(every(10, askedAs("report", failed(ms)), failed(300*ms)))}},
		story{"a request that is slow anyway", check, unsure, "name the one that calls db", []act{
			{name: "calm", each: every(4, fate{request: "report", took: 600 * ms}, healthy)}, gone(every(4, fate{request: "report", took: 600 * ms}, failed(300*ms))),
		}},
	)
}

func TestARestartLeavesAServiceCold(t *testing.T) {
	run := play(calm, act{name: "killed", each: always(fate{outcome: history.Refused})}, act{each: always(fate{took: 100 * ms})})
	run.Signals = []history.Signal{{Phase: 1, Service: "api", Name: "KILL", Sent: true, At: 3 * time.Second, Exited: 3 * time.Second}}
	expect(t, "recovers: {within: 1s, baseline: calm}", fail, "A restart leaves it cold", run)
}

func TestCallsThatComeAfterABurstAreItsOwn(t *testing.T) {
	late := fate{outcome: history.Failed, took: ms, noID: true, calls: []call{{after: 150 * ms, took: 300 * ms, hung: true}}}
	expect(t, "gives_up: {proxy: db, within: 1s}", pass, "closed 29 calls", play(act{rate: 300, length: 100 * ms, fault: "hang", each: every(30, fate{lag: time.Second}, late)}))
}
