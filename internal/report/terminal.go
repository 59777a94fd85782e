package report

import (
	"io"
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

// checks puts messages beside the names while those are short, and under them otherwise.
func (s *screen) checks(checks []figures.Check) {
	const indent, gap, roomForMessage = 2, 2, 56
	verdicts, names := 0, 0
	for _, c := range checks {
		verdicts = max(verdicts, len(figures.Label(c.Verdict)))
		names = max(names, text.Width(text.Plain(c.Check)))
	}
	name := indent + verdicts + gap
	beside := name+names+gap+roomForMessage <= s.Columns
	for _, c := range adviseOnce(checks) {
		verdict := layout.Cell{Text: layout.Pad(figures.Label(c.Verdict), verdicts, false), Tone: string(c.Verdict)}
		under := min(name+gap, s.Columns/4)
		if beside {
			under = name + names + gap
			s.Lead(indent, verdict, gap)
			s.Lead(0, layout.Cell{Text: layout.Pad(text.Plain(c.Check), names, false)}, gap)
			s.Rest(under, "", c.Message)
		} else {
			s.Hanging(indent, verdict, gap, c.Check)
			s.Paragraph(under, "", c.Message)
		}
		s.Paragraph(under, "", c.Advice)
	}
	if len(checks) > 0 {
		s.Blank()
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
