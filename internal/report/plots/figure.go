package plots

import (
	"fmt"
	"html/template"
	"image/color"
	"slices"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
)

// Size is a chart's room on a wide screen, in pixels. page.css has the same widths.
type Size struct{ Width, Height int }

// The sizes, by the share of the page's width that they take.
var (
	Whole  = Size{1040, 180}
	Half   = Size{508, 230}
	third  = Size{332, 170}
	Beside = Size{400, 170}
)

// stallKey is how stallShade looks on white.
const stallKey = "#c6c8cb"

// Figure is a chart as the page shows it. It is drawn twice, since a wide
// drawing shrunk to fit a phone would shrink its lettering too.
type Figure struct {
	Title, Hint  string
	Failed       bool
	Legend       []key
	Wide, Narrow template.HTML
}

type key struct {
	Name, Colour string
	Style        chart.Style
}

// Draw draws the plots on the same scales.
func Draw(wide Size, plots ...Plot) []Figure {
	var charts []*chart.Chart
	for _, p := range plots {
		charts = append(charts, p.Chart)
	}
	chart.Fit(charts...)
	var figures []Figure
	for _, p := range plots {
		f := Figure{Title: p.Title, Hint: p.Hint, Failed: p.failed, Legend: legend(p.Series), Wide: svg(p, wide)}
		if slices.ContainsFunc(p.Bands, func(b chart.Band) bool { return b.Fill == stallShade }) {
			f.Legend = append(f.Legend, key{"we stalled", stallKey, chart.Area})
		}
		if wide.Width > Beside.Width {
			f.Narrow = svg(p, third)
		}
		figures = append(figures, f)
	}
	return figures
}

// Timelines gives each run a column of charts, with the same scales along each row.
func Timelines(group []*figures.Run) []Column {
	var columns []Column
	var plots [][]Plot
	for _, r := range group {
		if own := OfRun(r, group); len(own) > 0 {
			columns, plots = append(columns, Column{Variant: r.Variant, Verdict: r.Verdict}), append(plots, own)
		}
	}
	room := third
	switch len(columns) {
	case 0:
		return nil
	case 1:
		room = Whole
	case 2, 4:
		room = Size{Half.Width, Whole.Height}
	}
	for _, across := range rows(plots) {
		for i, f := range Draw(room, across...) {
			columns[i].Figures = append(columns[i].Figures, f)
		}
	}
	return columns
}

// rows puts the same chart of each run together. Those that a failed check read
// come first: behind a 202, every other chart looks well.
func rows(plots [][]Plot) [][]Plot {
	var failed, rest [][]Plot
	for row := range len(slices.MinFunc(plots, func(a, b []Plot) int { return len(a) - len(b) })) {
		var across []Plot
		for _, own := range plots {
			across = append(across, own[row])
		}
		if slices.ContainsFunc(across, func(p Plot) bool { return p.failed }) {
			failed = append(failed, across)
		} else {
			rest = append(rest, across)
		}
	}
	return append(failed, rest...)
}

// legend lists areas from the bottom of the stack up, and then lines.
func legend(series []chart.Series) []key {
	var areas, lines []key
	for _, s := range series {
		switch k := (key{s.Name, Hex(s.Colour), s.Style}); {
		case s.Name == "":
		case s.Style == chart.Area:
			areas = slices.Insert(areas, 0, k)
		default:
			lines = append(lines, k)
		}
	}
	return append(areas, lines...)
}

// Hex is a colour as CSS writes it.
func Hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// Column is one run's charts, on one time axis.
type Column struct {
	Variant string
	Verdict assert.Verdict
	Figures []Figure
}

func svg(p Plot, s Size) template.HTML {
	return template.HTML(p.SVG(s.Width, s.Height)) // the library escapes the text in it
}
