package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/progress"
)

const notReached = "the audit was interrupted before it had an answer"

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
	kills    map[string]int
	backlog  bool // an overload may have left one
	unrested bool
}

// Run audits a subject. After an interrupt the outcome has what was found so far. An error means that no question
// could be asked, and holds no secrets.
func Run(ctx context.Context, subject *Subject, options Options) (Outcome, error) {
	subject.wire(ctx)
	a := &auditor{Options: options, subject: subject, kills: map[string]int{}, Outcome: Outcome{Plans: map[string]string{}}, knowledge: subject.known()}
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
		all = append(all, a.retries(d), a.survival(d, soonBack), a.connectTimeout(d), a.responseTimeout(d, d.http, false))
		if len(a.bystanders(d)) > 0 {
			all = append(all, a.isolation(d, a.subject.speaksHTTP1()))
		}
	}
	all = append(all, a.gracefulStop(slowed, shortGrace))
	if a.capacity > 0 && a.unknown == "" {
		all = append(all, a.surge(), a.leaks(1, a.usual[a.main]/2))
	} else {
		for _, q := range a.open("", bounded, fastRejections, goodput, recovery, leaks) {
			q.Doubt = a.unknown
		}
	}
	return slices.DeleteFunc(all, func(d *draft) bool { return len(a.askedBy(d)) == 0 })
}
