package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/report"
	"github.com/overload/overload/internal/textfile"
	"github.com/overload/overload/internal/units"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:        "report",
		Usage:       "judge and show saved runs again",
		UsageText:   "overload report HISTORY... [FLAGS]",
		Description: "A history is what --history wrote; - reads one from standard input. The shards of one run are merged and judged together.\n\n" + exitCodeHelp,
		Flags: append([]cli.Flag{
			&cli.StringSliceFlag{Name: "against", TakesFile: true, KeepSpace: true, Usage: "show what changed since the history `OLD`"},
			&cli.StringFlag{Name: "max-drop", Usage: "fail if capacity, or a phase's goodput, has fallen by more than this `SHARE` since then, such as 20%"},
		}, outputFlags()...),
		Action: reportAction,
	}
}

func reportAction(c *cli.Context) error {
	if !c.Args().Present() {
		return usagef("report needs a history: save one with `overload run PLAN --history FILE`")
	}
	maxDrop, err := readMaxDrop(c)
	if err != nil {
		return err
	}
	runs, err := readHistories(c.Args().Slice())
	if err != nil {
		return usageError(err)
	}
	if slices.ContainsFunc(runs, func(run *history.Run) bool { return run.Audit != nil }) && (!audit.Is(runs) || c.IsSet("against")) {
		return usagef("an audit's history is read alone: to compare, save its plans with --save and run those")
	}
	result := report.New(runs)
	if c.IsSet("against") {
		old, err := readHistories(c.StringSlice("against"))
		if err != nil {
			return usagef("--against: %w", err)
		}
		older := report.New(old)
		if result.Against(older); c.IsSet("max-drop") {
			result.LimitDrop(older, maxDrop)
		}
	}
	out, err := openOutputs(c)
	if err != nil {
		return err
	}
	defer out.close()
	if err := out.spare(append(c.Args().Slice(), c.StringSlice("against")...)...); err != nil {
		return err
	}
	if err := out.publish(result, runs); err != nil {
		return err
	}
	return verdictError(result.Verdict())
}

func readMaxDrop(c *cli.Context) (float64, error) {
	if !c.IsSet("max-drop") {
		return 0, nil
	}
	share, err := units.ParseShare(c.String("max-drop"))
	switch {
	case err != nil:
		return 0, usagef("--max-drop: %w", err)
	case share == 1:
		return 0, usagef("--max-drop: nothing can fall by more than 100%%, so that could never fail: try 20%%")
	case !c.IsSet("against"):
		return 0, usagef("--max-drop needs a run to compare with: add --against OLD")
	}
	return share, nil
}

func readHistories(paths []string) ([]*history.Run, error) {
	var all []*history.Run
	for _, path := range paths {
		runs, err := readHistory(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, textfile.WithoutPath(err))
		}
		// Merging as we go holds two shards in memory, however many there are.
		if all, err = history.Merge(append(all, runs...)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return all, nil
}

func readHistory(path string) ([]*history.Run, error) {
	if path == "-" {
		return history.Read(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return history.Read(file)
}
