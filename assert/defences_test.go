package assert_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// Each test has a service with the defence, one that plainly lacks it, and those that lack it and look the same.

func TestProtects(t *testing.T) {
	const check = "protects: {request: health}"
	run := func(s sim.Service, priority string, rate float64) *history.Run {
		config := sim.Config{Service: s, Mix: append(slices.Repeat([]string{sim.Request}, 14), "health"), Timeout: 20 * time.Second, Priority: sim.Priority{Request: priority}}
		surge := steady(rate, 5*time.Second)
		surge.Poisson = true
		return sim.Run(config, steady(20, 2*time.Second), surge)
	}
	bounded, unbounded := sim.Service{Workers: 4, Queue: 16, Time: 40 * ms}, sim.Service{Workers: 4, Queue: sim.Unlimited, Time: 40 * ms}
	expect(t, check, pass, "100% of health", run(bounded, "health", 400))
	expect(t, "protects: {request: health, p99: 100ms}", fail, "at p99", run(bounded, "health", 400))
	expect(t, check, fail, "under the min", run(bounded, "", 300))
	expect(t, "protects: {request: health, min: 5%}", unsure, "chance", run(bounded, "", 300))
	expect(t, check, unsure, "backlog that grew", run(unbounded, "", 300))
	bounded.Workers = 40
	expect(t, check, unsure, "no overload", run(bounded, "health", 300))

	// One worker frees a slot every 10ms, and each health check comes just after.
	inStep := sim.Config{Service: sim.Service{Workers: 1, Queue: 8, Time: 10 * ms}, Jitter: 1, Mix: slices.Repeat([]string{sim.Request}, 30)}
	for at := range 3 {
		config := inStep
		config.Mix = slices.Clone(config.Mix)
		config.Mix[15+at] = "health"
		run := sim.Run(config, steady(300, 5*time.Second))
		run.Phases[0].Checks = []string{check}
		if r := assert.Judge([]*history.Run{run})[0].Phases[0][0]; r.Verdict == pass {
			t.Errorf("in step with the worker: %s", r.Message)
		}
	}
}

func TestAListed502IsNoAnswerAtASignal(t *testing.T) {
	for cause, want := range map[string]history.Outcome{"502": history.Failed, "503": history.Rejected} {
		run, now := &history.Run{Requests: []string{"work"}, Signals: []history.Signal{{Service: "api", Name: "TERM"}}}, time.Unix(1e9, 0)
		recorder := history.NewRecorder(run)
		recorder.Begin(now, &history.Phase{Duration: time.Second})
		recorder.Signal(0, now.Add(100*ms))
		recorder.Request(history.Sample{Request: "work", Outcome: history.Rejected, Cause: cause, Due: now, Sent: now, End: now.Add(300 * ms)})
		if caught := recorder.Finish(now.Add(time.Second)).Signals[0].Caught; len(caught[want]) != 1 {
			t.Errorf("%s: %v", cause, caught)
		}
	}
}

