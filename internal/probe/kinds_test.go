package probe

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/sim"
)

// expect probes a model with a few seeds, and fails with all that was found unless right holds for each.
func expect(t *testing.T, name string, m model, options Options, right func(Result) bool) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		for seed := range uint64(max(*seeds, 2)) {
			if r, run, _ := probeModel(t, m, seed, options); !right(r) {
				t.Errorf("seed %d: wrong: %s", seed, describe(r, run))
			}
		}
	})
}

func says(r Result, words string) bool {
	return strings.Contains(strings.Join(append(r.Explanation, r.Advice...), " "), words)
}

func shape(workers, slots int, capacity float64) func(Result) bool {
	return func(r Result) bool {
		return r.Behaviour == Bounded && r.Limit == LimitConcurrency && within(r.Capacity, capacity, 0, 0.1) &&
			within(float64(r.Workers), float64(workers), 1, 0.1) && within(float64(*r.Queue), float64(slots), 2, 0.1)
	}
}

func TestLimitOnRate(t *testing.T) {
	for _, rate := range []float64{10, 100, 400} {
		for _, service := range []time.Duration{50 * time.Microsecond, 50 * ms} {
			for _, burst := range []float64{1, 6, 20, 400} {
				if burst == 1 && within(rate*service.Seconds(), 1, 0.3, 0) {
					continue // from outside, that is one worker with no queue
				}
				m := near(model{workers: unlimited, service: service, rate: rate, burst: burst})
				expect(t, fmt.Sprint(rate, service, burst), m, Options{}, func(r Result) bool {
					// With no burst, the ceiling leaves only five requests to each gap at 400/s.
					return r.Behaviour == Bounded && r.Limit == LimitRate && r.Workers == 0 && r.Queue == nil &&
						within(r.Capacity, rate, 0, max(0.1, rate/DefaultMaxRate))
				})
			}
		}
	}
}

func TestASoundServiceIsToldItsLongestWait(t *testing.T) {
	expect(t, "five turns and its own", near(model{workers: 2, slots: 10, service: 100 * ms}), Options{}, func(r Result) bool {
		_, rest, _ := strings.Cut(strings.Join(r.Advice, " "), "Nothing needs to change, if its callers can wait ")
		text, _, _ := strings.Cut(rest, " ")
		wait, err := time.ParseDuration(text)
		return err == nil && within(wait.Seconds(), 0.6, 0, 0.1)
	})
}

func TestLimitOnRateThatDelays(t *testing.T) {
	for service, distribution := range map[time.Duration]string{5 * ms: "", 20 * ms: "", 100 * ms: "", 15 * ms: "exponential", 40 * ms: "lognormal"} {
		m := near(model{workers: unlimited, service: service, distribution: distribution, rate: 100, burst: 20, paced: true})
		expect(t, service.String(), m, Options{}, func(r Result) bool {
			return r.Behaviour == Bounded && r.Limit == "" && within(r.Capacity, 100, 0, 0.1) &&
				(r.Workers == 1 || r.WorkersRange != nil && r.WorkersRange[0] == 1) && says(r, "one after another") && !says(r, "Nothing needs to change")
		})
	}
}

// From rest, CoDel takes in a burst. Under load it then holds a steady number, as no limit on rate makes it.
func TestWhatOnlyActsLikeALimitOnRate(t *testing.T) {
	m := near(model{workers: 20, slots: unlimited, service: 50 * ms, distribution: "lognormal", deadline: 200 * ms, change: func(s *sim.Service) { s.CoDel = 5 * ms }})
	expect(t, "CoDel", m, Options{}, func(r Result) bool {
		return r.Behaviour == Bounded && r.Limit == "" && within(r.Capacity, 400, 0, 0.1) && says(r, "what it limits is not known")
	})
	expectVerdict(t, savePlan(t, m, Options{}), m, 2, assert.Pass)
}

func TestLimitOnRateOnAMachineThatPauses(t *testing.T) {
	m := near(model{workers: unlimited, service: 30 * ms, rate: 100, burst: 1})
	m.stallEvery, m.stall = 40*ms, 14*ms
	expect(t, "no burst", m, Options{}, func(r Result) bool { return r.Limit == LimitRate })
}

func TestLossAtAnyLoadIsNotOverload(t *testing.T) {
	for _, outcome := range []history.Outcome{history.Rejected, history.Failed} {
		m := near(model{workers: unlimited, service: 20 * ms, shed: 0.08, shedAs: outcome})
		expect(t, string(outcome), m, Options{}, func(r Result) bool {
			return r.Behaviour == Unsaturated && r.Capacity == 0 && says(r, "under light load")
		})
	}
}

