package probe

import (
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/sim"
)

func savePlan(t *testing.T, m model, options Options) string {
	t.Helper()
	_, run, _ := probeModel(t, m, 1, options)
	text, err := Plan(run, "target: http://127.0.0.1:8080/work\n")
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// expectVerdict runs a plan against a model in simulated time.
func expectVerdict(t *testing.T, text string, m model, seed uint64, want assert.Verdict) {
	t.Helper()
	p, err := plan.Read(plan.Source{File: "saved.yaml", Data: []byte(text)})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	m.timeout = 5 * time.Second
	run := p.Skeleton(p.Variants[0])
	run.Requests = []string{sim.Request}
	s := newSimulation(m.config(seed, run))
	for _, phase := range p.Variants[0].Phases {
		load := phase.Load(0)
		if err := s.send(t.Context(), s.Recorder().Begin(s.now()), s.now(), int(load.Rate*load.Duration.Seconds()), load.Duration); err != nil {
			t.Fatal(err)
		}
	}
	s.drain(t.Context(), time.Time{})
	s.Finish()
	if got := assert.Judge([]*history.Run{run})[0]; got.Verdict != want {
		var messages []string
		for _, r := range got.Phases[len(got.Phases)-1] {
			messages = append(messages, string(r.Verdict)+": "+r.Message)
		}
		t.Errorf("%s, seed %d: %s, want %s\n%s\n%s", m, seed, got.Verdict, want, strings.Join(messages, "\n"), text)
	}
}

func TestSavedPlanGuardsABoundedService(t *testing.T) {
	for _, m := range []model{
		{workers: 1, slots: 16, service: 10 * ms}, {workers: 3, slots: 15, service: 30 * ms}, {workers: 1, slots: 2, service: 2 * ms},
		{workers: 32, slots: 8, service: 200 * ms}, {workers: 2, slots: 200, service: 20 * ms}, {workers: 1, slots: 5, service: 200 * ms},
		{workers: 4, slots: 20, service: 20 * ms, distribution: "exponential"}, {workers: 2, slots: 5, service: 50 * ms, distribution: "lognormal"},
		{workers: 3, service: 30 * ms}, {workers: 1, service: 20 * ms, distribution: "exponential"},
	} {
		t.Run(m.String(), func(t *testing.T) {
			t.Parallel()
			m = near(m)
			text := savePlan(t, m, Options{})
			for seed := range uint64(10) {
				expectVerdict(t, text, m, seed, assert.Pass)
			}
			m.slots = max(4*m.slots, 8)
			expectVerdict(t, text, m, 0, assert.Fail)
		})
	}
}

func TestSavedPlanGuardsALimitOnRate(t *testing.T) {
	m := near(model{workers: 8, slots: unlimited, service: 40 * ms, rate: 100, burst: 20})
	text := savePlan(t, m, Options{})
	expectVerdict(t, text, m, 1, assert.Pass)
	m.rate, m.workers = 0, 4
	expectVerdict(t, text, m, 1, assert.Fail)
}

func TestSavedPlanBlessesNoFault(t *testing.T) {
	for name, c := range map[string]struct {
		model
		maxWait time.Duration
		mended  int // slots
	}{
		"unbounded":        {model{workers: 3, slots: unlimited, service: 30 * ms}, 0, 48},
		"deadline":         {model{workers: 3, slots: unlimited, deadline: 100 * ms, service: 30 * ms}, 0, 9},
		"errors":           {model{workers: 3, slots: 15, full: sim.Error, service: 30 * ms}, 0, 15},
		"backlog":          {model{workers: 1, slots: 16, full: sim.Backlog, service: 10 * ms}, 0, 16},
		"newest first":     {model{workers: 3, slots: 20, newestFirst: true, service: 30 * ms}, 0, 20},
		"past the timeout": {model{workers: 1, slots: 200, service: 50 * ms}, 0, 10},
		"over budget":      {model{workers: 4, slots: 100, service: 20 * ms}, 100 * ms, 20},
		"just over budget": {model{workers: 4, slots: 24, service: 20 * ms}, 100 * ms, 20},
		"slows down":       {model{workers: 4, slots: 100, thrash: 0.05, service: 10 * ms}, 0, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := savePlan(t, near(c.model), Options{MaxWait: c.maxWait})
			if !strings.Contains(text, "ought to pass") {
				t.Errorf("the plan does not say that it fails today:\n%s", text)
			}
			want := assert.Fail
			if c.full == sim.Error {
				want = assert.Inconclusive // errors may be push-back that the plan does not list
			}
			expectVerdict(t, text, near(c.model), 1, want)
			expectVerdict(t, text, near(model{workers: c.workers, service: c.service, slots: c.mended}), 1, assert.Pass)
		})
	}
}

func TestNoPlanWithoutOverload(t *testing.T) {
	for _, m := range []model{{workers: 32, service: 2 * ms}, {workers: 100, service: 100 * ms, maxInFlight: 20}} {
		_, run, _ := probeModel(t, m, 1, Options{})
		if text, err := Plan(run, ""); err == nil {
			t.Errorf("%s gave a plan:\n%s", m, text)
		}
	}
}

// relabelled is the probe of a bounded service, in which each ok answer to an overload was something else.
func relabelled(t *testing.T, outcome history.Outcome, cause string) *history.Run {
	t.Helper()
	_, run, _ := probeModel(t, model{workers: 3, slots: 15, service: 30 * ms}, 1, Options{})
	for _, s := range steps(run, stepOverload) {
		for _, tally := range s.Tallies {
			if tally.Outcome == history.OK {
				tally.Outcome, tally.Causes = outcome, map[string]int64{cause: tally.Count}
			}
		}
	}
	return run
}

func TestSavedPlanAsksNoOKOfAServiceThatFallsBack(t *testing.T) {
	run := relabelled(t, history.Degraded, "200")
	text, err := Plan(run, "target: http://127.0.0.1:8080/work\n")
	if err != nil || strings.Contains(text, "ok.rate") || strings.Contains(text, "p99_near") || !says(Estimate(run), "100% of its answers were fallbacks") {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestALapsedLoginIsNamed(t *testing.T) {
	if r := Estimate(relabelled(t, history.Rejected, "401")); !says(r, "answered 401") || says(r, "Nothing needs to change") {
		t.Error(r.Explanation, r.Advice)
	}
}
