package batch

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/suggest"
)

// Job is a plan, and those of its variants that are to run.
type Job struct {
	Plan     *plan.Plan
	Variants []plan.Variant
}

// Whole is the job of all a plan's variants.
func Whole(p *plan.Plan) Job { return Job{p, p.Variants} }

// Warn names the checks that are unlikely to get a verdict. They change no exit code.
func (j Job) Warn(w io.Writer) {
	for _, warning := range j.Plan.Warnings(j.Variants, nil) {
		fmt.Fprintln(w, "warning:", warning)
	}
}

// Select applies --only. A plan that compares nothing runs whole.
func Select(all []*plan.Plan, only []string) ([]Job, error) {
	if len(only) > 0 {
		only = strings.Split(strings.ReplaceAll(strings.Join(only, ","), " ", ""), ",")
	}
	var jobs []Job
	var known []string
	for _, p := range all {
		j := Job{Plan: p}
		for _, variant := range p.Variants {
			if variant.Name != "" {
				known = append(known, variant.Name)
			}
			if len(only) == 0 || variant.Name == "" || slices.Contains(only, variant.Name) {
				j.Variants = append(j.Variants, variant)
			}
		}
		jobs = append(jobs, j)
	}
	for _, name := range only {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("--only: %w", suggest.Unknown("variant", name, known))
		}
	}
	for _, j := range jobs {
		if !slices.ContainsFunc(j.Variants, plan.Variant.HasChecks) {
			return nil, fmt.Errorf("--only leaves the plan %s with no check, so it could never fail: name one of its variants that has one", j.Plan.Name)
		}
	}
	return jobs, nil
}
