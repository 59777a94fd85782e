package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/runner"
	"github.com/overload/overload/internal/sweep"
	"github.com/overload/overload/internal/units"
)

// Sweep is a sweep with its figures.
type Sweep struct{ sweepDocument }

// sweepDocument is the JSON format, which schema/sweep.schema.json describes.
type sweepDocument struct {
	Format      int           `json:"format"`
	Plan        string        `json:"plan"`
	Variable    string        `json:"variable"`
	Unit        string        `json:"unit,omitempty"`
	Summary     string        `json:"summary"`
	Runs        int           `json:"runs"`
	Interrupted bool          `json:"interrupted,omitempty"`
	Stopped     string        `json:"stopped,omitempty"`
	Variant     string        `json:"variant,omitempty"`
	Phase       string        `json:"phase,omitempty"`
	Points      []sweepPoint  `json:"points"`
	Edges       []sweep.Edge  `json:"edges"`
	Unsure      []sweep.Doubt `json:"unsure"`

	result *sweep.Result
}

type sweepPoint struct {
	Value    sweep.Value      `json:"value"`
	Text     string           `json:"text"`
	Verdict  assert.Verdict   `json:"verdict"`
	Verdicts []assert.Verdict `json:"verdicts"`
	Offered  float64          `json:"offered_rps"`
	Goodput  float64          `json:"goodput_rps"`
	P50      figures.Millis   `json:"p50_ms,omitempty"`
	P99      figures.Millis   `json:"p99_ms,omitempty"`
	Check    string           `json:"check,omitempty"`
	Message  string           `json:"message,omitempty"`
}

// NewSweep works out the figures of a sweep of the plan with that name.
func NewSweep(plan string, result *sweep.Result) *Sweep {
	s := &Sweep{sweepDocument{
		Format: 1, Plan: plan, Variable: result.Over.Variable, Unit: result.Over.Unit(), Runs: result.Trials, Points: []sweepPoint{},
		Edges: append([]sweep.Edge{}, result.Edges...), Unsure: append([]sweep.Doubt{}, result.Doubts...), result: result,
	}}
	if s.Interrupted = errors.Is(result.Stopped, context.Canceled); s.Interrupted {
		s.Stopped = "it was interrupted"
	} else if result.Stopped != nil {
		s.Stopped = runner.Cause(result.Stopped)
	}
	var reports []*Report
	for _, p := range result.Points {
		reports = append(reports, New(telling(p).Runs))
	}
	variant, phase := mostFailed(reports)
	for i, p := range result.Points {
		point := sweepPoint{Value: p.Value, Text: p.Value.Text, Verdict: p.Verdict()}
		for _, t := range p.Trials {
			point.Verdicts = append(point.Verdicts, t.Verdict)
		}
		if reasons := reports[i].reasons(); len(reasons) > 0 {
			point.Check, point.Message = reasons[0].Check, reasons[0].Message
		}
		if run := reports[i].runs[variant]; run.Phases[phase].Began {
			s.Variant, s.Phase = run.Variant, run.Phases[phase].Name
			point.measure(run.History, phase)
		}
		s.Points = append(s.Points, point)
	}
	s.Summary = s.summary()
	return s
}

// telling is the trial whose figures stand for a point: its first that failed, or else that passed.
func telling(p *sweep.Point) sweep.Trial {
	for _, v := range []assert.Verdict{assert.Fail, assert.Pass} {
		if at := slices.IndexFunc(p.Trials, func(t sweep.Trial) bool { return t.Verdict == v }); at >= 0 {
			return p.Trials[at]
		}
	}
	return p.Trials[0]
}

// mostFailed finds the phase that failed at the most values, or else the last with a check.
func mostFailed(reports []*Report) (variant, phase int) {
	if len(reports) == 0 {
		return 0, 0
	}
	most := 0
	for i, run := range reports[0].runs {
		for j, p := range run.Phases {
			failed := 0
			for _, r := range reports {
				failed += min(len(figures.Having(r.runs[i].Phases[j].Checks, assert.Fail)), 1)
			}
			if len(p.Checks) > 0 && failed >= most {
				variant, phase, most = i, j, failed
			}
		}
	}
	return variant, phase
}

func (p *sweepPoint) measure(run *history.Run, phase int) {
	s := queueing.StretchOf(run, phase, "").WithoutFallbacks()
	p.Offered = figures.Rounded(s.Offered())
	p.Goodput = figures.Rounded(queueing.Ratio(s.Load().Done(s.Served), s.Length(s.Load()).Seconds()))
	if l := figures.NewLatency(s.Served.Latency); l != nil {
		p.P50, p.P99 = l.P50, l.P99
	}
}

func (s *Sweep) summary() string {
	effort := fmt.Sprintf("%s in %s", units.Plural(len(s.Points), "value"), units.Plural(s.Runs, "run"))
	switch {
	case len(s.Points) == 0:
		return "nothing ran"
	case !s.result.Measured():
		return "no run passed or failed; " + effort
	case len(s.Unsure) > 0 && len(s.Edges) == 0:
		return fmt.Sprintf("unsure in %s; %s", units.Plural(len(s.Unsure), "place"), effort)
	case len(s.Unsure) > 0:
		return fmt.Sprintf("%s, and unsure in %s; %s", units.Plural(len(s.Edges), "edge"), units.Plural(len(s.Unsure), "place"), effort)
	case len(s.Edges) == 0:
		return fmt.Sprintf("no edge: it %sed at every value tried; %s", s.Points[0].Verdict, effort)
	}
	return units.Plural(len(s.Edges), "edge") + "; " + effort
}

