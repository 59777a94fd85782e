package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// Skipped is the verdict of a question that does not apply.
const Skipped assert.Verdict = "skipped"

// Result is what an audit found. It marshals to the JSON that schema/audit.schema.json describes.
type Result struct {
	Format   int            `json:"format"`
	Verdict  assert.Verdict `json:"verdict"`
	Target   string         `json:"target,omitempty"`
	Findings []Finding      `json:"findings"` // the worst first
	Facts    []Fact         `json:"facts"`
	Grid     []Cell         `json:"grid"`
}

// Finding is the answer to one question.
type Finding struct {
	Question   string             `json:"question"`
	Dependency string             `json:"dependency,omitempty"`
	Request    string             `json:"request,omitempty"`
	Verdict    assert.Verdict     `json:"verdict"`
	Message    string             `json:"message"`
	Harm       string             `json:"harm,omitempty"`   // what a failure would do in production
	Advice     string             `json:"advice,omitempty"` // its cure, or how to get an answer
	Evidence   map[string]float64 `json:"evidence"`
	Plan       string             `json:"plan,omitempty"` // whose runs are the evidence

	settled bool // what left it inconclusive was plainly seen, and is no doing of the machine
}

// Title names the question, and the dependency that it is about.
func (f Finding) Title() string { return strings.TrimSpace(f.Question + " " + f.Dependency) }

// Is reports whether runs are those of one audit.
func Is(runs []*history.Run) bool {
	return len(runs) > 0 && runs[0].Audit != nil && len(runs[0].Audit.Questions) > 0 &&
		!slices.ContainsFunc(runs[1:], func(run *history.Run) bool { return run.Audit == nil || len(run.Audit.Questions) > 0 })
}

// Read judges the runs of an audit. It reads nothing else.
func Read(runs []*history.Run) Result {
	r := Result{Format: 1, Target: runs[0].Target, Grid: grid(runs)}
	var verdicts []assert.Verdict
	for _, q := range runs[0].Audit.Questions {
		f := answer(q, runs)
		if r.Findings = append(r.Findings, f); f.Verdict != Skipped {
			verdicts = append(verdicts, f.Verdict)
		}
	}
	if r.Verdict = assert.Worst(verdicts...); len(verdicts) == 0 {
		r.Verdict = assert.Inconclusive // nothing was tested
	}
	order := []assert.Verdict{assert.Fail, assert.Inconclusive, assert.Pass, Skipped}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	r.Facts = facts(runs, r)
	return r
}

func answer(q history.Question, all []*history.Run) Finding {
	f := Finding{Question: q.Name, Dependency: q.Dependency, Request: q.Request, Plan: q.Plan, Verdict: assert.Inconclusive, Evidence: map[string]float64{}}
	runs := slices.DeleteFunc(slices.Clone(all), func(run *history.Run) bool { return run.Plan != q.Plan })
	// Under whichever of its faults the process dies, that is for survival to say.
	died := exitIn(runs)
	if q.Name == survival {
		died = exitIn(slices.DeleteFunc(slices.Clone(all), func(run *history.Run) bool {
			return run.Audit.Dependency != q.Dependency || run.Audit.Step == gracefulStop
		}))
	}
	switch {
	case q.Skipped != "":
		f.Verdict, f.Message = Skipped, q.Skipped
	case died != nil && (q.Name == survival || q.Dependency == ""):
		f.Verdict, f.Message, f.Plan = assert.Fail, describeExit(died), died.Plan
	case died != nil:
		f.Message, f.Advice = describeExit(died), "Mend survival first."
	case q.Doubt != "" || len(runs) == 0 || rank(q.Name) < 0:
		f.Message = cmp.Or(q.Doubt, "the history holds no run that answers it")
	default:
		f.take(q, runs)
	}
	if q.Name == retries && f.Verdict == assert.Pass {
		f.Message += alsoPassed(q, all)
	}
	if q.Untested != "" && f.Verdict == assert.Pass {
		f.Message += "; but " + q.Untested
	}
	if at := rank(q.Name); f.Verdict == assert.Fail && at >= 0 {
		f.Harm, f.Advice = questions[at].harm, questions[at].cure
	}
	return f
}

func exitIn(runs []*history.Run) *history.Run {
	if at := slices.IndexFunc(runs, func(run *history.Run) bool { return len(run.Exits) > 0 }); at >= 0 {
		return runs[at]
	}
	return nil
}

func describeExit(run *history.Run) string {
	exit, when := run.Exits[0], "under load"
	for _, p := range run.Phases {
		if p.Began() && p.Start <= exit.At && len(p.Faults) > 0 {
			when = fmt.Sprintf("%s after %s met the fault %s", units.Duration(exit.At-p.Start), p.Faults[0].Proxy, p.Faults[0].Text)
		}
	}
	return fmt.Sprintf("the process died (%s) %s", exit.Status, when)
}

// take joins the results of a question's checks, in every variant.
func (f *Finding) take(q history.Question, runs []*history.Run) {
	byRole := map[string][]assert.Result{}
	for i, judgement := range assert.Judge(runs) {
		byRole[premise] = append(byRole[premise], judgement.Run...)
		for _, c := range q.Checks {
			if c.Phase < 0 || c.Phase >= len(judgement.Phases) || c.Index < 0 || c.Index >= len(judgement.Phases[c.Phase]) {
				f.Message = "the history lacks one of its checks"
				return
			}
			result := judgement.Phases[c.Phase][c.Index]
			result.Message = inWords(result.Message)
			if result.Verdict == assert.Fail && c.Means != "" {
				result.Message, result.Advice = c.Means+": "+result.Message, ""
			}
			if c.Role == "" {
				result.Message = reword(q.Name, result, runs[i].Phases[c.Phase])
			}
			if variant := runs[i].Variant; variant != "" && result.Verdict != assert.Pass {
				result.Message += " (" + strings.ReplaceAll(variant, "_", " ") + ")"
			}
			byRole[c.Role] = append(byRole[c.Role], result)
		}
	}
	if len(byRole[""]) == 0 {
		f.Message = "the history lacks its checks"
		return
	}
	decisive := worst(byRole[""])
	if unmet := worst(byRole[premise]); unmet.Verdict != assert.Pass {
		decisive = unmet
		decisive.Verdict = assert.Inconclusive
	} else if unmet := worst(byRole[proviso]); unmet.Verdict != assert.Pass && decisive.Verdict == assert.Pass {
		decisive, f.settled = unmet, unmet.Verdict == assert.Fail
		decisive.Verdict = assert.Inconclusive
	}
	f.Verdict, f.Message, f.Advice = decisive.Verdict, decisive.Message, decisive.Advice
	if f.Verdict == assert.Inconclusive && f.Advice != "" {
		f.Advice = "In the plan that --save writes: " + f.Advice
	}
	if f.Verdict == assert.Inconclusive && busy(runs) && !f.settled {
		f.Advice = strings.TrimSpace("The machine was busy, which may be why. Ask again on a quieter one, with --only " + q.Name + ". " + f.Advice)
	}
	maps.Copy(f.Evidence, decisive.Evidence)
}

// worst is the first result with the worst verdict, or a pass if there is none.
func worst(results []assert.Result) assert.Result {
	found := assert.Result{Verdict: assert.Pass}
	for i, result := range results {
		if i == 0 || assert.Worst(found.Verdict, result.Verdict) != found.Verdict {
			found = result
		}
	}
	return found
}
