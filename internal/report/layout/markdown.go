package layout

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/overload/overload/internal/report/text"
)

// Markdown is a document that grows block by block.
type Markdown struct{ bytes.Buffer }

// Block adds a paragraph or a heading. Its arguments must be [Escaped].
func (m *Markdown) Block(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

// List adds bullets of raw text.
func (m *Markdown) List(items []string) {
	for i, item := range items {
		fmt.Fprintf(m, "- %s\n", Escaped(item))
		if i == len(items)-1 {
			m.WriteByte('\n')
		}
	}
}

// Table adds nothing if there are no rows.
func (m *Markdown) Table(t Table) {
	if len(t.Rows) == 0 {
		return
	}
	head, rule := "|", "|"
	for _, c := range t.Columns {
		head += " " + Escaped(c.Title) + " |"
		if c.Figure {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	m.WriteString(head + "\n" + rule + "\n")
	for _, row := range t.Rows {
		for _, c := range row {
			m.WriteString("| " + Escaped(c.Text) + " ")
		}
		m.WriteString("|\n")
	}
	m.WriteByte('\n')
}

// Escaped keeps words as text wherever they stand in a line. A backslash makes
// any ASCII punctuation literal; it is added only where the character could act.
func Escaped(words string) string {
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
