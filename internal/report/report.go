// Package report turns runs into what people and programs read. [New] judges the
// runs, and package figures works out their numbers once. Each format has a file here,
// which only lays those out, and so has each other kind of result: a probe, an audit, a sweep.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/units"
)

const (
	againstTitle = "Changes since the older run"
	noChanges    = "No verdict changed, and no figure by much."
)

// Report is some runs with their verdicts.
type Report struct {
	runs    []*figures.Run
	errors  []runError
	against *figures.Against
	audit   *audited // if the runs are an audit's
}

// runError is a plan that could not run.
type runError struct {
	Plan    string `json:"plan"`
	Message string `json:"message"`
}

// New judges finished runs. The variants of a plan come together and in order.
func New(runs []*history.Run) *Report {
	r := &Report{runs: []*figures.Run{}}
	for i, judgement := range assert.Judge(runs) {
		r.runs = append(r.runs, figures.NewRun(runs[i], judgement))
	}
	if audit.Is(runs) {
		r.audit = &audited{audit.Read(runs)}
	}
	return r
}

// Unjudged gives the figures of runs and no verdict. It is for one shard, whose
// share of the load says nothing about the checks.
func Unjudged(runs []*history.Run) *Report {
	r := &Report{runs: []*figures.Run{}}
	for _, h := range runs {
		r.runs = append(r.runs, figures.NewRun(h, assert.Judgement{Verdict: assert.Pass, Phases: make([][]assert.Result, len(h.Phases))}))
	}
	return r
}

// CouldNotRun adds a plan, or the rest of one, that did not run, so that the
// runs before it never read as a pass. The cause must hold no secrets.
func (r *Report) CouldNotRun(plan string, cause error) {
	r.errors = append(r.errors, runError{plan, cause.Error()})
}

// Against adds what changed since old, to every format but JUnit. It does not alter the verdict.
func (r *Report) Against(old *Report) { r.against = figures.Since(old.runs, r.runs) }

// LimitDrop adds checks that capacity and goodput have fallen no further than maxDrop since old.
func (r *Report) LimitDrop(old *Report, maxDrop float64) {
	figures.LimitDrop(old.runs, r.runs, maxDrop)
}

// Verdict is the worst of the runs' verdicts, and no better than Inconclusive
// after [Report.CouldNotRun]. Where nothing was checked it is Pass, for the exit
// code; every format then says that there is no verdict.
func (r *Report) Verdict() assert.Verdict {
	if v := r.verdict(); v != figures.None {
		return v
	}
	return assert.Pass
}

func (r *Report) verdict() assert.Verdict {
	if r.audit != nil {
		return r.audit.Verdict
	}
	var verdicts []assert.Verdict
	for _, run := range r.runs {
		if run.Verdict != figures.None {
			verdicts = append(verdicts, run.Verdict)
		}
	}
	if len(r.errors) > 0 || len(r.runs) == 0 {
		verdicts = append(verdicts, assert.Inconclusive)
	}
	if len(verdicts) == 0 {
		return figures.None
	}
	return assert.Worst(verdicts...)
}

// EachCheck visits the result of every check, in order.
func (r *Report) EachCheck(visit func(variant, phase string, result assert.Result)) {
	for _, c := range figures.ChecksOf(r.runs) {
		visit(c.Run.Variant, c.Phase, assert.Result{Check: c.Check, Text: c.Text, Verdict: c.Verdict, Message: c.Message, Advice: c.Advice, Evidence: c.Evidence})
	}
}

// reasons lists the checks that did not pass, failures first.
func (r *Report) reasons() []figures.Check {
	all := figures.ChecksOf(r.runs)
	return adviseOnce(slices.Concat(figures.Having(all, assert.Fail), figures.Having(all, assert.Inconclusive)))
}

// adviseOnce drops advice that an earlier check has given, since one cause often fails many.
func adviseOnce(checks []figures.Check) []figures.Check {
	checks = slices.Clone(checks)
	given := map[string]bool{}
	for i, c := range checks {
		if given[c.Advice] {
			checks[i].Advice = ""
		}
		given[c.Advice] = true
	}
	return checks
}

// headline is the whole report in a word and a line. A probe gives a behaviour where a plan gives a verdict.
func (r *Report) headline() (heading layout.Cell, words string) {
	if a := r.audit; a != nil {
		return layout.Cell{Text: figures.Label(a.Verdict), Tone: string(a.Verdict)}, a.summary()
	}
	if result := r.loneProbe(); result != nil && (r.verdict() == figures.None || result.Behaviour == "") {
		return figures.Behaviour(result)
	}
	return layout.Cell{Text: figures.Label(r.verdict()), Tone: string(r.verdict())}, r.summary()
}

// summary is the words that follow the verdict.
func (r *Report) summary() string {
	var parts []string
	if len(r.errors) > 0 {
		parts = append(parts, units.Plural(len(r.errors), "plan")+" could not run")
	}
	if all := figures.ChecksOf(r.runs); len(all) > 0 {
		parts = append(parts, score(all))
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, "; ")
	case len(r.runs) == 0:
		return "nothing ran"
	case r.runs[0].Shards != nil && len(r.runs[0].Shards.Missing()) > 0:
		return "this is one share of the load; `overload report` judges the shards' histories together"
	}
	return "nothing was checked"
}

// score reads "2 of 5 checks failed, 1 inconclusive".
func score(checks []figures.Check) string {
	failed, unsure := len(figures.Having(checks, assert.Fail)), len(figures.Having(checks, assert.Inconclusive))
	all := units.Plural(len(checks), "check")
	switch {
	case failed > 0 && unsure > 0:
		return fmt.Sprintf("%d of %s failed, %d inconclusive", failed, all, unsure)
	case failed > 0:
		return fmt.Sprintf("%d of %s failed", failed, all)
	case unsure > 0:
		return fmt.Sprintf("%d of %s inconclusive", unsure, all)
	}
	return all + " passed"
}
