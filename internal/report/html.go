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
	"github.com/overload/overload/internal/report/text"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// Past this many phases, only those with a check that did not pass get a percentile curve.
const maxCurves = 12

// page is what the template shows, from top to bottom.
type page struct {
	Title    string
	Heading  cell
	Summary  string
	Errors   []runError
	Reasons  []check
	Passed   []check // shown when nothing else explains the verdict
	Several  bool    // there is more than one run
	Against  *table
	Audit    *auditView
	Sections []section
}

// section is one run, or the variants of a plan.
type section struct {
	Title      string
	Setting    string
	Paragraphs []string
	Tables     []table
	Curves     []figure // of a probe
	Columns    []timelineColumn
	Runs       []runView
}

// timelineColumn is one run's charts, on one time axis.
type timelineColumn struct {
	Variant string
	Verdict assert.Verdict
	Figures []figure
}

type runView struct {
	*run
	Folded bool
	Phases []phaseView
}

type phaseView struct {
	*phase
	Curve *figure
}

// WriteHTML writes one page that needs no network and no scripts.
func (r *Report) WriteHTML(w io.Writer) error {
	anchors := map[*run]string{}
	for i, run := range r.runs {
		anchors[run] = fmt.Sprint("run-", i+1)
	}
	// The template is parsed here, not at start-up, since most runs write no page.
	t, err := template.New("page").Funcs(template.FuncMap{
		"style": stylesheet, "plain": text.Plain, "lines": text.Lines, "label": label,
		"anchor":     func(r runView) string { return anchors[r.run] },
		"anchorOf":   func(c check) string { return anchors[c.run] },
		"where":      func(c check) string { return c.whereIn(r) },
		"runNotes":   func(r runView) []string { return r.notes() },
		"heading":    func(p phaseView) string { return p.heading() },
		"phaseTable": func(p phaseView) table { return p.table() },
		"phaseNotes": func(p phaseView) []string { return p.notes() },
		"titled":     table.titled,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var d drawing
	p := r.page(&d)
	if r.audit != nil {
		r.auditPage(&p, anchors)
	}
	if d.err != nil {
		return fmt.Errorf("drawing a chart: %w", d.err)
	}
	return t.Execute(w, p)
}

// stylesheet adds the charts' colours, so that tables agree with them.
func stylesheet() template.CSS {
	css := pageStyle
	for _, name := range history.Outcomes() {
		css += fmt.Sprintf("td.%s::before { content: \"\"; background: %s; }\n", name, hex(palette[name]))
	}
	return template.CSS(css)
}

func (r *Report) page(d *drawing) page {
	p := page{Errors: r.errors, Reasons: r.reasons(), Several: len(r.runs) > 1}
	p.Heading, p.Summary = r.headline()
	if len(p.Reasons) == 0 && len(p.Errors) == 0 {
		p.Passed = r.checks()
	}
	if r.against != nil {
		p.Against = new(r.against.table())
	}
	var plans []string
	for _, group := range r.groups() {
		p.Sections = append(p.Sections, newSection(group, d))
		plans = append(plans, group[0].Plan)
	}
	for _, e := range r.errors {
		plans = append(plans, e.Plan)
	}
	if plans = slices.Compact(plans); len(plans) > 3 {
		plans = []string{counted(len(plans), "plan")}
	}
	p.Title = cmp.Or(list(plans), "overload")
	return p
}

func newSection(group []*run, d *drawing) section {
	first := group[0]
	s := section{Title: first.title(), Setting: strings.Join(first.setting(), " · ")}
	if !first.Start.IsZero() {
		s.Setting += first.Start.UTC().Format(" · 2 Jan 2006 15:04:05 UTC")
	}
	if len(group) > 1 {
		c := compare(group)
		s.Title, s.Paragraphs, s.Tables = c.title(), []string{c.Message}, []table{c.table()}
	}
	if result := first.Probe; result != nil {
		s.Paragraphs, s.Tables = paragraphs(result), []table{figureTable(result), curveTable(result)}
		for _, p := range curvePlots(result) {
			s.Curves = append(s.Curves, d.figures(half, p)...)
		}
	}
	s.Columns = d.timelines(group)
	for _, r := range group {
		view := runView{run: r, Folded: r.Probe != nil || len(group) > 1 && r.Verdict == assert.Pass}
		for _, p := range r.Phases {
			view.Phases = append(view.Phases, phaseView{phase: p})
		}
		s.Runs = append(s.Runs, view)
	}
	for i := range first.Phases {
		if !slices.ContainsFunc(group, func(r *run) bool { return r.curved(i) }) {
			continue
		}
		var curves []plot
		for _, r := range group {
			curves = append(curves, r.Phases[i].percentiles())
		}
		for j, f := range d.figures(beside, curves...) {
			if len(curves[j].Series) > 0 {
				s.Runs[j].Phases[i].Curve = &f
			}
		}
	}
	return s
}

// curved says whether a phase is worth a percentile curve: it is checked, or no phase is.
func (r *run) curved(i int) bool {
	checks, many := r.Phases[i].Checks, len(r.Phases) > maxCurves
	switch {
	case r.Probe != nil:
		return false
	case len(checks) == 0:
		return !many && !slices.ContainsFunc(r.Phases, func(p *phase) bool { return len(p.Checks) > 0 })
	}
	return !many || len(having(checks, assert.Pass)) < len(checks)
}

// whereIn leaves out the plan's name when the page is of one plan.
func (c check) whereIn(r *Report) string {
	if len(r.groups()) > 1 {
		return c.where()
	}
	return strings.Trim(c.run.Variant+" › "+c.phase, " ›")
}

func (t table) titled() bool {
	return slices.ContainsFunc(t.Columns, func(c column) bool { return c.Title != "" })
}