func TestWorkersThatSlowDownGetARange(t *testing.T) {
	expect(t, "by a quarter", near(model{workers: 4, slots: 20, service: 20 * ms, thrash: 0.013}), Options{}, func(r Result) bool {
		return r.WorkersRange != nil && *r.WorkersRange == Range{3, 4} && *r.QueueRange == Range{20, 21} && says(r, "about 3")
	})
}

func TestLimitThatCountsRejections(t *testing.T) {
	for _, rate := range []float64{20, 70, 100, 150, 500} {
		m := near(model{workers: unlimited, service: ms, rate: rate, window: time.Second})
		expect(t, fmt.Sprint(rate), m, Options{}, func(r Result) bool {
			return r.Limit == LimitRate && within(r.Capacity, rate, 0, 0.15) && says(r, "rejects everything")
		})
	}
	expect(t, "a quota", near(model{workers: unlimited, service: ms, rate: 5, window: time.Minute}), Options{}, func(r Result) bool {
		return r.Limit == LimitRate && r.Capacity == 0 && says(r, "quota")
	})
}

func TestListenBacklog(t *testing.T) {
	for _, m := range []model{
		{workers: 1, slots: 16, service: 10 * ms}, {workers: 4, slots: 5, service: 20 * ms}, {workers: 2, slots: 128, service: 5 * ms},
		{workers: 4, slots: 8, service: 100 * ms, resend: 60 * ms},
	} {
		m.full = sim.Backlog
		expect(t, m.String(), near(m), Options{}, func(r Result) bool {
			return r.Behaviour == Unbounded && r.Order == "" && r.Workers == m.workers &&
				within(r.Capacity, m.capacity(), 0, 0.1) && says(r, "listen backlog")
		})
	}
	expect(t, "no backlog", near(model{workers: 2, slots: unlimited, service: 20 * ms}), Options{}, func(r Result) bool {
		return !says(r, "listen backlog") && *r.GoodputShare < 0.1 && within(*r.RecoveryMS, 10*float64(r.Held), 0, 0.1)
	})
}

func TestFarAway(t *testing.T) {
	for _, m := range []model{
		{workers: 8, slots: 0, service: 20 * ms}, {workers: 8, slots: 8, service: 20 * ms}, {workers: 8, slots: 40, service: 20 * ms},
		{workers: 1, slots: 4, service: 5 * ms}, {workers: 2, slots: 5, service: 200 * ms},
	} {
		m.roundTrip, m.jitter = 20*ms, 300*time.Microsecond
		expect(t, m.String(), m, Options{}, shape(m.workers, m.slots, m.capacity()))
	}
	m := model{workers: 8, slots: unlimited, service: 20 * ms, roundTrip: 20 * ms}
	expect(t, "unbounded", m, Options{}, func(r Result) bool {
		return r.Behaviour == Unbounded && r.WorkersRange != nil && r.WorkersRange[0] == 8
	})
	m.deadline = 200 * ms
	expect(t, "deadline", m, Options{}, func(r Result) bool { return r.Behaviour == Deadline })
}

func TestStalls(t *testing.T) {
	for _, stalls := range [][2]time.Duration{{13 * ms, 2 * ms}, {230 * ms, 15 * ms}, {900 * ms, 80 * ms}, {2100 * ms, 400 * ms}, {3 * time.Second, time.Second}} {
		for _, m := range []model{{workers: 4, slots: 0, service: 20 * ms}, {workers: 3, slots: 15, service: 30 * ms}, {workers: 2, slots: 100, service: 4 * ms}} {
			m = near(m)
			m.stallEvery, m.stall = stalls[0], stalls[1]
			expect(t, fmt.Sprint(m, stalls), m, Options{}, shape(m.workers, m.slots, m.capacity()))
		}
		m := near(model{workers: 32, service: 2 * ms})
		m.stallEvery, m.stall = stalls[0], stalls[1]
		expect(t, fmt.Sprint(m, stalls), m, Options{}, func(r Result) bool { return r.Behaviour == Unsaturated })
	}
}

func TestSaysWhenTheMachineIsTooBusy(t *testing.T) {
	m := near(model{workers: 3, slots: 15, service: 30 * ms})
	m.stallEvery, m.stall = 20*ms, 9*ms
	expect(t, "always", m, Options{}, func(r Result) bool {
		return r.MachineBusy && says(r, "too busy") && says(r, "Probe again") && !says(r, "Nothing needs to change") &&
			r.WorkersRange != nil && r.CapacityRange != nil && r.CapacityRange[0] <= 105 && r.CapacityRange[1] >= 100
	})
	m.stallEvery, m.stall = 20*ms, 4*ms
	expect(t, "a fifth of the time", m, Options{}, func(r Result) bool { return !r.MachineBusy })
	m.stallEvery, m.stall = 2100*ms, 400*ms
	expect(t, "now and then", m, Options{}, func(r Result) bool { return !r.MachineBusy && !says(r, "too busy") })

	m = near(model{workers: 3, slots: 15, service: 8 * ms})
	m.stallEvery, m.stall, m.stallsEnd = 7*ms, 3*ms, 2100*ms
	expect(t, "while it timed the service", m, Options{}, func(r Result) bool {
		return r.MachineBusy && says(r, "of the idle step") && r.WorkersRange != nil
	})
}

