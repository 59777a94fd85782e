package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/suggest"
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
	set, err := parseSet(c.StringSlice("set"))
	if err != nil {
		return nil, err
	}
	if c.IsSet("target") && c.String("target") == "" {
		return nil, usagef("--target is empty: give it a URL, or leave it out")
	}
	var all []*plan.Plan
	var problems plan.Problems
	for _, path := range c.Args().Slice() {
		source, err := planSource(path)
		if err != nil {
			problems = append(problems, plan.Problem{Place: "overload", Message: err.Error()})
			continue
		}
		source.Set, source.Target, source.MaxRate = set, c.String("target"), c.String("max-rate")
		source.ForProbe = probe
		p, err := plan.Read(source)
		if own, ok := errors.AsType[plan.Problems](err); ok {
			problems = append(problems, own...)
			continue
		}
		if !probe && !slices.ContainsFunc(p.Variants, plan.Variant.HasChecks) {
			problems = append(problems, plan.Problem{Place: path, Message: noChecks})
		}
		p.Files = append(p.Files, path)
		all = append(all, p)
	}
	if problems != nil {
		return nil, usageError(problems)
	}
	return all, checkSetIsUsed(set, all)
}

const noChecks = "there is no check, so the plan could never fail: add `assert: [queue_bounded]` to a phase, or use `overload attack` for the figures alone"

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

// checkSetIsUsed catches a misspelt name, which would test the default without a word.
func checkSetIsUsed(set map[string]string, all []*plan.Plan) error {
	var known []string
	for _, p := range all {
		known = append(known, p.Vars...)
	}
	slices.Sort(known)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if !slices.Contains(known, name) {
			return usagef("--set: %w", suggest.Unknown("var", name, slices.Compact(known)))
		}
	}
	return nil
}

// planSource reads a file, or else the ready-made plan of that name.
func planSource(path string) (plan.Source, error) {
	if strings.Contains(path, "://") {
		return plan.Source{}, errors.New("a URL is not a plan: pass it as --target, or try `overload probe URL`")
	}
	source, err := plan.ReadFile(path)
	info, statErr := os.Stat(path)
	if err == nil || statErr == nil && !info.IsDir() {
		return source, err
	}
	// Only a bare name: a missing backpressure.yaml must not get the verdict of another plan.
	if slices.Contains(readyMadeNames(), path) {
		return readyMade(path + ".yaml")
	}
	if statErr == nil {
		return source, fmt.Errorf("%s is a folder: name the plans in it, as in %s/*.yaml", path, strings.TrimRight(path, "/"))
	}
	if near, ok := suggest.Nearest(strings.TrimSuffix(path, ".yaml"), readyMadeNames()); ok {
		return source, fmt.Errorf("%w: did you mean the ready-made plan %s?", err, near)
	}
	return source, err
}

func readyMade(file string) (plan.Source, error) {
	data, err := plans.FS.ReadFile(file)
	return plan.Source{File: file, Data: data}, err
}

func readyMadeNames() []string {
	files, _ := fs.Glob(plans.FS, "*.yaml") // the pattern is well formed
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, ".yaml")
	}
	return files
}
