package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/demos"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/report"
	"github.com/overload/overload/internal/runner"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/plans"
)

func demoCommand() *cli.Command {
	var list strings.Builder
	listDemos(&list)
	return &cli.Command{
		Name:      "demo",
		Usage:     "see a service fail under load, and its defence pass; needs no set-up",
		UsageText: "overload demo [NAME] [FLAGS]",
		Description: "Runs ready-made plans against `overload lab` on loopback. Exits 0 when each gave the verdict that it is there to show.\n\n" +
			strings.TrimSpace(list.String()),
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "list", DisableDefaultText: true, Usage: "list the demos, and run none"},
			&cli.BoolFlag{Name: "plan", DisableDefaultText: true, Usage: "print the demo's plan, and run nothing"},
		}, outputFlags()...),
		Action: demoAction,
	}
}

func listDemos(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, demo := range append(demos.All(), demos.Audit) {
		fmt.Fprintf(table, "%s\t%s\n", demo.Name, demo.Summary)
	}
	table.Flush()
}

func findDemo(args []string) (demos.Demo, error) {
	var names []string
	for _, demo := range append(demos.All(), demos.Audit) {
		if len(args) == 0 || len(args) == 1 && strings.EqualFold(args[0], demo.Name) {
			return demo, nil
		}
		names = append(names, demo.Name)
	}
	if len(args) > 1 {
		return demos.Demo{}, usagef("demo takes one name: see `overload demo --list`")
	}
	return demos.Demo{}, usageError(suggest.Unknown("demo", args[0], names))
}

func demoAction(c *cli.Context) error {
	demo, err := findDemo(c.Args().Slice())
	switch {
	case err != nil:
		return err
	case c.Bool("list"):
		listDemos(c.App.Writer)
		return nil
	case demo.Name == demos.Audit.Name:
		return auditDemo(c)
	case c.Bool("plan"):
		source, err := batch.Reader{ReadyMade: plans.FS}.ReadyMadeSource(demo.Steps[0].Plan)
		if err == nil {
			_, err = c.App.Writer.Write(source.Data)
		}
		return err
	}
	out, err := openOutputs(c)
	if err != nil {
		return err
	}
	defer out.close()
	return runDemo(c, demo, out)
}

// runDemo prints each step as a report of its own. The files hold them all.
func runDemo(c *cli.Context, demo demos.Demo, out *outputs) error {
	options := runner.Options{Seed: batch.RandomSeed(), Progress: progress.New(os.Stderr), Sequence: new(attack.Sequence)}
	all, text := batch.New(options), out.text
	fmt.Fprintf(text, "%s\n", demo.Summary)
	var surprises []assert.Verdict
	for i, step := range demo.Steps {
		p, err := demoPlan(step)
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "\n(%d/%d) %s: this should %s\n$ %s\n\n", i+1, len(demo.Steps), step.Title, step.Verdict, demoCommandLine(step))
		one, screen := batch.New(options), &outputs{text: text, terminal: report.NewTerminal(text)}
		screen.runPrinting(c.Context, one, batch.Whole(p), true)
		verdict, err := screen.publishBatch(one)
		if err != nil {
			return err
		}
		all.Add(one)
		if string(verdict) != step.Verdict {
			surprises = append(surprises, verdict)
		}
		if all.Missed() || c.Err() != nil {
			break
		}
	}
	switch err := out.writeFiles(all.Report(), all.Saved); {
	case err != nil || c.Err() != nil:
		return cmp.Or(err, c.Err())
	case all.Missed():
		return &exitError{code: exitCouldNotRun}
	case slices.Contains(surprises, assert.Pass) || slices.Contains(surprises, assert.Fail):
		return &exitError{exitFail, errors.New("a step did not give the verdict that it is there to show")}
	case len(surprises) > 0:
		return &exitError{exitInconclusive, errors.New("a step was inconclusive: the machine may be too busy, so try again")}
	}
	fmt.Fprint(text, "\nEach step gave the verdict that it is there to show.\n"+
		"Next: `overload probe URL` on a service of your own, or `overload demo --list`.\n")
	return nil
}

func demoPlan(step demos.Step) (*plan.Plan, error) {
	source, err := batch.Reader{ReadyMade: plans.FS}.ReadyMadeSource(step.Plan)
	if err != nil {
		return nil, err
	}
	if source.Set, err = parseSet(step.Set); err != nil {
		return nil, err
	}
	p, err := plan.Read(source)
	if err == nil {
		p.Name += ": " + step.Title // or the steps would share a name in the reports
	}
	return p, err
}

func demoCommandLine(step demos.Step) string {
	return strings.Join(append([]string{"overload run " + strings.TrimSuffix(step.Plan, ".yaml")}, step.Set...), " --set ")
}
