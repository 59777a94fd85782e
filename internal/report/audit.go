package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/report/text"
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
	for _, kind := range []cell{{"failed", "fail"}, {"inconclusive", "inconclusive"}, {"passed", "pass"}, {"skipped", "skipped"}} {
		if n := counts[assert.Verdict(kind.Tone)]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind.Text))
		}
	}
	return counted(len(a.Findings), "question") + ": " + strings.Join(parts, ", ")
}

// auditRow is a finding, or several that went unanswered for one reason.
type auditRow struct {
	audit.Finding
	Heading string
	Next    string // the harm and the cure
	Anchor  string // of its charts
}

func (a *audited) rows() (rows []auditRow) {
	for _, f := range a.Findings {
		at := slices.IndexFunc(rows, func(row auditRow) bool {
			return f.Plan == "" && row.Verdict == f.Verdict && row.Message == f.Message && row.Dependency == f.Dependency
		})
		if at < 0 {
			rows = append(rows, auditRow{Finding: f, Heading: f.Title(), Next: strings.TrimSpace(f.Harm + " " + f.Advice)})
			continue
		}
		rows[at].Question += ", " + f.Question
		rows[at].Heading = rows[at].Title()
	}
	return rows
}

func (a *audited) facts() table {
	t := table{Columns: words("", "")}
	for i, f := range a.Facts {
		if i == 0 || a.Facts[i-1].About != f.About {
			t.Rows = append(t.Rows, cells(f.About, f.Name+" "+f.Value))
		} else {
			t.Rows[len(t.Rows)-1][1].Text += "; " + f.Name + " " + f.Value
		}
	}
	return t
}

// grid has a row for each request and dependency, and marks harm to a request that never calls it.
func (a *audited) grid() table {
	t := table{Columns: words(append([]string{"dependency", "request"}, audit.Faults()...)...)}
	rowOf := map[[2]string]int{}
	for _, c := range a.Grid {
		key, column := [2]string{c.Dependency, c.Request}, slices.Index(audit.Faults(), c.Fault)
		if _, known := rowOf[key]; !known {
			rowOf[key] = len(t.Rows)
			row := cells(c.Dependency, c.Request, "", "", "")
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
			t.Rows[rowOf[key]][2+column] = cell{c.String(), tone}
		}
	}
	return t.trimmed()
}

func (s *screen) audit(a *audited) {
	const gap, longestName, roomForMessage = 2, 30, 50
	rows, verdicts, names := a.rows(), 0, 0
	for _, row := range rows {
		verdicts = max(verdicts, len(label(row.Verdict)))
		if width := text.Width(text.Plain(row.Heading)); width <= longestName {
			names = max(names, width)
		}
	}
	s.paragraph(0, bold, strings.TrimSpace("audit "+a.Target))
	s.blank()
	for _, row := range rows {
		verdict, under := cell{pad(label(row.Verdict), verdicts, false), string(row.Verdict)}, verdicts+names+2*gap
		if heading := text.Plain(row.Heading); under+roomForMessage <= s.columns && text.Width(heading) <= names {
			s.lead(0, verdict, gap)
			s.lead(0, cell{Text: pad(heading, names, false)}, gap)
			s.rest(under, "", row.Message)
		} else {
			under = min(verdicts+2*gap, s.columns/4)
			s.hanging(0, verdict, gap, row.Heading)
			s.paragraph(under, "", row.Message)
		}
		s.paragraph(under, faint, row.Next)
	}
	for _, t := range []table{a.facts(), a.grid()} {
		if len(t.Rows) > 0 {
			s.blank()
			s.table(t)
		}
	}
	s.blank()
	s.hanging(0, cell{label(a.Verdict), string(a.Verdict)}, gap, a.summary())
}

func (m *markdown) audit(a *audited) {
	t := table{Columns: words("verdict", "question", "found", "what it means")}
	for _, row := range a.rows() {
		t.Rows = append(t.Rows, cells(marks[row.Verdict]+label(row.Verdict), row.Heading, row.Message, row.Next))
	}
	m.table(t.trimmed())
	var facts []string
	for _, row := range a.facts().Rows {
		facts = append(facts, row[0].Text+": "+row[1].Text)
	}
	m.list(facts)
	m.table(a.grid())
}

// junit has a case for each question.
func (a *audited) junit() *junitSuite {
	suite := &junitSuite{Name: "audit"}
	for _, f := range a.Findings {
		message, tc := text.Plain(f.Message), junitCase{Name: text.Plain(f.Title())}
		reason := &junitReason{message, string(f.Verdict), strings.TrimSpace(message + "\n" + text.Plain(strings.TrimSpace(f.Harm+" "+f.Advice)))}
		switch f.Verdict {
		case assert.Pass:
			tc.Output = message
		case assert.Fail:
			tc.Failure = reason
		case audit.Skipped:
			tc.Skipped = &junitReason{Message: message}
		default:
			reason.Message = "inconclusive: " + message
			tc.Error = reason
		}
		suite.add(tc)
	}
	return suite
}

// auditView is the top of an audit's page.
type auditView struct {
	Rows        []auditRow
	Facts, Grid table
}

// auditPage puts the findings first, each with a link to its charts, and those in the same order.
func (r *Report) auditPage(p *page, anchors map[*run]string) {
	rows := r.audit.rows()
	for i, row := range rows {
		if at := slices.IndexFunc(r.runs, func(run *run) bool { return run.Plan == row.Plan }); at >= 0 {
			rows[i].Anchor = anchors[r.runs[at]]
		}
	}
	place := func(s section) uint { // the runs behind no finding come last
		return uint(slices.IndexFunc(rows, func(row auditRow) bool { return row.Plan == s.Runs[0].Plan }))
	}
	slices.SortStableFunc(p.Sections, func(a, b section) int { return cmp.Compare(place(a), place(b)) })
	p.Title, p.Reasons, p.Passed = strings.TrimSpace("audit "+r.audit.Target), nil, nil
	p.Audit = &auditView{rows, r.audit.facts(), r.audit.grid()}
}
