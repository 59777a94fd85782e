package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"
)

func sweepCommand() *cli.Command {
	return &cli.Command{
		Name:      "sweep",
		Usage:     "run a plan over a range of one value, and find where its verdict changes",
		UsageText: "overload sweep PLAN --over NAME=FROM..TO [FLAGS]\noverload sweep PLAN --over NAME=A,B,C [FLAGS]",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "over", Usage: "the values of ${var.NAME}, as `NAME=FROM..TO` or NAME=A,B,C"},
		}, planFileFlags()),
		Action: func(*cli.Context) error { return errors.New("sweep has its flags, and no search yet") },
	}
}
