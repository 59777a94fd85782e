package report

import (
	"io"
	"os"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/text"
)

// Text is wrapped to the terminal within these bounds, and in a file or a pipe to the upper one.
const (
	minColumns = 30
	maxColumns = 110
)

// Terminal prints a report as its runs come in.
type Terminal struct {
	w       io.Writer
	screen  screen
	printed int // runs
}

// NewTerminal prints to w, in colour if it is a terminal and NO_COLOR is not set.
func NewTerminal(w io.Writer) *Terminal {
	return &Terminal{w: w, screen: screen{columns: maxColumns}}
}

// measure is called before each printing, since the window may be resized during a run.
func (t *Terminal) measure() {
	if columns := text.Columns(t.w); columns > 0 {
		t.screen.columns = min(max(columns, minColumns), maxColumns)
		t.screen.colour = os.Getenv("NO_COLOR") == ""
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

func (s *screen) run(r *run) {
	s.paragraph(0, bold, r.title())
	s.paragraph(0, faint, strings.Join(r.setting(), ", "))
	s.blank()
	if r.Probe != nil {
		s.probe(r.Probe)
	} else {
		for _, p := range r.Phases {
			s.phase(p)
		}
	}
	if len(r.Checks) > 0 {
		s.paragraph(0, bold, "the whole run")
		s.checks(r.Checks)
	}
	for _, note := range r.notes() {
		s.paragraph(0, string(assert.Inconclusive), note)
		s.blank()
	}
}

func (s *screen) phase(p *phase) {
	s.hanging(0, cell{p.Name, bold}, 3, p.heading())
	s.table(p.table())
	for _, note := range p.notes() {
		s.paragraph(2, faint, note)
	}
	s.blank()
	s.checks(p.Checks)
}

// checks puts messages beside the names while those are short, and under them otherwise.
func (s *screen) checks(checks []check) {
	const indent, gap, roomForMessage = 2, 2, 56
	verdicts, names := 0, 0
	for _, c := range checks {
		verdicts = max(verdicts, len(label(c.Verdict)))
		names = max(names, text.Width(text.Plain(c.Check)))
	}
	name := indent + verdicts + gap
	beside := name+names+gap+roomForMessage <= s.columns
	for _, c := range adviseOnce(checks) {
		verdict := cell{pad(label(c.Verdict), verdicts, false), string(c.Verdict)}
		under := min(name+gap, s.columns/4)
		if beside {
			under = name + names + gap
			s.lead(indent, verdict, gap)
			s.lead(0, cell{Text: pad(text.Plain(c.Check), names, false)}, gap)
			s.rest(under, "", c.Message)
		} else {
			s.hanging(indent, verdict, gap, c.Check)
			s.paragraph(under, "", c.Message)
		}
		s.paragraph(under, "", c.Advice)
	}
	if len(checks) > 0 {
		s.blank()
	}
}

func (s *screen) closing(r *Report) {
	for _, c := range r.comparisons() {
		s.paragraph(0, bold, c.title())
		s.table(c.table())
		s.blank()
		s.paragraph(2, "", c.Message)
		s.blank()
	}
	if a := r.against; a != nil {
		s.paragraph(0, bold, againstTitle)
		s.table(a.table())
		if len(a.Changes) == 0 {
			s.paragraph(2, "", noChanges)
		}
		s.blank()
	}
	for _, e := range r.errors {
		s.hanging(0, cell{"COULD NOT RUN", string(assert.Fail)}, 2, e.Plan)
		for _, line := range text.Lines(e.Message) {
			s.paragraph(2, "", line)
		}
		s.blank()
	}
	if len(r.groups()) > 1 {
		var runs table
		for _, run := range r.runs {
			runs.Rows = append(runs.Rows, []cell{{label(run.Verdict), string(run.Verdict)}, {Text: run.title()}})
		}
		runs.Columns = words("", "")
		s.table(runs)
		s.blank()
	}
	heading, words := r.headline()
	s.hanging(0, heading, 2, words)
}
