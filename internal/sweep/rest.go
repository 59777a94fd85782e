package sweep

import (
	"context"
	"fmt"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/runner"
	"github.com/overload/overload/internal/units"
)

const (
	patience  = 2 * time.Minute
	restPause = 500 * time.Millisecond
)

var lightLoad = []plan.Variant{{Phases: []plan.Phase{{
	Name: "rest", From: plan.Rate{PerSecond: 20}, To: plan.Rate{PerSecond: 20}, Duration: 250 * time.Millisecond, Drain: true,
}}}}

// rest is how a target that the plan does not start answered a light load at first.
// Without waiting for that again, one value's backlog would fail the next.
type rest struct {
	plan    *plan.Plan // nil if each run starts the target anew
	options runner.Options
	first   *history.Tally
}

func measureRest(ctx context.Context, p *plan.Plan, options runner.Options) (r *rest, err error) {
	r = &rest{options: options}
	if len(p.Services) == 0 || listens(ctx, p.Config) {
		r.plan = p
		r.first, err = r.sample(ctx)
	}
	return r, err
}

func listens(ctx context.Context, config attack.Config) bool {
	attacker, err := attack.New(ctx, config, nil)
	if err != nil {
		return false
	}
	defer attacker.Close()
	return attacker.Reach(ctx) == nil
}

func (r *rest) sample(ctx context.Context) (*history.Tally, error) {
	ok := new(history.Tally)
	err := runner.Run(ctx, r.plan, lightLoad, runner.Options{
		Seed: r.options.Seed, Sequence: r.options.Sequence,
		Finished: func(run *history.Run) { ok = run.Phases[0].Tally("", history.OK) },
	})
	return ok, err
}

func (r *rest) await(ctx context.Context) error {
	if r.plan == nil {
		return nil
	}
	deadline := time.Now().Add(patience)
	for first := true; ; first = false {
		// A target that is restarting cannot be reached, which is worth the wait too.
		now, err := r.sample(ctx)
		if err == nil && now.Count >= r.first.Count && (r.first.Count == 0 || now.Net.Percentile(50) <= 2*r.first.Net.Percentile(50)+20*time.Millisecond) {
			return nil
		}
		if time.Now().After(deadline) {
			if err != nil {
				return err
			}
			return fmt.Errorf("%s after the run before, the target still answers worse than at first: list it under services to have it restarted", units.Duration(patience))
		}
		if first && ctx.Err() == nil {
			r.options.Progress.Printf("waiting up to %s for the target to settle", units.Duration(patience))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(restPause):
		}
	}
}
