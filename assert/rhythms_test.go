package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// These services do something on a timer of their own, or change as they run.

func TestCallsThatComeInClumps(t *testing.T) {
	clumps := func(_ int, at time.Duration) fate {
		if at%(1500*ms) < 500*ms {
			return healthy
		}
		return fate{took: ms}
	}
	opens := act{length: 4 * time.Second, fault: "status", each: until(100*ms, attempts(), rejected)}
	expect(t, "breaker: {proxy: db, closes_within: 600ms}", unsure, "", play(act{name: "calm", each: clumps}, opens, act{length: 5 * time.Second, each: clumps}))
}

func TestACacheThatIsStillFilling(t *testing.T) {
	hit := fate{took: ms}
	filling := act{name: "calm", each: func(i int, at time.Duration) fate { return every(1+int(at/time.Second), healthy, hit)(i, at) }}
	opens := act{length: 4 * time.Second, fault: "status", each: func(i int, at time.Duration) fate {
		return every(3, until(100*ms, attempts(), rejected)(i, at), hit)(i, at)
	}}
	const opened, closed = "breaker: {proxy: db, opens_within: 1s}", "breaker: {proxy: db, closes_within: 1s}"
	tell(t,
		story{"every miss calls", opened, unsure, "may get as few", []act{filling, {length: 4 * time.Second, fault: "status", each: every(30, attempts(), hit)}}},
		story{"misses are turned away", opened, pass, "", []act{filling, opens}},
		story{"few misses are left", closed, unsure, "is not known", []act{filling, opens, {each: every(10, healthy, hit)}}},
	)
}

func TestAFlushIsNoConnectTimeout(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 600ms}"
	flush := func(_ int, at time.Duration) fate { return fate{took: max(200*ms-at%time.Second, ms)} }
	tell(t,
		story{"it pauses every second", check, unsure, "none seems to have called", []act{calm, {fault: "blackhole", each: flush}}},
		story{"a few wait for their timeout", check, pass, "", []act{calm, {fault: "blackhole", each: every(10, fate{took: 200 * ms}, fate{took: ms})}}},
		story{"or for one that varies", check, pass, "", []act{calm, {fault: "blackhole", each: func(i int, at time.Duration) fate {
			return every(4, fate{took: time.Duration(100+i*37%300) * ms}, fate{took: ms})(i, at)
		}}}},
	)
}

func TestRetriesOnATimerAreNoBackoff(t *testing.T) {
	const tick = 400 * ms
	const check = "retries: {proxy: db, backoff: true}"
	tell(t,
		story{"each waits for the next tick", check, unsure, "next tick", failing(func(_ int, at time.Duration) fate { return attempts(tick-at%tick, tick) })},
		story{"jitter, and then a cap", check, pass, "", failing(func(i int, _ time.Duration) fate { return attempts(time.Duration(100+i*i*13%199)*ms, tick) })},
	)
}

func TestSlotsWhoseWorkersPauseAtRegularTimes(t *testing.T) {
	const work, period, pause = 100 * ms, 3 * time.Second, 500 * ms
	var free [4]time.Duration
	var admitted int
	inTurn := func(_ int, at time.Duration) fate {
		admitted++
		begins := max(at, free[admitted%4])
		if begins%period > period-pause {
			begins += period - begins%period
		}
		free[admitted%4] = begins + work
		return fate{took: begins + work - at}
	}
	run := play(act{name: "calm", rate: 12, length: 2 * time.Second, each: always(fate{took: work})}, act{rate: 123, length: 10 * time.Second, each: slots(24, inTurn)})
	run.Phases[0].Connect = ms / 10
	expect(t, "queue_bounded", pass, "held 24", run)
}

func TestASlowFallbackIsNoStuckRequest(t *testing.T) {
	const check = "breaker: {proxy: db, opens_within: 1s}"
	run := play(calm, act{fault: "status", each: until(100*ms, attempts(), fate{outcome: history.Degraded, took: 80 * ms})})
	expect(t, check, fail, "no call open", run)

	other := sim.Run(sim.Config{Service: sim.Service{Workers: 100, Time: ms, Client: &sim.Client{Takes: 78 * ms}}}, steady(100, 3*time.Second))
	run.Proxies[1].HTTP, run.Phases[1].Traffic["cache"] = true, other.Phases[0].Traffic["db"]
	expect(t, check, unsure, "slow fallback", run)
}

// It works for 40ms before each request's first call, and a timer that falls due meanwhile has to wait.
func TestTimersThatAnEventLoopHoldsUp(t *testing.T) {
	const period, work = time.Second / 13, 40 * ms
	run := func(waits func(i int) []time.Duration) []act {
		return []act{{rate: 13, length: 6 * time.Second, fault: "status", each: func(i int, _ time.Duration) fate {
			f := fate{outcome: history.Failed, cause: "500", calls: []call{{after: work, took: ms}}}
			for _, wait := range waits(i) {
				at := f.calls[len(f.calls)-1].after + wait
				at += max(work-at%period, 0)
				f.calls, f.took = append(f.calls, call{after: at, took: ms}), at+2*ms
			}
			return f
		}}}
	}
	fixed := func(waits ...time.Duration) []act { return run(func(int) []time.Duration { return waits }) }
	const backoff, jitter = "retries: {proxy: db, backoff: true}", "retries: {proxy: db, jitter: true}"
	tell(t,
		story{"a fixed wait seems to grow", backoff, unsure, "hold up its timers", fixed(100*ms, 100*ms)},
		story{"one that doubles seems not to", backoff, unsure, "hold up its timers", fixed(38*ms, 76*ms)},
		story{"no wait is its own doing", backoff, fail, "at once", fixed(ms, ms)},
		story{"longer ones show all the same", backoff, pass, "", fixed(150*ms, 300*ms)},
		story{"jitter is swallowed", jitter, unsure, "hold up its timers", run(func(i int) []time.Duration { return []time.Duration{time.Duration(40+i*i*13%35) * ms} })},
	)
}
