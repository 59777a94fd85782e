package plots

import (
	"slices"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/units"
)

// OfProbe is goodput and p99 against offered load.
func OfProbe(result *probe.Result) []Plot {
	if len(result.Curve) == 0 {
		return nil
	}
	goodput := chart.Series{Name: "goodput", Colour: Palette[history.OK], Style: chart.Dotted}
	rejected := chart.Series{Name: "rejected", Colour: Palette[history.Rejected], Style: chart.Dotted}
	p99 := chart.Series{Name: "ok p99", Colour: Palette[history.OK], Style: chart.Dotted}
	var most float64
	for _, p := range result.Curve {
		most = max(most, p.Offered)
		goodput.Points = append(goodput.Points, chart.Point{X: p.Offered, Y: p.Goodput})
		rejected.Points = append(rejected.Points, chart.Point{X: p.Offered, Y: p.Offered * p.Rejected})
		if p.P99MS > 0 {
			p99.Points = append(p99.Points, chart.Point{X: p.Offered, Y: p.P99MS / 1000})
		}
	}
	offered := chart.Series{Name: "offered", Colour: Dark, Style: chart.Dashed, Points: []chart.Point{{}, {X: most, Y: most}}}
	rates := &chart.Chart{X: RateAxis, Y: RateAxis, Series: []chart.Series{offered, goodput}}
	if slices.ContainsFunc(result.Curve, func(p probe.Point) bool { return p.Rejected > 0 }) {
		rates.Series = slices.Insert(rates.Series, 1, rejected)
	}
	waits := &chart.Chart{X: RateAxis, Y: chart.Axis{Format: Seconds}, Series: []chart.Series{p99}}
	if result.Capacity > 0 && result.Capacity < most {
		rates.Bands = []chart.Band{{From: result.Capacity, To: most, Fill: PhaseShade, Label: "over capacity, " + units.Rate(result.Capacity)}}
		waits.Bands = rates.Bands
	}
	return []Plot{{Title: "Goodput", Hint: "against offered load", Chart: rates}, {Title: "p99", Hint: "against offered load", Chart: waits}}
}
