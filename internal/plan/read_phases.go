package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/service"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/units"
)

func (r *reader) readPhases(n *yaml.Node, poisson bool) {
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		r.check(n, errors.New("expected a list of phases, each beginning with `- `"))
		return
	}
	if len(n.Content) > maxPhases {
		r.problem(n.Content[maxPhases], "this is phase number %d, and the limit for a plan is %d", maxPhases+1, maxPhases)
		return
	}
	var (
		phases   []Phase
		total    time.Duration
		compare  *yaml.Node
		compared int
		lines    = map[string]int{}
	)
	for i, item := range n.Content {
		f, sound := r.fields(item, "phase")
		phase := r.readPhase(i, f, poisson)
		if sound {
			r.checkLoad(item, f)
		}
		if line, twice := lines[phase.Name]; twice {
			r.problem(item, "a phase named %q is on line %d too: give this one another name", phase.Name, line)
		}
		lines[phase.Name] = item.Line
		if total <= maxDuration && total+phase.Duration > maxDuration {
			r.problem(item, "the phases last over %gh together, the limit for a plan", maxDuration.Hours())
		}
		total = min(total+phase.Duration, 2*maxDuration)
		switch {
		case f["compare"] == nil:
		case compare != nil:
			r.problem(item, "the phase %s has compare already, and a plan takes only one: make a second plan", phases[compared].Name)
		case f["faults"] != nil:
			r.problem(item, "a phase takes compare in place of faults: move these faults into each variant")
			fallthrough
		default:
			compare, compared = f["compare"], i
		}
		phases = append(phases, phase)
	}
	phases[len(phases)-1].Drain = true
	r.plan.Variants = r.variants(phases, compare, compared)
}

func (r *reader) readPhase(index int, f fields, poisson bool) Phase {
	phase := Phase{
		Name:     fmt.Sprintf("phase-%d", index+1),
		Abandon:  r.abandon(f["abandon"]),
		Duration: r.duration(f["duration"], 0, maxDuration),
		Burst:    r.count(f["burst"], 0, maxBurst),
		Poisson:  poisson,
		Drain:    r.boolean(f["drain"], false),
		Faults:   r.readFaults(f["faults"]),
		Signals:  r.signals(index, f["signals"]),
		checks:   r.readChecks(f["assert"]),
	}
	if name, ok := r.text(f["name"]); ok && r.check(f["name"], checkName("phase", name)) {
		phase.Name = name
	}
	if f["arrivals"] != nil {
		phase.Poisson = r.poisson(f["arrivals"])
	}
	if n := f["rate"]; n != nil && n.Kind == yaml.MappingNode {
		phase.Rates = r.requestRates(n, phase.Duration)
	} else {
		phase.From, phase.To = r.ramp(n, phase.Duration)
	}
	return phase
}

func (r *reader) abandon(n *yaml.Node) attack.Abandon {
	f, sound := r.fields(n, "abandon")
	if n != nil && sound && f["after"] == nil {
		r.check(n, errors.New("it needs after: how long callers wait before they hang up, as in {after: 50ms}"))
	}
	abandon := attack.Abandon{After: r.duration(f["after"], 0, maxTimeout), Share: parsed(r, f["share"], 0, units.ParseShare)}
	if longest := r.plan.Run("").TimeoutOf(""); abandon.After >= longest {
		r.check(f["after"], fmt.Errorf("every request times out by %s, so none would be abandoned: use a shorter time", units.Duration(longest)))
	}
	if f["share"] != nil && abandon.Share == 0 {
		return attack.Abandon{} // 0%, which a var may be set to
	}
	return abandon
}

func (r *reader) poisson(n *yaml.Node) bool { return r.choice(n, "even", "poisson") == "poisson" }

func (r *reader) checkLoad(at *yaml.Node, f fields) {
	switch rate, burst := f["rate"] != nil, f["burst"] != nil; {
	case rate && burst:
		r.problem(at, "a phase takes burst in place of rate: make two phases")
	case !rate && !burst:
		r.problem(at, "a phase needs a rate and a duration, as in `rate: 300/s`, or a burst")
	case rate && f["duration"] == nil:
		r.problem(at, "a phase with a rate needs a duration, as in `duration: 10s`")
	case burst && f["arrivals"] != nil:
		r.problem(f["arrivals"], "a burst arrives all at once, so it takes no arrivals")
	}
}

func (r *reader) variants(phases []Phase, compare *yaml.Node, compared int) []Variant {
	var variants []Variant
	for _, e := range r.named(compare, "variant", maxVariants) {
		f, _ := r.fields(e.value, "variant")
		own := slices.Clone(phases)
		own[compared].Faults = r.readFaults(f["faults"])
		own[compared].checks = slices.Concat(own[compared].checks, r.readChecks(f["assert"]))
		variants = append(variants, Variant{e.name, own})
	}
	if variants != nil {
		return variants
	}
	if compare != nil && compare.Kind == yaml.MappingNode {
		r.check(compare, errors.New("it names no variant"))
	}
	return []Variant{{Phases: phases}}
}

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