func TestPushBackThatIsNot(t *testing.T) {
	expect(t, "sheds at random", near(model{workers: 3, slots: unlimited, service: 30 * ms, shed: 0.3}), Options{}, func(r Result) bool {
		return r.Behaviour == Unbounded && within(r.Capacity, 100, 0, 0.1) && says(r, "too little to stop the queue")
	})
	expect(t, "sheds, and is bounded too", near(model{workers: 3, slots: 100, service: 30 * ms, shed: 0.3}), Options{}, shape(3, 100, 100))
	expect(t, "fails", near(model{workers: 3, slots: 5, service: 30 * ms, full: sim.Error}), Options{}, func(r Result) bool {
		return r.Behaviour == Errors && r.Held == 8 && says(r, "errors (500)") && says(r, "--rejections 500")
	})
	expect(t, "slows down as it fills", near(model{workers: 4, slots: 100, service: 10 * ms, thrash: 0.03}), Options{}, func(r Result) bool {
		return r.Behaviour == Bounded && r.Capacity > 190 && r.Workers <= 4 && r.GoodputShare != nil && *r.GoodputShare < 0.6 && says(r, "goodput falls to")
	})
}

func TestOurOwnLimits(t *testing.T) {
	unknown := func(words string) func(Result) bool {
		return func(r Result) bool {
			return r.Behaviour == "" && r.Capacity == 0 && r.Workers == 0 && says(r, "Our own side") && says(r, words)
		}
	}
	expect(t, "in flight", model{workers: 100, service: 100 * ms, maxInFlight: 20}, Options{}, unknown("--max-in-flight"))
	expect(t, "in flight, once saturated", model{workers: 2, slots: 100, service: 20 * ms, maxInFlight: 60}, Options{}, unknown("--max-in-flight"))
	expect(t, "speed", model{workers: 100, service: ms, fastest: 500}, Options{}, unknown("late"))
	expect(t, "speed, at the ceiling", model{workers: 100, service: ms, fastest: 1200}, Options{}, func(r Result) bool {
		return unknown("late")(r) && r.KeptUpWith == 800
	})

	m := model{workers: 3, slots: 200, service: 30 * ms}
	expect(t, "a ceiling just over capacity", m, Options{MaxRate: 112}, func(r Result) bool {
		return r.Behaviour == "" && within(r.Capacity, 100, 0, 0.1) && says(r, "Raise --max-rate")
	})
	expect(t, "a ceiling well over capacity", m, Options{MaxRate: 150}, shape(3, 200, 100))
	for _, ceiling := range []float64{0.5, 3, 80} {
		expect(t, fmt.Sprint("a ceiling of ", ceiling), m, Options{MaxRate: ceiling}, func(r Result) bool {
			return r.Behaviour == Unsaturated && r.KeptUpWith == ceiling
		})
	}
}

func TestTimeouts(t *testing.T) {
	for _, timeout := range []time.Duration{500 * ms, 30 * time.Second} {
		m := near(model{workers: 3, slots: 100, service: 30 * ms, timeout: timeout})
		expect(t, fmt.Sprint("bounded ", timeout), m, Options{}, func(r Result) bool {
			return r.Behaviour == Bounded && within(float64(r.Held), 103, 0, 0.1) && says(r, "past the timeout") == (timeout < time.Second)
		})
		m.slots = unlimited
		expect(t, fmt.Sprint("unbounded ", timeout), m, Options{}, func(r Result) bool {
			return r.Behaviour == Unbounded && within(r.Capacity, 100, 0, 0.1)
		})
	}
	expect(t, "a slow service", near(model{workers: 4, slots: 4, service: time.Second}), Options{}, shape(4, 4, 4))
}

func TestMaxWait(t *testing.T) {
	expect(t, "over", near(model{workers: 4, slots: 100, service: 20 * ms}), Options{MaxWait: 100 * ms}, func(r Result) bool {
		return *r.Budget == Budget{100, 20} && says(r, "from 100 slots to 20")
	})
	expect(t, "unbounded", near(model{workers: 1, slots: unlimited, service: 10 * ms}), Options{MaxWait: 100 * ms}, func(r Result) bool {
		return *r.Budget == Budget{100, 10}
	})
}

