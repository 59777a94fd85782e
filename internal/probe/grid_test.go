package probe

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

var seeds = flag.Int("seeds", 0, "probe every setting of the simulated grid with this many seeds, in place of a sample")

// near puts a model behind a short network, probed by a machine that stalls now and then.
func near(m model) model {
	m.roundTrip, m.jitter = 100*time.Microsecond, 60*time.Microsecond
	m.stallEvery, m.stall = 1370*ms, 25*ms
	return m
}

func probeModel(t *testing.T, m model, seed uint64, options Options) (Result, *history.Run, simulation) {
	t.Helper()
	if testing.Short() {
		t.Skip("a long simulation, on one goroutine")
	}
	run, s, err := simulate(t.Context(), m, seed, &prober{Options: options})
	if err != nil {
		t.Fatalf("%s: %v", m, err)
	}
	return Estimate(run), run, s
}

func describe(r Result, run *history.Run) string {
	r.Curve, r.Advice = nil, nil
	text, _ := json.Marshal(r)
	var loads []string
	for _, p := range run.Phases {
		loads = append(loads, p.Name+" "+p.Load)
	}
	return fmt.Sprintf("%s\nsteps: %q\nwe stood still for %s", text, loads, run.Stalled)
}

func within(got, want, slack, share float64) bool {
	return math.Abs(got-want) <= max(slack, share*want)
}

func grid() (models []model) {
	for _, distribution := range []string{"", "exponential", "lognormal"} {
		for _, workers := range []int{1, 2, 3, 8, 13, 32} {
			for _, service := range []time.Duration{2 * ms, 7 * ms, 20 * ms, 50 * ms, 200 * ms} {
				m := near(model{workers: workers, service: service, distribution: distribution})
				if m.capacity() > 0.8*DefaultMaxRate && m.capacity() < 1.4*DefaultMaxRate {
					continue // either name would be fair
				}
				for _, m.slots = range []int{0, 1, 5, 40, 200, unlimited} {
					models = append(models, m)
				}
				for _, m.deadline = range []time.Duration{100 * ms, time.Second} {
					models = append(models, m)
				}
				m.deadline, m.newestFirst = 0, true
				for _, m.slots = range []int{40, unlimited} {
					models = append(models, m)
				}
			}
		}
	}
	return models
}

func TestGrid(t *testing.T) {
	for i, m := range grid() {
		if *seeds == 0 && i%7 != 0 {
			continue
		}
		t.Run(m.String(), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(max(*seeds, 1)) {
				r, run, s := probeModel(t, m, seed+uint64(i)<<16, Options{})
				if misses := misses(m, r, s); len(misses) > 0 {
					t.Errorf("seed %d: wrong %q\n%s", seed, misses, describe(r, run))
				}
			}
		})
	}
}

// These are too rare for the quick run to meet.
func TestRareReadings(t *testing.T) {
	for _, c := range []struct {
		what, model string
		seed        uint64
		unseen      string // a figure that our timeout hides
	}{
		{"the whole queue starves until we give up on it", "W1 C40 200ms lognormal newest first", 17, ""},
		{"the queue fills as the overload is about to end", "W1 C200 200ms lognormal", 7, "held"},
	} {
		i := slices.IndexFunc(grid(), func(m model) bool { return m.String() == c.model })
		m := grid()[i]
		r, run, s := probeModel(t, m, c.seed+uint64(i)<<16, Options{})
		if misses := slices.DeleteFunc(misses(m, r, s), func(what string) bool { return what == c.unseen }); len(misses) > 0 {
			t.Errorf("%s: wrong %q\n%s", c.what, misses, describe(r, run))
		}
	}
}

func (m model) behaviour() Behaviour {
	switch {
	case m.capacity() > DefaultMaxRate:
		return Unsaturated
	case m.deadline > 0:
		return Deadline
	case m.slots == unlimited:
		return Unbounded
	}
	return Bounded
}

// misses lists what a probe got wrong about a model of workers and slots.
func misses(m model, r Result, s simulation) (wrong []string) {
	check := func(what string, right bool) {
		if !right {
			wrong = append(wrong, what)
		}
	}
	check("time", m.service > 50*ms || s.took() <= 20*time.Second)
	for i := 1; i < len(s.Dues); i++ {
		if s.Dues[i]-s.Dues[i-1] < time.Second/DefaultMaxRate-time.Microsecond {
			check("ceiling", false)
			break
		}
	}
	// With no slots to spare, varying service times have it reject long before its workers are all busy.
	if m.distribution != "" && m.behaviour() == Unsaturated && m.capacity() < 3*DefaultMaxRate && r.Behaviour == Bounded && m.slots < 2 {
		return wrong
	}
	check("behaviour", r.Behaviour == m.behaviour())
	if m.behaviour() == Unsaturated {
		check("capacity", r.Capacity == 0 && r.Workers == 0 && r.KeptUpWith > 0.9*DefaultMaxRate)
		return wrong
	}
	orders := []string{"", FirstIn}
	if m.newestFirst {
		orders[1] = NewestFirst
	}
	check("order", slices.Contains(orders, r.Order))
	if m.behaviour() == Bounded {
		check("held", r.Limit == LimitConcurrency && within(float64(r.Held), float64(m.workers+m.slots), 1, 0.05))
	} else {
		check("queue", r.Queue == nil)
	}
	if m.distribution != "" {
		// Four standard errors of the two seconds that an overload is measured for.
		chance := 4 / math.Sqrt(2*m.capacity())
		if m.slots == 1 {
			chance += 1 / float64(m.workers) // a lone slot may pass for a worker
		}
		check("capacity", within(r.Capacity, m.capacity(), 0, 0.1+chance))
		return wrong
	}
	check("order", r.Order != "" || m.slots < 4*m.workers || m.deadline > 0 && m.deadline < 3*m.service)
	check("capacity", within(r.Capacity, m.capacity(), 0, 0.1))
	check("workers", within(float64(r.Workers), float64(m.workers), 1, 0.1))
	check("slots", m.behaviour() != Bounded || r.Queue != nil && within(float64(*r.Queue), float64(m.slots), 2, 0.1))
	return wrong
}
