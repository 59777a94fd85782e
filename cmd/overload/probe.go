package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/units"
)

// Below this ceiling a probe takes too long, and above it no machine keeps up.
const leastMaxRate, mostMaxRate = 1, 1_000_000

func probeCommand() *cli.Command {
	return &cli.Command{
		Name:      "probe",
		Usage:     "measure a service's capacity and queue, and name what it does in overload",
		UsageText: "overload probe URL [FLAGS]\noverload probe PLAN [FLAGS]",
		Description: "It overloads the service for a few seconds: point it at one that is yours to break.\n" +
			"A PLAN gives it services, setup and requests; its phases are not sent.\n\n" +
			"Exit codes: 0 it named the behaviour, whichever that is, 2 bad usage, 3 it could not tell or had no plan to save,\n" +
			"4 the service gave no good answer when idle, 130/143 interrupted.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "max-rate", Usage: fmt.Sprintf("never send more than this `RATE` (default: %d/s)", probe.DefaultMaxRate)},
			&cli.StringFlag{Name: "max-wait", Usage: "say how many slots keep the wait in the queue within `DURATION`"},
			outputFlag("save", "write a plan that guards the service's behaviour to `PLAN`, a new file"),
		}, planValueFlags(), requestFlags(), outputFlags()),
		Action: probeAction,
	}
}

func probeAction(c *cli.Context) error {
	options, err := readProbeOptions(c)
	if err != nil {
		return err
	}
	subject, err := readSubject(c)
	if err != nil {
		return err
	}
	if !c.IsSet("max-rate") {
		options.MaxRate = cmp.Or(subject.maxRate, options.MaxRate)
	}
	out, err := openOutputs(c, "save")
	if err != nil {
		return err
	}
	defer out.close()
	if err := out.spare(subject.files...); err != nil {
		return err
	}
	if err := spareContent(out.to("save")); err != nil {
		return err
	}

	display := progress.New(os.Stderr)
	display.Printf("probing %s, at up to %s (--max-rate)", cmp.Or(subject.target, "the requests' servers"), units.Rate(options.MaxRate))
	options.Progress = func(step, load string) { display.Printf("  %-8s  %s", step, load) }
	run, err := subject.probe(display, options)
	if err != nil && !run.Interrupted {
		return errors.Join(cmp.Or(c.Err(), err), out.couldNotRun(run.Plan, err))
	}

	unsaved := saveProbePlan(out.to("save"), run, subject.yaml)
	if err := out.write([]*history.Run{run}); err != nil || run.Interrupted {
		return cmp.Or(err, c.Err())
	}
	if unsaved != nil {
		return unsaved
	}
	if out.to("save") != nil && c.String("save") != "-" {
		display.Printf("saved a plan: try it with `overload run %s`", c.String("save"))
	}
	if probe.Estimate(run).Behaviour == "" {
		return &exitError{code: exitInconclusive}
	}
	return nil
}

func readProbeOptions(c *cli.Context) (options probe.Options, err error) {
	options.MaxRate = probe.DefaultMaxRate
	if c.IsSet("max-rate") {
		if options.MaxRate, err = units.ParseRate(c.String("max-rate")); err != nil {
			return options, usagef("--max-rate: %w", err)
		}
		if options.MaxRate < leastMaxRate || options.MaxRate > mostMaxRate {
			return options, usagef("--max-rate: %q is not from %s to %s", c.String("max-rate"), units.Rate(leastMaxRate), units.Rate(mostMaxRate))
		}
	}
	if c.IsSet("max-wait") {
		if options.MaxWait, err = units.ParseDuration(c.String("max-wait")); err != nil {
			return options, usagef("--max-wait: %w", err)
		}
		if options.MaxWait == 0 {
			return options, usagef("--max-wait: no wait at all means no queue: give a duration such as 100ms")
		}
	}
	return options, nil
}

// spareContent refuses a file with anything in it. Even a plan that we saved may have been edited since.
func spareContent(to *destination) error {
	if to == nil || to.stream != nil {
		return nil
	}
	if info, err := os.Stat(to.path); err == nil && info.Size() > 0 {
		return usagef("--save would replace %s, which is not empty: give another file, or remove that one first", to.path)
	}
	return nil
}

// saveProbePlan leaves the destination as it was if there is no plan to write.
func saveProbePlan(to *destination, run *history.Run, request func() string) error {
	if to == nil || run.Interrupted {
		return nil
	}
	text, err := probe.Plan(run, request())
	if err != nil {
		return &exitError{exitInconclusive, fmt.Errorf("--save: no plan was written: %w", err)}
	}
	if err := spareContent(to); err != nil { // it may have been written while we probed
		return err
	}
	return to.write(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
