package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/batch"
)

func validateCommand() *cli.Command {
	return &cli.Command{
		Name:        "validate",
		Usage:       "list every problem in plans, and send nothing",
		UsageText:   "overload validate PLAN... [FLAGS]",
		Description: "Exits 0 when `overload run` would accept the plans with the same flags and environment, and otherwise 2.",
		Flags:       planFileFlags(),
		Action: func(c *cli.Context) error {
			all, err := readPlans(c)
			if err != nil {
				return err
			}
			for i, path := range c.Args().Slice() {
				batch.Whole(all[i]).Warn(os.Stderr)
				fmt.Fprintf(c.App.Writer, "%s: valid\n", path)
			}
			return nil
		},
	}
}
