package report

import (
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/sim"
)

func served(seed uint64, workers int, rate float64, change ...func(*history.Run)) *history.Run {
	run := sim.Run(sim.Config{Seed: seed, Service: sim.Service{Workers: workers, Queue: 8, Time: 40 * ms}},
		sim.Phase{Name: "calm", Rate: 15, Duration: 2 * time.Second, Poisson: true},
		sim.Phase{Name: "surge", Rate: rate, Duration: 3 * time.Second})
	for _, apply := range change {
		apply(run)
	}
	return run
}

func TestLimitDrop(t *testing.T) {
	t.Parallel()
	capacity := func(rate float64) func(*history.Run) { return func(r *history.Run) { r.Capacity = rate } }
	usual, interrupted := served(1, 4, 300), served(1, 4, 300, func(r *history.Run) { r.Interrupted = true })
	burst := sim.Run(sim.Config{Service: sim.Service{Workers: 50, Time: ms}}, sim.Phase{Name: "burst", Burst: 50})
	halved := func(busy bool) *Report {
		r := probed()
		r.runs[0].Probe.Capacity, r.runs[0].Probe.CapacityRange, r.runs[0].Probe.MachineBusy = 49, &probe.Range{45, 53}, busy
		return r
	}
	for _, c := range []struct {
		old, now *Report
		want     assert.Verdict
		words    string
	}{
		{of(usual), of(served(2, 2, 300)), assert.Fail, "goodput fell by 49.8%"},
		{of(usual), of(served(2, 8, 300)), assert.Pass, "goodput 99"},
		{of(served(1, 4, 300, capacity(100))), of(served(2, 4, 300, capacity(79))), assert.Fail, "capacity 100/s 79/s ×0.79"},
		{of(served(1, 4, 300, capacity(100))), of(served(2, 4, 300, capacity(80))), assert.Pass, "capacity fell by 20%"},
		{of(served(1, 4, 300, capacity(100))), of(usual), assert.Inconclusive, "not measured this time"},
		{of(usual), of(served(2, 2, 40)), assert.Inconclusive, "offered only 40/s"},
		{of(usual), of(served(2, 1, 60)), assert.Fail, "of the 60/s offered"},
		{of(usual), of(served(2, 3, 300)), assert.Inconclusive, "chance"},
		{of(interrupted), of(usual), assert.Inconclusive, "in the older run"},
		{of(usual), of(served(1, 4, 300, func(r *history.Run) { r.Phases[1].Name = "spike" })), assert.Inconclusive, `has a phase "surge"`},
		{of(variants()[0], usual), of(usual), assert.Inconclusive, "only the older history has orders [dead]"},
		{of(burst), of(burst), assert.Inconclusive, "there is no capacity"},
		{probed(), halved(false), assert.Fail, "capacity fell by 50%"},
		{probed(), halved(true), assert.Inconclusive, "did not find the service's own limit"},
		{probed(), probed(), assert.Pass, "capacity was 98/s, and is 98/s"},
	} {
		c.now.Against(c.old)
		c.now.LimitDrop(c.old, 0.2)
		if wantWords(t, written(t, c.now, "terminal"), c.words); c.now.verdict() != c.want {
			t.Errorf("%q: %s, want %s", c.words, c.now.verdict(), c.want)
		}
	}
	for seed := range uint64(50) {
		r := of(served(seed+2, 4, 300))
		if r.LimitDrop(of(served(seed+100, 4, 300)), 0.2); r.verdict() != assert.Pass {
			t.Errorf("an unchanged service:\n%s", written(t, r, "terminal"))
		}
	}
}

func TestTheTimelineAddsUp(t *testing.T) {
	t.Parallel()
	phase := decoded(t, of(surge(16))).Get("runs.0.phases.1")
	sums := map[string]float64{}
	for _, step := range phase.Get("timeline").Array() {
		for _, rate := range []string{"offered_rps", "goodput_rps", "rejected_rps"} {
			sums[rate] += step.Get(rate).Float() * step.Get("duration_ms").Float() / 1000
		}
	}
	for rate, count := range map[string]string{"offered_rps": "scheduled", "goodput_rps": "outcomes.ok.count", "rejected_rps": "outcomes.rejected.count"} {
		if off := sums[rate] - phase.Get(count).Float(); off < -2 || off > 2 {
			t.Errorf("%s adds up to %.1f, and %s is %s", rate, sums[rate], count, phase.Get(count))
		}
	}
	if held := phase.Get("timeline.30.held").Float(); held < 16 || held > 17.5 {
		t.Errorf("it held %v, want 17", held)
	}
}
