package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/batch"
)

func runCommand() *cli.Command {
	only := &cli.StringSliceFlag{Name: "only", Usage: "run only this `VARIANT` of compare"}
	return &cli.Command{
		Name:      "run",
		Usage:     "run plans, and give a verdict",
		UsageText: "overload run PLAN... [FLAGS]",
		Description: "A PLAN is a YAML file, or the name of a ready-made one, as in `overload run backpressure --target URL`.\n" +
			"Ready-made: " + strings.Join(readyMadeNames(), ", ") + ".\n\n" + exitCodeHelp,
		Flags: slices.Concat(planFileFlags(), []cli.Flag{only}, scheduleFlags(), outputFlags(), attemptFlags()),
		Action: func(c *cli.Context) error {
			all, err := readPlans(c)
			if err != nil {
				return err
			}
			jobs, err := batch.Select(all, c.StringSlice("only"))
			if err != nil {
				return usageError(err)
			}
			return runJobs(c, jobs)
		},
	}
}
