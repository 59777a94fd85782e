package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/runner"
)

const (
	// What we cannot restart has this long to get over the question before.
	longestRest = time.Minute
	// For the estimate of the time left: a restart and a drain.
	betweenPlans = 2 * time.Second
	// A machine that paused our process for this share of a run is busy, and a run on it gets more tries.
	busyShare            = 0.02
	mostTries, busyTries = 2, 4
)

// askAll runs the plans for the open questions, until an interrupt.
func (a *auditor) askAll(ctx context.Context) {
	drafts := a.drafts()
	for i, d := range drafts {
		if ctx.Err() != nil {
			return
		}
		var left time.Duration
		for _, later := range drafts[i:] {
			left += later.only(namesOf(a.askedBy(later))).length() + betweenPlans
		}
		a.Progress.Printf("(%d/%d) %s: about %s left", i+1, len(drafts), a.title(d), left.Round(5*time.Second))
		asked := a.askedBy(d)
		if last := a.ask(ctx, d); len(d.further) > 0 {
			a.askFurther(ctx, asked[0], last, d.further)
		}
	}
}

// askFurther puts a question to further plans for as long as it passes. Of several passes, the one with the highest figure answers it.
func (a *auditor) askFurther(ctx context.Context, q *history.Question, first *draft, further []*draft) {
	passed, highest := []*draft{first}, answer(*q, a.Runs)
	if highest.Verdict != assert.Pass {
		return
	}
	for _, d := range further {
		before := *q
		q.Doubt = notReached
		passed = append(passed, a.ask(ctx, d))
		found := answer(*q, a.Runs)
		if found.Verdict != assert.Pass {
			return
		}
		if found.Evidence["value"] > highest.Evidence["value"] {
			highest = found
		} else {
			*q = before
		}
		a.Plans[planFile(*q)] = a.subject.saved(underEachFailure(passed), *q, a.SaveIn)
	}
}

func planFile(q history.Question) string { return planName(q.Name, q.Dependency) + ".yaml" }

// ask runs a plan, and then any that its review puts in its place. A question that a pause may have left
// inconclusive is asked again, as is a goodput that a busy machine may have lowered. Only the runs behind an answer are kept.
// It returns the last plan that it ran.
func (a *auditor) ask(ctx context.Context, d *draft) *draft {
	asked := a.askedBy(d)
	for try := 1; len(asked) > 0; {
		d = d.only(namesOf(asked))
		var runs []*history.Run
		err := a.awaitRest(ctx)
		if err == nil {
			runs, err = a.perform(ctx, d, namesOf(asked))
		}
		if err != nil && ctx.Err() == nil && !a.unrested && try == 1 { // it did start before, and a port may be taken for a moment
			a.Progress.Printf("trying once more: %s", runner.Cause(err))
			try++
			continue
		}
		if err != nil {
			doubt := a.explain(ctx, err)
			for _, q := range asked {
				q.Doubt, q.Plan = doubt, ""
			}
			return d
		}
		runs = slices.Concat(d.passed, runs)
		for _, q := range asked {
			q.Doubt, q.Plan, q.Request, q.Checks = "", runs[0].Plan, d.request, d.places(q.Name, namesOf(asked))
			q.Untested = d.untested
		}
		died := exitIn(runs) != nil
		if d.review != nil && !died {
			var next *draft
			if next, asked[0].Doubt = d.review(runs, answer(*asked[0], runs)); next != nil {
				a.Progress.Printf("asking again, with what that run showed")
				d = next
				continue
			}
		}
		var again []*history.Question
		for _, q := range asked {
			q.Doubt = cmp.Or(q.Doubt, a.unsoundPass(*q, runs))
			if !died && (try < triesFor(runs) && mayBeAPause(*q, runs) || try == 1 && mayBeSlowed(*q, runs)) {
				again = append(again, q)
				a.Progress.Printf("asking %s again, since a pause may have hidden the answer: %s", q.Name, answer(*q, runs).Message)
			} else {
				a.Plans[planFile(*q)] = a.subject.saved(d, *q, a.SaveIn)
			}
		}
		if try++; len(again) < len(asked) {
			a.Runs, d.suffix = append(a.Runs, runs...), fmt.Sprint("-", try)
		}
		asked = again
	}
	return d
}

