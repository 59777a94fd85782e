package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// Variant is one pass through a plan's phases. A plan without compare has one, with no name.
type Variant struct {
	Name   string
	Phases []Phase
}

// Phase is a stretch of load, with the faults that are on meanwhile and the checks on what came of it.
type Phase struct {
	Name     string
	From, To Rate          // the same, unless it is a ramp
	Rates    []RequestRate // in their place
	Abandon  attack.Abandon
	Duration time.Duration
	Burst    int
	Poisson  bool
	Drain    bool
	Faults   map[string]faults.Set // by proxy
	Signals  []history.Signal      // the service and the name of each

	// Compared has those whose capacity its thresholds compare with, as in [Phase.Capacities].
	Compared []string

	checks []check
}

// Measured reports whether the phase's rate depends on the target's capacity.
func (p Phase) Measured() bool { return len(p.Capacities()) > 0 }

// proxyNames lists the proxies that a phase has faults on, in a fixed order.
func (p Phase) proxyNames() []string { return slices.Sorted(maps.Keys(p.Faults)) }

// Mix stands for all requests together, by their weights, where a request's name is expected.
const Mix = ""

// Capacities lists whose capacity the phase's rates are multiples of: [Mix], or single requests.
func (p Phase) Capacities() []string {
	if measured(p.From, p.To) {
		return []string{Mix}
	}
	var names []string
	for _, own := range p.Rates {
		if measured(own.From, own.To) {
			names = append(names, own.Request)
		}
	}
	return names
}

// With is the phase once the capacities of single requests are known. The methods that follow take that of the mix, or 0.
func (p Phase) With(capacities map[string]float64) Phase {
	p.Rates = slices.Clone(p.Rates)
	for i, own := range p.Rates {
		p.Rates[i].capacity = capacities[own.Request]
	}
	return p
}

// known reports whether every capacity that the phase needs has been measured.
func (p Phase) known(capacity float64) bool {
	unknown := func(own RequestRate) bool { return measured(own.From, own.To) && own.capacity == 0 }
	return !unknown(RequestRate{From: p.From, To: p.To, capacity: capacity}) && !slices.ContainsFunc(p.Rates, unknown)
}

// Peak is the highest rate of the phase, all requests together.
func (p Phase) Peak(capacity float64) float64 {
	from, to := p.From.At(capacity), p.To.At(capacity)
	for _, own := range p.Rates {
		from, to = from+own.From.At(own.capacity), to+own.To.At(own.capacity)
	}
	return max(from, to)
}

// Load is the phase's schedule.
func (p Phase) Load(capacity float64) attack.Load {
	if p.Burst > 0 {
		return attack.Load{Burst: p.Burst, Duration: p.Duration, Abandon: p.Abandon}
	}
	load := attack.Load{Rate: p.From.At(capacity), Ramp: p.From != p.To, EndRate: p.To.At(capacity), Poisson: p.Poisson, Duration: p.Duration, Abandon: p.Abandon}
	if p.Rates != nil {
		load.Rates = &attack.Rates{}
		for _, own := range p.Rates {
			(*load.Rates)[own.Request] = attack.Ramp{From: own.From.At(own.capacity), To: own.To.At(own.capacity)}
		}
	}
	return load
}

// Describe gives the load in words, such as "300/s for 10s".
func (p Phase) Describe(capacity float64) string {
	text := describeRamp(p.From, p.To, capacity)
	if p.Rates != nil {
		var each []string
		for _, own := range p.Rates {
			each = append(each, own.Request+" "+describeRamp(own.From, own.To, own.capacity))
		}
		text = strings.Join(each, ", ")
	}
	if text += " for " + units.Duration(p.Duration); p.Poisson {
		text += ", poisson"
	}
	if p.Burst > 0 {
		text = "a burst of " + units.Count(int64(p.Burst))
	}
	if a := p.Abandon; a.After > 0 {
		who := "all"
		if a.Share > 0 && a.Share < 1 {
			who = units.Share(a.Share)
		}
		text += fmt.Sprintf(", %s abandon after %s", who, units.Duration(a.After))
	}
	return text
}

func (p Phase) skeleton() *history.Phase {
	phase := &history.Phase{Name: p.Name, Load: p.Describe(0), Duration: p.Duration, Burst: p.Burst > 0, Drain: p.Drain, Abandons: p.Abandon.After > 0}
	for _, proxy := range p.proxyNames() {
		phase.Faults = append(phase.Faults, p.Faults[proxy].Describe(proxy)...)
	}
	for _, c := range p.checks {
		phase.Checks = append(phase.Checks, c.text)
	}
	return phase
}
