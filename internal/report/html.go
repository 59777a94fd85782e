package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/plots"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/internal/units"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed parts.html
	partsTemplate string
	//go:embed page.css
	pageStyle string
)

// Past this many phases, only those with a check that did not pass get a percentile curve.
const maxCurves = 12

// page is what the template shows, from top to bottom.
type page struct {
	Title    string
	Heading  layout.Cell
	Summary  string
	Errors   []runError
	Reasons  []figures.Check
	Passed   []figures.Check // shown when nothing else explains the verdict
	Several  bool            // there is more than one run
	Against  *layout.Table
	Audit    *auditView
	Sections []section
}

// section is one run, or the variants of a plan.
type section struct {
	Title      string
	Setting    string
	Paragraphs []string
	Tables     []layout.Table
	Curves     []plots.Figure // of a probe
	Columns    []plots.Column
	Runs       []runView
}

type runView struct {
	*figures.Run
	Folded bool
	Phases []phaseView
}

type phaseView struct {
	*figures.Phase
	Curve *plots.Figure
}

// WriteHTML writes one page that needs no network and no scripts.
func (r *Report) WriteHTML(w io.Writer) error {
	anchors := map[*figures.Run]string{}
	for i, run := range r.runs {
		anchors[run] = fmt.Sprint("run-", i+1)
	}
	t, err := parsePage(pageTemplate, template.FuncMap{
		"lines": text.Lines, "label": figures.Label,
		"anchor":     func(r runView) string { return anchors[r.Run] },
		"anchorOf":   func(c figures.Check) string { return anchors[c.Run] },
		"where":      func(c figures.Check) string { return whereIn(c, r) },
		"runNotes":   func(r runView) []string { return r.Notes() },
		"heading":    func(p phaseView) string { return p.Heading() },
		"phaseTable": func(p phaseView) layout.Table { return p.Table() },
		"phaseNotes": func(p phaseView) []string { return p.Notes() },
	})
	if err != nil {
		return err
	}
	p := r.page()
	if r.audit != nil {
		r.auditPage(&p, anchors)
	}
	return t.Execute(w, p)
}

// parsePage adds the parts that all pages share. It is not called at start-up, since most runs write no page.
func parsePage(source string, own template.FuncMap) (*template.Template, error) {
	t, err := template.New("page").Funcs(template.FuncMap{"style": stylesheet, "plain": text.Plain, "titled": layout.Table.Titled}).Funcs(own).Parse(partsTemplate)
	if err != nil {
		return nil, err
	}
	return t.Parse(source)
}

// stylesheet adds the charts' colours, so that tables agree with them.
func stylesheet() template.CSS {
	css := pageStyle
	for _, name := range history.Outcomes() {
		css += fmt.Sprintf("td.%s::before { content: \"\"; background: %s; }\n", name, plots.Hex(plots.Palette[name]))
	}
	return template.CSS(css)
}

func (r *Report) page() page {
	p := page{Errors: r.errors, Reasons: r.reasons(), Several: len(r.runs) > 1}
	p.Heading, p.Summary = r.headline()
	if len(p.Reasons) == 0 && len(p.Errors) == 0 {
		p.Passed = figures.ChecksOf(r.runs)
	}
	if r.against != nil {
		p.Against = new(r.against.Table())
	}
	var plans []string
	for _, group := range figures.Groups(r.runs) {
		p.Sections = append(p.Sections, newSection(group))
		plans = append(plans, group[0].Plan)
	}
	for _, e := range r.errors {
		plans = append(plans, e.Plan)
	}
	if plans = slices.Compact(plans); len(plans) > 3 {
		plans = []string{units.Plural(len(plans), "plan")}
	}
	p.Title = cmp.Or(text.List(plans), "overload")
	return p
}

func newSection(group []*figures.Run) section {
	first := group[0]
	s := section{Title: first.Title(), Setting: strings.Join(first.Setting(), " · ")}
	if !first.Start.IsZero() {
		s.Setting += first.Start.UTC().Format(" · 2 Jan 2006 15:04:05 UTC")
	}
	if len(group) > 1 {
		c := figures.Compare(group)
		s.Title, s.Paragraphs, s.Tables = c.Title(), []string{c.Message}, []layout.Table{c.Table()}
	}
	if result := first.Probe; result != nil {
		s.Paragraphs, s.Tables = paragraphs(result), []layout.Table{figureTable(result), curveTable(result)}
		for _, p := range plots.OfProbe(result) {
			s.Curves = append(s.Curves, plots.Draw(plots.Half, p)...)
		}
	}
	s.Columns = plots.Timelines(group)
	for _, r := range group {
		view := runView{Run: r, Folded: r.Probe != nil || len(group) > 1 && r.Verdict == assert.Pass}
		for _, p := range r.Phases {
			view.Phases = append(view.Phases, phaseView{Phase: p})
		}
		s.Runs = append(s.Runs, view)
	}
	for i := range first.Phases {
		if !slices.ContainsFunc(group, func(r *figures.Run) bool { return curved(r, i) }) {
			continue
		}
		var curves []plots.Plot
		for _, r := range group {
			curves = append(curves, plots.Percentiles(r.Phases[i]))
		}
		for j, f := range plots.Draw(plots.Beside, curves...) {
			if len(curves[j].Series) > 0 {
				s.Runs[j].Phases[i].Curve = &f
			}
		}
	}
	return s
}

// curved says whether a phase is worth a percentile curve: it is checked, or no phase is.
func curved(r *figures.Run, i int) bool {
	checks, many := r.Phases[i].Checks, len(r.Phases) > maxCurves
	switch {
	case r.Probe != nil:
		return false
	case len(checks) == 0:
		return !many && !slices.ContainsFunc(r.Phases, func(p *figures.Phase) bool { return len(p.Checks) > 0 })
	}
	return !many || len(figures.Having(checks, assert.Pass)) < len(checks)
}

// whereIn leaves out the plan's name when the page is of one plan.
func whereIn(c figures.Check, r *Report) string {
	if len(figures.Groups(r.runs)) > 1 {
		return c.Where()
	}
	return strings.Trim(c.Run.Variant+" › "+c.Phase, " ›")
}
