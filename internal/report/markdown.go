package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/text"
)

var marks = map[assert.Verdict]string{assert.Pass: "✅ ", assert.Fail: "❌ ", assert.Inconclusive: "⚠️ "}

// WriteMarkdown writes the report for a job summary or a pull request: the
// verdict and its reasons, then each run's figures folded away.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var m markdown
	heading, words := r.headline()
	m.block("## %s%s: %s", marks[r.verdict()], heading.Text, escaped(words))
	if r.audit != nil {
		m.audit(r.audit)
		_, err := m.WriteTo(w)
		return err
	}
	for _, e := range r.errors {
		m.block("**%s** could not run:", escaped(e.Plan))
		m.block("    %s", strings.Join(text.Lines(e.Message), "\n    "))
	}
	for _, c := range r.reasons() {
		m.block("%s**%s** in %s", marks[c.Verdict], escaped(c.Text), escaped(c.where()))
		m.block("> %s", strings.TrimSuffix(escaped(c.Message)+"\n>\n> "+escaped(c.Advice), "\n>\n> "))
	}
	for _, c := range r.comparisons() {
		m.block("### %s", escaped(c.title()))
		m.table(c.table())
		m.block("%s", escaped(c.Message))
	}
	if a := r.against; a != nil {
		m.block("### %s", againstTitle)
		m.table(a.table())
		if len(a.Changes) == 0 {
			m.block(noChanges)
		}
	}
	for _, run := range r.runs {
		m.run(run, len(r.runs) == 1)
	}
	_, err := m.WriteTo(w)
	return err
}

type markdown struct{ bytes.Buffer }

func (m *markdown) block(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

func (m *markdown) run(r *run, open bool) {
	m.block("### %s%s", marks[r.Verdict], escaped(r.title()))
	if !open {
		m.block("<details><summary>%s: figures and checks</summary>", label(r.Verdict))
	}
	m.block("%s", escaped(strings.Join(r.setting(), ", ")))
	for _, note := range r.notes() {
		m.block("%s", escaped(note))
	}
	m.table(checkTable(r.Checks))
	if r.Probe != nil {
		m.probe(r.Probe)
	} else {
		for _, p := range r.Phases {
			m.block("#### %s: %s", escaped(p.Name), escaped(p.heading()))
			m.table(p.table())
			m.list(p.notes())
			m.table(checkTable(p.Checks))
		}
	}
	if !open {
		m.block("</details>")
	}
}

func checkTable(checks []check) table {
	t := table{Columns: words("verdict", "check", "figures")}
	for _, c := range checks {
		t.Rows = append(t.Rows, cells(marks[c.Verdict]+label(c.Verdict), c.Text, c.Message))
	}
	return t
}

func (m *markdown) list(items []string) {
	for i, item := range items {
		fmt.Fprintf(m, "- %s\n", escaped(item))
		if i == len(items)-1 {
			m.WriteByte('\n')
		}
	}
}

func (m *markdown) table(t table) {
	if len(t.Rows) == 0 {
		return
	}
	head, rule := "|", "|"
	for _, c := range t.Columns {
		head += " " + escaped(c.Title) + " |"
		if c.Figure {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	m.WriteString(head + "\n" + rule + "\n")
	for _, row := range t.Rows {
		for _, c := range row {
			m.WriteString("| " + escaped(c.Text) + " ")
		}
		m.WriteString("|\n")
	}
	m.WriteByte('\n')
}

// escaped keeps words as text wherever they stand in a line. A backslash makes
// any ASCII punctuation literal; it is added only where the character could act.
func escaped(words string) string {
	words = strings.TrimSpace(text.Plain(words))
	var b strings.Builder
	starting := true // nothing but digits so far, so a list could begin
	for i, r := range words {
		autolink := strings.HasPrefix(words[i:], "://") || r == '.' && strings.HasSuffix(strings.ToLower(words[max(i-3, 0):i]), "www")
		marker := starting && (i == 0 && strings.ContainsRune("-+=", r) || strings.ContainsRune(".)", r) && (i+1 == len(words) || words[i+1] == ' '))
		if strings.ContainsRune("\\`*_[]<>&|~#!$@", r) || autolink || marker {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		starting = starting && r >= '0' && r <= '9'
	}
	return b.String()
}