func (s *Sweep) title() string { return s.Plan + " over " + s.Variable }

// sweepFinding is an edge, a doubt or a stop, in words.
type sweepFinding struct {
	Label layout.Cell
	Text  string
	at    int // the point where it begins
}

var doubtWords = map[sweep.Reason]string{
	sweep.Flips:       "the verdict flips between repeats. Longer phases or a quieter machine make it steadier.",
	sweep.NoEvidence:  "runs were inconclusive. `overload run` with such a value says what they need.",
	sweep.Unconfirmed: "the verdicts differ, but that was not narrowed and confirmed.",
}

const reusedWords = "The target was not restarted, so what one run left in it, such as a spent quota, a hidden backlog or lost workers, may have failed the next. " +
	"Run a failing value on a rested target, or list the target under services."

func (s *Sweep) findings() []sweepFinding {
	var all []sweepFinding
	for _, e := range s.Edges {
		text := fmt.Sprintf("It passes at %s=%s and fails at %s.", s.Variable, e.From.Text, e.To.Text)
		failing := e.To
		if e.Becomes == assert.Pass {
			text, failing = fmt.Sprintf("It fails at %s=%s and passes at %s.", s.Variable, e.From.Text, e.To.Text), e.From
		}
		if p := s.point(failing); p.Check != "" {
			text += p.reason()
		}
		all = append(all, sweepFinding{layout.Cell{Text: "EDGE", Tone: string(e.Becomes)}, text, s.index(e.From)})
	}
	for _, d := range s.Unsure {
		text := fmt.Sprintf("From %s=%s (%s) to %s (%s), %s", s.Variable, d.From.Text, s.point(d.From).Verdict, d.To.Text, s.point(d.To).Verdict, doubtWords[d.Reason])
		between := s.Points[s.index(d.From) : s.index(d.To)+1]
		if at := slices.IndexFunc(between, func(p sweepPoint) bool { return p.Verdict == assert.Inconclusive && p.Check != "" }); at >= 0 {
			text += between[at].reason()
		}
		all = append(all, sweepFinding{layout.Cell{Text: "UNSURE", Tone: string(assert.Inconclusive)}, text, s.index(d.From)})
	}
	slices.SortFunc(all, func(a, b sweepFinding) int { return a.at - b.at })
	if s.result.Reused() && len(all) > 0 {
		all = append(all, sweepFinding{layout.Cell{Text: "NOTE", Tone: string(assert.Inconclusive)}, reusedWords, len(s.Points)})
	}
	if s.Stopped != "" {
		all = append(all, sweepFinding{layout.Cell{Text: "STOPPED", Tone: string(assert.Inconclusive)}, "The sweep is not whole: " + s.Stopped, len(s.Points)})
	}
	return all
}

func (p sweepPoint) reason() string { return fmt.Sprintf(" At %s, %s: %s", p.Text, p.Check, p.Message) }

func (s *Sweep) index(v sweep.Value) int {
	return slices.IndexFunc(s.Points, func(p sweepPoint) bool { return p.Value == v })
}

func (s *Sweep) point(v sweep.Value) sweepPoint { return s.Points[s.index(v)] }

// caption says what the figures are of, and what the sweep cannot have seen.
func (s *Sweep) caption() string {
	if s.Phase == "" {
		return ""
	}
	caption := "Figures are of the phase " + strings.TrimPrefix(s.Variant+" › "+s.Phase, " › ") + "."
	if s.result.Over.List {
		return caption + " Only the listed values were tried."
	}
	return caption + " A stretch that lies between two of these values is not seen: --points tries more."
}

func (p sweepPoint) tone() string {
	if p.Verdict == sweep.Unsure {
		return string(assert.Inconclusive)
	}
	return string(p.Verdict)
}

func (s *Sweep) table() layout.Table {
	t := layout.Table{Columns: slices.Concat(layout.Figures(s.Variable), layout.Words("verdict"), layout.Figures("runs", "goodput", "ok p50", "ok p99"), layout.Words("check"))}
	for _, p := range s.Points {
		p50, p99 := "-", "-"
		if p.P99 > 0 {
			p50, p99 = p.P50.String(), p.P99.String()
		}
		t.Rows = append(t.Rows, slices.Concat([]layout.Cell{{Text: p.Text}, {Text: figures.Label(p.Verdict), Tone: p.tone()}},
			layout.Cells(units.Count(int64(len(p.Verdicts))), units.Rate(p.Goodput), p50, p99, p.Check)))
	}
	return t
}

// WriteJSON writes the sweep for programs.
func (s *Sweep) WriteJSON(w io.Writer) error { return writeJSON(w, s.sweepDocument) }

// WriteMarkdown writes the findings and the table.
func (s *Sweep) WriteMarkdown(w io.Writer) error {
	var m markdown
	m.Block("## %s: %s", layout.Escaped(s.title()), layout.Escaped(s.Summary))
	for _, f := range s.findings() {
		m.Block("**%s** %s", f.Label.Text, layout.Escaped(f.Text))
	}
	m.Table(s.table())
	m.Block("%s", layout.Escaped(s.caption()))
	_, err := m.WriteTo(w)
	return err
}
