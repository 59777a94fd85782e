package assert_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func TestTimeoutsThatMislead(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 500ms}"
	hang := func(each func(int, time.Duration) fate) []act { return []act{calm, {fault: "hang", each: each}} }
	hole := func(each func(int, time.Duration) fate) []act { return []act{calm, {fault: "blackhole", each: each}} }
	quick, waited := fate{took: 5 * ms}, fate{took: 300 * ms}
	tell(t,
		story{"no timeout, but it hangs up when we do", check, unsure, "we who ended", hang(always(hangs(history.Abandoned, 200*ms, 200*ms)))},
		story{"the same, with a pool that rejects the rest", check, unsure, "we who ended", hang(slots(5, always(hangs(history.Abandoned, 200*ms, 200*ms))))},
		story{"some callers leave, and it gives up for the rest", check, pass, "within 300ms", hang(every(2, hangs(history.Abandoned, 200*ms, 200*ms), hangs(history.Degraded, 300*ms, 300*ms)))},
		story{"most calls have too long a timeout", check, fail, "waited over 500ms", hang(every(4, hangs(history.Degraded, 300*ms, 300*ms), hangs(history.Degraded, 600*ms, 600*ms)))},
		story{"its calls had only just begun", check, unsure, "long enough to tell", hang(until(2900*ms, quick, hangs(history.Degraded, ms, forever)))},
		story{"it calls in the background, for a few requests", check, pass, "within 300ms", hang(every(10, hangs(history.OK, 5*ms, 300*ms), quick))},
		story{"workers are stuck since a slow phase", check, unsure, "stuck workers", []act{
			calm, {name: "slow", fault: "latency", each: until(2900*ms, healthy, timedOut)}, {fault: "blackhole", each: every(100, fate{outcome: history.Rejected, took: 100 * ms}, rejected)},
		}},
		story{"ok after a timeout, until its breaker opens", check, pass, "within 300ms", hole(until(250*ms, waited, quick))},
		story{"ok after a timeout, once its cache expires", check, pass, "within 300ms", hole(until(time.Second, quick, waited))},
		story{"a timeout as long as a usual answer", check, pass, "within 300ms", []act{
			{name: "calm", each: always(fate{took: 280 * ms, calls: []call{{after: ms, took: 278 * ms}}})}, {fault: "blackhole", each: always(fate{outcome: history.Degraded, took: 300 * ms})},
		}},
	)
	// Its health checks could account for as many late calls, but these carried ids.
	checking := func(f fate) fate { f.calls = append(f.calls, call{took: ms, own: true}); return f }
	expect(t, check, fail, "still waiting", play(act{name: "calm", each: every(10, checking(healthy), healthy)},
		act{fault: "hang", each: func(i int, at time.Duration) fate {
			return until(50*ms, hangs(history.Timeout, timeout, forever), every(10, checking(rejected), rejected)(i, at))(i, at)
		}}))

	// Its breaker is open, and its health checks, which do have a timeout, are over half as many as the requests.
	checked := func(f fate, c call) fate { c.own = true; f.calls, f.noID = append(f.calls, c), true; return f }
	expect(t, check, unsure, "no request was seen", play(act{name: "calm", each: every(3, healthy, checked(healthy, call{took: ms}))},
		act{fault: "hang", each: every(3, rejected, checked(rejected, call{took: 300 * ms, hung: true}))}))

	// The only requests that waited were sent in our stall, and may have taken longer than they seem to.
	expect(t, check, unsure, "our own lateness", edited(func(r *history.Run) {
		r.Stalls, r.Stalled = []history.Span{{From: 3000 * ms, To: 3300 * ms}}, 300*ms
	}, hole(until(20*ms, fate{outcome: history.Degraded, lag: 300 * ms, took: 400 * ms}, fallback))...))
}

