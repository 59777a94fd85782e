package assert_test

import (
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// The requests in flight when a fault begins belong to the phase before, and are no part of what is usual.
func TestABaselineThatRunsIntoTheFault(t *testing.T) {
	slow, cut, broken := fate{took: 300 * ms}, fate{outcome: history.Reset, took: 305 * ms}, fate{outcome: history.Failed, cause: "500", took: 300 * ms}
	acts := func(lostFrom time.Duration, after func(int, time.Duration) fate) []act {
		return []act{{name: "calm", length: 4 * time.Second, each: until(lostFrom, slow, cut)}, {fault: "status", each: always(attempts())}, {length: 6 * time.Second, each: after}}
	}
	slowed := func(after func(int, time.Duration) fate) []act {
		return []act{{name: "calm", each: until(2700*ms, slow, fate{took: 1900 * ms})}, {fault: "latency", each: always(healthy)}, {length: 6 * time.Second, each: after}}
	}
	const recovers = "recovers: {within: 1s, baseline: calm}"
	tell(t,
		story{"errors stay", recovers, unsure, "baseline's 100%", acts(3700*ms, every(13, broken, slow))},
		story{"so they do for a threshold", "ok.share >= 0.99x phase.calm", fail, "phase.calm 100%", acts(3700*ms, every(13, broken, slow))},
		story{"it is back", recovers, pass, "", acts(3700*ms, always(slow))},
		story{"but for a lone error", recovers, pass, "", []act{calm, {fault: "status", each: always(attempts())}, {length: 5 * time.Second, each: every(250, broken, healthy)}}},
		story{"or for one in each stretch", recovers, unsure, "neither back", []act{calm, {fault: "status", each: always(attempts())}, {length: 5 * time.Second, each: every(40, broken, healthy)}}},
		story{"a few of many in flight", recovers, unsure, "baseline's 100%", []act{
			{name: "calm", rate: 30, length: 2 * time.Second, each: until(1900*ms, fate{took: 1100 * ms}, timedOut)}, {fault: "status", each: always(attempts())},
			{length: 6 * time.Second, each: every(25, timedOut, fate{took: 1100 * ms})}}},
		story{"a count", "ok.count >= 1.45x phase.calm", fail, "phase.calm 400", acts(3700*ms, every(13, broken, slow))},
		story{"it was down before the fault", recovers, unsure, "was not calm", acts(3*time.Second, always(slow))},
		story{"a slow tail stays", recovers, unsure, "p90", slowed(every(3, fate{took: 1100 * ms}, slow))},
		story{"so it does for a threshold", "ok.p99 <= 1.2x phase.calm", fail, "", slowed(always(fate{took: 750 * ms}))},
		story{"it is as quick as before", "ok.p99 <= 1.2x phase.calm", pass, "", slowed(always(slow))},
		story{"none of it ended in time", recovers, unsure, "ran into the next", append([]act{{name: "calm", length: time.Second, each: always(fate{took: 1500 * ms})}}, slowed(always(slow))[1:]...)},
	)
}

func TestAPhaseThatRunsIntoAFault(t *testing.T) {
	slow, outage := fate{took: 1500 * ms}, act{fault: "status", each: always(attempts())}
	turnedAway := fate{outcome: history.Rejected, cause: "503", took: 1500 * ms}
	for _, c := range []struct {
		name, check string
		verdict     assert.Verdict
		each        func(int, time.Duration) fate
	}{
		{"its rejections are the outage's", "queue_bounded", unsure, until(2500*ms, slow, turnedAway)},
		{"a threshold counts them all the same", "ok.share >= 99%", fail, until(2500*ms, slow, turnedAway)},
	} {
		run := play(act{rate: 10, each: always(slow)}, act{length: 4 * time.Second, each: c.each}, outage)
		run.Phases[1].Checks = []string{c.check}
		if r := judgeIn(run, 1)[0]; r.Verdict != c.verdict || !strings.Contains(r.Advice, "set drain: true") {
			t.Errorf("%s: %s: %s\n%s", c.name, r.Verdict, r.Message, r.Advice)
		}
	}
	bounded := sim.Service{Workers: 20, Queue: 40, Time: 400 * ms, Client: &sim.Client{Takes: ms}}
	run := sim.Run(sim.Config{Service: bounded, Timeout: 3 * time.Second}, steady(150, 5*time.Second), sim.Phase{Rate: 10, Duration: 4 * time.Second, Fault: "hang"})
	run.Phases[0].Checks = []string{"queue_bounded"}
	if r := judgeIn(run, 0)[0]; r.Verdict != pass || !strings.Contains(r.Message, "ran into the next phase") {
		t.Errorf("its timeouts are the hang's: %s: %s\n%s", r.Verdict, r.Message, r.Advice)
	}
	// Only a request that was no older than usual at the edge can be put down to the outage.
	for from, want := range map[time.Duration]assert.Verdict{5700 * ms: pass, 4500 * ms: unsure} {
		usual := fate{took: 300 * ms}
		run := play(act{name: "calm", each: always(usual)}, outage, act{length: 6 * time.Second, each: until(from, usual, timedOut)}, outage)
		run.Phases[2].Checks = []string{"recovers: {within: 1s, baseline: calm}"}
		if r := judgeIn(run, 2)[0]; r.Verdict != want {
			t.Errorf("down from %s: %s: %s", from, r.Verdict, r.Message)
		}
	}
}

// What had begun before the edge is the phase's own doing, however long its slowest request took.
func TestTroubleBeforeTheEdgeIsNotLeftOut(t *testing.T) {
	outage := act{fault: "status", each: always(attempts())}
	relapse := until(10*ms, fate{took: 1900 * ms}, healthy)
	run := play(calm, outage, act{length: 4 * time.Second, each: func(i int, at time.Duration) fate {
		return until(2*time.Second, relapse(i, at), fate{outcome: history.Failed, cause: "500", took: ms})(i, at)
	}}, outage)
	run.Phases[2].Checks = []string{"recovers: {within: 500ms, baseline: calm}"}
	if r := judgeIn(run, 2)[0]; r.Verdict != fail {
		t.Errorf("a relapse is %s: %s", r.Verdict, r.Message)
	}

	s := sim.Service{Workers: 5, Queue: sim.Unlimited, Time: 50 * ms, Client: &sim.Client{Takes: ms}}
	run = sim.Run(sim.Config{Service: s, Timeout: 5 * time.Second}, steady(300, 5*time.Second), sim.Phase{Rate: 10, Duration: 6 * time.Second, Fault: "status"})
	run.Phases[0].Checks = []string{"queue_bounded"}
	if r := judgeIn(run, 0)[0]; r.Verdict != fail {
		t.Errorf("a queue with no limit is %s: %s", r.Verdict, r.Message)
	}

	s.Queue = 100
	filling := sim.Phase{Name: "filling", Rate: 150, Duration: 2500 * ms}
	expect(t, "ok.p99 <= 1.2x phase.filling", pass, "", sim.Run(sim.Config{Service: s}, filling, steady(250, 4*time.Second)))
}

func TestAnExitIsNoTimeout(t *testing.T) {
	for _, c := range []struct {
		waits   func(at time.Duration) time.Duration
		verdict assert.Verdict
	}{
		{func(at time.Duration) time.Duration { return 2200*ms - at }, unsure},
		{func(at time.Duration) time.Duration { return max(300*ms, (2200*ms-at)*(at/(50*ms)%4/3)) }, unsure}, // one in four has no timeout
		{func(time.Duration) time.Duration { return 300 * ms }, pass},
	} {
		run := play(calm, act{rate: 20, length: 2 * time.Second, fault: "hang", each: func(_ int, at time.Duration) fate {
			if at < time.Second {
				return fate{took: ms}
			}
			return fate{outcome: history.Failed, cause: "504", took: c.waits(at), calls: []call{{took: c.waits(at), hung: true}}}
		}})
		run.Phases[1].Drain = false
		run.Signals = []history.Signal{{Phase: 2, Service: "api", Name: "TERM", Sent: true, At: 5 * time.Second, Exited: 5200 * ms}}
		expect(t, "gives_up: {proxy: db, within: 1500ms}", c.verdict, "", run)
	}
}

// A first phase has no calls until its first request has done the work that comes before them.
func TestWorkBeforeTheCallDoesNotLowerWhatIsUsual(t *testing.T) {
	calling := fate{took: 1010 * ms, calls: []call{{after: time.Second, took: 5 * ms}}}
	run := func(healed func(int, time.Duration) fate) []act {
		opens := until(100*ms, fate{outcome: history.Failed, cause: "500", took: 1010 * ms, calls: calling.calls}, rejected)
		return []act{{name: "calm", each: always(calling)}, {length: 6 * time.Second, fault: "status", each: opens}, {length: 5 * time.Second, each: healed}}
	}
	const check = "breaker: {proxy: db, closes_within: 2s}"
	tell(t,
		story{"all call again", check, pass, "", run(always(calling))},
		story{"a third never do", check, unsure, "of its usual calls", run(every(3, fate{took: 1010 * ms}, calling))},
		story{"nor for a threshold", "proxy.db.calls >= 0.9x phase.calm", unsure, "near the edges", []act{{name: "calm", each: always(calling)}, {each: every(3, fate{took: 1010 * ms}, calling)}}},
		story{"and the last phase has more than its own", "proxy.db.calls <= 1.1x phase.calm", unsure, "near the edges", []act{{name: "calm", each: always(calling)}, {each: always(calling)}}},
		story{"hardly any call", "proxy.db.calls >= 0.9x phase.calm", fail, "", []act{{name: "calm", each: always(calling)}, {each: every(30, calling, fate{took: 1010 * ms})}}},
	)
}
