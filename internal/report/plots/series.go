package plots

import (
	"math"

	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
)

// stairs holds each step's value from its start to its end.
func (p plotter) stairs(value func(figures.Step) float64) []chart.Point {
	var points []chart.Point
	for _, s := range p.Timeline {
		y := value(s)
		if n := len(points); n > 0 && points[n-1].Y == y {
			points[n-1].X = s.To
		} else {
			points = append(points, chart.Point{X: s.From, Y: y}, chart.Point{X: s.To, Y: y})
		}
	}
	return points
}

// line puts each step's value at its middle.
func (p plotter) line(value func(figures.Step) float64) []chart.Point {
	var points []chart.Point
	for _, s := range p.Timeline {
		points = append(points, chart.Point{X: (s.From + s.To) / 2, Y: value(s)})
	}
	return points
}

// missing is the value of a step in which nothing could be measured. It leaves a gap, never a 0.
var missing = math.NaN()

// retriesPerSecond looks in every phase, since a retry is kept with its request and may fall due phases later.
func (p plotter) retriesPerSecond(chosen figures.Choice, s figures.Step) float64 {
	var n float64
	for _, phase := range p.run.History.Phases {
		if !phase.Began() {
			continue
		}
		// The step's edges, counted in that phase's buckets.
		from, to := (s.From-phase.Start.Seconds())/phase.Width.Seconds(), (s.To-phase.Start.Seconds())/phase.Width.Seconds()
		for _, t := range phase.Tallies {
			for i := int(max(from, 0)); t.Retry && chosen(t) && i < len(t.Buckets) && float64(i) < to; i++ {
				n += float64(t.Buckets[i].Count) * (min(to, float64(i+1)) - max(from, float64(i)))
			}
		}
	}
	return n / s.Seconds()
}
