package runner

import (
	"context"
	"fmt"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/probe"
)

// Probe starts a plan's proxies and services, sends its setup, and probes with its
// requests. The run and the error are as those of [probe.Run], and hold no secrets.
func Probe(ctx context.Context, p *plan.Plan, options Options, steps probe.Options) (*history.Run, error) {
	s := newStage(newRunner(p, []plan.Variant{{}}, options), p, plan.Variant{})
	defer s.takeDown()
	run := p.Run(p.Name)
	run.Seed = options.Seed
	if err := s.setUp(ctx, true); err != nil {
		return run, redacted{p.Redact(err.Error()), err}
	}
	if err := probe.Run(ctx, s.direct, run, steps); err != nil {
		return run, redacted{p.Redact(fmt.Sprintf("%v%s", err, s.lastWords())), err}
	}
	for _, started := range s.running() {
		if exited(started) {
			run.Exits = append(run.Exits, history.Exit{Service: started.Name, At: run.Phases[len(run.Phases)-1].End, Status: started.Status()})
		}
	}
	s.showExits(run)
	return run, nil
}
