package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/report"
)

// runJobs is all that run and attack do once they have their plans.
func runJobs(c *cli.Context, jobs []batch.Job) error {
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
		if err := out.spare(j.Plan.Files...); err != nil {
			return err
		}
	}
	logs, err := openAttemptLogs(out)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		j.Warn(os.Stderr)
	}
	options.Observer, options.Progress = logs.observer, progress.New(os.Stderr)
	b := batch.New(options)
	for i, j := range jobs {
		out.runPrinting(c.Context, b, j, i == len(jobs)-1)
	}
	flushErr := logs.flush()
	if options.Shard != (attack.Shard{}) && len(b.Runs) > 0 {
		return cmp.Or(concludeShard(out, b.Runs[0], os.Stderr), flushErr, c.Err())
	}
	verdict, err := out.publishBatch(b)
	switch {
	case err != nil || flushErr != nil:
		return errors.Join(err, flushErr)
	case b.Missed() && verdict != assert.Fail:
		return &exitError{code: exitCouldNotRun}
	}
	return cmp.Or(c.Err(), verdictError(verdict))
}

// runPrinting prints each run as it ends. The very last is left to publishBatch, which writes the files first.
func (o *outputs) runPrinting(ctx context.Context, b *batch.Batch, j batch.Job, last bool) {
	err := b.Run(ctx, j, func(left int) {
		if (!last || left > 0) && ctx.Err() == nil {
			_ = o.terminal.Runs(report.New(b.Runs)) // the error comes again at the end
		}
	})
	if err != nil && ctx.Err() == nil {
		progress.New(os.Stderr).Printf("overload: %s: %v", j.Plan.Name, err)
	}
}

// publishBatch writes the files even if nothing ran, so that none is left from an earlier pass.
func (o *outputs) publishBatch(b *batch.Batch) (assert.Verdict, error) {
	result := b.Report()
	if len(b.Runs) == 0 {
		return result.Verdict(), o.writeFiles(result, b.Saved)
	}
	return result.Verdict(), o.publish(result, b.Saved)
}
