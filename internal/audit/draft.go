package audit

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/history"
)

// What a check counts for, beside answering its question.
const (
	premise = "premise" // unless it passes, the others say nothing
	proviso = "proviso" // unless it passes, the others can fail but not pass
)

// draft is the phases of a plan that the audit writes.
type draft struct {
	step       string
	dependency string
	request    string
	suffix     string // of its name, which tells a repeat from a run that was kept
	phases     []phase
	untested   string   // what a pass leaves so
	fresh      []string // requests that open a connection each time, as a health check does

	untilFailure bool // once a variant has failed, the later ones would add nothing

	passed  []*history.Run // of variants, which stand as they are. A saved plan has them all.
	further []*draft       // that its one question must pass too
	failure failure        // that tells it from those

	// review, if set, looks at the outcome. It may give a plan to run in this one's place, or a reason not to trust it.
	review func(runs []*history.Run, found Finding) (next *draft, doubt string)
}

type phase struct {
	name     string
	rates    []rate // none is a pause
	duration time.Duration
	drain    bool
	keys     string    // further ones, in YAML
	fault    string    // on the draft's dependency
	variants []variant // in its place
	checks   []check
}

type variant struct {
	name, fault string
	checks      []check // beyond its phase's, in a plan that is only saved
}

// rate is a request's. Where it is a multiple of capacity, a saved plan measures that anew.
type rate struct {
	request             string
	perSecond, capacity float64
}

type check struct {
	question string // "" is every one that the plan asks
	text     string
	saved    string // in a saved plan, if that differs
	role     string
	means    string
}

func perSecond(n float64) string {
	return strconv.FormatFloat(math.Round(n*1000)/1000, 'f', -1, 64) + "/s"
}

func span(d time.Duration) string { return max(d.Round(time.Millisecond), time.Millisecond).String() }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// single is a phase with one request, at its start.
func single(name, request string, duration time.Duration) phase {
	return phase{name: name, rates: []rate{{request: request, perSecond: 0.9 / duration.Seconds()}}, duration: duration, drain: true}
}

func (p phase) isSingle() bool { return p.rates[0].perSecond*p.duration.Seconds() < 1 }

func (p phase) under(fault string, checks ...check) phase {
	p.fault, p.checks = fault, checks
	return p
}

func (c check) asks(names []string) bool {
	return c.question == "" || slices.Contains(names, c.question)
}

// planName is also that of the file, for one question.
func planName(step, dependency string) string {
	if dependency == "" {
		return step
	}
	return step + "-" + dependency
}

// at is the place of the phase with that name.
func (d *draft) at(name string) int {
	return slices.IndexFunc(d.phases, func(p phase) bool { return p.name == name })
}

// only leaves out the last phases, if they are there for other questions than these.
func (d *draft) only(asked []string) *draft {
	short := *d
	for _, p := range slices.Backward(d.phases) {
		if len(p.checks) == 0 || slices.ContainsFunc(p.checks, func(c check) bool { return c.asks(asked) }) {
			break
		}
		short.phases = short.phases[:len(short.phases)-1]
	}
	return &short
}

// write gives the whole plan, with the checks of some questions.
func (d *draft) write(base *yaml.Node, name string, asked []string, saved bool) *yaml.Node {
	keys := mapping()
	set(keys, "name", text(name))
	keys.Content = append(keys.Content, parse(encode(base)).Content...)
	for _, request := range d.fresh {
		set(section(section(keys, "requests"), request), "keep_alive", parse("false"))
	}
	phases := &yaml.Node{Kind: yaml.SequenceNode}
	for _, p := range d.phases {
		phases.Content = append(phases.Content, d.writePhase(p, asked, saved))
	}
	set(keys, "phases", phases)
	return keys
}

func (d *draft) writePhase(p phase, asked []string, saved bool) *yaml.Node {
	n, rates := mapping(), &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	set(n, "name", text(p.name))
	for _, r := range p.rates {
		if set(rates, r.request, text(perSecond(r.perSecond))); saved && r.capacity > 0 {
			set(rates, r.request, text(fmt.Sprintf("%.3gx capacity", r.perSecond/r.capacity)))
		}
	}
	if set(n, "rate", rates); len(p.rates) == 0 {
		set(n, "rate", text("0/s"))
	}
	set(n, "duration", text(span(p.duration)))
	if p.drain {
		set(n, "drain", parse("true"))
	}
	if p.keys != "" {
		n.Content = append(n.Content, parse(p.keys).Content...)
	}
	if p.fault != "" {
		set(section(n, "faults"), d.dependency, parse(p.fault))
	}
	if !saved {
		p.variants = d.toRun(p)
	}
	for _, v := range p.variants {
		one := section(section(n, "compare"), v.name)
		set(section(one, "faults"), d.dependency, parse(v.fault))
		writeChecks(one, v.checks, asked, saved)
	}
	writeChecks(n, p.checks, asked, saved)
	return n
}

func writeChecks(n *yaml.Node, all []check, asked []string, saved bool) {
	checks := &yaml.Node{Kind: yaml.SequenceNode}
	for _, c := range all {
		if saved && c.saved != "" {
			c.text = c.saved
		}
		if c.asks(asked) {
			checks.Content = append(checks.Content, parse(c.text))
		}
	}
	if len(checks.Content) > 0 {
		set(n, "assert", checks)
	}
}

func (d *draft) toRun(p phase) []variant {
	return slices.DeleteFunc(slices.Clone(p.variants), func(v variant) bool {
		return slices.ContainsFunc(d.passed, func(run *history.Run) bool { return run.Variant == v.name })
	})
}

// places finds one question's checks in the plan that asks several.
func (d *draft) places(question string, asked []string) (places []history.AuditsCheck) {
	for i, p := range d.phases {
		for j, c := range slices.DeleteFunc(slices.Clone(p.checks), func(c check) bool { return !c.asks(asked) }) {
			if c.asks([]string{question}) {
				places = append(places, history.AuditsCheck{Phase: i, Index: j, Role: c.role, Means: c.means})
			}
		}
	}
	return places
}

// length is how long its load lasts.
func (d *draft) length() (total time.Duration) {
	variants := 1
	for _, p := range d.phases {
		total, variants = total+p.duration, max(variants, len(d.toRun(p)))
	}
	total *= time.Duration(variants)
	for _, next := range d.further {
		total += next.length()
	}
	return total
}
