package report

import (
	"math"
	"slices"
	"strings"

	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
)

// Under this width there is no room for bars beside the figures.
const sweepFiguresWidth = 60

// Sweep prints the table, with goodput and p99 as bars, and then the edges.
func (t *Terminal) Sweep(s *Sweep) error {
	t.measure()
	screen := &t.screen
	screen.Paragraph(0, layout.Bold, s.title())
	screen.Paragraph(0, layout.Faint, s.caption())
	screen.Blank()
	screen.Table(s.charted(min((screen.Columns-sweepFiguresWidth)/2, 12)))
	screen.Blank()
	for _, f := range s.findings() {
		screen.Hanging(0, f.Label, 2, f.Text)
		screen.Blank()
	}
	screen.Paragraph(0, layout.Bold, s.Summary)
	return t.flush()
}

// charted is the table with bars of up to that width: for goodput in place of p50, and for p99 after it.
func (s *Sweep) charted(width int) layout.Table {
	const p50 = 4
	t := s.table()
	if width < 4 {
		return t
	}
	var goodput float64
	var p99 figures.Millis
	for _, p := range s.Points {
		goodput, p99 = max(goodput, p.Goodput), max(p99, p.P99)
	}
	bar := func(x, most float64, tone string) layout.Cell {
		if x == 0 {
			return layout.Cell{}
		}
		eighths := max(int(math.Round(8*float64(width)*x/most)), 1)
		return layout.Cell{Text: strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8], Tone: tone}
	}
	t.Columns[p50] = layout.Column{}
	t.Columns = slices.Insert(t.Columns, len(t.Columns)-1, layout.Column{})
	for i, p := range s.Points {
		t.Rows[i][p50] = bar(p.Goodput, goodput, "ok")
		t.Rows[i] = slices.Insert(t.Rows[i], len(t.Rows[i])-1, bar(float64(p.P99), float64(p99), "rejected"))
	}
	return t
}