func TestDrains(t *testing.T) {
	const check = "drains: {service: api, within: 1s}"
	run := func(takes time.Duration, shutdown sim.Shutdown, after float64) *history.Run {
		config := sim.Config{Service: sim.Service{Workers: 1000, Time: takes}, Shutdown: shutdown, Network: 12 * ms}
		return sim.Run(config, steady(200, time.Second), sim.Phase{Rate: after, Duration: 2 * time.Second, Signal: true})
	}
	if r := expect(t, check, pass, "answered all", run(300*ms, sim.Shutdown{Waits: true}, 50)); r.Evidence["raced"] == 0 {
		t.Error("no request crossed the close of its connection")
	}
	expect(t, check, pass, "", run(300*ms, sim.Shutdown{Waits: true}, 0))
	wrapped := run(300*ms, sim.Shutdown{Waits: true}, 50)
	wrapped.Signals[0].Relayed = true
	expect(t, check, pass, "in a container", wrapped)
	for age, want := range map[time.Duration]assert.Verdict{70 * ms: unsure, 280 * ms: fail} {
		backlog := run(300*ms, sim.Shutdown{Waits: true}, 0)
		signal := &backlog.Signals[0]
		signal.Caught[history.Reset] = []history.Caught{{Sent: signal.At - age, End: signal.At + 15*ms}}
		expect(t, check, want, "in flight", backlog)
	}
	left := run(300*ms, sim.Shutdown{Waits: true}, 0)
	left.Signals[0].Caught[history.Abandoned] = []history.Caught{{Sent: 900 * ms, End: 1900 * ms}}
	expect(t, check, unsure, "no whole answer", left)
	left.Signals[0].Caught[history.Abandoned], left.Signals[0].Caught[history.Rejected] = nil, []history.Caught{{Sent: 900 * ms, End: 1020 * ms}}
	expect(t, check, pass, "1 of them by a rejection", left)
	left.Signals[0].Caught[history.Rejected][0] = history.Caught{Sent: 900 * ms, End: 1100 * ms, Begun: true}
	expect(t, check, fail, "(1 rejected)", left)
	left.Signals[0].Caught[history.Rejected][0].Stalled = 150 * ms
	left.Stalls = []history.Span{{From: 910 * ms, To: 970 * ms}}
	expect(t, check, fail, "(1 rejected)", left)
	left.Stalls = []history.Span{{From: 950 * ms, To: 1100 * ms}}
	expect(t, check, unsure, "no whole answer", left)
	left.Stalls, left.Stalled = []history.Span{{From: 100 * ms, To: 300 * ms}}, 350*ms // a long run has not listed it
	expect(t, check, unsure, "no whole answer", left)
	for took, want := range map[time.Duration]assert.Verdict{500 * ms: unsure, 200 * ms: fail} {
		errs := run(300*ms, sim.Shutdown{Waits: true}, 0)
		errs.Signals[0].Caught[history.Failed] = []history.Caught{{Sent: 1030*ms - took, End: 1030 * ms}, {Sent: 1110*ms - took, End: 1110 * ms}}
		expect(t, check, want, "in flight", errs)
	}
	// A proxy in front that answers 502 at any time does so at the signal too.
	for at, want := range map[time.Duration]assert.Verdict{0: unsure, 900 * ms: fail} {
		listed := run(300*ms, sim.Shutdown{Waits: true}, 0)
		listed.Signals[0].Caught[history.Failed] = []history.Caught{{Sent: 900 * ms, End: 1100 * ms}}
		bad := play(act{length: time.Second, each: until(at, healthy, fate{outcome: history.Rejected, cause: "502", took: 200 * ms})}).Phases[0].Tallies
		listed.Phases[0].Tallies = append(listed.Phases[0].Tallies, bad[len(bad)-1])
		expect(t, check, want, "in flight", listed)
	}
	for cause, want := range map[string]assert.Verdict{"502": unsure, "503": pass} {
		later := run(300*ms, sim.Shutdown{Waits: true}, 0)
		later.Phases[1].Tallies = append(later.Phases[1].Tallies, play(act{rate: 5, each: always(fate{outcome: history.Rejected, cause: cause, took: 200 * ms})}).Phases[0].Tallies...)
		expect(t, check, want, "in flight", later)
	}
	// It serves on for a while, and then breaks what it has in hand. Errors that come at once break nothing.
	for took, want := range map[time.Duration]assert.Verdict{ms: pass, 90 * ms: unsure} {
		later := run(300*ms, sim.Shutdown{Waits: true}, 0)
		failed := play(act{length: 100 * ms, each: always(fate{outcome: history.Failed, cause: "500", took: took})}).Phases[0].Tallies[0]
		later.Phases[1].Tallies = append(later.Phases[1].Tallies, failed)
		expect(t, check, want, "later", later)
	}
	// Nothing was answered in the last half second, so only its calls show that it had read the requests.
	for calls, want := range map[int64]assert.Verdict{0: unsure, 1: fail} {
		dies := sim.Run(sim.Config{Service: sim.Service{Workers: 1000, Time: time.Second}},
			sim.Phase{Rate: 5, Duration: time.Second, Drain: true}, steady(50, 500*ms), sim.Phase{Duration: 2 * time.Second, Signal: true})
		dies.Signals[0].Exited += 50 * ms
		dies.Phases[1].Traffic = map[string]*history.Traffic{"db": {Buckets: slices.Repeat([]history.TrafficBucket{{Calls: calls}}, 5)}}
		expect(t, check, want, "in flight", dies)
	}
	// Its port stays open until the last answer has gone, and it exits only later.
	listening := run(300*ms, sim.Shutdown{Waits: true, Then: 200 * ms}, 0)
	listening.Signals[0].Caught[history.Reset] = []history.Caught{{Sent: 1050 * ms, End: 1330 * ms}}
	expect(t, check, unsure, "cut 1 that came later", listening)
	expect(t, check, fail, "TERM cut", run(300*ms, sim.Shutdown{}, 50))
	for each, want := range map[time.Duration]assert.Verdict{25 * ms: fail, 40 * ms: unsure} {
		crowded := run(300*ms, sim.Shutdown{}, 50)
		for i := range time.Duration(30) {
			crowded.Stalls, crowded.Stalled = append(crowded.Stalls, history.Span{From: i * 100 * ms, To: i*100*ms + each}), crowded.Stalled+each
		}
		expect(t, check, want, "TERM cut", crowded)
		expect(t, "ok.count > 0", want, "", crowded)
	}
	expect(t, check, fail, "TERM cut", run(300*ms, sim.Shutdown{Waits: true, Grace: 200 * ms}, 50))
	expect(t, check, fail, "still running", run(300*ms, sim.Shutdown{Waits: true, Then: time.Minute}, 50))
	expect(t, check, fail, "Connection: close", run(300*ms, sim.Shutdown{Grace: time.Minute, Listens: true}, 50))
	expect(t, check, fail, "over 1s", run(300*ms, sim.Shutdown{Waits: true, Then: time.Second}, 50))
	expect(t, check, unsure, "not seen to go on", run(ms, sim.Shutdown{}, 50))
	expect(t, check, unsure, "came later", run(300*ms, sim.Shutdown{Grace: 500 * ms, Listens: true}, 50))
}

