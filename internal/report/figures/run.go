// Package figures works out, once, what every format says of a run: its numbers, their words, and how it compares.
package figures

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

// Run is the figures of one run. Its fields, and those of the types under it, are the JSON format.
type Run struct {
	Plan        string            `json:"plan"`
	Variant     string            `json:"variant,omitempty"`
	Verdict     assert.Verdict    `json:"verdict"`
	Target      string            `json:"target,omitempty"`
	Start       time.Time         `json:"start,omitzero"`
	Duration    Millis            `json:"duration_ms"`
	Seed        uint64            `json:"seed"`
	Timeout     Millis            `json:"timeout_ms"`
	Timeouts    map[string]Millis `json:"request_timeouts_ms,omitempty"`
	Capacity    float64           `json:"capacity_rps,omitempty"`
	Stalled     Millis            `json:"stalled_ms"`
	Interrupted bool              `json:"interrupted,omitempty"`
	Shards      *history.Shards   `json:"-"`
	ShardsOf    int               `json:"shards,omitempty"`
	Checks      []Check           `json:"checks"`
	Phases      []*Phase          `json:"phases"`
	Probe       *probe.Result     `json:"probe,omitempty"`

	History *history.Run `json:"-"`
}

// Check is an [assert.Result] that knows where it stands.
type Check struct {
	Check    string             `json:"check"`
	Text     string             `json:"text"`
	Verdict  assert.Verdict     `json:"verdict"`
	Message  string             `json:"message"`
	Advice   string             `json:"advice,omitempty"`
	Evidence map[string]float64 `json:"evidence"`

	Run   *Run   `json:"-"`
	Phase string `json:"-"` // "" for what concerns the whole run
}

// NewRun works out the figures of a judged run.
func NewRun(h *history.Run, judgement assert.Judgement) *Run {
	r := &Run{
		Plan: h.Plan, Variant: h.Variant, Verdict: judgement.Verdict, Target: h.Target, Start: h.Start,
		Seed: h.Seed, Timeout: Millis(h.Timeout), Capacity: h.Capacity, Stalled: Millis(h.Stalled),
		Interrupted: h.Interrupted, Shards: h.Shards, Phases: []*Phase{}, History: h,
	}
	r.Timeouts = map[string]Millis{}
	for name, own := range h.Timeouts {
		r.Timeouts[name] = Millis(own)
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
		r.Duration = max(r.Duration, Millis(p.End))
	}
	for _, s := range NewTimeline(r) {
		p := r.Phases[slices.Index(h.Phases, s.Phase)]
		p.Timeline = append(p.Timeline, s.moment())
	}
	if r.Verdict == assert.Pass && len(r.AllChecks()) == 0 {
		r.Verdict = None
	}
	return r
}

func (r *Run) place(phase string, results []assert.Result) []Check {
	checks := []Check{}
	for _, result := range results {
		c := Check{result.Check, result.Text, result.Verdict, result.Message, result.Advice, map[string]float64{}, r, phase}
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

// AllChecks lists those of the whole run, and then each phase's.
func (r *Run) AllChecks() []Check {
	all := slices.Clone(r.Checks)
	for _, p := range r.Phases {
		all = append(all, p.Checks...)
	}
	return all
}

// Title reads "orders [slow]".
func (r *Run) Title() string {
	if r.Variant == "" {
		return r.Plan
	}
	return r.Plan + " [" + r.Variant + "]"
}

// Setting lists what a reader needs to repeat the run.
func (r *Run) Setting() []string {
	var facts []string
	if r.Target != "" {
		facts = append(facts, r.Target)
	}
	facts = append(facts, "timeout "+r.timeouts())
	if r.Capacity > 0 {
		facts = append(facts, "measured capacity "+units.Rate(r.Capacity))
	}
	if s := r.Shards; s != nil {
		facts = append(facts, fmt.Sprintf("%d of %s", len(s.Have), units.Plural(s.Of, "shard")))
	}
	return append(facts, fmt.Sprintf("seed %d", r.Seed))
}

// timeouts reads "5s (health 1s)".
func (r *Run) timeouts() string {
	var own []string
	for _, name := range slices.Sorted(maps.Keys(r.Timeouts)) {
		own = append(own, name+" "+r.Timeouts[name].String())
	}
	switch {
	case len(own) == 0:
		return r.Timeout.String()
	case len(own) > MaxRequestsShown:
		return fmt.Sprintf("%s (%d requests have their own)", r.Timeout, len(own))
	}
	return fmt.Sprintf("%s (%s)", r.Timeout, strings.Join(own, ", "))
}

// Notes lists what went wrong on our own side.
func (r *Run) Notes() []string {
	var notes []string
	if note := r.stallNote(); note != "" {
		notes = append(notes, note)
	}
	if r.Interrupted && len(r.Checks) == 0 {
		notes = append(notes, "The run was interrupted, so these figures are partial.")
	}
	return notes
}

// Where names the run and phase of a check.
func (c Check) Where() string {
	if c.Phase == "" {
		return c.Run.Title()
	}
	return c.Run.Title() + " › " + c.Phase
}

// None stands in for the verdict where nothing was checked, which is no pass.
const None assert.Verdict = "none"

// Having keeps the checks with one verdict.
func Having(checks []Check, v assert.Verdict) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Verdict != v })
}

// Label is a verdict as a heading.
func Label(v assert.Verdict) string {
	if v == None {
		return "NO VERDICT"
	}
	return strings.ToUpper(string(v))
}

// ChecksOf lists every check of every run, in order.
func ChecksOf(runs []*Run) []Check {
	var all []Check
	for _, run := range runs {
		all = append(all, run.AllChecks()...)
	}
	return all
}
