package probe

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func addsUp(r Result) bool {
	return !slices.ContainsFunc(r.Curve, func(p Point) bool {
		return p.Goodput > p.Offered*(1.01-p.Rejected) || p.Goodput == 0 && p.P99MS > 0
	})
}

func TestQueueThatGrowsBehindALimitOnRate(t *testing.T) {
	for _, m := range []model{
		{workers: 2, service: 21 * ms, rate: 105, fixedWindow: 200 * ms},
		{workers: 20, service: 200 * ms, rate: 105, fixedWindow: 200 * ms},
		{workers: 2, service: 21 * ms, rate: 105, fixedWindow: time.Second},
		{workers: 2, service: 20 * ms, rate: 105, burst: 10},
	} {
		m.slots = unlimited
		expect(t, fmt.Sprint(m, m.fixedWindow), near(m), Options{}, func(r Result) bool {
			return r.Behaviour == "" && r.Limit == "" && r.Queue == nil && r.Order != NewestFirst && says(r, "kept growing") && within(r.Capacity, m.capacity(), 0, 0.1)
		})
	}
}

func TestLevelQueueBehindALimitOnRateIsNoLimitOnConcurrency(t *testing.T) {
	m := near(model{workers: 2, slots: unlimited, service: 18 * ms, rate: 100, fixedWindow: 200 * ms})
	expect(t, "just under capacity", m, Options{}, func(r Result) bool { return r.Limit == LimitRate && within(r.Capacity, 100, 0, 0.1) })
}

func TestFixedWindows(t *testing.T) {
	for _, length := range []time.Duration{200 * ms, 500 * ms, time.Second, 2 * time.Second} {
		for _, rate := range []float64{40, 100, 300} {
			m := near(model{workers: unlimited, service: 10 * ms, rate: rate, fixedWindow: length})
			expect(t, fmt.Sprint(rate, length), m, Options{}, func(r Result) bool {
				held := within(r.Capacity, rate, 0, 0.05) || r.CapacityRange != nil && r.CapacityRange[0] <= rate && rate <= r.CapacityRange[1]
				return r.Limit == LimitRate && held && within(r.Capacity, rate, 0, 0.1) && addsUp(r)
			})
			run, _, _ := simulate(t.Context(), m, 1, &prober{brief: true})
			if found, err := capacityOf(run); err != nil || !within(found.Capacity, rate, 0, 0.1) {
				t.Errorf("%v in windows of %s: the short form gave %v, %v\n%s", rate, length, found.Capacity, err, describe(Estimate(run), run))
			}
		}
	}
	expect(t, "too long to see whole", near(model{workers: unlimited, service: ms, rate: 20, fixedWindow: 4 * time.Second}), Options{}, func(r Result) bool {
		return r.Limit == LimitRate && (r.Capacity == 0 || within(r.Capacity, 20, 0, 0.1) || says(r, "A quota with a window of over"))
	})
	expect(t, "a minute", near(model{workers: unlimited, service: ms, rate: 100.0 / 60, fixedWindow: time.Minute}), Options{}, func(r Result) bool {
		return r.Capacity == 0 && says(r, "quota") && says(r, "still rejecting") && !says(r, "working through")
	})
}

func TestWavesThatWaitMayBeABreaker(t *testing.T) {
	for workers, want := range map[int]bool{4: true, unlimited: false} {
		expect(t, fmt.Sprint(workers, " workers"), near(model{workers: workers, slots: unlimited, service: 50 * ms, rate: 50, fixedWindow: time.Second}), Options{}, func(r Result) bool {
			return r.Limit == LimitRate && says(r, "a breaker that opens when answers slow down") == want
		})
	}
}

func TestSheddingInSpells(t *testing.T) {
	m := near(model{workers: 1, slots: unlimited, service: 10 * ms, sampled: time.Second})
	expect(t, "probe", m, Options{}, func(r Result) bool {
		return r.Behaviour == "" && r.KeptUpWith == 0 && says(r, "in spells") && addsUp(r)
	})
	run, s, _ := simulate(t.Context(), m, 1, &prober{brief: true})
	if found, err := capacityOf(run); err != nil || !within(found.Capacity, 100, 0, 0.15) {
		t.Errorf("the short form gave %v, %v", found.Capacity, err)
	}
	if s.State().Sampled > m.sampled/2 {
		t.Error("it was left about to shed again")
	}
}

func TestWaitsForAServiceThatIsStillShedding(t *testing.T) {
	expect(t, "3s", near(model{workers: 3, slots: 15, service: 30 * ms, shed: 1, shedUntil: 3 * time.Second}), Options{}, shape(3, 15, 100))
}

func TestNoP99BesideNoGoodput(t *testing.T) {
	expect(t, "timeouts", near(model{workers: 4, slots: unlimited, service: 40 * ms, timeout: 2 * time.Second}), Options{}, func(r Result) bool {
		return r.Curve[len(r.Curve)-1].Goodput == 0 && addsUp(r)
	})
}

// A slow answer is no strain, or the climb would stop at its first step and draw no curve.
func TestClimbsASlowService(t *testing.T) {
	expect(t, "32 workers", near(model{workers: 32, slots: 16, service: 200 * ms}), Options{}, func(r Result) bool {
		return slices.ContainsFunc(r.Curve, func(p Point) bool { return p.Rejected == 0 && p.Offered > 80 && p.Offered < 160 && p.P99MS < 220 }) && r.Curve[1].Offered < 2.5*r.Curve[0].Offered
	})
}