func TestRetriesThatMislead(t *testing.T) {
	const three, budget = "retries: {proxy: db, max: 3}", "retries: {proxy: db, budget: 1.5}"
	slowly := attempts()
	slowly.took = 1800 * ms
	tell(t,
		story{"errors of its own, and no fault", three, unsure, "had no fault", []act{{each: always(attempts())}}},
		story{"a harmless delay, and a stray rejection", three, unsure, "nothing made the service retry", []act{calm, {fault: "latency", each: every(300, rejected, healthy)}}},
		story{"no call at all", three, unsure, "wired past", []act{{each: always(rejected)}}},
		story{"jitter, with no ids", "retries: {proxy: db, jitter: true}", unsure, "no call to db carried", failing(always(noID(attempts(100 * ms))))},
		story{"retries that drop the id", three, fail, "5 calls", failing(always(withoutRetryIDs(attempts(ms, ms, ms, ms))))},
		story{"the same, of a named request", "retries: {proxy: db, max: 3, request: work}", fail, "5 calls", failing(always(withoutRetryIDs(attempts(ms, ms, ms, ms))))},
		story{"the same, among several", three, fail, "for each request", failing(every(10, local, withoutRetryIDs(attempts(ms, ms, ms, ms))))},
		story{"a few requests, all alike, with no ids", three, pass, "on average", []act{{rate: 3, fault: "status", each: always(noID(attempts(ms)))}}},
		story{"callers who left before blur an average", three, unsure, "not every request made as many", []act{
			{name: "leaving", each: always(fate{outcome: history.Abandoned, took: ms})}, {fault: "status", each: until(1500*ms, noID(attempts()), noID(attempts(ms, ms, ms, ms)))},
		}},
		story{"a slow dependency presses no budget", budget, unsure, "too few of them failed", []act{{fault: "latency", each: always(healthy)}}},
		story{"answers take most of the phase", budget, unsure, "not seen to stop", failing(always(slowly))},
		story{"it retries more towards the end", budget, unsure, "not surely within", failing(until(2*time.Second, attempts(), attempts(ms)))},
	)
	try(t,
		record{"our retries hide the worst request", three, unsure, "our own retries", withOurRetries(play(failing(every(3, attempts(ms, ms, ms, ms), attempts()))...))},
		record{"the named request, with no ids", "retries: {proxy: db, max: 3, request: work}", fail, "5 calls",
			edited(func(r *history.Run) { r.Proxies[0].Correlate = "" }, failing(every(10, local, noID(attempts(ms, ms, ms, ms))))...)},
	)
	t.Run("the fault is lifted before its last attempt", func(t *testing.T) {
		run := play(act{length: time.Second, fault: "status", each: always(fate{took: 1500 * ms, calls: []call{{took: ms}, {after: 10 * ms, took: ms}, {after: 1400 * ms, took: ms}}})}, calm)
		run.Phases[0].Checks = []string{three}
		if r := judgeIn(run, 0)[0]; r.Verdict != unsure || r.Message != "the fault was lifted before any request had used up its attempts" {
			t.Errorf("%s: %s", r.Verdict, r.Message)
		}
	})
}

func withoutRetryIDs(f fate) fate {
	for i := 1; i < len(f.calls); i++ {
		f.calls[i].own = true
	}
	return f
}

// Only the first calls are traced, so the rest must not count as calls with no id.
func TestMoreRequestsThanAreTraced(t *testing.T) {
	busy := func(f fate) []act { return []act{{rate: 500, fault: "status", each: always(f)}} }
	tell(t,
		story{"two attempts", "retries: {proxy: db, max: 2}", pass, "at most 2", busy(attempts(ms))},
		story{"over a budget", "retries: {proxy: db, budget: 1.5}", fail, "came to 2", append([]act{{name: "calm", rate: 1000, each: calm.each}}, busy(attempts(ms))...)},
	)

	// Its calls are short, and begin late: those with no trace were not skipped.
	left := fate{outcome: history.Abandoned, took: 100 * ms, calls: []call{{after: 80 * ms, took: 5 * ms}}}
	expect(t, "drops_abandoned: {proxy: db, within: 200ms}", unsure, "might have anyway", abandoning(act{rate: 500, each: always(left)}))
}

