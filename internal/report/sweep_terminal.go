package report

import (
	"math"
	"slices"
	"strings"
)

// Under this width there is no room for bars beside the figures.
const sweepFiguresWidth = 60

// Sweep prints the table, with goodput and p99 as bars, and then the edges.
func (t *Terminal) Sweep(s *Sweep) error {
	t.measure()
	screen := &t.screen
	screen.paragraph(0, bold, s.title())
	screen.paragraph(0, faint, s.caption())
	screen.blank()
	screen.table(s.charted(min((screen.columns-sweepFiguresWidth)/2, 12)))
	screen.blank()
	for _, f := range s.findings() {
		screen.hanging(0, f.Label, 2, f.Text)
		screen.blank()
	}
	screen.paragraph(0, bold, s.Summary)
	return t.flush()
}

// charted is the table with bars of up to that width: for goodput in place of p50, and for p99 after it.
func (s *Sweep) charted(width int) table {
	const p50 = 4
	t := s.table()
	if width < 4 {
		return t
	}
	var goodput float64
	var p99 millis
	for _, p := range s.Points {
		goodput, p99 = max(goodput, p.Goodput), max(p99, p.P99)
	}
	bar := func(x, most float64, tone string) cell {
		if x == 0 {
			return cell{}
		}
		eighths := max(int(math.Round(8*float64(width)*x/most)), 1)
		return cell{strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8], tone}
	}
	t.Columns[p50] = column{}
	t.Columns = slices.Insert(t.Columns, len(t.Columns)-1, column{})
	for i, p := range s.Points {
		t.Rows[i][p50] = bar(p.Goodput, goodput, "ok")
		t.Rows[i] = slices.Insert(t.Rows[i], len(t.Rows[i])-1, bar(float64(p.P99), float64(p99), "rejected"))
	}
	return t
}