func TestDropsAbandoned(t *testing.T) {
	const check = "drops_abandoned: {proxy: db, within: 200ms}"
	run := func(c sim.Client, staying float64, change ...func(*sim.Service)) *history.Run {
		config := caller(c)
		config.Correlate, config.Timeout = true, 10*time.Second
		for _, f := range change {
			f(&config.Service)
		}
		return sim.Run(config, sim.Phase{Rate: 50, Duration: 3 * time.Second, Abandon: 100 * ms, Staying: staying})
	}
	expect(t, check, pass, "", run(sim.Client{Takes: time.Second, Cancels: true}, 0))
	expect(t, check, pass, "", run(sim.Client{Takes: time.Second, Cancels: true, Notices: 100 * ms}, 0.5))
	expect(t, check, pass, "", run(sim.Client{Takes: 2 * ms}, 0, func(s *sim.Service) {
		s.Workers, s.Queue, s.Time, s.Cancels = 1, sim.Unlimited, 2*ms, true
		s.Client.Then = 60 * ms
	}))
	expect(t, check, fail, "still called", run(sim.Client{Takes: time.Second}, 0))
	expect(t, check, fail, "still called", run(sim.Client{Takes: time.Second, Timeout: 150 * ms, Retries: 2, Backoff: 100 * ms}, 0))
	expect(t, check, unsure, "might have anyway", run(sim.Client{Takes: 105 * ms}, 0))
	expect(t, check, unsure, "might have anyway", run(sim.Client{Takes: time.Second, Timeout: 200 * ms}, 0))
	expect(t, check, unsure, "might have anyway", run(sim.Client{Takes: time.Second, Timeout: 105 * ms}, 0.5))
	expect(t, check, unsure, "only 0 callers left", run(sim.Client{Takes: 10 * ms, Cancels: true}, 0))
}

