package plots

import (
	"math"
	"slices"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/internal/units"
)

// Percentiles is the latency of each outcome against its percentile, on an axis that stretches the tail.
func Percentiles(p *figures.Phase) Plot {
	const pointsPerNine, mostNines = 16, 5
	c := &chart.Chart{Y: LatencyAxis, X: chart.Axis{Ticks: []chart.Tick{
		{Value: math.Log10(2), Label: "p50"}, {Value: 1, Label: "p90"}, {Value: 2, Label: "p99"},
		{Value: 3, Label: "p99.9"}, {Value: 4, Label: "p99.99"},
	}}}
	var widest float64
	for _, name := range slices.DeleteFunc(timed(), func(name history.Outcome) bool { return p.Outcomes[name].Latency == nil }) {
		h := p.History.Tally("", name).Latency
		series := chart.Series{Name: string(name), Colour: Palette[name], Style: chart.Line}
		// The curve ends where the samples do: 100 of them say nothing past p99.
		last := min(max(math.Log10(float64(h.Count())), math.Log10(2)), mostNines)
		for i := range int(math.Ceil(last*pointsPerNine)) + 1 {
			nines := min(float64(i)/pointsPerNine, last)
			series.Points = append(series.Points, chart.Point{X: nines, Y: h.Percentile(100 - 100*math.Pow(10, -nines)).Seconds()})
		}
		c.Series, widest = append(c.Series, series), max(widest, last)
	}
	for _, check := range p.Checks {
		if y, label := bound(check); label != "" {
			c.Limits = append(c.Limits, chart.Limit{To: widest, Y: y, Label: label, Colour: Dark})
		}
	}
	var left []string
	if timeouts := p.Outcomes[history.Timeout]; timeouts.Count > 0 {
		left = append(left, "the "+units.Share(timeouts.Share)+" that timed out")
	}
	if abandoned := p.Outcomes[history.Abandoned]; abandoned.Count > 0 {
		left = append(left, "the "+units.Share(abandoned.Share)+" that we abandoned")
	}
	hint := ""
	if left != nil {
		hint = "without " + text.List(left)
	}
	return Plot{Title: "Percentiles", Hint: hint, Chart: c}
}
