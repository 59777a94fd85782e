package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/report"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/sweep"
	"github.com/overload/overload/internal/units"
)

const defaultMaxRuns, mostRuns = 300, 2000

func sweepCommand() *cli.Command {
	outputs := slices.DeleteFunc(outputFlags(), func(f cli.Flag) bool { return f.Names()[0] == "junit" }) // a sweep has no verdict
	return &cli.Command{
		Name:      "sweep",
		Usage:     "run a plan over a range of one value, and find where its verdict changes",
		UsageText: "overload sweep PLAN --over NAME=FROM..TO [FLAGS]\noverload sweep PLAN --over NAME=A,B,C [FLAGS]",
		Description: "It narrows each change of verdict in a range to within 10%, and confirms it by running both sides again.\n" +
			"Try `overload sweep slow-dependency --over delay=20ms..1s`.\n\n" +
			"Exit codes: 0 it measured, whatever it found, 2 bad usage or plan, 3 no run passed or failed, or --max-runs ended it,\n" +
			"4 a run could not be made, 130/143 interrupted.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "over", Usage: "the values of ${var.NAME}, as `NAME=FROM..TO` or NAME=A,B,C"},
			&cli.StringFlag{Name: "points", Usage: "begin with `N` values across the range (default: each about 1.5 times the last)"},
			&cli.StringFlag{Name: "max-runs", Usage: fmt.Sprintf("stop after `N` runs of the plan (default: %d)", defaultMaxRuns)},
			&cli.StringSliceFlag{Name: "only", Usage: "run only this `VARIANT` of compare"},
			&cli.StringFlag{Name: "seed", Usage: "draw the seed of each run from `N` (default: a new one)"},
		}, planFileFlags(), outputs),
		Action: sweepAction,
	}
}

func sweepAction(c *cli.Context) error {
	over, maxRuns, err := readOver(c)
	if err != nil {
		return err
	}
	subject, first, err := readSweptPlan(c, over)
	if err != nil {
		return err
	}
	if subject.Options, err = readSchedule(c, nil); err != nil {
		return err
	}
	out, err := openOutputs(c)
	if err != nil {
		return err
	}
	defer out.close()
	if err := out.spare(append(first.Plan.Files, c.Args().First())...); err != nil {
		return err
	}
	first.Warn(os.Stderr)
	_, err = runSweep(c, out, subject, first.Plan.Name, over, maxRuns)
	return err
}

func runSweep(c *cli.Context, out *outputs, subject *sweep.Plan, name string, over sweep.Over, maxRuns int) (*sweep.Result, error) {
	subject.Options.Progress, subject.Options.Sequence = progress.New(os.Stderr), new(attack.Sequence)
	subject.Options.Progress.Printf("sweeping %s from %s to %s: %d values, then about 7 runs for each edge",
		over.Variable, over.Values[0].Text, over.Values[len(over.Values)-1].Text, len(over.Values))
	result := sweep.Search(c.Context, over, maxRuns, subject.Try)
	switch err := publishSweep(out, name, result); {
	case err != nil:
		return result, err
	case errors.Is(result.Stopped, sweep.ErrOutOfRuns):
		return result, &exitError{exitInconclusive, fmt.Errorf("the sweep needs more than %d runs: raise --max-runs", maxRuns)}
	case result.Stopped == nil && !result.Measured():
		return result, &exitError{code: exitInconclusive}
	}
	return result, result.Stopped
}

func readOver(c *cli.Context) (over sweep.Over, maxRuns int, err error) {
	if !c.IsSet("over") {
		return over, 0, usagef("sweep needs a var of the plan and its values, as in --over delay=5ms..5s")
	}
	points, err := readCount(c, "points", 2, sweep.MaxPoints)
	if err != nil {
		return over, 0, err
	}
	if over, err = sweep.Parse(c.String("over"), points); err != nil {
		return over, 0, usagef("--over: %w", err)
	}
	maxRuns, err = readCount(c, "max-runs", len(over.Values), mostRuns)
	return over, cmp.Or(maxRuns, defaultMaxRuns), err
}

// readCount gives 0 for a flag that is not set.
func readCount(c *cli.Context, flag string, least, most int) (int, error) {
	if !c.IsSet(flag) {
		return 0, nil
	}
	n, err := units.ParseCount(c.String(flag))
	if err != nil || n < least || n > most {
		return 0, usagef("--%s: %.50q is not a whole number from %d to %d", flag, c.String(flag), least, most)
	}
	return n, nil
}

// readSweptPlan reads the plan with each of the first values, so that a bad one is refused before any load.
func readSweptPlan(c *cli.Context, over sweep.Over) (subject *sweep.Plan, first batch.Job, err error) {
	if subject, err = sweptPlan(c, over.Variable); err != nil {
		return nil, first, err
	}
	for i, v := range over.Values {
		p, err := unlessInterrupted(c.Context, func() (*plan.Plan, error) { return subject.Read(v.Text) })
		if c.Err() != nil {
			return nil, first, c.Err()
		} else if err != nil {
			return nil, first, usagef("%w\noverload: that is with %s=%s, from --over", err, over.Variable, v.Text)
		}
		if problems := batch.Unchecked(c.Args().First(), p); problems != nil {
			return nil, first, usageError(problems)
		}
		variants, err := subject.Variants(p)
		if err != nil {
			return nil, first, err
		}
		if i == 0 {
			first = batch.Job{Plan: p, Variants: variants}
		}
	}
	switch {
	case !slices.Contains(first.Plan.Vars, over.Variable):
		return nil, first, usagef("--over: %w", suggest.Unknown("var", over.Variable, first.Plan.Vars))
	case !subject.UsesVariable():
		return nil, first, usagef("--over: the plan never uses ${var.%s}, so every run would be the same: write it where the value belongs", over.Variable)
	}
	return subject, first, usageError(batch.Reader{With: subject.Source}.CheckSet(first.Plan))
}

func sweptPlan(c *cli.Context, variable string) (*sweep.Plan, error) {
	if c.NArg() != 1 {
		return nil, usagef("sweep takes one plan: a file, or a ready-made one such as slow-dependency")
	}
	reader, err := planReader(c)
	if err != nil {
		return nil, err
	}
	source, err := reader.Source(c.Args().First())
	if err != nil {
		return nil, usageError(err)
	}
	if _, both := source.Set[variable]; both {
		return nil, usagef("--set and --over both give %s: drop the --set", variable)
	}
	return &sweep.Plan{Source: source, Variable: variable, Variants: func(p *plan.Plan) ([]plan.Variant, error) {
		jobs, err := batch.Select([]*plan.Plan{p}, c.StringSlice("only"))
		if err != nil {
			return nil, usageError(err)
		}
		return jobs[0].Variants, nil
	}}, nil
}

// publishSweep writes the files even if nothing ran, so that none is left from an earlier sweep.
func publishSweep(out *outputs, name string, result *sweep.Result) error {
	s := report.NewSweep(name, result)
	writers := map[string]func(io.Writer) error{
		"json": s.WriteJSON, "html": s.WriteHTML, "markdown": s.WriteMarkdown,
		"history": func(w io.Writer) error {
			var runs []*history.Run
			for _, p := range result.Points {
				for _, t := range p.Trials {
					runs = append(runs, t.Runs...)
				}
			}
			return history.Write(w, runs)
		},
	}
	var errs []error
	for _, d := range out.all {
		errs = append(errs, d.write(writers[d.flag]))
	}
	return errors.Join(append(errs, out.terminal.Sweep(s))...)
}
