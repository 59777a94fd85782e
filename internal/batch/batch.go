// Package batch is the way from the names of plans to a report, for the command line and for plans.Run alike.
package batch

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report"
	"github.com/overload/overload/internal/runner"
)

// Batch is the runs of some jobs, and the plans that it could not see through.
type Batch struct {
	Runs []*history.Run
	// Saved also has a run that never began for each one missed, or the history would read as a pass.
	Saved []*history.Run

	options runner.Options
	missed  []missed
}

type missed struct {
	plan  string
	cause error
}

// New gives a batch whose jobs count ${seq} on from each other.
func New(options runner.Options) *Batch {
	if options.Sequence == nil {
		options.Sequence = new(attack.Sequence)
	}
	return &Batch{options: options}
}

// RandomSeed is short enough to type again.
func RandomSeed() uint64 { return rand.Uint64N(1_000_000_000) }

// Run runs one job, and calls finished as each run ends with the number still to come. Its error holds no secrets.
func (b *Batch) Run(ctx context.Context, j Job, finished func(left int)) error {
	left := j.Variants
	options := b.options
	options.Finished = func(run *history.Run) {
		b.Runs, b.Saved, left = append(b.Runs, run), append(b.Saved, run), left[1:]
		finished(len(left))
	}
	err := runner.Run(ctx, j.Plan, j.Variants, options)
	if len(left) == 0 {
		return err
	}
	cause := "interrupted before it began"
	if ctx.Err() == nil {
		cause = runner.Cause(err)
	}
	names := make([]string, len(left))
	for i, variant := range left {
		run := j.Plan.Skeleton(variant)
		run.Interrupted, run.Doubts = ctx.Err() != nil, []string{"it could not run: " + cause}
		b.Saved, names[i] = append(b.Saved, run), variant.Name
	}
	if !slices.Contains(names, "") {
		cause = strings.Join(names, ", ") + ": " + cause
	}
	b.missed = append(b.missed, missed{j.Plan.Name, errors.New(cause)})
	return err
}

// Add takes in what another batch has done.
func (b *Batch) Add(other *Batch) {
	b.Runs, b.Saved, b.missed = append(b.Runs, other.Runs...), append(b.Saved, other.Saved...), append(b.missed, other.missed...)
}

// Missed reports whether any plan could not run.
func (b *Batch) Missed() bool { return len(b.missed) > 0 }

// Report judges all that has run so far.
func (b *Batch) Report() *report.Report {
	result := report.New(b.Runs)
	for _, m := range b.missed {
		result.CouldNotRun(m.plan, m.cause)
	}
	return result
}
