package report

import (
	"image/color"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/units"
)

const maxRequestPlots = 4

var (
	palette = map[history.Outcome]color.RGBA{
		history.OK: {0x3a, 0xa8, 0x7c, 0xff}, history.Degraded: {0xe3, 0xb2, 0x3c, 0xff},
		history.Rejected: {0x4a, 0x8f, 0xd6, 0xff}, history.Failed: {0x8a, 0x4f, 0xb8, 0xff},
		history.Refused: {0xd9, 0x7a, 0xb5, 0xff}, history.Reset: {0x9c, 0x6a, 0x3d, 0xff},
		history.Timeout: {0xd6, 0x45, 0x3d, 0xff}, history.Unsent: {0x9a, 0xa3, 0xaf, 0xff},
		history.Abandoned: {0x4f, 0xb3, 0xbf, 0xff},
	}
	dark       = color.RGBA{0x1c, 0x24, 0x30, 0xff}
	slate      = color.RGBA{0x4b, 0x5f, 0x9e, 0xff}
	steel      = color.RGBA{0x86, 0x98, 0xcc, 0xff}
	faultShade = color.NRGBA{0xf5, 0x9e, 0x0b, 0x26}
	phaseShade = color.NRGBA{0x1c, 0x24, 0x30, 0x09}
	worstShade = color.NRGBA{0xd6, 0x45, 0x3d, 0x26}
	stallShade = color.NRGBA{0x1c, 0x24, 0x30, 0x40}

	rateAxis    = chart.Axis{Format: units.Rate}
	countAxis   = chart.Axis{Format: units.Number, Whole: true}
	latencyAxis = chart.Axis{Format: seconds, Log: true}
)

func seconds(s float64) string {
	return units.Duration(time.Duration(math.Round(s * float64(time.Second))))
}

// plot is a chart with its words.
type plot struct {
	title, hint string
	*chart.Chart
	failed bool // a check failed on the gauge or proxy that it shows
}

// plotter draws the charts that share one run's time axis.
type plotter struct {
	run *run
	timeline
}

// plots lists the same charts for each variant of a plan, in the same order.
func (r *run) plots() []plot {
	p, h := plotter{r, newTimeline(r)}, r.history
	if len(p.timeline) == 0 {
		return nil
	}
	var plots []plot
	if len(h.Requests) > 1 && len(h.Requests) <= maxRequestPlots {
		for _, name := range h.Requests {
			plots = append(plots, p.outcomes(name))
		}
	} else {
		plots = append(plots, p.outcomes(""))
	}
	plots = append(plots, p.held(), p.latency())
	for _, name := range h.Gauges {
		plots = append(plots, p.gauge(name))
	}
	for _, proxy := range h.Proxies {
		plots = append(plots, p.traffic(proxy)...)
	}
	return plots
}

// over starts a chart with the phases, faults and stalls shaded.
func (p plotter) over(title, hint string, y chart.Axis) plot {
	c := &chart.Chart{X: chart.Axis{Format: clock, Clock: true}, Y: y, Marks: p.run.signalMarks()}
	for i, phase := range p.run.Phases {
		band := chart.Band{From: phase.history.Start.Seconds(), To: phase.history.End.Seconds(), Label: phase.Name}
		if len(phase.Faults)+len(phase.Signals) > 0 {
			band.Fill, band.Label = faultShade, phase.Name+": "+phase.faults()
		} else if i%2 == 1 {
			band.Fill = phaseShade
		}
		if h := phase.history; !h.Burst && h.End-h.Start-h.Duration > time.Duration(p.run.Duration)/10 && h.Duration > 0 {
			drain := band
			band.To = (h.Start + h.Duration).Seconds()
			drain.From, drain.Label = band.To, "drain"
			c.Bands = append(c.Bands, drain)
		}
		if phase.Began {
			c.Bands = append(c.Bands, band)
		}
	}
	for _, s := range p.run.shadedStalls() {
		c.Bands = append(c.Bands, chart.Band{From: s.From.Seconds(), To: s.To.Seconds(), Fill: stallShade, Note: "we stalled"})
	}
	c.Bands = append(c.Bands, p.run.worstWindows()...)
	return plot{title: title, hint: hint, Chart: c}
}

// clock reads 90 seconds as 1m30s, and 600 as 10m.
func clock(s float64) string {
	switch {
	case s >= 3600 && math.Mod(s, 3600) == 0:
		return units.Number(s/3600) + "h"
	case s >= 60 && math.Mod(s, 60) == 0:
		return units.Number(s/60) + "m"
	}
	return seconds(s)
}

