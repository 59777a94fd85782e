package report

import (
	"io"
	"math"
	"os"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/text"
)

// Terminal prints a report as its runs come in.
type Terminal struct {
	w       io.Writer
	screen  screen
	printed int // runs
}

// screen adds the parts of a report to a layout, as markdown does.
type screen struct{ layout.Screen }

func newScreen() screen { return screen{layout.Screen{Columns: layout.MaxColumns}} }

// NewTerminal prints to w, in colour if it is a terminal and NO_COLOR is not set.
func NewTerminal(w io.Writer) *Terminal {
	return &Terminal{w: w, screen: newScreen()}
}

// measure is called before each printing, since the window may be resized during a run.
func (t *Terminal) measure() {
	if columns := text.Columns(t.w); columns > 0 {
		t.screen.Columns = min(max(columns, layout.MinColumns), layout.MaxColumns)
		t.screen.Colour = os.Getenv("NO_COLOR") == ""
	}
}

// Runs prints the runs of r that it has not printed yet. Call it as each run
// ends, with a report of all the runs so far.
func (t *Terminal) Runs(r *Report) error {
	t.measure()
	for ; t.printed < len(r.runs); t.printed++ {
		t.screen.run(r.runs[t.printed])
	}
	return t.flush()
}

// Finish prints the remaining runs, the comparisons and the verdict.
func (t *Terminal) Finish(r *Report) error {
	if r.audit != nil {
		t.measure()
		t.screen.audit(r.audit)
		return t.flush()
	}
	if err := t.Runs(r); err != nil {
		return err
	}
	t.screen.closing(r)
	return t.flush()
}

func (t *Terminal) flush() error {
	_, err := t.screen.WriteTo(t.w)
	return err
}

// WriteTerminal prints the whole report at once.
func (r *Report) WriteTerminal(w io.Writer) error { return NewTerminal(w).Finish(r) }

func (s *screen) run(r *figures.Run) {
	s.Paragraph(0, layout.Bold, r.Title())
	s.Paragraph(0, layout.Faint, strings.Join(r.Setting(), ", "))
	s.Blank()
	if r.Probe != nil {
		s.probe(r.Probe)
	} else {
		for _, p := range r.Phases {
			s.phase(p)
		}
	}
	if len(r.Checks) > 0 {
		s.Paragraph(0, layout.Bold, "the whole run")
		s.checks(r.Checks)
	}
	for _, note := range r.Notes() {
		s.Paragraph(0, string(assert.Inconclusive), note)
		s.Blank()
	}
}

func (s *screen) phase(p *figures.Phase) {
	s.Hanging(0, layout.Cell{Text: p.Name, Tone: layout.Bold}, 3, p.Heading())
	s.Table(p.Table())
	for _, note := range p.Notes() {
		s.Paragraph(2, layout.Faint, note)
	}
	s.Blank()
	s.checks(p.Checks)
}

func (s *screen) checks(checks []figures.Check) {
	const indent, roomForMessage = 2, 56
	var lines []verdictLine
	for _, c := range adviseOnce(checks) {
		lines = append(lines, verdictLine{c.Verdict, c.Check, c.Message, layout.Cell{Text: c.Advice}})
	}
	s.verdicts(lines, indent, math.MaxInt, roomForMessage)
	if len(checks) > 0 {
		s.Blank()
	}
}

// verdictLine is a check, or an audit's finding.
type verdictLine struct {
	verdict       assert.Verdict
	name, message string
	advice        layout.Cell
}

// verdicts puts messages beside the names while those leave room, and under them otherwise.
// A name over longestName takes no room from the rest.
func (s *screen) verdicts(lines []verdictLine, indent, longestName, roomForMessage int) {
	const gap = 2
	verdicts, names := 0, 0
	for _, line := range lines {
		verdicts = max(verdicts, len(figures.Label(line.verdict)))
		if width := text.Width(text.Plain(line.name)); width <= longestName {
			names = max(names, width)
		}
	}
	for _, line := range lines {
		verdict := layout.Cell{Text: layout.Pad(figures.Label(line.verdict), verdicts, false), Tone: string(line.verdict)}
		name, under := text.Plain(line.name), indent+verdicts+names+2*gap
		if under+roomForMessage <= s.Columns && text.Width(name) <= names {
			s.Lead(indent, verdict, gap)
			s.Lead(0, layout.Cell{Text: layout.Pad(name, names, false)}, gap)
			s.Rest(under, "", line.message)
		} else {
			under = min(under-names, s.Columns/4)
			s.Hanging(indent, verdict, gap, line.name)
			s.Paragraph(under, "", line.message)
		}
		s.Paragraph(under, line.advice.Tone, line.advice.Text)
	}
}

func (s *screen) closing(r *Report) {
	for _, c := range figures.Comparisons(r.runs) {
		s.Paragraph(0, layout.Bold, c.Title())
		s.Table(c.Table())
		s.Blank()
		s.Paragraph(2, "", c.Message)
		s.Blank()
	}
	if a := r.against; a != nil {
		s.Paragraph(0, layout.Bold, againstTitle)
		s.Table(a.Table())
		if len(a.Changes) == 0 {
			s.Paragraph(2, "", noChanges)
		}
		s.Blank()
	}
	for _, e := range r.errors {
		s.Hanging(0, layout.Cell{Text: "COULD NOT RUN", Tone: string(assert.Fail)}, 2, e.Plan)
		for _, line := range text.Lines(e.Message) {
			s.Paragraph(2, "", line)
		}
		s.Blank()
	}
	if len(figures.Groups(r.runs)) > 1 {
		var runs layout.Table
		for _, run := range r.runs {
			runs.Rows = append(runs.Rows, []layout.Cell{{Text: figures.Label(run.Verdict), Tone: string(run.Verdict)}, {Text: run.Title()}})
		}
		runs.Columns = layout.Words("", "")
		s.Table(runs)
		s.Blank()
	}
	heading, words := r.headline()
	s.Hanging(0, heading, 2, words)
}
