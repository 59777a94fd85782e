package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/suggest"
)

// Reader finds plans by their names.
type Reader struct {
	ReadyMade fs.FS
	With      plan.Source // what is added to each plan
}

// Read reads every plan, and reports the problems of all at once. For a probe they need neither phases nor checks.
func (r Reader) Read(paths ...string) ([]*plan.Plan, error) {
	var all []*plan.Plan
	var problems plan.Problems
	for _, path := range paths {
		source, err := r.Source(path)
		if err != nil {
			problems = append(problems, plan.Problem{Place: "overload", Message: err.Error()})
			continue
		}
		p, err := plan.Read(source)
		if own, ok := errors.AsType[plan.Problems](err); ok {
			problems = append(problems, own...)
			continue
		}
		if !source.ForProbe {
			problems = append(problems, Unchecked(path, p)...)
		}
		p.Files = append(p.Files, path)
		all = append(all, p)
	}
	if problems != nil {
		return nil, problems
	}
	return all, r.CheckSet(all...)
}

// Unchecked is the problem of a plan that has no check, or else nil.
func Unchecked(path string, p *plan.Plan) plan.Problems {
	if slices.ContainsFunc(p.Variants, plan.Variant.HasChecks) {
		return nil
	}
	return plan.Problems{{Place: path, Message: noChecks}}
}

const noChecks = "there is no check, so the plan could never fail: add `assert: [queue_bounded]` to a phase, or use `overload attack` for the figures alone"

// CheckSet catches a misspelt name, which would test the default without a word.
func (r Reader) CheckSet(all ...*plan.Plan) error {
	var known []string
	for _, p := range all {
		known = append(known, p.Vars...)
	}
	slices.Sort(known)
	for _, name := range slices.Sorted(maps.Keys(r.With.Set)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--set: %w", suggest.Unknown("var", name, slices.Compact(known)))
		}
	}
	return nil
}

// Source reads a file, or else the ready-made plan of that name.
func (r Reader) Source(path string) (plan.Source, error) {
	found, err := r.find(path)
	return r.with(found), err
}

func (r Reader) with(found plan.Source) plan.Source {
	source := r.With
	source.File, source.Dir, source.Data = found.File, found.Dir, found.Data
	return source
}

func (r Reader) find(path string) (plan.Source, error) {
	if strings.Contains(path, "://") {
		return plan.Source{}, errors.New("a URL is not a plan: pass it as --target, or try `overload probe URL`")
	}
	source, err := plan.ReadFile(path)
	info, statErr := os.Stat(path)
	if err == nil || statErr == nil && !info.IsDir() {
		return source, err
	}
	// Only a bare name: a missing backpressure.yaml must not get the verdict of another plan.
	if slices.Contains(r.Names(), path) {
		return r.ReadyMadeSource(path + ".yaml")
	}
	if statErr == nil {
		return source, fmt.Errorf("%s is a folder: name the plans in it, as in %s/*.yaml", path, strings.TrimRight(path, "/"))
	}
	if near, ok := suggest.Nearest(strings.TrimSuffix(path, ".yaml"), r.Names()); ok {
		return source, fmt.Errorf("%w: did you mean the ready-made plan %s?", err, near)
	}
	return source, err
}

// ReadyMadeSource is the ready-made plan in that file, whatever the working folder holds.
func (r Reader) ReadyMadeSource(file string) (plan.Source, error) {
	data, err := fs.ReadFile(r.ReadyMade, file)
	return r.with(plan.Source{File: file, Data: data}), err
}

// Names lists the ready-made plans.
func (r Reader) Names() []string {
	files, _ := fs.Glob(r.ReadyMade, "*.yaml") // the pattern is well formed
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, ".yaml")
	}
	return files
}
