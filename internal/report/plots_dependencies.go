package report

import (
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/units"
)

func (p plotter) gauge(name string) plot {
	c := p.over("Gauge "+name, "the highest reading in each step", chart.Axis{Format: units.Number})
	var points []chart.Point
	for _, s := range p.timeline {
		series := s.phase.Gauges[name]
		if series == nil {
			continue
		}
		total := (&history.Series{Buckets: within(s, series.Buckets)}).Total()
		// Readings may be further apart than steps, so an empty step is a gap only where some reading failed.
		if total.Readings > 0 {
			points = append(points, chart.Point{X: (s.from + s.to) / 2, Y: total.Max})
		} else if series.Missed > 0 {
			points = append(points, chart.Point{X: s.from, Y: missing})
		}
	}
	for _, phase := range p.run.Phases {
		if phase.Began && phase.Gauges[name].Readings == 0 {
			c.Bands = append(c.Bands, phase.noted("no readings"))
		}
	}
	c.failed = p.run.failedOn(func(s subject) bool { return s.Gauge == name })
	c.Series = []chart.Series{{Colour: slate, Style: chart.Line, Points: points}}
	if c.failed {
		c.Series[0].Colour, c.Series[0].Style = palette[history.Timeout], chart.Thick
	}
	c.Limits = p.limits(maxHeld(name))
	return c
}

func (p *phase) noted(note string) chart.Band {
	return chart.Band{From: p.history.Start.Seconds(), To: p.history.End.Seconds(), Note: note}
}

// traffic is how often a proxy was called, and how many calls were open at once.
func (p plotter) traffic(proxy history.Proxy) []plot {
	draw := func(c plot, value func(step, []history.TrafficBucket) float64) plot {
		c.Series = []chart.Series{{Colour: steel, Style: chart.Area, Points: p.stairs(func(s step) float64 {
			if hiddenBy(s.phase, proxy.Name) != "" {
				return missing
			}
			if t := s.phase.Traffic[proxy.Name]; t != nil {
				return value(s, within(s, t.Buckets))
			}
			return 0
		})}}
		for _, phase := range p.run.Phases {
			if phase.Began && !phase.Proxies[proxy.Name].Observable {
				c.Bands = append(c.Bands, phase.noted(notObservable))
			}
		}
		return c
	}
	noun := "New connections"
	if proxy.HTTP {
		noun = "Calls"
	}
	plots := []plot{
		draw(p.over(noun+" to "+proxy.Name, "per second, at the proxy", rateAxis), func(s step, buckets []history.TrafficBucket) float64 {
			var n int64
			for _, b := range buckets {
				n += b.Calls
			}
			return float64(n) / s.seconds()
		}),
		draw(p.over("Open at "+proxy.Name, "the most "+callNoun(proxy)+"s at once", countAxis), func(_ step, buckets []history.TrafficBucket) float64 {
			return float64((&history.Traffic{Buckets: buckets}).Peak())
		}),
	}
	// Beside the load that caused them, calls that multiply stand out.
	offered := p.stairs(duePerSecond(func(t *history.Tally) bool { return !t.Retry }))
	plots[0].Series = append(plots[0].Series, chart.Series{Name: "requests offered", Colour: dark, Style: chart.Line, Points: offered})
	plots[1].Limits = p.limits(maxTrials(proxy.Name))
	plots[0].failed = p.run.failedOn(func(s subject) bool { return s.Proxy == proxy.Name && !s.concurrent })
	plots[1].failed = p.run.failedOn(func(s subject) bool { return s.Proxy == proxy.Name && s.concurrent })
	return plots
}
