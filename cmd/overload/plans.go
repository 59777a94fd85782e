package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/plans"
)

// planFileFlags are the flags of the commands that read plans.
func planFileFlags() []cli.Flag {
	return append(planValueFlags(),
		&cli.StringFlag{Name: "max-rate", Usage: "the highest `RATE` for measuring capacity and sending multiples of it, in place of the plan's max_rate"})
}

func planValueFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "target", Usage: "send to `URL`, in place of the plan's target"},
		&cli.StringSliceFlag{Name: "set", KeepSpace: true, Usage: "give ${var.NAME} a value, as `NAME=VALUE`"},
	}
}

// readPlans reads every plan that the arguments name, and reports the problems of all at once.
func readPlans(c *cli.Context) ([]*plan.Plan, error) { return readPlansFor(c, false) }

// readPlansFor needs neither phases nor checks for a probe.
func readPlansFor(c *cli.Context, probe bool) ([]*plan.Plan, error) {
	if !c.Args().Present() {
		return nil, usagef("%s needs a plan: a file, or one of %s", c.Command.Name, strings.Join(readyMadeNames(), ", "))
	}
	reader, err := planReader(c)
	if err != nil {
		return nil, err
	}
	reader.With.ForProbe = probe
	all, err := unlessInterrupted(c.Context, func() ([]*plan.Plan, error) { return reader.Read(c.Args().Slice()...) })
	return all, usageError(err)
}

// planReader gives each plan what the flags add to it.
func planReader(c *cli.Context) (batch.Reader, error) {
	set, err := parseSet(c.StringSlice("set"))
	if err == nil && c.IsSet("target") && c.String("target") == "" {
		err = usagef("--target is empty: give it a URL, or leave it out")
	}
	return batch.Reader{ReadyMade: plans.FS, With: plan.Source{Set: set, Target: c.String("target"), MaxRate: c.String("max-rate")}}, err
}

func readyMadeNames() []string { return batch.Reader{ReadyMade: plans.FS}.Names() }

func parseSet(pairs []string) (map[string]string, error) {
	set := map[string]string{}
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, usagef("--set number %d is not in the form NAME=VALUE", i+1)
		}
		set[name] = value
	}
	return set, nil
}
