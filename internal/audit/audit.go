package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/runner"
	"github.com/overload/overload/internal/units"
)

const (
	notReached = "the audit was interrupted before it had an answer"
	// A service that we cannot restart has this long to get over the question before.
	longestRest = time.Minute
	// For the estimate of the time left: a restart and a drain.
	betweenPlans = 2 * time.Second
)

// Options are the settings of an audit.
type Options struct {
	Questions []string // from [Choose]
	Seed      uint64
	Progress  *progress.Display
	SaveIn    string // the folder that saved plans are meant for
}

// Outcome is what an audit leaves.
type Outcome struct {
	Runs  []*history.Run    // for [Read]
	Plans map[string]string // by file name, one for each question that was asked
}

type auditor struct {
	Options
	Outcome
	knowledge
	subject  *Subject
	sequence attack.Sequence
	record   *history.Audit
	unrested bool
}

// Run audits a subject. After an interrupt the outcome has what was found so far. An error means that no question
// could be asked, and holds no secrets.
func Run(ctx context.Context, subject *Subject, options Options) (Outcome, error) {
	subject.wire(ctx)
	a := &auditor{Options: options, subject: subject, Outcome: Outcome{Plans: map[string]string{}}, knowledge: subject.known()}
	if err := a.explore(ctx); err != nil {
		return Outcome{}, err
	}
	a.listQuestions()
	if slices.ContainsFunc([]string{bounded, fastRejections, goodput, recovery, leaks, gracefulStop, isolation}, a.isOpen) {
		a.measure(ctx)
	}
	a.askAll(ctx)
	return a.Outcome, nil
}

// askAll runs the plans for the open questions, until an interrupt.
func (a *auditor) askAll(ctx context.Context) {
	drafts := a.drafts()
	for i, d := range drafts {
		if ctx.Err() != nil {
			return
		}
		var left time.Duration
		for _, later := range drafts[i:] {
			left += later.length() + betweenPlans
		}
		a.Progress.Printf("(%d/%d) %s: about %s left", i+1, len(drafts), a.title(d), left.Round(5*time.Second))
		a.ask(ctx, d)
	}
}

func (s *Subject) known() knowledge {
	k := knowledge{requests: s.requests(), timeouts: map[string]time.Duration{}, usual: map[string]time.Duration{}, service: s.service(), maxRate: s.plan.MaxRate}
	for _, name := range k.requests {
		k.timeouts[name] = s.plan.Run("").TimeoutOf(name)
	}
	return k
}

// explore learns that the requests work, and which calls which dependency.
func (a *auditor) explore(ctx context.Context) error {
	a.Progress.Printf("trying each request")
	runs, err := a.perform(ctx, a.first(), nil)
	if err == nil {
		err = a.readFirst(runs[0], a.subject.urls)
	}
	if err != nil {
		return err
	}
	stop := watchSockets(ctx)
	runs, err = a.perform(ctx, a.survey(), nil)
	reached, unseen := stop()
	if err != nil {
		return err
	}
	a.readSurvey(runs[0])
	a.Runs, a.record = runs, runs[0].Audit
	a.record.Callers = map[string][]string{}
	for _, d := range a.subject.dependencies {
		if d.skipped != "" || d.doubt != "" {
			continue
		}
		switch used := d.readSurvey(runs[0]); {
		case len(d.callers) > 0:
			a.record.Callers[d.name] = d.callers
		case used:
			d.doubt = "it is called, but not for each request, as behind a cache or in the background: put ${random} in a URL that needs it"
		case reached(d.upstream):
			d.doubt = "the service seems to go round our proxy: no call came through it, yet the dependency got new connections. Have the service take the address from " + cmp.Or(d.variable, "${proxy."+d.name+"}")
		case d.named || unseen != nil:
			d.doubt = "no call came through our proxy: either the service goes round it, or none of these requests needs the dependency"
		default:
			d.skipped = "never called through our proxy, so it was not tested: add a URL that needs it, or check that the service reads this variable"
		}
	}
	return nil
}

