// Package report turns runs into what people and programs read. [New] judges the
// runs and works out their figures once; each format only lays those out.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/units"
)

// none stands in for the verdict where nothing was checked, which is no pass.
const none assert.Verdict = "none"

// Report is some runs with their verdicts.
type Report struct {
	runs    []*run
	errors  []runError
	against *against
	audit   *audited // if the runs are an audit's
}

// runError is a plan that could not run.
type runError struct {
	Plan    string `json:"plan"`
	Message string `json:"message"`
}

// New judges finished runs. The variants of a plan come together and in order.
func New(runs []*history.Run) *Report {
	r := &Report{runs: []*run{}}
	for i, judgement := range assert.Judge(runs) {
		r.runs = append(r.runs, newRun(runs[i], judgement))
	}
	if audit.Is(runs) {
		r.audit = &audited{audit.Read(runs)}
	}
	return r
}

// Unjudged gives the figures of runs and no verdict. It is for one shard, whose
// share of the load says nothing about the checks.
func Unjudged(runs []*history.Run) *Report {
	r := &Report{runs: []*run{}}
	for _, h := range runs {
		r.runs = append(r.runs, newRun(h, assert.Judgement{Verdict: assert.Pass, Phases: make([][]assert.Result, len(h.Phases))}))
	}
	return r
}

// CouldNotRun adds a plan, or the rest of one, that did not run, so that the
// runs before it never read as a pass. The cause must hold no secrets.
func (r *Report) CouldNotRun(plan string, cause error) {
	r.errors = append(r.errors, runError{plan, cause.Error()})
}

// Verdict is the worst of the runs' verdicts, and no better than Inconclusive
// after [Report.CouldNotRun]. Where nothing was checked it is Pass, for the exit
// code; every format then says that there is no verdict.
func (r *Report) Verdict() assert.Verdict {
	if v := r.verdict(); v != none {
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
		if run.Verdict != none {
			verdicts = append(verdicts, run.Verdict)
		}
	}
	if len(r.errors) > 0 || len(r.runs) == 0 {
		verdicts = append(verdicts, assert.Inconclusive)
	}
	if len(verdicts) == 0 {
		return none
	}
	return assert.Worst(verdicts...)
}

// checks lists every check of every run, in order.
func (r *Report) checks() []check {
	var all []check
	for _, run := range r.runs {
		all = append(all, run.allChecks()...)
	}
	return all
}

// EachCheck visits the result of every check, in order.
func (r *Report) EachCheck(visit func(variant, phase string, result assert.Result)) {
	for _, c := range r.checks() {
		visit(c.run.Variant, c.phase, assert.Result{Check: c.Check, Text: c.Text, Verdict: c.Verdict, Message: c.Message, Advice: c.Advice, Evidence: c.Evidence})
	}
}

// reasons lists the checks that did not pass, failures first.
func (r *Report) reasons() []check {
	all := r.checks()
	return adviseOnce(slices.Concat(having(all, assert.Fail), having(all, assert.Inconclusive)))
}

// adviseOnce drops advice that an earlier check has given, since one cause often fails many.
func adviseOnce(checks []check) []check {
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

func having(checks []check, v assert.Verdict) []check {
	return slices.DeleteFunc(slices.Clone(checks), func(c check) bool { return c.Verdict != v })
}

// headline is the whole report in a word and a line. A probe gives a behaviour where a plan gives a verdict.
func (r *Report) headline() (heading cell, words string) {
	if a := r.audit; a != nil {
		return cell{label(a.Verdict), string(a.Verdict)}, a.summary()
	}
	if result := r.loneProbe(); result != nil && (r.verdict() == none || result.Behaviour == "") {
		return behaviour(result)
	}
	return cell{label(r.verdict()), string(r.verdict())}, r.summary()
}

// summary is the words that follow the verdict.
func (r *Report) summary() string {
	var parts []string
	if len(r.errors) > 0 {
		parts = append(parts, counted(len(r.errors), "plan")+" could not run")
	}
	if all := r.checks(); len(all) > 0 {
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
func score(checks []check) string {
	failed, unsure := len(having(checks, assert.Fail)), len(having(checks, assert.Inconclusive))
	all := counted(len(checks), "check")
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

// label is a verdict as a heading.
func label(v assert.Verdict) string {
	if v == none {
		return "NO VERDICT"
	}
	return strings.ToUpper(string(v))
}

func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return units.Count(int64(n)) + " " + noun + "s"
}

// list reads "a, b and c".
func list(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
