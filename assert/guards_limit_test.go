package assert_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func TestLimitsOnConcurrencyThatMislead(t *testing.T) {
	const atProxy = "concurrency_limit: {max: 3, proxy: db}"
	three := func(f fate) func(int, time.Duration) fate {
		f.took, f.calls = 59*ms, []call{{took: 59 * ms}}
		return slots(3, always(f))
	}
	work := three(fate{})
	tell(t,
		story{"it fans out for a moment", atProxy, fail, "7 calls", []act{{each: every(100, fate{took: 5 * ms, calls: slices.Repeat([]call{{took: ms}}, 7)}, fate{took: ms})}}},
		story{"the fault leaves it nothing to serve", atProxy, unsure, "did serve before", []act{calm, {fault: "status", each: three(fate{outcome: history.Failed, cause: "500"})}}},
		story{"it serves nothing", atProxy, unsure, "served nothing", []act{{each: three(fate{outcome: history.Failed, cause: "500"})}}},
		story{"a request that may have no limit was not pressed", "concurrency_limit: {max: 5, proxy: db}", unsure, "more local requests", []act{calm, {rate: 300, each: func(i int, at time.Duration) fate {
			if i%30 == 1 {
				return local
			}
			return work(i, at)
		}}}},
		story{"a baseline that was not calm", "concurrency_limit: {max: 3, baseline: calm}", unsure, "not calm", []act{{name: "calm", rate: 20, each: every(8, fallback, healthy)}, {rate: 200, each: three(fate{})}}},
	)
	pool := caller(sim.Client{Takes: 50 * ms, Bulkhead: 3, BulkheadWaits: true})
	try(t, record{"a burst fills its pool", atProxy, pass, "at most 3", sim.Run(pool, sim.Phase{Burst: 20})})
}

// A gauge that stands still shows a setting, unless it was full already or did move.
func TestAGaugeThatStandsAtItsLimit(t *testing.T) {
	const check = "concurrency_limit: {max: 3, gauge: waiting}"
	full := func(gauge func(time.Duration) float64) act {
		return act{rate: 200, each: slots(3, always(fate{took: 59 * ms})), gauge: gauge}
	}
	dips := func(at time.Duration) float64 { return float64(min(3, 1+at/(100*ms))) }
	tell(t,
		story{"it never moves", check, unsure, "never moved", []act{{name: "calm", each: calm.each, gauge: level(3)}, full(level(3))}},
		story{"it was shedding before", check, pass, "peaked at 3", []act{{name: "calm", each: every(50, rejected, healthy), gauge: level(3)}, full(level(3))}},
		story{"it dips, and fills again", check, pass, "peaked at 3", []act{{name: "calm", each: calm.each, gauge: level(3)}, full(dips)}},
	)
	expect(t, check, pass, "peaked at 3", edited(func(r *history.Run) { r.Phases[0].Gauges["waiting"].Before = new(0.0) }, full(level(3))))
}

func TestABurstOfWhichFewCall(t *testing.T) {
	config := caller(sim.Client{Takes: 50 * ms})
	config.Service.Routes, config.Mix = map[string]sim.Service{"local": {Workers: 100, Time: ms}}, []string{sim.Request, "local", "local", "local"}
	expect(t, "concurrency_limit: {max: 3, proxy: db}", unsure, "made only 3 calls", sim.Run(config, sim.Phase{Burst: 12}))
}

func TestAHealthCheckBesideTheQueue(t *testing.T) {
	run := func(queue int) *history.Run {
		s := sim.Service{Workers: 8, Queue: queue, Time: 90 * ms, Routes: map[string]sim.Service{"health": {Workers: 100, Time: ms}}}
		return sim.Run(sim.Config{Service: s, Mix: []string{sim.Request, "health"}}, sim.Phase{Name: "calm", Rate: 60, Duration: 3 * time.Second}, steady(400, 5*time.Second))
	}
	const near = "p99_near: {workers: 8, queue: 24, baseline: calm, request: work}"
	expect(t, near, pass, "implies 24 slots", run(24))
	expect(t, near, fail, "longer queue", run(60))
}

func TestAPoolWhoseWaitersAllTimeOut(t *testing.T) {
	served := func(i int, _ time.Duration) fate {
		took := time.Duration(160+i*37%80) * ms
		return fate{took: took, calls: []call{{took: took}}}
	}
	pool := slots(4, served)
	expect(t, "concurrency_limit: {proxy: db, max: 4}", pass, "at most 4", play(act{name: "calm", rate: 10, each: until(2500*ms, fate{took: 240 * ms, calls: healthy.calls}, healthy)}, act{length: 8 * time.Second, each: func(i int, at time.Duration) fate {
		f := pool(i, at)
		if f.outcome == history.Rejected {
			f.took = 400 * ms
		}
		return f
	}}))
}

func TestACalmPhaseWithTheSameFault(t *testing.T) {
	config := caller(sim.Client{Takes: 200 * ms})
	config.Service.Limiter = sim.Limiter{Rate: 20, Burst: 5}
	run := withFault(withFault(sim.Run(config, steady(10, 3*time.Second), steady(60, 8*time.Second)), 0, "db", "latency"), 1, "db", "latency")
	if r := expect(t, "queue_bounded", pass, "", run); strings.Contains(r.Message, "calm phase first") {
		t.Error(r.Message)
	}
}

func TestABulkheadBehindWorkThatVaries(t *testing.T) {
	for seed := range uint64(5) {
		s := sim.Service{Workers: 8, Time: 40 * ms, Spread: sim.Lognormal, Shedder: sim.Shedder{Share: 0.5, InTurn: true}, Client: &sim.Client{Takes: 300 * ms, Bulkhead: 3, BulkheadWaits: true}}
		run := sim.Run(sim.Config{Seed: seed, Service: s, Timeout: 4 * time.Second}, sim.Phase{Rate: 25, Duration: 5 * time.Second})
		expect(t, "concurrency_limit: {proxy: db, max: 3}", pass, "at most 3 calls", run)
	}
}
