package report

import (
	"io"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/text"
)

var marks = map[assert.Verdict]string{assert.Pass: "✅ ", assert.Fail: "❌ ", assert.Inconclusive: "⚠️ "}

// WriteMarkdown writes the report for a job summary or a pull request: the
// verdict and its reasons, then each run's figures folded away.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var m markdown
	heading, words := r.headline()
	m.Block("## %s%s: %s", marks[r.verdict()], heading.Text, layout.Escaped(words))
	if r.audit != nil {
		m.audit(r.audit)
		_, err := m.WriteTo(w)
		return err
	}
	for _, e := range r.errors {
		m.Block("**%s** could not run:", layout.Escaped(e.Plan))
		m.Block("    %s", strings.Join(text.Lines(e.Message), "\n    "))
	}
	for _, c := range r.reasons() {
		m.Block("%s**%s** in %s", marks[c.Verdict], layout.Escaped(c.Text), layout.Escaped(c.Where()))
		m.Block("> %s", strings.TrimSuffix(layout.Escaped(c.Message)+"\n>\n> "+layout.Escaped(c.Advice), "\n>\n> "))
	}
	for _, c := range figures.Comparisons(r.runs) {
		m.Block("### %s", layout.Escaped(c.Title()))
		m.Table(c.Table())
		m.Block("%s", layout.Escaped(c.Message))
	}
	if a := r.against; a != nil {
		m.Block("### %s", againstTitle)
		m.Table(a.Table())
		if len(a.Changes) == 0 {
			m.Block(noChanges)
		}
	}
	for _, run := range r.runs {
		m.run(run, len(r.runs) == 1)
	}
	_, err := m.WriteTo(w)
	return err
}

type markdown struct{ layout.Markdown }

func (m *markdown) run(r *figures.Run, open bool) {
	m.Block("### %s%s", marks[r.Verdict], layout.Escaped(r.Title()))
	if !open {
		m.Block("<details><summary>%s: figures and checks</summary>", figures.Label(r.Verdict))
	}
	m.Block("%s", layout.Escaped(strings.Join(r.Setting(), ", ")))
	for _, note := range r.Notes() {
		m.Block("%s", layout.Escaped(note))
	}
	m.Table(checkTable(r.Checks))
	if r.Probe != nil {
		m.probe(r.Probe)
	} else {
		for _, p := range r.Phases {
			m.Block("#### %s: %s", layout.Escaped(p.Name), layout.Escaped(p.Heading()))
			m.Table(p.Table())
			m.List(p.Notes())
			m.Table(checkTable(p.Checks))
		}
	}
	if !open {
		m.Block("</details>")
	}
}

func checkTable(checks []figures.Check) layout.Table {
	t := layout.Table{Columns: layout.Words("verdict", "check", "figures")}
	for _, c := range checks {
		t.Rows = append(t.Rows, layout.Cells(marks[c.Verdict]+figures.Label(c.Verdict), c.Text, c.Message))
	}
	return t
}
