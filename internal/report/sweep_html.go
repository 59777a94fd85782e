package report

import (
	_ "embed"
	"image/color"
	"io"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/plots"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/internal/sweep"
)

//go:embed sweep.html
var sweepTemplate string

var verdictShades = map[assert.Verdict]color.Color{
	assert.Fail: color.NRGBA{0xd6, 0x45, 0x3d, 0x22}, assert.Inconclusive: plots.PhaseShade, sweep.Unsure: plots.FaultShade,
}

type sweepPage struct {
	Title, Summary, Caption string
	Findings                []sweepFinding
	Figures                 []plots.Figure
	Table                   layout.Table
}

// WriteHTML writes one page that needs no network and no scripts.
func (s *Sweep) WriteHTML(w io.Writer) error {
	t, err := parsePage(sweepTemplate, nil)
	if err != nil {
		return err
	}
	page := sweepPage{Title: s.title(), Summary: s.Summary, Caption: s.caption(), Findings: s.findings(), Table: s.table()}
	for _, p := range s.plots() {
		page.Figures = append(page.Figures, plots.Draw(plots.Size{Width: plots.Whole.Width, Height: plots.Half.Height}, p)...)
	}
	return t.Execute(w, page)
}

// places spreads the points from 0 to 1: those of a range by their ratios, and those of a list evenly.
func (s *Sweep) places() []float64 {
	places := make([]float64, len(s.Points))
	for i := 1; i < len(places); i++ {
		step := 1.0
		if before := s.Points[i-1].Value.Number; !s.result.Over.List && before > 0 {
			step = math.Log(s.Points[i].Value.Number / before)
		}
		places[i] = places[i-1] + step
	}
	last := places[len(places)-1]
	for i := range places {
		places[i] /= last
	}
	return places
}

func (s *Sweep) plots() []plots.Plot {
	const tickGap = 0.15 // which leaves room for the labels on a phone
	if len(s.Points) < 2 {
		return nil
	}
	offered := chart.Series{Name: "offered", Colour: plots.Dark, Style: chart.Dashed}
	goodput := chart.Series{Name: "goodput", Colour: plots.Palette[history.OK], Style: chart.Dotted}
	p50 := chart.Series{Name: "ok p50", Colour: plots.Steel, Style: chart.Dotted}
	p99 := chart.Series{Name: "ok p99", Colour: plots.Slate, Style: chart.Dotted}
	var x chart.Axis
	var bands []chart.Band
	places := s.places()
	for i, p := range s.Points {
		at := places[i]
		offered.Points = append(offered.Points, chart.Point{X: at, Y: p.Offered})
		goodput.Points = append(goodput.Points, chart.Point{X: at, Y: p.Goodput})
		p50.Points, p99.Points = append(p50.Points, latencyPoint(at, p.P50)), append(p99.Points, latencyPoint(at, p.P99))
		if i == 0 || at == 1 || at-x.Ticks[len(x.Ticks)-1].Value >= tickGap && at <= 1-tickGap {
			x.Ticks = append(x.Ticks, chart.Tick{Value: at, Label: text.Cut(text.Plain(p.Text), 16)})
		}
		if i == 0 || s.Points[i-1].Verdict != p.Verdict {
			bands = append(bands, chart.Band{From: (places[max(i-1, 0)] + at) / 2, Fill: verdictShades[p.Verdict], Label: string(p.Verdict)})
		}
		bands[len(bands)-1].To = (at + places[min(i+1, len(places)-1)]) / 2
	}
	hint := "against " + s.Variable
	return []plots.Plot{
		{Title: "Goodput", Hint: hint, Chart: &chart.Chart{X: x, Y: plots.RateAxis, Bands: bands, Series: []chart.Series{offered, goodput}}},
		{Title: "Latency", Hint: hint, Chart: &chart.Chart{X: x, Y: plots.LatencyAxis, Bands: slices.Clone(bands), Series: []chart.Series{p50, p99}}},
	}
}

// latencyPoint breaks the line where nothing was ok.
func latencyPoint(x float64, latency figures.Millis) chart.Point {
	if latency == 0 {
		return chart.Point{X: x, Y: math.NaN()}
	}
	return chart.Point{X: x, Y: time.Duration(latency).Seconds()}
}