// unsoundPass is why goodput cannot pass against a capacity that may be too low, or "". It can still fail.
func (k *knowledge) unsoundPass(q history.Question, runs []*history.Run) string {
	if found := answer(q, runs); q.Name == goodput && found.Verdict == assert.Pass && found.Evidence["value"] < leastGoodput*k.possiblePeak {
		return "the machine was too busy to find its peak, which goodput is held against: ask again on a quieter one"
	}
	return ""
}

// mayBeAPause reports that a question has no answer, and that the same plan might yet give one.
func mayBeAPause(q history.Question, runs []*history.Run) bool {
	found := answer(q, runs)
	return q.Doubt == closeAttempts || q.Doubt == "" && found.Verdict == assert.Inconclusive && !found.settled
}

// mayBeSlowed reports that goodput fell short on a busy machine, with no timeouts to explain it. A service that
// waits for a core can only serve less, so a second run cannot flatter it.
func mayBeSlowed(q history.Question, runs []*history.Run) bool {
	timedOut := func(p *history.Phase) bool { return p.Attempts("", history.Timeout).Count > 0 }
	return q.Name == goodput && busy(runs) && answer(q, runs).Verdict == assert.Fail && !slices.ContainsFunc(runs[0].Phases, timedOut)
}

func triesFor(runs []*history.Run) int {
	if busy(runs) {
		return busyTries
	}
	return mostTries
}

func busy(runs []*history.Run) bool {
	return slices.ContainsFunc(runs, func(run *history.Run) bool { return stalledShare(run) > busyShare })
}

func stalledShare(run *history.Run) float64 {
	if len(run.Phases) == 0 {
		return 0
	}
	return queueing.Ratio(run.Stalled, run.Phases[len(run.Phases)-1].End)
}

// explain gives an error's first line for a finding. What a service wrote stays on standard error.
func (a *auditor) explain(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return notReached
	}
	a.Progress.Printf("%v", err)
	return runner.Cause(err)
}

// awaitRest keeps one question's harm from the next. A restart clears the service, but not the backlog
// that it has passed on to a dependency.
func (a *auditor) awaitRest(ctx context.Context) error {
	for deadline := time.Now().Add(longestRest); a.service == "" || a.backlog; {
		runs, err := a.perform(ctx, a.first(), nil)
		if err != nil {
			return err
		}
		if a.backlog = !a.rested(runs[0]); !a.backlog {
			break
		}
		switch a.unrested = a.unrested || time.Now().After(deadline); {
		case a.unrested && a.service == "":
			return errors.New("the service had not got over the load before this question: give --run, so that it is restarted")
		case a.unrested:
			return errors.New("the service was restarted, but something behind it had not got over the load before this question")
		}
	}
	return nil
}

// endedWell reports that the last phase's requests were all served or turned away, so that no work for them is left anywhere.
func endedWell(run *history.Run) bool {
	last := run.Phases[len(run.Phases)-1]
	return last.Began() && last.Tally("", history.OK, history.Rejected).Count == last.Tally("").Count
}

func (a *auditor) runnerOptions() runner.Options {
	return runner.Options{Seed: a.Seed, Sequence: &a.sequence, Progress: a.Progress, Kills: a.kills}
}

// perform gives a run for each variant, or an error.
func (a *auditor) perform(ctx context.Context, d *draft, asked []string) (runs []*history.Run, err error) {
	p, err := a.subject.planFor(d, asked)
	if err != nil {
		return nil, err
	}
	options := a.runnerOptions()
	variants, skipTheRest := context.WithCancel(ctx)
	defer skipTheRest()
	options.Finished = func(run *history.Run) {
		run.Audit = &history.Audit{Step: d.step, Dependency: d.dependency}
		runs = append(runs, run)
		a.backlog = a.backlog || (d.step == stepSurge || d.step == stepClimb) && !endedWell(run)
		if d.untilFailure && assert.Judge(runs)[len(runs)-1].Verdict == assert.Fail {
			skipTheRest()
		}
	}
	if err = runner.Run(variants, p, p.Variants, options); variants.Err() != nil {
		err = nil // an interrupt shows below
	}
	return runs, cmp.Or(err, ctx.Err())
}
