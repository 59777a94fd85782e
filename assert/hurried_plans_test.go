package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// These plans are as people first write them. The verdict must not be wrong, and the advice must lead on.

func TestAPlanThatLeavesOutWorkers(t *testing.T) {
	const check = "p99_near: {queue: 8, service_time: 100ms}"
	run := func(queue int) *history.Run {
		return sim.Run(sim.Config{Service: sim.Service{Workers: 4, Queue: queue, Time: 100 * ms}}, steady(120, 4*time.Second))
	}
	expect(t, check, pass, "implies 8 slots", run(8))
	expect(t, check, unsure, "Check workers", run(24))

	// The hits of a cache raise its goodput too, but not the number that it holds.
	cached := sim.Run(sim.Config{Service: sim.Service{Workers: 1, Queue: 8, Time: 100 * ms, Cache: 0.1}}, steady(120, 8*time.Second))
	expect(t, check, pass, "", cached)
}

func TestATimeoutThatIsTooShort(t *testing.T) {
	config := sim.Config{Service: sim.Service{Workers: 4, Queue: 40, Time: 100 * ms}, Timeout: 200 * ms}
	expect(t, "rejections_fast", unsure, "Raise the timeout", sim.Run(config, steady(120, 3*time.Second)))

	config.Service.Queue = 400
	expect(t, "queue_bounded", fail, "longer than the timeout", sim.Run(config, steady(60, 3*time.Second)))

	graceful := sim.Config{Service: sim.Service{Workers: 1000, Time: 1500 * ms}, Shutdown: sim.Shutdown{Waits: true}, Timeout: time.Second}
	for _, before := range []time.Duration{500 * ms, 2 * time.Second} {
		run := sim.Run(graceful, steady(50, before), sim.Phase{Rate: 50, Duration: 4 * time.Second, Signal: true})
		expect(t, "drains: {service: api, within: 3s}", unsure, "Raise the timeout", run)
	}
}

func TestAFaultThatGivesABreakerNothingToCount(t *testing.T) {
	const check = "breaker: {proxy: db, opens_within: 1s}"
	slow := fate{took: 500 * ms, calls: []call{{took: 490 * ms}}}
	hung := fate{outcome: history.Failed, cause: "504", took: 1500 * ms, calls: []call{{took: 1490 * ms, hung: true}}}
	tell(t,
		story{"its calls succeed", check, fail, "use a fault that fails them", []act{calm, {fault: "latency", each: always(slow)}}},
		story{"they fail only later", check, fail, "first request took 1.5s", []act{calm, {fault: "hang", each: always(hung)}}},
	)
}

func TestRatesThatAreOnlyWhatWeSent(t *testing.T) {
	slow, broken := fate{took: 400 * ms}, fate{outcome: history.Failed, cause: "500", took: ms}
	first := act{name: "calm", length: 2 * time.Second, each: always(slow)}
	tell(t,
		story{"a first phase is short of answers", "ok.rate <= 1.1x phase.calm", unsure, "judge ok.share", []act{first, {each: always(slow)}}},
		story{"which hides a loss", "ok.rate >= 0.9x phase.calm", unsure, "against 90/s", []act{first, {each: every(8, broken, slow)}}},
		story{"answers that all come late", "ok.rate >= 0.9x phase.calm", fail, "", []act{calm, {each: always(fate{took: 1900 * ms})}}},
	)
	verdicts := map[float64]map[string]int{0: {}, 0.5: {}}
	for share, counts := range verdicts {
		for seed := range uint64(20) {
			config := sim.Config{Seed: seed, Service: sim.Service{Workers: 100, Time: 50 * ms, Shedder: sim.Shedder{Share: share, From: 2 * time.Second}}}
			run := sim.Run(config, sim.Phase{Name: "calm", Rate: 30, Duration: 2 * time.Second, Poisson: true}, sim.Phase{Rate: 30, Duration: 5 * time.Second, Poisson: true})
			run.Phases[1].Checks = []string{"ok.rate >= 0.95x phase.calm"}
			counts[string(judgeIn(run, 1)[0].Verdict)]++
		}
	}
	if sound, lossy := verdicts[0], verdicts[0.5]; sound["fail"] > 0 || sound["pass"] == 0 || lossy["fail"] < 20 {
		t.Errorf("under arrivals at random, a sound service got %v, and one that loses half %v", sound, lossy)
	}
}
