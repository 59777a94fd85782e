package report

import (
	"math"
	"slices"
	"strings"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/plots"
	"github.com/overload/overload/internal/units"
)

// loneProbe is the result, if the report is one probe and nothing else.
func (r *Report) loneProbe() *probe.Result {
	if len(r.runs) != 1 || len(r.errors) > 0 {
		return nil
	}
	return r.runs[0].Probe
}

func figureTable(result *probe.Result) layout.Table {
	t := layout.Table{Columns: layout.Words("", "")}
	for _, f := range result.Figures() {
		t.Rows = append(t.Rows, layout.Cells(f.Name, f.Value))
	}
	return t
}

func curveTable(result *probe.Result) layout.Table {
	t := layout.Table{Columns: layout.Figures("offered", "goodput", "rejected", "ok p99")}
	for _, p := range result.Curve {
		p99 := "-"
		if p.P99MS > 0 {
			p99 = plots.Seconds(p.P99MS / 1000)
		}
		t.Rows = append(t.Rows, layout.Cells(units.Rate(p.Offered), units.Rate(p.Goodput), units.Share(p.Rejected), p99))
	}
	return t
}

// curveBars is the curve's table with a bar for each step: solid for what was served, light for the rest.
func curveBars(result *probe.Result) layout.Table {
	const longest = 28
	t := curveTable(result)
	t.Columns = append(t.Columns, layout.Column{})
	var most float64
	for _, p := range result.Curve {
		most = max(most, p.Offered, p.Goodput)
	}
	for i, p := range result.Curve {
		length := func(rate float64) int { return int(math.Ceil(longest * max(rate, 0) / max(most, 1e-9))) }
		served := min(length(p.Goodput), length(p.Offered))
		t.Rows[i] = append(t.Rows[i], layout.Cell{Text: strings.Repeat("█", served) + strings.Repeat("░", length(p.Offered)-served), Tone: string(history.OK)})
	}
	return t
}

func (s *screen) probe(result *probe.Result) {
	for _, t := range []layout.Table{curveBars(result), figureTable(result)} {
		if len(t.Rows) > 0 {
			s.Table(t)
			s.Blank()
		}
	}
	for _, paragraph := range paragraphs(result) {
		s.Paragraph(0, "", paragraph)
		s.Blank()
	}
}

func (m *markdown) probe(result *probe.Result) {
	for _, paragraph := range paragraphs(result) {
		m.Block("%s", layout.Escaped(paragraph))
	}
	figures := figureTable(result)
	figures.Columns = layout.Words("measured", "value")
	m.Table(figures)
	m.Table(curveTable(result))
}

// paragraphs is the explanation, and the advice if there is any.
func paragraphs(result *probe.Result) []string {
	all := []string{strings.Join(result.Explanation, " "), strings.Join(result.Advice, " ")}
	return slices.DeleteFunc(all, func(p string) bool { return p == "" })
}