func TestCapacityIsQuick(t *testing.T) {
	for _, m := range []model{
		{workers: 1, slots: 16, service: 10 * ms}, {workers: 3, service: 30 * ms}, {workers: 3, slots: unlimited, service: 30 * ms},
		{workers: 1, slots: 200, service: 50 * ms}, {workers: 32, slots: unlimited, deadline: 200 * ms, service: 50 * ms},
	} {
		run, s, err := simulate(t.Context(), near(m), 1, &prober{brief: true})
		if err != nil {
			t.Fatal(err)
		}
		found, err := capacityOf(run)
		if err != nil || found.CapacityDoubt() > 0 || !within(found.Capacity, m.capacity(), 0, 0.1) || s.took() > 6*time.Second || s.State().Held > 0 {
			t.Errorf("%s: %v, %v after %s, with %d still running\n%s", m, found.Capacity, err, s.took(), s.State().Held, describe(Estimate(run), run))
		}
	}
	run, _, _ := simulate(t.Context(), model{workers: 32, service: 2 * ms}, 1, &prober{brief: true})
	if _, err := capacityOf(run); err == nil || !strings.Contains(err.Error(), "kept up with 2,000/s") {
		t.Errorf("a service past the ceiling gave %v", err)
	}
}

func TestSavedHistoryGivesTheSameResult(t *testing.T) {
	want, run, _ := probeModel(t, near(model{workers: 3, slots: 15, service: 30 * ms}), 1, Options{MaxWait: 90 * ms})
	var file bytes.Buffer
	if err := history.Write(&file, []*history.Run{run}); err != nil {
		t.Fatal(err)
	}
	runs, err := history.Read(&file)
	if err != nil {
		t.Fatal(err)
	}
	if got := Estimate(runs[0]); !reflect.DeepEqual(got, want) || got.Budget == nil {
		t.Errorf("got %s\nwant %s", describe(got, run), describe(want, run))
	}
}

// interrupter is a simulation that ends its context at a given moment.
type interrupter struct {
	simulation
	after  time.Duration
	cancel func()
}

func (i interrupter) send(ctx context.Context, phase int, start time.Time, n int, d time.Duration) error {
	if i.took() >= i.after {
		i.cancel()
		return ctx.Err()
	}
	return i.simulation.send(ctx, phase, start, n, d)
}

func TestInterruptedProbeNamesNothingWrong(t *testing.T) {
	for after := time.Duration(0); after < 5*time.Second; after += 170 * ms {
		ctx, cancel := context.WithCancel(t.Context())
		run := &history.Run{Timeout: 5 * time.Second}
		s := newSimulation(model{workers: 1, slots: 200, service: 50 * ms}.config(1, run))
		err := new(prober).record(ctx, interrupter{s, after, cancel}, run, s.Recorder())
		s.Finish()
		if r := Estimate(run); err == nil || !run.Interrupted || r.Behaviour != "" && r.Behaviour != Bounded || len(r.Explanation) == 0 {
			t.Errorf("after %s: %v, %s", after, err, describe(r, run))
		}
	}
}

func TestABurstIsNoCapacity(t *testing.T) {
	for _, burst := range []float64{100, 500} {
		run, _, _ := simulate(t.Context(), near(model{workers: 999, service: 20 * ms, rate: 60, burst: burst}), 1, &prober{brief: true})
		if found, err := capacityOf(run); err != nil || !within(found.Capacity, 60, 0, 0.1) {
			t.Errorf("a burst of %v gave %v, %v", burst, found.Capacity, err)
		}
	}
}

func TestTheDoubtOfACapacityCoversStragglers(t *testing.T) {
	m := model{workers: 4, slots: 12, service: 59 * ms, change: func(s *sim.Service) { s.Stragglers = sim.Stragglers{Share: 0.1, Times: 50} }}
	var flattered int
	for seed := range uint64(50) {
		run, _, _ := simulate(t.Context(), near(m), seed, &prober{brief: true})
		if found, err := capacityOf(run); err != nil || found.Capacity/(1+found.CapacityDoubt()) > 1.05*m.capacity() {
			flattered++
		}
	}
	if flattered > 6 { // with no doubt, a quarter are
		t.Errorf("%d of 50 were surely over the truth", flattered)
	}
}

func TestGoodputThatOverloadLowersIsNoCapacity(t *testing.T) {
	run, _, _ := simulate(t.Context(), near(model{workers: 4, slots: 4, service: 20 * ms, thrash: 0.6}), 1, &prober{brief: true})
	if found, err := capacityOf(run); err != nil || len(steps(run, stepLasting)) != 1 || found.Capacity < 1.3*queueing.Read(steps(run, stepOverload)[0]).Goodput.Value {
		t.Errorf("%v\n%s", err, describe(found, run))
	}
}
