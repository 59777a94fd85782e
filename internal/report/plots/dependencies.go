package plots

import (
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/units"
)

func (p plotter) gauge(name string) Plot {
	c := p.over("Gauge "+name, "the highest reading in each step", chart.Axis{Format: units.Number})
	var points []chart.Point
	for _, s := range p.Timeline {
		series := s.Phase.Gauges[name]
		if series == nil {
			continue
		}
		total := (&history.Series{Buckets: figures.Within(s, series.Buckets)}).Total()
		// Readings may be further apart than steps, so an empty step is a gap only where some reading failed.
		if total.Readings > 0 {
			points = append(points, chart.Point{X: (s.From + s.To) / 2, Y: total.Max})
		} else if series.Missed > 0 {
			points = append(points, chart.Point{X: s.From, Y: missing})
		}
	}
	for _, phase := range p.run.Phases {
		if phase.Began && phase.Gauges[name].Readings == 0 {
			c.Bands = append(c.Bands, noted(phase, "no readings"))
		}
	}
	c.failed = failedOn(p.run, func(s subject) bool { return s.Gauge == name })
	c.Series = []chart.Series{{Colour: Slate, Style: chart.Line, Points: points}}
	if c.failed {
		c.Series[0].Colour, c.Series[0].Style = Palette[history.Timeout], chart.Thick
	}
	c.Limits = p.limits(maxHeld(name))
	return c
}

func noted(p *figures.Phase, note string) chart.Band {
	return chart.Band{From: p.History.Start.Seconds(), To: p.History.End.Seconds(), Note: note}
}

// traffic is how often a proxy was called, and how many calls were open at once.
func (p plotter) traffic(proxy history.Proxy) []Plot {
	draw := func(c Plot, value func(figures.Step, []history.TrafficBucket) float64) Plot {
		c.Series = []chart.Series{{Colour: Steel, Style: chart.Area, Points: p.stairs(func(s figures.Step) float64 {
			if figures.HiddenBy(s.Phase, proxy.Name) != "" {
				return missing
			}
			if t := s.Phase.Traffic[proxy.Name]; t != nil {
				return value(s, figures.Within(s, t.Buckets))
			}
			return 0
		})}}
		for _, phase := range p.run.Phases {
			if phase.Began && !phase.Proxies[proxy.Name].Observable {
				c.Bands = append(c.Bands, noted(phase, figures.NotObservable))
			}
		}
		return c
	}
	noun := "New connections"
	if proxy.HTTP {
		noun = "Calls"
	}
	plots := []Plot{
		draw(p.over(noun+" to "+proxy.Name, "per second, at the proxy", RateAxis), func(s figures.Step, buckets []history.TrafficBucket) float64 {
			var n int64
			for _, b := range buckets {
				n += b.Calls
			}
			return float64(n) / s.Seconds()
		}),
		draw(p.over("Open at "+proxy.Name, "the most "+figures.CallNoun(proxy)+"s at once", countAxis), func(_ figures.Step, buckets []history.TrafficBucket) float64 {
			return float64((&history.Traffic{Buckets: buckets}).Peak())
		}),
	}
	// Beside the load that caused them, calls that multiply stand out.
	offered := p.stairs(figures.DuePerSecond(func(t *history.Tally) bool { return !t.Retry }))
	plots[0].Series = append(plots[0].Series, chart.Series{Name: "requests offered", Colour: Dark, Style: chart.Line, Points: offered})
	plots[1].Limits = p.limits(maxTrials(proxy.Name))
	plots[0].failed = failedOn(p.run, func(s subject) bool { return s.Proxy == proxy.Name && !s.concurrent })
	plots[1].failed = failedOn(p.run, func(s subject) bool { return s.Proxy == proxy.Name && s.concurrent })
	return plots
}
