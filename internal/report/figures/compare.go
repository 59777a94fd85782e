package figures

import (
	"slices"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/units"
)

// Comparison is the variants of one plan, in the phase where they differ.
type Comparison struct {
	Plan     string   `json:"plan"`
	Phase    string   `json:"phase"`
	Variants []string `json:"variants"`
	MostHarm []string `json:"most_harm"`
	Message  string   `json:"message"`

	runs   []*Run
	phases []*Phase // one for each run
}

// Groups puts the variants of a plan together, and every other run on its own.
func Groups(runs []*Run) [][]*Run {
	var groups [][]*Run
	for _, next := range runs {
		if last := len(groups) - 1; last >= 0 && next.joins(groups[last]) {
			groups[last] = append(groups[last], next)
		} else {
			groups = append(groups, []*Run{next})
		}
	}
	return groups
}

// joins is false for a variant that the group has already: the plan was run again.
func (r *Run) joins(group []*Run) bool {
	first := group[0]
	return r.Variant != "" && first.Variant != "" && r.Plan == first.Plan &&
		len(r.Phases) > 0 && slices.EqualFunc(r.Phases, first.Phases, func(a, b *Phase) bool { return a.Name == b.Name }) &&
		!slices.ContainsFunc(group, func(other *Run) bool { return other.Variant == r.Variant })
}

// Comparisons has one for each plan with variants.
func Comparisons(runs []*Run) []*Comparison {
	var all []*Comparison
	for _, group := range Groups(runs) {
		if len(group) > 1 {
			all = append(all, Compare(group))
		}
	}
	return all
}

// Compare ranks the runs of one of the [Groups].
func Compare(runs []*Run) *Comparison {
	at := comparedPhase(runs)
	c := &Comparison{Plan: runs[0].Plan, Phase: runs[0].Phases[at].Name, MostHarm: []string{}, runs: runs}
	for _, r := range runs {
		c.Variants = append(c.Variants, r.Variant)
		c.phases = append(c.phases, r.Phases[at])
	}
	c.weigh()
	return c
}

// comparedPhase is the first whose faults or checks differ between the variants, or else the last.
func comparedPhase(runs []*Run) int {
	for i, first := range runs[0].History.Phases {
		for _, r := range runs[1:] {
			if p := r.History.Phases[i]; !slices.Equal(p.Faults, first.Faults) || !slices.Equal(p.Checks, first.Checks) {
				return i
			}
		}
	}
	return len(runs[0].Phases) - 1
}

// Title heads the table.
func (c *Comparison) Title() string { return c.Plan + ": the variants side by side in " + c.Phase }

// Table has a column for each variant, and a group of rows for each request and proxy.
func (c *Comparison) Table() layout.Table {
	t := layout.Table{Columns: slices.Concat(layout.Words("", ""), layout.Figures(c.Variants...))}
	h := c.runs[0].History
	if len(h.Requests) == 1 || len(h.Requests) > MaxRequestsShown {
		t.Group("all requests", c.requestRows(func(p *Phase) request { return request{p.Outcomes, p.Retries} }))
	} else {
		for _, name := range h.Requests {
			t.Group(name, c.requestRows(func(p *Phase) request { return p.Requests[name] }))
		}
	}
	for _, proxy := range h.Proxies {
		seen := func(figure func(*calls) int64) func(*Phase) string {
			return func(p *Phase) string {
				if traffic := p.Proxies[proxy.Name]; traffic.Observable {
					return units.Count(figure(traffic.calls))
				}
				return NotObservable
			}
		}
		t.Group("proxy "+proxy.Name, [][]layout.Cell{
			c.row(layout.Cell{Text: CallNoun(proxy) + "s"}, seen(func(n *calls) int64 { return n.Calls })),
			c.row(layout.Cell{Text: "open at once"}, seen(func(n *calls) int64 { return int64(n.Concurrent) })),
		})
	}
	verdicts := layout.Cells("verdict", "")
	for _, r := range c.runs {
		verdicts = append(verdicts, layout.Cell{Text: Label(r.Verdict), Tone: string(r.Verdict)})
	}
	t.Rows = append(t.Rows, verdicts)
	return t
}

func (c *Comparison) requestRows(of func(*Phase) request) [][]layout.Cell {
	var rows [][]layout.Cell
	for _, name := range history.Outcomes() {
		if !slices.ContainsFunc(c.phases, func(p *Phase) bool { return slices.Contains(of(p).Outcomes.seen(), name) }) && name != history.OK {
			continue
		}
		rows = append(rows, c.row(layout.Cell{Text: string(name), Tone: string(name)}, func(p *Phase) string {
			if all := of(p).Outcomes; all.total() > 0 {
				return units.Share(all[name].Share)
			}
			return "-"
		}))
	}
	for _, name := range []history.Outcome{history.OK, history.Degraded} {
		if !slices.ContainsFunc(c.phases, func(p *Phase) bool { return slices.Contains(of(p).Outcomes.seen(), name) }) {
			continue
		}
		rows = append(rows, c.row(layout.Cell{Text: string(name) + " p99"}, func(p *Phase) string {
			if o := of(p).Outcomes[name]; o != nil && o.Latency != nil {
				return o.P99.String()
			}
			return "-"
		}))
	}
	if slices.ContainsFunc(c.phases, func(p *Phase) bool { return of(p).Retries != nil }) {
		rows = append(rows, c.row(layout.Cell{Text: "retries"}, func(p *Phase) string { return units.Count(of(p).Retries.total()) }))
	}
	return rows
}

func (c *Comparison) row(name layout.Cell, figure func(*Phase) string) []layout.Cell {
	row := []layout.Cell{name}
	for _, p := range c.phases {
		value := layout.Cell{Text: "not run"}
		if p.Began {
			value.Text = figure(p)
		}
		if value.Text == "0%" || value.Text == "-" {
			value.Tone = layout.Faint // so that the eye goes to what happened
		}
		row = append(row, value)
	}
	return row
}
