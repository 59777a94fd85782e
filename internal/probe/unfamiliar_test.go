package probe

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

var (
	composed  = flag.Int("composed", 40, "services composed at random in TestAgreesWithTheChecks")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first of them")
)

func TestExplainsUnfamiliarServices(t *testing.T) {
	with := func(m model, change func(*sim.Service)) model { m.change = change; return near(m) }
	expect(t, "requests wait for the CPU", with(model{workers: 16, service: 10 * ms}, func(s *sim.Service) { s.Cores, s.RunQueue = 2, 60*ms }), Options{}, func(r Result) bool {
		return r.Behaviour != Deadline && says(r, "wait for the CPU before") && !says(r, "would keep the wait")
	})
	for word, full := range map[string]sim.Overflow{"reset": sim.Reset, "500": sim.Error} {
		expect(t, "sheds with "+word, near(model{workers: 4, slots: 10, service: 40 * ms, full: full}), Options{}, func(r Result) bool {
			return r.Behaviour == Errors && r.Held == 14 && r.Workers == 4 && says(r, "--rejections "+word)
		})
	}
	expect(t, "one replica of three has no limit", with(model{workers: 2, slots: 6, service: 40 * ms}, func(s *sim.Service) {
		s.Replicas = []sim.Service{*s, *s, *s}
		s.Replicas[1].Queue = unlimited
	}), Options{}, func(r Result) bool {
		return r.Behaviour == Unbounded && r.Order == "" && says(r, "Part of the service is unbounded") && !says(r, "newest")
	})
	expect(t, "a tenth of rejections are slow", with(model{workers: 2, slots: 10, service: 40 * ms}, func(s *sim.Service) {
		s.SlowRejections, s.RejectionTime = 0.1, 1500*ms
	}), Options{}, func(r Result) bool {
		return r.Behaviour == Bounded && within(float64(*r.Queue), 10, 1, 0) && says(r, "rejections are slow") && !says(r, "Nothing needs to change")
	})
	expect(t, "a timeout before a queue with no limit", with(model{workers: 4, slots: unlimited, service: 50 * ms}, func(s *sim.Service) { s.Patience = 500 * ms }), Options{}, func(r Result) bool {
		return r.Behaviour == "" && says(r, "A timeout in front of a queue") && says(r, "still rejecting")
	})
	expect(t, "a cache before the queue", with(model{workers: 1, slots: 5, service: 50 * ms}, func(s *sim.Service) { s.Cache = 0.8 }), Options{}, func(r Result) bool {
		return r.Behaviour == Bounded && r.Workers == 1 && *r.Queue == 5 && says(r, "two populations") && within(r.Capacity, 100, 0, 0.4)
	})
	expect(t, "a cache whose misses vary widely", with(model{workers: 2, slots: 6, service: 25 * ms, distribution: "exponential"}, func(s *sim.Service) { s.Cache = 0.6 }), Options{}, func(r Result) bool {
		return r.Limit == LimitConcurrency && within(r.Capacity, 200, 0, 0.25) && within(float64(r.Workers), 2, 1, 0) && says(r, "two populations")
	})
	expect(t, "misses that vary, and yet leave a gap", with(model{workers: 16, slots: 40, service: 100 * ms, distribution: "lognormal"}, func(s *sim.Service) { s.Cache = 0.5 }), Options{}, func(r Result) bool {
		return r.WorkersRange != nil && r.WorkersRange[0] <= 16 && 16 <= r.WorkersRange[1]
	})
	varied := with(model{workers: 2, slots: 10, service: 50 * ms, distribution: "lognormal"}, func(s *sim.Service) { s.Cache = 0.5 })
	varied.jitter = 700 * time.Microsecond
	expect(t, "a cache whose hits vary too", varied, Options{}, func(r Result) bool { return r.Behaviour == Bounded && says(r, "two populations") })
	misses := with(model{workers: 100, service: 40 * ms}, func(s *sim.Service) {
		s.Replicas, s.Cache = []sim.Service{{Workers: 100, Time: 40 * ms, Limiter: sim.Limiter{Rate: 40, Burst: 5}}}, 0.6
	})
	expect(t, "a limit on the rate of misses", misses, Options{}, func(r Result) bool {
		return r.Limit == LimitRate && within(r.Capacity, 100, 0, 0.4) && within(r.ServiceMS, 40, 1, 0)
	})
}