func TestRetryBudget(t *testing.T) {
	const check = "retries: {proxy: db, budget: 1.2}"
	run := func(c sim.Client, cache float64) *history.Run {
		config := caller(c)
		config.Service.Cache = cache
		return sim.Run(config, steady(100, 2*time.Second), outage("status", 100, 5*time.Second))
	}
	expect(t, check, pass, "", run(sim.Client{Retries: 2, Budget: 0.1}, 0))
	expect(t, check, fail, "came to 3", run(sim.Client{Retries: 2}, 0))
	expect(t, check, fail, "over the budget", run(sim.Client{Retries: 2}, 0.7))
	expect(t, check, unsure, "none at all", run(sim.Client{Retries: 2, Breaker: sim.Breaker{Failures: 50, Cooldown: time.Second}}, 0))
	write, read := fate{request: "write", outcome: history.Failed, took: 5 * ms, calls: []call{{}}}, fate{outcome: history.Failed, took: 5 * ms, calls: []call{{}, {after: 2 * ms}}}
	mixed := play(act{fault: "status", each: every(8, read, write)})
	expect(t, check, pass, "one made 2", mixed)
	expect(t, "retries: {proxy: db, budget: 1.2, request: work}", fail, "came to 2", mixed)
	expect(t, "retries: {proxy: db, budget: 1.2, request: write}", pass, "came to 1 for", mixed)
	once := fate{took: 5 * ms, calls: []call{{spared: true}}}
	twice := fate{took: 5 * ms, calls: []call{{}, {after: 2 * ms, spared: true}}}
	tell(t, story{"few calls fail", check, unsure, "too few of them", []act{{fault: "status", share: 0.1, each: every(10, twice, once)}}})
}

func TestRetryAfter(t *testing.T) {
	const check = "retries: {proxy: db, retry_after: true}"
	run := func(c sim.Client, first ...sim.Phase) *history.Run {
		config, asking := caller(c), outage("status", 20, 2*time.Second)
		config.Correlate, config.Timeout, asking.RetryAfter = true, 10*time.Second, time.Second
		return sim.Run(config, append(first, asking)...)
	}
	unasked := outage("status", 20, time.Second)
	unasked.Drain = true
	expect(t, check, pass, "", run(sim.Client{Retries: 2, Backoff: 50 * ms, Obeys: time.Minute}))
	expect(t, check, fail, "before they were allowed", run(sim.Client{Retries: 2, Backoff: 50 * ms}))
	expect(t, check, fail, "before they were allowed", run(sim.Client{Retries: 2, Obeys: 900 * ms}))
	expect(t, check, unsure, "as long anyway", run(sim.Client{Retries: 1, Backoff: 2 * time.Second}))
	expect(t, check, unsure, "as long anyway", run(sim.Client{Retries: 1, Backoff: time.Second}, unasked))
	expect(t, check, unsure, "only 0 retries", run(sim.Client{}))
	starved := run(sim.Client{Retries: 1, Backoff: time.Second})
	for _, trace := range starved.Phases[0].Traffic["db"].Traces {
		trace.Sent -= time.Second
	}
	expect(t, check, unsure, "first calls", starved)
	expect(t, check, unsure, "not every call", run(sim.Client{Retries: 1, DropsID: true}))
}

func TestMaxTrials(t *testing.T) {
	const check = "breaker: {proxy: db, max_trials: 1}"
	run := func(fault string, c sim.Client) *history.Run {
		c.Timeout = 300 * ms
		return sim.Run(caller(c), steady(50, time.Second), outage(fault, 50, 4*time.Second))
	}
	breaker := func(trials int, cooldown time.Duration) sim.Client {
		return sim.Client{Breaker: sim.Breaker{Failures: 5, Cooldown: cooldown, Trials: trials}}
	}
	expect(t, check, pass, "at most 1", run("hang", breaker(1, 700*ms)))
	expect(t, check, fail, "max_trials", run("hang", breaker(2, 700*ms)))
	waves := func(_ int, at time.Duration) fate {
		if at < 300*ms || at >= 650*ms && at < 950*ms || at%time.Second == 0 && at > time.Second {
			return hangs(history.Failed, 300*ms, 300*ms)
		}
		return rejected
	}
	expect(t, check, unsure, "first trial", play(calm, act{fault: "hang", length: 6 * time.Second, each: waves}))
	expect(t, check, unsure, "held back", run("status", breaker(sim.Unlimited, 700*ms)))
	expect(t, check, unsure, "tried no call", run("hang", breaker(sim.Unlimited, time.Minute)))
	expect(t, check, unsure, "no breaker", run("hang", sim.Client{Bulkhead: 1, Retries: 2, Backoff: 400 * ms}))
}

