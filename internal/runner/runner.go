// Package runner carries out a plan: it starts proxies and services, sends each
// phase with its faults on, and hands back a history for each variant.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/progress"
)

// Options are the settings of a run that are not part of its plan.
type Options struct {
	Seed     uint64
	Sequence *attack.Sequence // to go on from the plan before; nil starts at 0
	Shard    attack.Shard
	StartAt  time.Time // of the first phase; zero is at once
	Progress *progress.Display
	// Kills, if set, counts how often in a row each service had to be killed, so that later plans need not wait for it.
	Kills map[string]int

	// Observer, if set, gives the callback for the attempts of a run.
	Observer func(*plan.Plan, *history.Run) func(attack.Attempt)
	// Finished is given each run as it ends, an interrupted one too.
	Finished func(*history.Run)
}

// runner holds what the variants of one plan share.
type runner struct {
	Options
	variants       []plan.Variant
	capacities     map[string]float64 // by request or [plan.Mix]; measured once, so that every variant gets the same load
	capacityDoubts map[string]float64
	fallbacks      bool // were part of a capacity
	setupSent      []atomic.Uint64
	atRest         *rest // how a target that outlives our services answered at first
}

func newRunner(p *plan.Plan, variants []plan.Variant, options Options) *runner {
	options.Sequence = cmp.Or(options.Sequence, new(attack.Sequence))
	return &runner{Options: options, variants: variants, capacities: map[string]float64{}, capacityDoubts: map[string]float64{}, setupSent: make([]atomic.Uint64, len(p.Setup))}
}

// Run runs some of a plan's variants in turn, and stops at the first that cannot
// run or is interrupted. Its error holds no secrets.
func Run(ctx context.Context, p *plan.Plan, variants []plan.Variant, options Options) error {
	r := newRunner(p, variants, options)
	for i := range variants {
		if err := ctx.Err(); err != nil {
			return err
		}
		renewed, err := p.Renewed()
		if err != nil {
			return err
		}
		if err := r.runVariant(ctx, renewed, i); err != nil {
			return redacted{renewed.Redact(err.Error()), err}
		}
	}
	return nil
}

// redacted is an error with the secrets taken out of its text.
type redacted struct {
	text string
	err  error
}

func (e redacted) Error() string { return e.text }
func (e redacted) Unwrap() error { return e.err }

// Cause is the part of a run's error that belongs in a report. What a service wrote follows it, and stays on standard error.
func Cause(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (r *runner) runVariant(ctx context.Context, p *plan.Plan, index int) error {
	s := newStage(r, p, r.variants[index])
	defer s.takeDown()
	if err := s.setUp(ctx, index == 0); err != nil {
		return err
	}
	run, err := s.perform(ctx)
	if run != nil {
		s.showExits(run)
		s.takeDown() // before anything is printed: a closed pipe would end the process
		r.Finished(run)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w%s", err, s.lastWords())
	}
	return err
}
