package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/internal/units"
)

// audited lays out an audit's findings, which take the place of its runs' checks.
type audited struct{ audit.Result }

// summary reads "2 failed, 8 passed, 1 skipped".
func (a *audited) summary() string {
	counts := map[assert.Verdict]int{}
	for _, f := range a.Findings {
		counts[f.Verdict]++
	}
	var parts []string
	for _, kind := range []layout.Cell{{Text: "failed", Tone: "fail"}, {Text: "inconclusive", Tone: "inconclusive"}, {Text: "passed", Tone: "pass"}, {Text: "skipped", Tone: "skipped"}} {
		if n := counts[assert.Verdict(kind.Tone)]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind.Text))
		}
	}
	return units.Plural(len(a.Findings), "question") + ": " + strings.Join(parts, ", ")
}

// auditRow is a finding, or several that went unanswered for one reason.
type auditRow struct {
	audit.Finding
	Heading string
	Next    string // the harm and the cure
	Anchor  string // of its charts
}

func next(f audit.Finding) string { return strings.TrimSpace(f.Harm + " " + f.Advice) }

func (a *audited) rows() (rows []auditRow) {
	for _, f := range a.Findings {
		at := slices.IndexFunc(rows, func(row auditRow) bool {
			return f.Plan == "" && row.Verdict == f.Verdict && row.Message == f.Message && row.Dependency == f.Dependency
		})
		if at < 0 {
			rows = append(rows, auditRow{Finding: f, Heading: f.Title(), Next: next(f)})
			continue
		}
		rows[at].Question += ", " + f.Question
		rows[at].Heading = rows[at].Title()
	}
	return rows
}

func (a *audited) facts() layout.Table {
	t := layout.Table{Columns: layout.Words("", "")}
	for i, f := range a.Facts {
		if i == 0 || a.Facts[i-1].About != f.About {
			t.Rows = append(t.Rows, layout.Cells(f.About, f.Name+" "+f.Value))
		} else {
			t.Rows[len(t.Rows)-1][1].Text += "; " + f.Name + " " + f.Value
		}
	}
	return t
}

// grid has a row for each request and dependency, and marks harm to a request that never calls it.
func (a *audited) grid() layout.Table {
	t := layout.Table{Columns: layout.Words(append([]string{"dependency", "request"}, audit.Faults()...)...)}
	rowOf := map[[2]string]int{}
	for _, c := range a.Grid {
		key, column := [2]string{c.Dependency, c.Request}, slices.Index(audit.Faults(), c.Fault)
		if _, known := rowOf[key]; !known {
			rowOf[key] = len(t.Rows)
			row := layout.Cells(c.Dependency, c.Request, "", "", "")
			if c.Calls {
				row[1].Text += " (calls it)"
			}
			t.Rows = append(t.Rows, row)
		}
		tone := ""
		if !c.Calls && c.OKShare < audit.LeastIsolated {
			tone = string(assert.Fail)
		}
		if column >= 0 {
			t.Rows[rowOf[key]][2+column] = layout.Cell{Text: c.String(), Tone: tone}
		}
	}
	return t.Trimmed()
}

func (s *screen) audit(a *audited) {
	const longestName, roomForMessage = 30, 50
	var lines []verdictLine
	for _, row := range a.rows() {
		lines = append(lines, verdictLine{row.Verdict, row.Heading, row.Message, layout.Cell{Text: row.Next, Tone: layout.Faint}})
	}
	s.Paragraph(0, layout.Bold, strings.TrimSpace("audit "+a.Target))
	s.Blank()
	s.verdicts(lines, 0, longestName, roomForMessage)
	for _, t := range []layout.Table{a.facts(), a.grid()} {
		if len(t.Rows) > 0 {
			s.Blank()
			s.Table(t)
		}
	}
	s.Blank()
	s.Hanging(0, layout.Cell{Text: figures.Label(a.Verdict), Tone: string(a.Verdict)}, 2, a.summary())
}

func (m *markdown) audit(a *audited) {
	t := layout.Table{Columns: layout.Words("verdict", "question", "found", "what it means")}
	for _, row := range a.rows() {
		t.Rows = append(t.Rows, layout.Cells(marks[row.Verdict]+figures.Label(row.Verdict), row.Heading, row.Message, row.Next))
	}
	m.Table(t.Trimmed())
	var facts []string
	for _, row := range a.facts().Rows {
		facts = append(facts, row[0].Text+": "+row[1].Text)
	}
	m.List(facts)
	m.Table(a.grid())
}

// junit has a case for each question.
func (a *audited) junit() *junitSuite {
	suite := &junitSuite{Name: "audit"}
	for _, f := range a.Findings {
		suite.add(junitCaseOf(text.Plain(f.Title()), f.Verdict, f.Message, next(f)))
	}
	return suite
}

// auditView is the top of an audit's page.
type auditView struct {
	Rows        []auditRow
	Facts, Grid layout.Table
}

// auditPage puts the findings first, each with a link to its charts, and those in the same order.
func (r *Report) auditPage(p *page, anchors map[*figures.Run]string) {
	rows := r.audit.rows()
	for i, row := range rows {
		if at := slices.IndexFunc(r.runs, func(run *figures.Run) bool { return run.Plan == row.Plan }); at >= 0 {
			rows[i].Anchor = anchors[r.runs[at]]
		}
	}
	place := func(s section) uint { // the runs behind no finding come last
		return uint(slices.IndexFunc(rows, func(row auditRow) bool { return row.Plan == s.Runs[0].Plan }))
	}
	slices.SortStableFunc(p.Sections, func(a, b section) int { return cmp.Compare(place(a), place(b)) })
	for i, s := range p.Sections {
		var answered []string
		for _, row := range rows {
			if row.Plan == s.Runs[0].Plan {
				answered = append(answered, row.Heading)
			}
		}
		p.Sections[i].Title = cmp.Or(strings.Join(answered, ", "), s.Title)
	}
	p.Title, p.Reasons, p.Passed = strings.TrimSpace("audit "+r.audit.Target), nil, nil
	p.Audit = &auditView{rows, r.audit.facts(), r.audit.grid()}
}
