package assert_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func TestAServiceThatIsSlowOverAFewRequests(t *testing.T) {
	const near = "p99_near: {workers: 10, queue: 10, baseline: calm}"
	run := func(seed uint64, queue int, few sim.Stragglers, calm time.Duration, more ...sim.Phase) *history.Run {
		s := sim.Service{Workers: 10, Queue: queue, Time: 100 * ms, Stragglers: few}
		phases := []sim.Phase{{Name: "calm", Rate: 30, Duration: calm}, steady(300, 8*time.Second)}
		return sim.Run(sim.Config{Service: s, Seed: seed, Timeout: 5 * time.Second}, append(phases, more...)...)
	}
	misses := sim.Stragglers{Share: 0.05, Times: 20}
	for _, seed := range []uint64{11, 12, 13} {
		expect(t, near, pass, "", run(seed, 10, misses, 8*time.Second))
		expect(t, near, unsure, "usual wait was too long", run(seed, 50, misses, 8*time.Second))
		expect(t, "recovers: {within: 2s, baseline: calm}", pass, "", run(seed, 10, misses, 8*time.Second, steady(30, 15*time.Second)))
	}
	expect(t, near, unsure, "a few requests took far longer", run(1, 10, sim.Stragglers{Share: 0.02, Times: 20}, time.Second))
	expect(t, "p99_near: {workers: 10, queue: 10, service_time: 100ms}", fail, "", run(1, 10, misses, time.Second))
}

// A pause overtakes nothing, so it must not widen the bound as stragglers do.
func TestPausesInTheBaselineAreNoStragglers(t *testing.T) {
	config := sim.Config{Service: sim.Service{Workers: 10, Queue: 30, Time: 50 * ms}, Pauses: []history.Span{{From: time.Second, To: 1300 * ms}, {From: 5 * time.Second, To: 5300 * ms}}}
	run := sim.Run(config, sim.Phase{Name: "calm", Rate: 30, Duration: 10 * time.Second}, steady(500, 5*time.Second))
	expect(t, "p99_near: {workers: 10, queue: 10, baseline: calm}", fail, "longer queue", run)
}

func TestABacklogThatGrowsSlowlyIsNoRecovery(t *testing.T) {
	const check = "recovers: {within: 1s, baseline: calm}"
	slow := act{name: "calm", each: always(fate{took: 500 * ms})}
	run := func(each func(int, time.Duration) fate) *history.Run {
		return play(slow, act{fault: "status", each: always(attempts())}, act{length: 8 * time.Second, each: each})
	}
	expect(t, check, pass, "", run(slow.each))
	expect(t, check, unsure, "and rising", run(func(_ int, at time.Duration) fate { return fate{took: 500*ms + at/40} }))
}

func TestStragglersInTheBaselineExcuseNoMore(t *testing.T) {
	const near = "p99_near: {workers: 4, queue: 8, baseline: calm}"
	usual, miss := fate{took: 40 * ms}, fate{took: 600 * ms}
	run := func(each func(int, time.Duration) fate) *history.Run {
		return play(act{name: "calm", rate: 30, length: 5 * time.Second, each: every(60, miss, usual)}, act{rate: 300, length: 6 * time.Second, each: slots(12, each)})
	}
	var admitted int
	inTurn := func(took time.Duration, slowEvery int) func(int, time.Duration) fate {
		return func(i int, _ time.Duration) fate {
			if admitted++; admitted%slowEvery == 0 {
				return fate{took: took + 560*ms}
			}
			return fate{took: took - time.Duration(i%7)*ms}
		}
	}
	expect(t, near, pass, "", run(inTurn(120*ms, 70)))
	expect(t, near, unsure, "more than those were slow", run(inTurn(330*ms, 1e6)))
	expect(t, near, unsure, "more than those were slow", run(inTurn(120*ms, 8)))
}