func abandoning(acts ...act) *history.Run {
	return edited(func(r *history.Run) { r.Phases[len(acts)-1].Abandons = true }, acts...)
}

func withOurRetries(run *history.Run) *history.Run {
	p := run.Phases[len(run.Phases)-1]
	again := *p.Tallies[0]
	again.Retry = true
	p.Tallies = append(p.Tallies, &again)
	return run
}

func TestWorkForCallersWhoLeft(t *testing.T) {
	const check = "drops_abandoned: {proxy: db, within: 200ms}"
	leaves := func(callTook time.Duration) fate {
		return fate{outcome: history.Abandoned, took: 100 * ms, calls: []call{{took: callTook}}}
	}
	stays := fate{took: time.Second, calls: []call{{took: time.Second}}}
	slow := act{name: "slow", each: always(stays)}
	drops := act{each: every(2, leaves(110*ms), stays)}
	try(t,
		record{"it went on for the callers of the phase before", check, pass, "300 callers left", abandoning(slow, act{each: always(leaves(110 * ms))})},
		record{"those who left had yet to call", check, pass, "not seen to cancel", abandoning(act{each: every(2, fate{outcome: history.Abandoned, took: 100 * ms}, fate{took: time.Second, calls: []call{{after: 900 * ms, took: 99 * ms}}})})},
		record{"its calls now fail, and so end sooner", check, unsure, "might have anyway", abandoning(slow, act{fault: "status", each: always(leaves(110 * ms))})},
		record{"another request goes on", "drops_abandoned: {proxy: db, within: 200ms, request: work}", pass, "callers left", abandoning(act{each: func(i int, at time.Duration) fate {
			return every(3, askedAs("report", leaves(time.Second)), drops.each(i, at))(i, at)
		}})},
		record{"only another request has long calls", "drops_abandoned: {proxy: db, within: 200ms, request: work}", unsure, "might have anyway", abandoning(act{each: every(2, leaves(110*ms), askedAs("report", stays))})},
		record{"the long calls before were not for our requests", check, unsure, "might have anyway", func() *history.Run {
			run := abandoning(slow, act{each: always(leaves(110 * ms))})
			for _, trace := range run.Phases[0].Traffic["db"].Traces {
				trace.Request = ""
			}
			return run
		}()},
		record{"only requests that make no call are left", check, unsure, "might have anyway", abandoning(act{
			each: every(2, fate{outcome: history.Abandoned, took: 500 * ms}, fate{took: 400 * ms, calls: []call{{took: 400 * ms}}}),
		})},
		record{"our retries share their ids", check, unsure, "our own retries", withOurRetries(abandoning(drops))},
		record{"it makes no call", check, unsure, "wired past", abandoning(act{each: always(fate{outcome: history.Abandoned, took: 100 * ms})})},
	)
}

func TestTrialsThatMislead(t *testing.T) {
	const check = "breaker: {proxy: db, max_trials: 1}"
	run := func(c sim.Client) *history.Run {
		c.Timeout, c.Breaker = 300*ms, sim.Breaker{Failures: 5, Cooldown: 700 * ms, Trials: c.Breaker.Trials}
		return sim.Run(caller(c), steady(50, time.Second), outage("hang", 50, 4*time.Second))
	}
	// With no earlier phase, nothing shows that the other fault leaves its calls alone.
	twoFaults := sim.Run(caller(sim.Client{Timeout: 300 * ms, Breaker: sim.Breaker{Failures: 5, Cooldown: 700 * ms}}), outage("hang", 50, 4*time.Second))
	twoFaults.Phases[0].Traffic["cache"] = &history.Traffic{Calls: 200}
	partly := run(sim.Client{Breaker: sim.Breaker{Trials: 3}})
	partly.Phases[1].Traffic["db"].Faulted /= 2
	// It lets every caller try, but they come too seldom to overlap.
	sparse := func(_ int, at time.Duration) fate {
		if at%time.Second < 50*ms {
			return hangs(history.Failed, 90*ms, 90*ms)
		}
		return rejected
	}
	try(t,
		record{"healthy calls may have closed it", check, unsure, "met no fault", partly},
		record{"another dependency may be what stops its calls", check, unsure, "the fault on cache", withFault(twoFaults, 0, "cache", "reset")},
		record{"its fallback passes for ok", check, pass, "at most 1", run(sim.Client{Fallback: history.OK})},
		record{"hardly two want in at once", check, unsure, "held back", play(calm, act{rate: 20, length: 60 * time.Second, fault: "hang", each: sparse})},
		record{"a pool of one keeps the others waiting", check, unsure, "held back", play(calm, act{length: 6 * time.Second, fault: "hang", each: func(_ int, at time.Duration) fate {
			switch in := at % time.Second; {
			case in == 0:
				return hangs(history.Failed, 300*ms, 300*ms)
			case in < 100*ms:
				return fate{outcome: history.Failed, took: 300*ms - in}
			}
			return rejected
		}})},
	)
}

