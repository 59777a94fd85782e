package report

import (
	"bytes"
	"strings"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"

	"github.com/overload/overload/internal/report/text"
)

// Tones that are neither an outcome nor a verdict.
const (
	bold  = "bold"
	faint = "faint"
)

var colours = map[string][]color.Attribute{
	bold: {color.Bold}, faint: {color.Faint},

	"pass": {color.Bold, color.FgGreen}, "fail": {color.Bold, color.FgRed},
	"inconclusive": {color.Bold, color.FgYellow}, "none": {color.Bold},

	"ok": {color.FgGreen}, "degraded": {color.FgCyan}, "rejected": {color.FgBlue}, "failed": {color.FgRed},
	"refused": {color.FgMagenta}, "reset": {color.FgMagenta}, "timeout": {color.FgRed}, "unsent": {color.FgYellow},
	"abandoned": {color.FgHiCyan},
}

// screen lays text out in columns. Everything that it is given goes through [text.Plain].
type screen struct {
	bytes.Buffer
	columns int
	colour  bool
}

func (s *screen) paint(tone, words string) string {
	if !s.colour || colours[tone] == nil || words == "" {
		return words
	}
	c := color.New(colours[tone]...)
	c.EnableColor() // the library would decide by standard output, which may not be where this goes
	return c.Sprint(words)
}

func (s *screen) blank() { s.WriteByte('\n') }

// lead starts or continues a line, and returns how many columns it took.
func (s *screen) lead(indent int, c cell, gap int) int {
	words := text.Plain(c.Text)
	s.WriteString(strings.Repeat(" ", indent) + s.paint(c.Tone, words) + strings.Repeat(" ", gap))
	return indent + text.Width(words) + gap
}

// rest ends a line that has reached column at, and wraps back to that column.
func (s *screen) rest(at int, tone, words string) {
	wrapped := wordwrap.WrapString(text.Plain(words), uint(max(s.columns-at, minColumns/2)))
	for i, line := range strings.Split(wrapped, "\n") {
		if i > 0 {
			s.WriteString(strings.Repeat(" ", at))
		}
		s.WriteString(s.paint(tone, line) + "\n")
	}
}

func (s *screen) paragraph(indent int, tone, words string) {
	if words != "" {
		s.rest(s.lead(indent, cell{}, 0), tone, words)
	}
}

func (s *screen) hanging(indent int, first cell, gap int, words string) {
	if words == "" {
		gap = 0
	}
	s.rest(s.lead(indent, first, gap), "", words)
}

func pad(words string, width int, right bool) string {
	space := strings.Repeat(" ", max(width-text.Width(words), 0))
	if right {
		return space + words
	}
	return words + space
}
