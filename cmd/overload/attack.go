package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/plan"
)

func loadFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "rate", Usage: "send at this `RATE`: 500/s, a ramp 50/s..400/s, or '3x capacity'"},
		&cli.StringFlag{Name: "duration", Usage: "for this `DURATION`, such as 10s"},
		&cli.StringFlag{Name: "burst", Usage: "send `N` requests at once, in place of a rate"},
		&cli.StringFlag{Name: "arrivals", Usage: "the `SPACING` of requests: even or poisson (default: even)"},
		&cli.StringFlag{Name: "max-rate", Usage: "the highest `RATE` for measuring capacity and sending multiples of it"},
		&cli.StringSliceFlag{Name: "assert", Usage: "judge by this `CHECK`, such as queue_bounded or 'ok.p99 <= 200ms'"},
	}
}

func attackCommand() *cli.Command {
	return &cli.Command{
		Name:      "attack",
		Usage:     "send one phase of load, with no plan",
		UsageText: "overload attack URL --rate RATE --duration DURATION [FLAGS]",
		Description: "With no --assert it prints the figures and exits 0. The URL, headers and body take ${env.NAME}, ${seq} and ${random}; " +
			"put them in single quotes.\n\n" + exitCodeHelp,
		Flags:  slices.Concat(loadFlags(), requestFlags(), scheduleFlags(), outputFlags(), attemptFlags()),
		Action: attackAction,
	}
}

func attackAction(c *cli.Context) error {
	flags, err := planFlags(c, slices.Concat(loadFlags(), requestFlags()))
	if err != nil {
		return err
	}
	if c.IsSet("rate") == c.IsSet("burst") || c.IsSet("rate") && !c.IsSet("duration") {
		return usagef("attack needs either --rate and --duration, as in --rate 500/s --duration 10s, or --burst")
	}
	flags.Checks = c.StringSlice("assert")
	p, err := unlessInterrupted(c.Context, func() (*plan.Plan, error) { return flags.Plan("attack") })
	if err != nil {
		return usageError(err)
	}
	if !p.Sends() {
		return usagef("--rate: a rate of 0 sends nothing, and there is no unlimited rate: give one such as 500/s")
	}
	return runJobs(c, []batch.Job{batch.Whole(p)})
}