func TestRetryAfterIgnoredByAFewRequests(t *testing.T) {
	config, asking := caller(sim.Client{Retries: 1, Backoff: 50 * ms}), outage("status", 2, 2*time.Second)
	config.Correlate, asking.RetryAfter = true, time.Second
	expect(t, "retries: {proxy: db, retry_after: true}", fail, "4 of 4 retries", sim.Run(config, asking))
}

// Our stalls spread fixed waits too, though by no more than they last.
func TestJitterWhileWeStall(t *testing.T) {
	const check = "retries: {proxy: db, jitter: true}"
	run := func(spread time.Duration, stalls []history.Span) *history.Run {
		r := rand.New(rand.NewPCG(1, 2))
		return edited(func(run *history.Run) { run.Stalls = stalls },
			act{fault: "status", each: func(int, time.Duration) fate { return attempts(100*ms + time.Duration(r.Int64N(int64(spread)))) }})
	}
	often := sim.Every(400*ms, 80*ms, 3*time.Second)
	expect(t, check, unsure, "busy machine", run(80*ms, often))
	expect(t, check, pass, "spread over", run(400*ms, often))
	expect(t, check, pass, "spread over", run(80*ms, often[:1]))
}

func TestRetriesUnderAFaultOnAnotherDependency(t *testing.T) {
	run := play(calm, act{each: always(attempts())})
	run.Phases[1].Traffic["cache"] = &history.Traffic{Calls: 300}
	expect(t, "retries: {proxy: db, max: 3}", unsure, "db had no fault", withFault(run, 1, "cache", "reset"))
}

// A starved service is as uneven before its first call and after its last as between them.
func TestABusyServiceIsNoJitter(t *testing.T) {
	run := func(busy time.Duration) []act {
		return failing(func(i int, _ time.Duration) fate {
			first, gap, last := busy*time.Duration(i*7%25)/25, time.Duration(i*i*13%251)*ms/10, busy*time.Duration(i*11%25)/25
			return fate{outcome: history.Failed, cause: "500", took: first + gap + 2*ms + last, calls: []call{{after: first, took: ms}, {after: first + ms + gap, took: ms}}}
		})
	}
	const check = "retries: {proxy: db, jitter: true}"
	tell(t,
		story{"on a quiet machine", check, pass, "", run(0)},
		story{"on a busy one", check, unsure, "a busy machine can do", run(25 * ms)},
	)
}

// It holds two calls from then on, as a breaker with two trials may, but is never idle.
func TestALimitThatShrinksIsNoBreaker(t *testing.T) {
	hung := func(int, time.Duration) fate { return hangs(history.Failed, 500*ms, 495*ms) }
	run := play(calm, act{fault: "hang", length: 5 * time.Second, each: during(0, 300*ms, hung, slots(2, hung))})
	expect(t, "breaker: {proxy: db, opens_within: 2s}", fail, "stuck", run)
}
