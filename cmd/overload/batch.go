package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/report"
	"github.com/overload/overload/internal/runner"
)

// job is a plan, and those of its variants that are to run.
type job struct {
	plan     *plan.Plan
	variants []plan.Variant
}

// warn names the checks that are unlikely to get a verdict. They change no exit code.
func (j job) warn() {
	for _, warning := range j.plan.Warnings(j.variants, nil) {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
}

// batch is the runs of one command, and the plans that it could not see through.
type batch struct {
	out     *outputs
	options runner.Options
	runs    []*history.Run
	missed  []missed
	// saved also has a run that never began for each one missed, or the history would read as a pass.
	saved []*history.Run
}

type missed struct {
	plan  string
	cause error
}

// runJobs is all that run and attack do once they have their plans.
func runJobs(c *cli.Context, jobs []job) error {
	options, err := readSchedule(c, jobs)
	if err != nil {
		return err
	}
	out, err := openOutputs(c, "results", "hlog")
	if err != nil {
		return err
	}
	defer out.close()
	for _, j := range jobs {
		if err := out.spare(j.plan.Files...); err != nil {
			return err
		}
	}
	logs, err := openAttemptLogs(out)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		j.warn()
	}
	options.Observer = logs.observer
	b := newBatch(out, options)
	for i, j := range jobs {
		b.run(c.Context, j, i == len(jobs)-1)
	}
	flushErr := logs.flush()
	if options.Shard != (attack.Shard{}) && len(b.runs) > 0 {
		return cmp.Or(concludeShard(out, b.runs[0], os.Stderr), flushErr, c.Err())
	}
	verdict, err := b.publish()
	switch {
	case err != nil || flushErr != nil:
		return errors.Join(err, flushErr)
	case len(b.missed) > 0 && verdict != assert.Fail:
		return &exitError{code: exitCouldNotRun}
	}
	return cmp.Or(c.Err(), verdictError(verdict))
}

func newBatch(out *outputs, options runner.Options) *batch {
	options.Progress, options.Sequence = progress.New(os.Stderr), new(attack.Sequence)
	return &batch{out: out, options: options}
}

// run runs one job, and prints each run as it ends. The very last is left to publish, which writes the files first.
func (b *batch) run(ctx context.Context, j job, last bool) {
	left := j.variants
	options := b.options
	options.Finished = func(run *history.Run) {
		b.runs, b.saved, left = append(b.runs, run), append(b.saved, run), left[1:]
		if (!last || len(left) > 0) && ctx.Err() == nil {
			_ = b.out.terminal.Runs(report.New(b.runs)) // the error comes again at the end
		}
	}
	err := runner.Run(ctx, j.plan, j.variants, options)
	if ctx.Err() != nil {
		err = errors.New("interrupted before it began")
	} else if err != nil {
		options.Progress.Printf("overload: %s: %v", j.plan.Name, err)
	}
	if len(left) == 0 {
		return
	}
	// What a service wrote stays on standard error.
	cause, _, _ := strings.Cut(err.Error(), "\n")
	names := make([]string, len(left))
	for i, variant := range left {
		run := j.plan.Skeleton(variant)
		run.Interrupted, run.Doubts = ctx.Err() != nil, []string{"it could not run: " + cause}
		b.saved, names[i] = append(b.saved, run), variant.Name
	}
	if !slices.Contains(names, "") {
		cause = strings.Join(names, ", ") + ": " + cause
	}
	b.missed = append(b.missed, missed{j.plan.Name, errors.New(cause)})
}

// publish writes the files even if nothing ran, so that none is left from an earlier pass.
func (b *batch) publish() (assert.Verdict, error) {
	result := b.report()
	if len(b.runs) == 0 {
		return result.Verdict(), b.out.writeFiles(result, b.saved)
	}
	return result.Verdict(), b.out.publish(result, b.saved)
}

func (b *batch) report() *report.Report {
	result := report.New(b.runs)
	for _, m := range b.missed {
		result.CouldNotRun(m.plan, m.cause)
	}
	return result
}