// listQuestions records every question, so that one which is never reached cannot read as a pass.
func (a *auditor) listQuestions() {
	for _, q := range questions {
		if !slices.Contains(a.Questions, q.name) {
			continue
		}
		entry := history.Question{Name: q.name, Doubt: notReached}
		switch {
		case q.name == gracefulStop && a.service == "":
			entry.Skipped = "the audit did not start the service, so it cannot stop it: give --run"
		case q.ofDependency && len(a.subject.dependencies) == 0:
			entry.Skipped = "no dependency is known: give --run with --env-file or --dependency, or a plan with proxies"
		case q.ofDependency:
			for _, d := range a.subject.dependencies {
				entry.Dependency, entry.Skipped, entry.Doubt = d.name, d.skipped, cmp.Or(d.doubt, notReached)
				if q.name == isolation && len(d.callers) == len(a.requests) {
					entry.Skipped = "every request calls it: add a URL that does not, such as a health check"
				}
				a.record.Questions = append(a.record.Questions, entry)
			}
			continue
		}
		a.record.Questions = append(a.record.Questions, entry)
	}
}

// open gives those of some questions that are still to be asked.
func (a *auditor) open(dependency string, names ...string) (open []*history.Question) {
	for i, q := range a.record.Questions {
		if q.Dependency == dependency && slices.Contains(names, q.Name) && q.Skipped == "" && q.Doubt == notReached {
			open = append(open, &a.record.Questions[i])
		}
	}
	return open
}

func (a *auditor) isOpen(name string) bool {
	return slices.ContainsFunc(a.record.Questions, func(q history.Question) bool { return len(a.open(q.Dependency, name)) > 0 })
}

func (a *auditor) askedBy(d *draft) []*history.Question {
	switch d.step {
	case stepSurge:
		return a.open("", bounded, fastRejections, goodput, recovery)
	case gracefulStop: // which may slow a dependency, but is not about it
		return a.open("", gracefulStop)
	}
	return a.open(d.dependency, d.step)
}

func namesOf(asked []*history.Question) (names []string) {
	for _, q := range asked {
		names = append(names, q.Name)
	}
	return names
}

func (a *auditor) title(d *draft) string {
	asked := a.askedBy(d)
	return strings.TrimSpace(strings.Join(namesOf(asked), ", ") + " " + asked[0].Dependency)
}

// measure probes the service with its main request.
func (a *auditor) measure(ctx context.Context) {
	a.Progress.Printf("measuring the capacity for %s, at up to %s (--max-rate)", a.main, units.Rate(a.maxRate))
	source := a.subject.source
	source.Data, source.ForProbe = []byte(encode(a.subject.keys)), true
	p, err := plan.Read(source)
	var run *history.Run
	if err == nil {
		p.Config.Requests = slices.DeleteFunc(p.Config.Requests, func(r attack.Request) bool { return r.Name != a.main })
		run, err = runner.Probe(ctx, p, a.runnerOptions(), probe.Options{MaxRate: a.maxRate})
	}
	if err != nil {
		a.unknown = "its capacity could not be measured: " + a.explain(ctx, err)
		return
	}
	run.Audit = &history.Audit{Step: stepProbe}
	a.Runs = append(a.Runs, run)
	result := probe.Estimate(run)
	if a.capacity = result.Capacity; a.capacity > 0 && result.CapacityRange != nil && result.CapacityRange[1] > a.capacity*looseCapacity {
		runs, err := a.perform(ctx, a.climb(), nil)
		if err != nil {
			a.unknown = "its capacity could not be measured: " + a.explain(ctx, err)
			return
		}
		a.Runs, a.capacity = append(a.Runs, runs...), min(max(a.capacity, peak(runs[0])), result.CapacityRange[1])
	}
	switch {
	case result.Behaviour == probe.Unsaturated || leastOverload*a.capacity > a.maxRate:
		a.unknown = fmt.Sprintf("it is too fast to overload here: it served %s of %s, and --max-rate is %s. Raise that, or audit a heavier request",
			units.Rate(max(result.KeptUpWith, a.capacity)), a.main, units.Rate(a.maxRate))
	case result.OwnLimit:
		a.unknown = "our own side gave out before the service did: it is too fast to overload here, or the machine is busy. Audit a heavier request, or run again"
	case a.capacity == 0:
		a.unknown = "its capacity could not be measured: see `overload probe`"
	}
}

