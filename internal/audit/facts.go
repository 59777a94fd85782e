package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// Fact is something measured that is no verdict.
type Fact struct {
	About string `json:"about"` // a request or a dependency
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Cell is how one request fared with one dependency dead, slow or hung.
type Cell struct {
	Request    string  `json:"request"`
	Dependency string  `json:"dependency"`
	Fault      string  `json:"fault"`
	Calls      bool    `json:"calls"` // the request calls that dependency
	OKShare    float64 `json:"ok_share"`
	P50MS      float64 `json:"p50_ms"` // of every outcome
}

// Faults are those of the grid, in order.
func Faults() []string { return []string{dead, slow, hung} }

func (c Cell) String() string {
	return fmt.Sprintf("%s ok, p50 %s", units.Share(c.OKShare), units.Duration(seconds(c.P50MS/1000)))
}

func outageOf(run *history.Run) int {
	return slices.IndexFunc(run.Phases, func(p *history.Phase) bool { return p.Name == phaseOutage && p.Began() })
}

func grid(runs []*history.Run) []Cell {
	cells := []Cell{}
	for _, run := range runs {
		at, dependency := outageOf(run), run.Audit.Dependency
		fault := cmp.Or(run.Variant, dead)
		if at < 0 || run.Audit.Step != isolation && (run.Audit.Step != survival || fault != dead) {
			continue
		}
		for _, name := range run.Requests {
			if all := run.Phases[at].Tally(name); all.Count > 0 {
				cells = append(cells, Cell{
					name, dependency, fault, slices.Contains(runs[0].Audit.Callers[dependency], name),
					queueing.Ratio(run.Phases[at].Tally(name, history.OK).Count, all.Count), units.Milliseconds(all.Latency.Percentile(50)),
				})
			}
		}
	}
	return cells
}

func facts(runs []*history.Run, r Result) []Fact {
	all := []Fact{}
	for _, run := range runs {
		if run.Audit.Step == stepClimb && len(all) > 0 {
			all = append(all, Fact{all[0].About, "peak goodput", units.Rate(peak(run, 0))})
		}
		if !run.Probe || len(run.Requests) == 0 {
			continue
		}
		for _, figure := range probe.Estimate(run).Figures() {
			if slices.Contains([]string{"capacity", "kept up with", "service time", "workers", "queue slots"}, figure.Name) {
				all = append(all, Fact{run.Requests[0], figure.Name, figure.Value})
			}
		}
	}
	callers := runs[0].Audit.Callers
	for _, name := range slices.Sorted(maps.Keys(callers)) {
		all = append(all, Fact{name, "called by", strings.Join(callers[name], ", ")})
		for _, f := range r.Findings {
			if f.Dependency == name && f.Verdict == assert.Pass && (f.Question == responseTimeout || f.Question == connectTimeout) {
				what := map[string]string{responseTimeout: "waits for a reply", connectTimeout: "waits to connect"}[f.Question]
				all = append(all, Fact{name, what, units.Duration(seconds(f.Evidence["longest_ms"] / 1000))})
			}
		}
		for _, run := range runs {
			if at := outageOf(run); at >= 0 && run.Audit.Step == retries && run.Audit.Dependency == name && len(run.Exits) == 0 {
				all = append(all, Fact{name, "breaker", breaker(run.Phases[at], name)})
			}
		}
	}
	return all
}

// breaker tells from the end of a short outage whether the service had stopped calling.
func breaker(p *history.Phase, proxy string) string {
	var calls, requests int64
	half := int(p.Duration / p.Width / 2)
	for i, b := range p.Tally("").Buckets {
		if t := p.Traffic[proxy]; i >= half {
			if requests += b.Count; t != nil && i < len(t.Buckets) {
				calls += t.Buckets[i].Calls
			}
		}
	}
	// A client that holds its requests until it has reconnected makes few calls too.
	if waited := p.Unended("").Count; 4*calls < requests && 2*waited < p.Scheduled() {
		return "likely, as calls stopped"
	}
	return "none seen in " + units.Count(p.Scheduled()) + " failed requests"
}