// stack adds an area for each outcome, on top of those before it.
func (p plotter) stack(c *chart.Chart, chosen choice, of height) {
	all := history.Outcomes()
	for i, name := range slices.Backward(all) {
		if !p.run.has(func(t *history.Tally) bool { return chosen(t) && t.Outcome == name }) {
			continue
		}
		under := func(t *history.Tally) bool { return chosen(t) && slices.Contains(all[:i+1], t.Outcome) }
		c.Series = append(c.Series, chart.Series{Name: string(name), Colour: palette[name], Style: chart.Area, Points: p.stairs(of(under))})
	}
}

func (r *run) has(chosen func(*history.Tally) bool) bool {
	return slices.ContainsFunc(r.history.Phases, func(p *history.Phase) bool {
		return slices.ContainsFunc(p.Tallies, func(t *history.Tally) bool { return t.Count > 0 && chosen(t) })
	})
}

func (p plotter) outcomes(request string) plot {
	title := "What came of the load"
	if request != "" {
		title = "What came of " + request
	}
	c := p.over(title, "requests per second, by when they were due", rateAxis)
	every := func(t *history.Tally) bool { return request == "" || t.Request == request }
	first := func(t *history.Tally) bool { return every(t) && !t.Retry }
	p.stack(c.Chart, first, duePerSecond)
	c.Limits = p.limits(rateOfCapacity(request, p.run.history.Requests))
	c.Series = append(c.Series, chart.Series{Name: "offered", Colour: dark, Style: chart.Line, Points: p.stairs(duePerSecond(first))})
	if p.run.has(func(t *history.Tally) bool { return every(t) && t.Retry }) {
		all := func(s step) float64 { return duePerSecond(first)(s) + p.retriesPerSecond(every, s) }
		c.Series = append(c.Series, chart.Series{Name: "with retries", Colour: dark, Style: chart.Dashed, Points: p.stairs(all)})
	}
	return c
}

func (p plotter) held() plot {
	c := p.over("Requests held", "sent and not yet answered, by how they ended", countAxis)
	sent := func(t *history.Tally) bool {
		return t.Outcome != history.Unsent || slices.ContainsFunc(t.Buckets, flew)
	}
	p.stack(c.Chart, sent, meanInFlight)
	c.Limits = p.limits(maxHeld(""))
	return c
}

func flew(b history.Bucket) bool { return b.InFlight > 0 }

// timed lists the outcomes whose latency says something about the service.
func timed() []history.Outcome {
	return slices.DeleteFunc(history.Outcomes(), func(o history.Outcome) bool { return gaveUp(o) || o == history.Unsent })
}

// timeoutsMet lists the timeouts that some request ran into, the shortest first.
func (r *run) timeoutsMet() []time.Duration {
	var limits []time.Duration
	for _, p := range r.history.Phases {
		for _, t := range p.Tallies {
			if t.Outcome == history.Timeout && t.Count > 0 {
				limits = append(limits, r.history.TimeoutOf(t.Request))
			}
		}
	}
	slices.Sort(limits)
	return slices.Compact(limits)
}

func (p plotter) latency() plot {
	c := p.over("Latency", "p99 solid, p50 dashed, by when they were due", latencyAxis)
	for _, name := range timed() {
		chosen := func(t *history.Tally) bool { return t.Outcome == name && !t.Retry }
		if !p.run.has(chosen) {
			continue
		}
		at := func(percentile float64) []chart.Point {
			return p.line(func(s step) float64 {
				var h history.Histogram
				s.each(chosen, func(b *history.Bucket) { h.Merge(b.Latency) })
				if h.Count() == 0 {
					return missing
				}
				return h.Percentile(percentile).Seconds()
			})
		}
		c.Series = append(c.Series,
			chart.Series{Colour: palette[name], Style: chart.Dashed, Points: at(50)},
			chart.Series{Name: string(name), Colour: palette[name], Style: chart.Line, Points: at(99)})
	}
	if timedOut := func(t *history.Tally) bool { return t.Outcome == history.Timeout }; p.run.has(timedOut) {
		// Without this, the chart would be empty where things were worst.
		limits := p.run.timeoutsMet()
		c.Series = append(c.Series, chart.Series{Name: "timeout", Colour: palette[history.Timeout], Style: chart.Thick, Points: p.stairs(func(s step) float64 {
			for _, limit := range slices.Backward(limits) {
				met := func(t *history.Tally) bool {
					return timedOut(t) && !t.Retry && p.run.history.TimeoutOf(t.Request) == limit
				}
				if duePerSecond(met)(s) > 0 {
					return limit.Seconds()
				}
			}
			return missing
		})})
		for _, limit := range limits {
			c.Limits = append(c.Limits, chart.Limit{
				To: time.Duration(p.run.Duration).Seconds(), Y: limit.Seconds(),
				Label: "our timeout " + units.Duration(limit), Colour: palette[history.Timeout],
			})
		}
	}
	c.Limits = append(c.Limits, p.limits(bound)...)
	return c
}
