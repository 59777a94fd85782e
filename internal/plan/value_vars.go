package plan

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// definition is a value that others refer to: a var, or where a proxy listens.
// It is filled in when first used, so a default that --set replaces needs nothing.
type definition struct {
	node *yaml.Node
	used bool

	value           value
	err             error
	started, filled bool
}

func (r *reader) evaluate(d *definition) (value, error) {
	switch {
	case d.filled:
	case d.started:
		return value{}, errors.New("this value depends on itself")
	case r.depth == maxDepth:
		return value{}, fmt.Errorf("vars use each other more than %d deep, the limit for a plan", maxDepth)
	default:
		d.started = true
		r.depth++
		var ok bool
		if d.value, ok = r.value(d.node); !ok {
			d.err = errReported
		}
		r.depth--
		d.filled = true
	}
	return d.value, d.err
}

func (r *reader) readVars(n *yaml.Node) {
	for _, entry := range r.named(n, "var", maxValues) {
		r.vars[entry.name] = &definition{node: entry.value}
		r.plan.Vars = append(r.plan.Vars, entry.name)
	}
	for name, text := range r.source.Set {
		r.vars[name] = &definition{node: r.flag("--set "+name, text)}
	}
}
