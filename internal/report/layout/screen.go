package layout

import (
	"bytes"
	"strings"

	"github.com/fatih/color"

	"github.com/overload/overload/internal/report/text"
)

// Text is wrapped to the terminal within these bounds, and in a file or a pipe to the upper one.
const (
	MinColumns = 30
	MaxColumns = 110
)

// Tones that are neither an outcome nor a verdict.
const (
	Bold  = "bold"
	Faint = "faint"
)

var colours = map[string][]color.Attribute{
	Bold: {color.Bold}, Faint: {color.Faint},

	"pass": {color.Bold, color.FgGreen}, "fail": {color.Bold, color.FgRed},
	"inconclusive": {color.Bold, color.FgYellow}, "none": {color.Bold},

	"ok": {color.FgGreen}, "degraded": {color.FgCyan}, "rejected": {color.FgBlue}, "failed": {color.FgRed},
	"refused": {color.FgMagenta}, "reset": {color.FgMagenta}, "timeout": {color.FgRed}, "unsent": {color.FgYellow},
	"abandoned": {color.FgHiCyan},
}

// Screen lays text out in columns. Everything that it is given goes through [text.Plain].
type Screen struct {
	bytes.Buffer
	Columns int
	Colour  bool
}

func (s *Screen) paint(tone, words string) string {
	if !s.Colour || colours[tone] == nil || words == "" {
		return words
	}
	c := color.New(colours[tone]...)
	c.EnableColor() // the library would decide by standard output, which may not be where this goes
	return c.Sprint(words)
}

// Blank adds an empty line.
func (s *Screen) Blank() { s.WriteByte('\n') }

// Lead starts or continues a line, and returns how many columns it took.
func (s *Screen) Lead(indent int, c Cell, gap int) int {
	words := text.Plain(c.Text)
	s.WriteString(strings.Repeat(" ", indent) + s.paint(c.Tone, words) + strings.Repeat(" ", gap))
	return indent + text.Width(words) + gap
}

// Rest ends a line that has reached column at, and wraps back to that column.
func (s *Screen) Rest(at int, tone, words string) {
	for i, line := range text.Wrap(text.Plain(words), max(s.Columns-at, MinColumns/2)) {
		if i > 0 {
			s.WriteString(strings.Repeat(" ", at))
		}
		s.WriteString(s.paint(tone, line) + "\n")
	}
}

// Paragraph wraps words, if there are any.
func (s *Screen) Paragraph(indent int, tone, words string) {
	if words != "" {
		s.Rest(s.Lead(indent, Cell{}, 0), tone, words)
	}
}

// Hanging wraps words beside a label.
func (s *Screen) Hanging(indent int, first Cell, gap int, words string) {
	if words == "" {
		gap = 0
	}
	s.Rest(s.Lead(indent, first, gap), "", words)
}

// Pad fills words out to a width.
func Pad(words string, width int, right bool) string {
	space := strings.Repeat(" ", max(width-text.Width(words), 0))
	if right {
		return space + words
	}
	return words + space
}

// ToneOf gives a word that is an outcome or a verdict its own tone.
func ToneOf(word string) string {
	if _, ok := colours[word]; ok {
		return word
	}
	return ""
}
