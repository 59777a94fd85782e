package plan

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/service"
	"github.com/overload/overload/internal/suggest"
)

func (r *reader) signals(phase int, n *yaml.Node) (signals []history.Signal) {
	if n != nil && n.Kind != yaml.MappingNode {
		r.check(n, errors.New("name the service that gets each, as in {api: TERM}"))
		return nil
	}
	var started []string
	for _, s := range r.plan.Services {
		started = append(started, s.Name)
	}
	for _, e := range r.entries(n) {
		if !slices.Contains(started, e.name) {
			r.problem(e.key, "signals: %v. Only a service that the plan starts can get a signal: list it under services", suggest.Unknown("service", e.name, started))
		}
		if isNull(e.value) {
			r.problem(e.key, "signals: give %s a signal, as in {%[1]s: TERM}", e.name)
		}
		signals = append(signals, history.Signal{Phase: phase, Service: e.name, Name: parsed(r, e.value, "", service.ParseSignal)})
	}
	return signals
}
