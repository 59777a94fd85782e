package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/runner"
)

// subject is what a probe is pointed at: a URL with its flags, or a plan.
type subject struct {
	target  string
	files   []string // that it reads
	maxRate float64  // the plan's own ceiling, if it sets one
	yaml    func() string
	probe   func(*progress.Display, probe.Options) (*history.Run, error)
}

func readSubject(c *cli.Context) (*subject, error) {
	if namesPlan(c.Args().First()) {
		return planSubject(c)
	}
	for _, name := range []string{"target", "set"} {
		if c.IsSet(name) {
			return nil, usagef("--%s goes with a plan, as in `overload probe plan.yaml`", name)
		}
	}
	request, err := readRequest(c)
	if err != nil {
		return nil, err
	}
	return &subject{
		target: request.Target, yaml: request.YAML,
		files: []string{c.String("body-file"), c.String("requests-file"), c.String("proto"), c.String("ca-file"), c.String("cert-file"), c.String("key-file")},
		probe: func(_ *progress.Display, options probe.Options) (*history.Run, error) {
			run := request.Run(c.Command.Name)
			if err := probe.Run(c.Context, request.Config, run, options); err != nil {
				return run, errors.New(request.Redact(err.Error()))
			}
			return run, nil
		},
	}, nil
}

// namesPlan leaves what is neither, such as localhost:8080, to be explained as a URL.
func namesPlan(argument string) bool {
	if strings.Contains(argument, "://") {
		return false
	}
	info, err := os.Stat(argument)
	return err == nil && !info.IsDir() || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(argument)))
}

func planSubject(c *cli.Context) (*subject, error) {
	if c.NArg() > 1 {
		return nil, usagef("probe takes one plan, and was given %d arguments", c.NArg())
	}
	for _, flag := range requestFlags() {
		if name := flag.Names()[0]; c.IsSet(name) {
			return nil, usagef("--%s goes with a URL: a plan says what to send by itself", name)
		}
	}
	all, err := readPlansFor(c, true)
	if err != nil {
		return nil, err
	}
	p := all[0]
	if path := c.String("save"); path != "" && path != "-" && !sameFolder(filepath.Dir(path), p.Dir()) {
		return nil, usagef("--save: the new plan keeps the paths of this one, so save it beside it, in %s", p.Dir())
	}
	s := &subject{
		target: p.Target, files: p.Files, yaml: p.YAML,
		probe: func(display *progress.Display, options probe.Options) (*history.Run, error) {
			return runner.Probe(c.Context, p, runner.Options{Seed: batch.RandomSeed(), Progress: display}, options)
		},
	}
	if p.SetsMaxRate {
		s.maxRate = p.MaxRate
	}
	return s, nil
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