// drafts are the plans for the open questions, the gentlest first.
func (a *auditor) drafts() (all []*draft) {
	var slowed *dependency
	for _, d := range a.subject.dependencies {
		if len(d.callers) == 0 {
			continue
		}
		if slowed == nil && slices.Contains(d.callers, a.main) {
			slowed = d
		}
		all = append(all, a.retries(d, 0), a.survival(d, 4*time.Second), a.connectTimeout(d), a.responseTimeout(d, d.http))
		if len(a.bystanders(d)) > 0 {
			all = append(all, a.isolation(d, a.subject.speaksHTTP1()))
		}
	}
	all = append(all, a.gracefulStop(slowed, 3*time.Second))
	if a.capacity > 0 && a.unknown == "" {
		all = append(all, a.surge(a.isOpen(recovery)), a.leaks())
	} else {
		for _, q := range a.open("", bounded, fastRejections, goodput, recovery, leaks) {
			q.Doubt = a.unknown
		}
	}
	return slices.DeleteFunc(all, func(d *draft) bool { return len(a.askedBy(d)) == 0 })
}

// ask runs a plan, and then any that its review puts in its place. Only the last is kept.
func (a *auditor) ask(ctx context.Context, d *draft) {
	asked := a.askedBy(d)
	for repeated := false; ; {
		var runs []*history.Run
		err := a.awaitRest(ctx)
		if err == nil {
			runs, err = a.perform(ctx, d, namesOf(asked))
		}
		if err != nil {
			doubt := a.explain(ctx, err)
			for _, q := range asked {
				q.Doubt = doubt
			}
			return
		}
		for _, q := range asked {
			q.Doubt, q.Plan, q.Request, q.Checks = "", runs[0].Plan, d.request, d.places(q.Name, namesOf(asked))
		}
		if d.review != nil {
			var next *draft
			if next, asked[0].Doubt = d.review(runs, answer(*asked[0], runs)); next != nil {
				a.Progress.Printf("asking again, with what that run showed")
				d = next
				continue
			}
		}
		if !repeated && unsettled(asked, runs) {
			a.Progress.Printf("asking again, since our own process ran late")
			repeated = true
			continue
		}
		a.Runs = append(a.Runs, runs...)
		for _, q := range asked {
			a.Plans[planName(q.Name, q.Dependency)+".yaml"] = a.subject.saved(d, *q, a.SaveIn)
		}
		return
	}
}

// unsettled reports that a pause on our side may be all that kept a run from an answer. A failure is never run again.
func unsettled(asked []*history.Question, runs []*history.Run) bool {
	var verdicts []assert.Verdict
	for _, q := range asked {
		verdicts = append(verdicts, answer(*q, runs).Verdict)
	}
	return assert.Worst(verdicts...) == assert.Inconclusive && asked[0].Doubt == "" && exitIn(runs) == nil &&
		slices.ContainsFunc(runs, func(run *history.Run) bool { return run.Stalled > 0 })
}

// explain gives an error's first line for a finding. What a service wrote stays on standard error.
func (a *auditor) explain(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return notReached
	}
	a.Progress.Printf("%v", err)
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// awaitRest keeps one question's harm from the next, where the service cannot be restarted.
func (a *auditor) awaitRest(ctx context.Context) error {
	for deadline := time.Now().Add(longestRest); a.service == ""; {
		runs, err := a.perform(ctx, a.first(), nil)
		if err != nil || a.rested(runs[0]) {
			return err
		}
		if a.unrested = a.unrested || time.Now().After(deadline); a.unrested {
			return errors.New("the service had not got over the load before this question: give --run, so that it is restarted")
		}
	}
	return nil
}

func (a *auditor) runnerOptions() runner.Options {
	return runner.Options{Seed: a.Seed, Sequence: &a.sequence, Progress: a.Progress}
}

// perform gives a run for each variant, or an error.
func (a *auditor) perform(ctx context.Context, d *draft, asked []string) (runs []*history.Run, err error) {
	p, err := a.subject.planFor(d, asked)
	if err != nil {
		return nil, err
	}
	options := a.runnerOptions()
	options.Finished = func(run *history.Run) {
		run.Audit = &history.Audit{Step: d.step, Dependency: d.dependency}
		runs = append(runs, run)
	}
	err = runner.Run(ctx, p, p.Variants, options)
	return runs, cmp.Or(err, ctx.Err())
}
