package plan

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

// check is the text of a check, and where the plan has it.
type check struct {
	text string
	node *yaml.Node
}

func (r *reader) readChecks(n *yaml.Node) []check {
	var checks []check
	for _, item := range items(n) {
		var text string
		var ok bool
		switch {
		case isNull(item):
			r.check(item, errors.New("this check is empty"))
		case item.Kind == yaml.ScalarNode:
			text, ok = r.text(item)
		case item.Kind == yaml.MappingNode && len(item.Content) == 2:
			text, ok = r.flow(item)
		default:
			r.check(item, errors.New("give each check a `- ` of its own, with its settings indented under its name or in {…} after it"))
		}
		if ok {
			checks = append(checks, check{strings.Join(strings.Fields(text), " "), item})
		}
	}
	return checks
}

// validateChecks has assert look at every variant as it will be run.
func (r *reader) validateChecks(root *yaml.Node) {
	var runs []*history.Run
	total := 0
	for _, variant := range r.plan.Variants {
		for _, phase := range variant.Phases {
			total += len(phase.checks)
		}
		if total > maxChecks {
			r.problem(root, "more than %d checks in all variants together, the limit for a plan", maxChecks)
			return
		}
		runs = append(runs, r.plan.Skeleton(variant))
	}
	for v, phases := range assert.Capacities(runs) {
		for i, requests := range phases {
			phase := &r.plan.Variants[v].Phases[i]
			for _, request := range requests {
				// The whole load is compared with what its rate is a multiple of.
				if own := phase.Capacities(); request == Mix && len(own) == 1 {
					request = own[0]
				}
				phase.Compared = append(phase.Compared, request)
			}
		}
	}
	for _, p := range assert.Validate(runs) {
		r.problem(r.plan.Variants[p.Run].Phases[p.Phase].checks[p.Check].node, "%v", p.Err)
	}
}

// Warnings names the checks of those variants that will have too few samples. It passes
// over a phase whose rate needs a capacity that is not among those given.
func (p *Plan) Warnings(variants []Variant, capacities map[string]float64) Problems {
	var runs []*history.Run
	for _, variant := range variants {
		run := p.Skeleton(variant)
		for i, phase := range variant.Phases {
			run.Planned[i] = p.Planned(phase.With(capacities), capacities[Mix])
		}
		runs = append(runs, run)
	}
	var all Problems
	seen := map[Problem]bool{} // variants share checks
	for _, w := range assert.Warnings(runs) {
		at := variants[w.Run].Phases[w.Phase].checks[w.Check].node
		if warning := (Problem{p.source.File, at.Line, p.Redact(w.Err.Error())}); !seen[warning] {
			seen[warning], all = true, append(all, warning)
		}
	}
	return all
}

// HasChecks reports whether there is anything to judge.
func (v Variant) HasChecks() bool {
	for _, phase := range v.Phases {
		if len(phase.checks) > 0 {
			return true
		}
	}
	return false
}