func TestAColdStartInTheBaselineExcusesNothing(t *testing.T) {
	slow := fate{took: 640 * ms}
	cold, outage := act{name: "calm", each: until(450*ms, slow, healthy)}, act{fault: "status", each: always(attempts())}
	const check = "recovers: {within: 1s, baseline: calm}"
	tell(t,
		story{"it is back", check, pass, "", []act{cold, outage, {each: always(healthy)}}},
		story{"a third stay slow", check, unsure, "slow or not ok all through", []act{cold, outage, {each: every(3, slow, healthy)}}},
	)
}

// A stall of ours hid the baseline's stragglers in the first two. In the rest it had none, and on one worker none is overtaken.
func TestStragglersThatTheBaselineDidNotShow(t *testing.T) {
	for _, seed := range []uint64{10972748, 10974911, 10974927, 15001319, 15003429} {
		trial := sim.Kinds["stragglers"](seed)
		if r := judgeTrial(trial)[4]; r.Verdict == fail || !trial.Claims[4].NoFail {
			t.Errorf("seed %d: %s is %s: %s", seed, r.Check, r.Verdict, r.Message)
		}
	}
}

func TestP99BehindACache(t *testing.T) {
	run := func(queue int, hits float64, calm time.Duration) *history.Run {
		service := sim.Service{Workers: 2, Queue: queue, Time: 100 * ms, Spread: sim.Narrow, Cache: hits}
		return sim.Run(sim.Config{Service: service, Seed: 1, Timeout: 5 * time.Second}, sim.Phase{Name: "calm", Rate: 20, Duration: calm, Drain: true}, steady(500, 5*time.Second))
	}
	const check = "p99_near: {queue: 10, workers: 2, baseline: calm}"
	expect(t, check, pass, "skip the queue", run(10, 0.7, 5*time.Second))
	expect(t, check, pass, "implies 10 slots", run(10, 0.9, 10*time.Second))
	expect(t, check, unsure, "five such", run(10, 0.9, time.Second))
	expect(t, check, fail, "", run(30, 0.9, 10*time.Second))
}

// Those that meet a refresh get the stale copy at once, so the slow ones alone look like a single slot.
func TestSheddingByChanceBeforeAStaleCopy(t *testing.T) {
	random, refresh := rand.New(rand.NewPCG(1, 2)), slots(1, always(fate{took: 40 * ms}))
	run := play(act{rate: 300, length: 5 * time.Second, each: func(i int, at time.Duration) fate {
		if random.Float64() < 0.3 {
			return rejected
		}
		return fate{took: refresh(i, at).took}
	}})
	expect(t, "queue_bounded", unsure, "nothing ties", run)
}

func TestRareSlowAnswersInTheBaselineAreNoMisses(t *testing.T) {
	calm := act{name: "calm", rate: 50, each: every(12, fate{took: 120 * ms}, fate{took: 10 * ms})}
	run := play(calm, act{rate: 300, length: 5 * time.Second, each: slots(12, until(time.Second, fate{took: 30 * ms}, fate{took: 240 * ms}))})
	run.Phases[1].Checks = []string{"p99_near: {queue: 8, workers: 4, baseline: calm}"}
	if r := judgeIn(run, 1)[0]; r.Verdict == pass {
		t.Errorf("work that became eight times as slow passed: %s", r.Message)
	}
}

// The spread that a cold start lends to a short baseline would cover the wait on an eighth of the workers.
func TestAColdStartExcusesNoMissingWorkers(t *testing.T) {
	run := func(workers int, rate float64) *history.Run {
		service := sim.Service{Workers: workers, Queue: 24, Time: 10 * ms, Cold: sim.Cold{Until: 700 * ms, Times: 12}}
		return sim.Run(sim.Config{Service: service, Timeout: 3 * time.Second}, sim.Phase{Name: "calm", Rate: 8, Duration: 6 * time.Second}, steady(rate, 5*time.Second))
	}
	const check = "p99_near: {queue: 24, workers: 8, baseline: calm}"
	expect(t, check, unsure, "the usual wait was too long", run(1, 350))
	expect(t, check, pass, "", run(8, 2400))
}