// TestAgreesWithTheChecks judges the probe's own overload with queue_bounded. docs/accuracy.md has the long run.
func TestAgreesWithTheChecks(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, on one goroutine")
	}
	t.Parallel()
	pairs := map[string]int{}
	seeds := []uint64{10000009} // replicas that starve their oldest, and pass for a limit on rate
	for i := range uint64(*composed) {
		seeds = append(seeds, *firstSeed+i)
	}
	for _, seed := range seeds {
		config, parts := sim.ComposeQueue(seed)
		config.Mix, config.Run = nil, &history.Run{Timeout: config.Timeout, Requests: []string{sim.Request}}
		s := newSimulation(config)
		err := new(prober).record(t.Context(), s, config.Run, s.Recorder())
		e := newEstimate(s.Finish())
		if err != nil || e.over.Phase == nil {
			continue // it sheds too much to be timed
		}
		e.over.Checks = []string{"queue_bounded"}
		check := assert.Judge([]*history.Run{e.run})[0].Phases[e.over.Index][0]
		limited := e.Behaviour == Bounded || e.Behaviour == Deadline
		// Both then say that its queue has a limit, and that requests in it outwait the timeout.
		tooLong := e.over.Overrun && says(e.Result, "past the timeout")
		if check.Verdict == assert.Pass && !limited || check.Verdict == assert.Fail && e.Behaviour != Unbounded && !tooLong {
			t.Errorf("seed %d %q: %s, yet %s: %s\n%s", seed, parts, e.Behaviour, check.Verdict, check.Message, describe(e.Result, e.run))
		}
		pairs[string(e.Behaviour)+" and "+string(check.Verdict)]++
	}
	t.Log(pairs)
	if pairs["bounded and pass"] == 0 || pairs["unbounded and fail"] == 0 {
		t.Error("nothing was compared")
	}
}

func TestHowLateIsOurOwnLimit(t *testing.T) {
	for lag, want := range map[time.Duration]bool{15 * ms: false, 30 * ms: true} {
		run := &history.Run{Phases: []*history.Phase{{Name: stepOverload, Width: slice}}}
		run.Phases[0].Lag.Record(lag)
		if got := ownLimit(steps(run, stepOverload)[0]); got != want {
			t.Errorf("%s late: %t", lag, got)
		}
	}
}

func TestStragglers(t *testing.T) {
	for _, few := range []sim.Stragglers{{Share: 0.02, Times: 30}, {Share: 0.05, Times: 10}} {
		m := near(model{workers: 4, slots: 20, service: 50 * ms, change: func(s *sim.Service) { s.Stragglers = few }})
		expect(t, fmt.Sprint(few), m, Options{}, func(r Result) bool {
			known := r.Workers == 4 || r.WorkersRange != nil && r.WorkersRange[0] <= 4 && r.WorkersRange[1] >= 4
			return r.Behaviour == Bounded && r.Held == 24 && known && says(r, "longer than those around them") && !says(r, "slow each other down")
		})
		expectVerdict(t, savePlan(t, m, Options{}), m, 2, assert.Pass)
	}
}

func TestAServiceThatWarmsUp(t *testing.T) {
	for _, after := range []time.Duration{3 * time.Second, 6 * time.Second} {
		m := near(model{workers: 4, slots: 20, service: 40 * ms, change: func(s *sim.Service) { s.Cold = sim.Cold{Until: after, Times: 4} }})
		expect(t, after.String(), m, Options{}, func(r Result) bool { return shape(4, 20, 100)(r) && r.Order == FirstIn && says(r, "began again") })
	}
}

func TestADeadlineBesideALimitOnTheQueue(t *testing.T) {
	m := near(model{workers: 4, slots: 50, service: 40 * ms, deadline: 300 * ms})
	expect(t, "explained", m, Options{}, func(r Result) bool {
		return r.Behaviour == Bounded && says(r, "rejections are slow") || r.Behaviour == Deadline && says(r, "most at once") && says(r, "28 slots")
	})
	expectVerdict(t, savePlan(t, m, Options{}), m, 2, assert.Fail)
}

func TestALimitOnRateThatDelaysAfterABurst(t *testing.T) {
	m := near(model{workers: unlimited, service: 40 * ms, rate: 50, burst: 35, paced: true, change: func(s *sim.Service) { s.Limiter.Undelayed = 10 }})
	expect(t, "is not taken for workers", m, Options{}, func(r Result) bool {
		return r.Behaviour == Bounded && r.Limit == "" && says(r, "a limit on rate delays them")
	})
}

func TestWorkBeforeTheLimiter(t *testing.T) {
	m := near(model{workers: 4, slots: 20, service: 40 * ms, change: func(s *sim.Service) { s.Before = 30 * ms }})
	expect(t, "keeps no worker", m, Options{}, func(r Result) bool { return r.WorkersRange != nil && r.WorkersRange[0] == 4 })
}
