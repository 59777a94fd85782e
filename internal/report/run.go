package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/units"
)

// run is the figures of one run. Its fields, and those of the types under it, are the JSON format.
type run struct {
	Plan        string            `json:"plan"`
	Variant     string            `json:"variant,omitempty"`
	Verdict     assert.Verdict    `json:"verdict"`
	Target      string            `json:"target,omitempty"`
	Start       time.Time         `json:"start,omitzero"`
	Duration    millis            `json:"duration_ms"`
	Seed        uint64            `json:"seed"`
	Timeout     millis            `json:"timeout_ms"`
	Timeouts    map[string]millis `json:"request_timeouts_ms,omitempty"`
	Capacity    float64           `json:"capacity_rps,omitempty"`
	Stalled     millis            `json:"stalled_ms"`
	Interrupted bool              `json:"interrupted,omitempty"`
	Shards      *history.Shards   `json:"-"`
	ShardsOf    int               `json:"shards,omitempty"`
	Checks      []check           `json:"checks"`
	Phases      []*phase          `json:"phases"`
	Probe       *probe.Result     `json:"probe,omitempty"`

	history *history.Run
}

// check is an [assert.Result] that knows where it stands.
type check struct {
	Check    string             `json:"check"`
	Text     string             `json:"text"`
	Verdict  assert.Verdict     `json:"verdict"`
	Message  string             `json:"message"`
	Advice   string             `json:"advice,omitempty"`
	Evidence map[string]float64 `json:"evidence"`

	run   *run
	phase string // "" for what concerns the whole run
}

func newRun(h *history.Run, judgement assert.Judgement) *run {
	r := &run{
		Plan: h.Plan, Variant: h.Variant, Verdict: judgement.Verdict, Target: h.Target, Start: h.Start,
		Seed: h.Seed, Timeout: millis(h.Timeout), Capacity: h.Capacity, Stalled: millis(h.Stalled),
		Interrupted: h.Interrupted, Shards: h.Shards, Phases: []*phase{}, history: h,
	}
	r.Timeouts = map[string]millis{}
	for name, own := range h.Timeouts {
		r.Timeouts[name] = millis(own)
	}
	if h.Shards != nil {
		r.ShardsOf = h.Shards.Of
	}
	if h.Probe {
		r.Probe = new(probe.Estimate(h))
	}
	r.Checks = r.place("", judgement.Run)
	for i, p := range h.Phases {
		r.Phases = append(r.Phases, newPhase(h, p, r.place(p.Name, judgement.Phases[i])))
		r.Duration = max(r.Duration, millis(p.End))
	}
	for _, s := range newTimeline(r) {
		p := r.Phases[slices.Index(h.Phases, s.phase)]
		p.Timeline = append(p.Timeline, s.moment())
	}
	if r.Verdict == assert.Pass && len(r.allChecks()) == 0 {
		r.Verdict = none
	}
	return r
}

func (r *run) place(phase string, results []assert.Result) []check {
	checks := []check{}
	for _, result := range results {
		c := check{result.Check, result.Text, result.Verdict, result.Message, result.Advice, map[string]float64{}, r, phase}
		if c.Text == "" {
			c.Text = c.Check
		}
		for key, value := range result.Evidence {
			if !math.IsNaN(value) && !math.IsInf(value, 0) { // JSON has neither
				c.Evidence[key] = value
			}
		}
		checks = append(checks, c)
	}
	return checks
}

func (r *run) allChecks() []check {
	all := slices.Clone(r.Checks)
	for _, p := range r.Phases {
		all = append(all, p.Checks...)
	}
	return all
}

func (r *run) title() string {
	if r.Variant == "" {
		return r.Plan
	}
	return r.Plan + " [" + r.Variant + "]"
}

// setting lists what a reader needs to repeat the run.
func (r *run) setting() []string {
	var facts []string
	if r.Target != "" {
		facts = append(facts, r.Target)
	}
	facts = append(facts, "timeout "+r.timeouts())
	if r.Capacity > 0 {
		facts = append(facts, "measured capacity "+units.Rate(r.Capacity))
	}
	if s := r.Shards; s != nil {
		facts = append(facts, fmt.Sprintf("%d of %s", len(s.Have), counted(s.Of, "shard")))
	}
	return append(facts, fmt.Sprintf("seed %d", r.Seed))
}

// timeouts reads "5s (health 1s)".
func (r *run) timeouts() string {
	var own []string
	for _, name := range slices.Sorted(maps.Keys(r.Timeouts)) {
		own = append(own, name+" "+r.Timeouts[name].String())
	}
	switch {
	case len(own) == 0:
		return r.Timeout.String()
	case len(own) > maxRequestsShown:
		return fmt.Sprintf("%s (%d requests have their own)", r.Timeout, len(own))
	}
	return fmt.Sprintf("%s (%s)", r.Timeout, strings.Join(own, ", "))
}

// notes lists what went wrong on our own side.
func (r *run) notes() []string {
	var notes []string
	if note := r.stallNote(); note != "" {
		notes = append(notes, note)
	}
	if r.Interrupted && len(r.Checks) == 0 {
		notes = append(notes, "The run was interrupted, so these figures are partial.")
	}
	return notes
}

// where names the run and phase of a check.
func (c check) where() string {
	if c.phase == "" {
		return c.run.title()
	}
	return c.run.title() + " › " + c.phase
}