func TestEveryWindow(t *testing.T) {
	// The outage lies across a whole second, where windows end to end would halve it.
	down := func(f fate) func(int, time.Duration) fate {
		return func(_ int, at time.Duration) fate {
			if at >= 4600*ms && at < 5400*ms {
				return f
			}
			return healthy
		}
	}
	long := func(f fate) []act { return []act{{length: 10 * time.Second, each: down(f)}} }
	late := rejected
	late.lag = 50 * ms
	tell(t,
		story{"the average hides it", "ok.share >= 90%", pass, "", long(rejected)},
		story{"share", "ok.share >= 50% per 1s", fail, "20% in its worst 1s, from 4.4s", long(rejected)},
		story{"a longer window", "ok.share >= 50% PER 2s", pass, "60%", long(rejected)},
		story{"between two steps", "ok.share >= 22% per 1050ms", unsure, "multiple", long(rejected)},
		story{"count", "rejected.count <= 79 per 1s", fail, "80", long(rejected)},
		story{"rate", "ok.rate >= 20/s per 1s", pass, "", long(rejected)},
		story{"another metric", "ok.count > rejected.count per 1s", fail, "", long(rejected)},
		story{"calls", "proxy.db.calls <= 100 per 1s", pass, "", long(rejected)},
		story{"latency", "ok.p50 <= 100ms per 1s", fail, "", long(fate{took: 300 * ms})},
		story{"latency that holds", "ok.p99 <= 310ms per 1s", pass, "", long(fate{took: 300 * ms})},
		story{"a window with no answers", "ok.p50 <= 1s per 500ms", unsure, "only 0", long(rejected)},
		story{"timeouts are endless", "all.p90 <= 5s per 1s", unsure, "timed out", long(timedOut)},
		story{"our lateness", "ok.share >= 50% per 1s", unsure, "late", long(late)},
		story{"too few", "ok.share >= 50% per 100ms", unsure, "only 10", long(healthy)},
	)
	planned := &history.Run{Requests: []string{"work"}, Planned: [][]int64{{50}}, Phases: []*history.Phase{{Duration: 10 * time.Second, Checks: []string{"ok.share >= 99% per 1s"}}}}
	if problems := assert.Validate([]*history.Run{planned}); len(problems) != 1 || !strings.Contains(problems[0].Err.Error(), "about 5 requests") {
		t.Errorf("got %v", problems)
	}
}

func TestCapacityAsAValue(t *testing.T) {
	const check = "ok.rate >= 0.9x capacity"
	run := func(capacity float64) *history.Run {
		run := play(act{each: every(2, healthy, rejected)})
		run.Capacity = capacity
		return run
	}
	expect(t, check, pass, "capacity 52/s", run(52))
	expect(t, check+" per 1s", pass, "", run(52))
	expect(t, check, fail, "", run(60))
	expect(t, check, unsure, "offered only", run(200))
	expect(t, check, unsure, "not measured", run(0))

	fades := play(act{each: func(i int, at time.Duration) fate {
		if at < 2*time.Second || i%4 == 0 {
			return healthy
		}
		return rejected
	}})
	fades.Capacity = 80
	expect(t, check, unsure, "last third", fades)
	for end, want := range map[history.Outcome]assert.Verdict{history.Timeout: unsure, history.Rejected: pass} {
		stops := play(act{each: until(2700*ms, healthy, map[history.Outcome]fate{history.Timeout: timedOut, history.Rejected: rejected}[end])})
		stops.Capacity = 82
		expect(t, check, want, "last third", stops)
	}

	piling := sim.Run(sim.Config{Service: sim.Service{Workers: 1, Queue: sim.Unlimited, Time: 10 * ms}, Timeout: 10 * time.Second}, steady(200, 3*time.Second))
	piling.Capacity = 100
	expect(t, check, pass, "its queue grew", piling)
}

func TestAnswersAfterTheTimeout(t *testing.T) {
	run := play(act{each: every(2, fate{took: timeout + 200*ms}, healthy)})
	run.Stalled = time.Second
	expect(t, "ok.share >= 99%", unsure, "not at all, and 150 answers were in time only because we stood still", run)
	expect(t, "timeout.count <= 3", unsure, "stood still", run)
	expect(t, "ok.share >= 40%", pass, "", run)

	carried := play(act{each: every(1, fate{took: timeout + 200*ms}, healthy)}, act{each: every(5, healthy, rejected)})
	expect(t, "ok.rate >= 21/s", pass, "", carried)
	carried.Stalled = time.Second
	expect(t, "ok.rate >= 21/s", unsure, "stood still", carried)
}
