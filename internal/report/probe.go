package report

import (
	"math"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/units"
)

// loneProbe is the result, if the report is one probe and nothing else.
func (r *Report) loneProbe() *probe.Result {
	if len(r.runs) != 1 || len(r.errors) > 0 {
		return nil
	}
	return r.runs[0].Probe
}

// behaviour names what a probe found, in the colour of how much it should worry the reader.
func behaviour(result *probe.Result) (heading cell, words string) {
	name := strings.ToUpper(string(result.Behaviour))
	switch result.Behaviour {
	case probe.Bounded:
		return cell{name, string(assert.Pass)}, "it rejects what it cannot serve"
	case probe.Errors:
		return cell{name, string(assert.Inconclusive)}, "it holds a fixed number, and the rest end in errors"
	case probe.Deadline:
		return cell{name, string(assert.Inconclusive)}, "it rejects what it cannot serve, but only after a wait"
	case probe.Unbounded:
		return cell{name, string(assert.Fail)}, "it was not seen to push back"
	case probe.Unsaturated:
		return cell{name, string(none)}, "it kept up with all that was sent"
	}
	return cell{"UNKNOWN", string(assert.Inconclusive)}, "the probe could not tell"
}

func figureTable(result *probe.Result) table {
	t := table{Columns: words("", "")}
	for _, f := range result.Figures() {
		t.Rows = append(t.Rows, cells(f.Name, f.Value))
	}
	return t
}

func curveTable(result *probe.Result) table {
	t := table{Columns: figures("offered", "goodput", "rejected", "ok p99")}
	for _, p := range result.Curve {
		p99 := "-"
		if p.P99MS > 0 {
			p99 = seconds(p.P99MS / 1000)
		}
		t.Rows = append(t.Rows, cells(units.Rate(p.Offered), units.Rate(p.Goodput), units.Share(p.Rejected), p99))
	}
	return t
}

// curveBars is the curve's table with a bar for each step: solid for what was served, light for the rest.
func curveBars(result *probe.Result) table {
	const longest = 28
	t := curveTable(result)
	t.Columns = append(t.Columns, column{})
	var most float64
	for _, p := range result.Curve {
		most = max(most, p.Offered, p.Goodput)
	}
	for i, p := range result.Curve {
		length := func(rate float64) int { return int(math.Ceil(longest * max(rate, 0) / max(most, 1e-9))) }
		served := min(length(p.Goodput), length(p.Offered))
		t.Rows[i] = append(t.Rows[i], cell{strings.Repeat("█", served) + strings.Repeat("░", length(p.Offered)-served), string(history.OK)})
	}
	return t
}

func (s *screen) probe(result *probe.Result) {
	for _, t := range []table{curveBars(result), figureTable(result)} {
		if len(t.Rows) > 0 {
			s.table(t)
			s.blank()
		}
	}
	for _, paragraph := range paragraphs(result) {
		s.paragraph(0, "", paragraph)
		s.blank()
	}
}

func (m *markdown) probe(result *probe.Result) {
	for _, paragraph := range paragraphs(result) {
		m.block("%s", escaped(paragraph))
	}
	figures := figureTable(result)
	figures.Columns = words("measured", "value")
	m.table(figures)
	m.table(curveTable(result))
}

// paragraphs is the explanation, and the advice if there is any.
func paragraphs(result *probe.Result) []string {
	all := []string{strings.Join(result.Explanation, " "), strings.Join(result.Advice, " ")}
	return slices.DeleteFunc(all, func(p string) bool { return p == "" })
}

// curvePlots is goodput and p99 against offered load.
func curvePlots(result *probe.Result) []plot {
	if len(result.Curve) == 0 {
		return nil
	}
	goodput := chart.Series{Name: "goodput", Colour: palette[history.OK], Style: chart.Dotted}
	rejected := chart.Series{Name: "rejected", Colour: palette[history.Rejected], Style: chart.Dotted}
	p99 := chart.Series{Name: "ok p99", Colour: palette[history.OK], Style: chart.Dotted}
	var most float64
	for _, p := range result.Curve {
		most = max(most, p.Offered)
		goodput.Points = append(goodput.Points, chart.Point{X: p.Offered, Y: p.Goodput})
		rejected.Points = append(rejected.Points, chart.Point{X: p.Offered, Y: p.Offered * p.Rejected})
		if p.P99MS > 0 {
			p99.Points = append(p99.Points, chart.Point{X: p.Offered, Y: p.P99MS / 1000})
		}
	}
	offered := chart.Series{Name: "offered", Colour: dark, Style: chart.Dashed, Points: []chart.Point{{}, {X: most, Y: most}}}
	rates := &chart.Chart{X: rateAxis, Y: rateAxis, Series: []chart.Series{offered, goodput}}
	if slices.ContainsFunc(result.Curve, func(p probe.Point) bool { return p.Rejected > 0 }) {
		rates.Series = slices.Insert(rates.Series, 1, rejected)
	}
	waits := &chart.Chart{X: rateAxis, Y: chart.Axis{Format: seconds}, Series: []chart.Series{p99}}
	if result.Capacity > 0 && result.Capacity < most {
		rates.Bands = []chart.Band{{From: result.Capacity, To: most, Fill: phaseShade, Label: "over capacity, " + units.Rate(result.Capacity)}}
		waits.Bands = rates.Bands
	}
	return []plot{{title: "Goodput", hint: "against offered load", Chart: rates}, {title: "p99", hint: "against offered load", Chart: waits}}
}

func (note noter) probes(before, now *probe.Result) {
	name := func(r *probe.Result) string {
		heading, _ := behaviour(r)
		return strings.ToLower(heading.Text)
	}
	note("behaviour", name(before), name(now), "")
	pairUp(pointers(before.Figures()), pointers(now.Figures()), func(a, b *probe.Figure) bool { return a.Name == b.Name }, func(b, n *probe.Figure) {
		switch {
		case b == nil:
			note(n.Name, absent, n.Value, "")
		case n == nil:
			note(b.Name, b.Value, absent, "")
		default:
			note(n.Name, b.Value, n.Value, "")
		}
	})
}
