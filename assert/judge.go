// Package assert judges runs. A check is a line of text in a phase of a
// [history.Run]: a named check such as "rejections_fast: {p99: 20ms}", or a
// threshold such as "ok.p99 <= 2x phase.calm". Judging reads nothing but the run.
package assert

import (
	"fmt"
	"strings"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// each parses every check of the runs, which are a plan's variants in order.
func each(runs []*history.Run, visit func(at Problem, s scope, c parsed)) {
	for r, run := range runs {
		for p, phase := range run.Phases {
			s := scope{earlier: runs[:r], run: run, index: p, readings: map[view]queueing.Reading{}}
			for i, text := range phase.Checks {
				c, err := parse(text, s)
				visit(Problem{r, p, i, err}, s.only(c.request), c)
			}
		}
	}
}

// Validate finds the checks that are misspelt, name something that the run does
// not have, or need what a fault makes invisible. It needs only the parts of the
// runs that are known before they start. The runs are a plan's variants, in order.
func Validate(runs []*history.Run) (problems []Problem) {
	each(runs, func(at Problem, _ scope, _ parsed) {
		if at.Err != nil {
			problems = append(problems, at)
		}
	})
	return problems
}

// Warnings finds the checks that cannot pass, because too few requests are planned for them.
func Warnings(runs []*history.Run) (warnings []Problem) {
	each(runs, func(at Problem, s scope, c parsed) {
		if at.Err != nil || s.index >= len(s.run.Planned) || s.run.Planned[s.index] == nil {
			return
		}
		var planned int64
		for i, name := range s.run.Requests {
			if c.request == "" || c.request == name {
				planned += s.run.Planned[s.index][i]
			}
		}
		if planned < c.needs {
			at.Err = fmt.Errorf("%s cannot pass: it takes %s requests, and phase %q sends about %s. Make the phase longer, or raise the rate or the request's weight",
				c.name, units.Count(c.needs), s.phase().Name, units.Count(planned))
			warnings = append(warnings, at)
		}
	})
	return warnings
}

// Judge gives a judgement for each run. Thresholds find the variants that they name among the earlier runs.
func Judge(runs []*history.Run) []Judgement {
	judgements := make([]Judgement, len(runs))
	for r, run := range runs {
		judgements[r] = Judgement{Verdict: Pass, Run: judgeRun(run), Phases: make([][]Result, len(run.Phases))}
		for _, result := range judgements[r].Run {
			judgements[r].Verdict = Worst(judgements[r].Verdict, result.Verdict)
		}
	}
	each(runs, func(at Problem, s scope, c parsed) {
		j, result := &judgements[at.Run], judge(c, at.Err, s)
		result.Check, result.Text = c.name, s.phase().Checks[at.Check]
		j.Phases[at.Phase], j.Verdict = append(j.Phases[at.Phase], result), Worst(j.Verdict, result.Verdict)
	})
	return judgements
}

func judge(c parsed, err error, s scope) Result {
	if err != nil {
		return inconclusive("%v", err).advise("Run the whole plan, without --only. If a later overload saved this run, judge it with that one.")
	}
	if gap := s.gap(c.aboutUnsent); gap != nil {
		return *gap
	}
	if named[c.name] != nil {
		if reply := s.stretch().LapsedLogin(); reply != "" {
			return inconclusive("requests came to be answered %s, and may no longer have reached the service's work", reply).
				advise("If a login expired, renew it with every under setup. If a redirect is how it sheds load, list its status under rejections; if it is a right answer, under expect.")
		}
	}
	result := c.judge(s)
	if result.Verdict == Fail && !c.aboutUnsent || result.Verdict == Pass && named[c.name] != nil {
		result = unlessStarved(result, s.run)
	}
	for _, f := range s.faults(history.Target) {
		result.Message += " (with " + f.Text + " in front of the target)"
	}
	if result.Verdict != Pass {
		result.Advice = s.widerAdvice(result, named[c.name] != nil)
	}
	return result
}

// widerAdvice adds the causes that lie outside the check.
func (s scope) widerAdvice(result Result, isNamed bool) string {
	advice := result.Advice
	if result.Verdict == Inconclusive && isNamed && s.heldUpNext() {
		advice = strings.TrimSpace("The next phase cuts off its last requests, so set drain: true on this one. " + advice)
	} else if result.Verdict == Inconclusive || !isNamed {
		if _, spoilt := s.stretch().Undisturbed(); spoilt {
			advice += " Its last requests ran into the next phase, and fared worse: to rule that out, set drain: true on this one."
		}
	}
	if !isNamed {
		return advice
	}
	if failed := s.tally(history.Failed); result.Verdict == Fail && strings.HasPrefix(queueing.Commonest(failed), "4") && queueing.Ratio(failed.Count, s.tally().Count) > queueing.Stray {
		advice = "Some were answered " + queueing.Commonest(failed) + ", which may be the fault of the request or its data: mend that, or list it under expect. If not: " + advice
	}
	if s.under(history.Target) && !s.standsIn() {
		advice = "The fault on target counts in every time, and may be the cause. " + advice
	}
	return advice
}
