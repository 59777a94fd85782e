// Package plots chooses the charts of a run, and draws them for the page.
package plots

import (
	"image/color"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/units"
)

const maxRequestPlots = 4

// The colours and axes that charts share.
var (
	Palette = map[history.Outcome]color.RGBA{
		history.OK: {0x3a, 0xa8, 0x7c, 0xff}, history.Degraded: {0xe3, 0xb2, 0x3c, 0xff},
		history.Rejected: {0x4a, 0x8f, 0xd6, 0xff}, history.Failed: {0x8a, 0x4f, 0xb8, 0xff},
		history.Refused: {0xd9, 0x7a, 0xb5, 0xff}, history.Reset: {0x9c, 0x6a, 0x3d, 0xff},
		history.Timeout: {0xd6, 0x45, 0x3d, 0xff}, history.Unsent: {0x9a, 0xa3, 0xaf, 0xff},
		history.Abandoned: {0x4f, 0xb3, 0xbf, 0xff},
	}
	signalInk  = color.RGBA{0xb4, 0x53, 0x09, 0xff}
	Dark       = color.RGBA{0x1c, 0x24, 0x30, 0xff}
	Slate      = color.RGBA{0x4b, 0x5f, 0x9e, 0xff}
	Steel      = color.RGBA{0x86, 0x98, 0xcc, 0xff}
	FaultShade = color.NRGBA{0xf5, 0x9e, 0x0b, 0x26}
	PhaseShade = color.NRGBA{0x1c, 0x24, 0x30, 0x09}
	worstShade = color.NRGBA{0xd6, 0x45, 0x3d, 0x26}
	stallShade = color.NRGBA{0x1c, 0x24, 0x30, 0x40}

	RateAxis    = chart.Axis{Format: units.Rate}
	countAxis   = chart.Axis{Format: units.Number, Whole: true}
	LatencyAxis = chart.Axis{Format: Seconds, Log: true}
)

// Seconds labels an axis of time.
func Seconds(s float64) string {
	return units.Duration(time.Duration(math.Round(s * float64(time.Second))))
}

// Plot is a chart with its words.
type Plot struct {
	Title, Hint string
	*chart.Chart
	failed bool // a check failed on the gauge or proxy that it shows
}

// plotter draws the charts that share one run's time axis.
type plotter struct {
	run *figures.Run
	figures.Timeline
}

// OfRun lists the same charts for each run of a group, in the same order. A request that none of them sent has no chart.
func OfRun(r *figures.Run, group []*figures.Run) []Plot {
	p, h := plotter{r, figures.NewTimeline(r)}, r.History
	if len(p.Timeline) == 0 {
		return nil
	}
	var plots []Plot
	if len(h.Requests) > 1 && len(h.Requests) <= maxRequestPlots {
		for _, name := range h.Requests {
			sent := func(r *figures.Run) bool { return has(r, func(t *history.Tally) bool { return t.Request == name }) }
			if slices.ContainsFunc(group, sent) {
				plots = append(plots, p.outcomes(name))
			}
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
func (p plotter) over(title, hint string, y chart.Axis) Plot {
	c := &chart.Chart{X: chart.Axis{Format: clock, Clock: true}, Y: y, Marks: signalMarks(p.run)}
	for i, phase := range p.run.Phases {
		band := chart.Band{From: phase.History.Start.Seconds(), To: phase.History.End.Seconds(), Label: phase.Name}
		if len(phase.Faults)+len(phase.Signals) > 0 {
			band.Fill, band.Label = FaultShade, phase.Name+": "+phase.FaultWords()
		} else if i%2 == 1 {
			band.Fill = PhaseShade
		}
		if h := phase.History; !h.Burst && h.End-h.Start-h.Duration > time.Duration(p.run.Duration)/10 && h.Duration > 0 {
			drain := band
			band.To = (h.Start + h.Duration).Seconds()
			drain.From, drain.Label = band.To, "drain"
			c.Bands = append(c.Bands, drain)
		}
		if phase.Began {
			c.Bands = append(c.Bands, band)
		}
	}
	for _, s := range p.run.ShadedStalls() {
		c.Bands = append(c.Bands, chart.Band{From: s.From.Seconds(), To: s.To.Seconds(), Fill: stallShade, Note: "we stalled"})
	}
	c.Bands = append(c.Bands, worstWindows(p.run)...)
	return Plot{Title: title, Hint: hint, Chart: c}
}

// clock reads 90 seconds as 1m30s, and 600 as 10m.
func clock(s float64) string {
	switch {
	case s >= 3600 && math.Mod(s, 3600) == 0:
		return units.Number(s/3600) + "h"
	case s >= 60 && math.Mod(s, 60) == 0:
		return units.Number(s/60) + "m"
	}
	return Seconds(s)
}

// stack adds an area for each outcome, on top of those before it.
func (p plotter) stack(c *chart.Chart, chosen figures.Choice, of func(figures.Choice) func(figures.Step) float64) {
	all := history.Outcomes()
	for i, name := range slices.Backward(all) {
		if !has(p.run, func(t *history.Tally) bool { return chosen(t) && t.Outcome == name }) {
			continue
		}
		under := func(t *history.Tally) bool { return chosen(t) && slices.Contains(all[:i+1], t.Outcome) }
		c.Series = append(c.Series, chart.Series{Name: string(name), Colour: Palette[name], Style: chart.Area, Points: p.stairs(of(under))})
	}
}

func has(r *figures.Run, chosen func(*history.Tally) bool) bool {
	return slices.ContainsFunc(r.History.Phases, func(p *history.Phase) bool {
		return slices.ContainsFunc(p.Tallies, func(t *history.Tally) bool { return t.Count > 0 && chosen(t) })
	})
}

func (p plotter) outcomes(request string) Plot {
	title := "What came of the load"
	if request != "" {
		title = "What came of " + request
	}
	c := p.over(title, "requests per second, by when they were due", RateAxis)
	every := func(t *history.Tally) bool { return request == "" || t.Request == request }
	first := func(t *history.Tally) bool { return every(t) && !t.Retry }
	p.stack(c.Chart, first, figures.DuePerSecond)
	c.Limits = p.limits(rateOfCapacity(request, p.run.History.Requests))
	c.Series = append(c.Series, chart.Series{Name: "offered", Colour: Dark, Style: chart.Line, Points: p.stairs(figures.DuePerSecond(first))})
	if has(p.run, func(t *history.Tally) bool { return every(t) && t.Retry }) {
		all := func(s figures.Step) float64 { return figures.DuePerSecond(first)(s) + p.retriesPerSecond(every, s) }
		c.Series = append(c.Series, chart.Series{Name: "with retries", Colour: Dark, Style: chart.Dashed, Points: p.stairs(all)})
	}
	return c
}

func (p plotter) held() Plot {
	c := p.over("Requests held", "sent and not yet answered, by how they ended", countAxis)
	sent := func(t *history.Tally) bool {
		return t.Outcome != history.Unsent || slices.ContainsFunc(t.Buckets, flew)
	}
	p.stack(c.Chart, sent, figures.MeanInFlight)
	c.Limits = p.limits(maxHeld(""))
	return c
}

func flew(b history.Bucket) bool { return b.InFlight > 0 }

// timed lists the outcomes whose latency says something about the service.
func timed() []history.Outcome {
	return slices.DeleteFunc(history.Outcomes(), func(o history.Outcome) bool { return figures.GaveUp(o) || o == history.Unsent })
}

// timeoutsMet lists the timeouts that some request ran into, the shortest first.
func timeoutsMet(r *figures.Run) []time.Duration {
	var limits []time.Duration
	for _, p := range r.History.Phases {
		for _, t := range p.Tallies {
			if t.Outcome == history.Timeout && t.Count > 0 {
				limits = append(limits, r.History.TimeoutOf(t.Request))
			}
		}
	}
	slices.Sort(limits)
	return slices.Compact(limits)
}

func (p plotter) latency() Plot {
	c := p.over("Latency", "p99 solid, p50 dashed, by when they were due", LatencyAxis)
	for _, name := range timed() {
		chosen := func(t *history.Tally) bool { return t.Outcome == name && !t.Retry }
		if !has(p.run, chosen) {
			continue
		}
		at := func(percentile float64) []chart.Point {
			return p.line(func(s figures.Step) float64 {
				var h history.Histogram
				s.Each(chosen, func(b *history.Bucket) { h.Merge(b.Latency) })
				if h.Count() == 0 {
					return missing
				}
				return h.Percentile(percentile).Seconds()
			})
		}
		c.Series = append(c.Series,
			chart.Series{Colour: Palette[name], Style: chart.Dashed, Points: at(50)},
			chart.Series{Name: string(name), Colour: Palette[name], Style: chart.Line, Points: at(99)})
	}
	if timedOut := func(t *history.Tally) bool { return t.Outcome == history.Timeout }; has(p.run, timedOut) {
		// Without this, the chart would be empty where things were worst.
		limits := timeoutsMet(p.run)
		c.Series = append(c.Series, chart.Series{Name: "timeout", Colour: Palette[history.Timeout], Style: chart.Thick, Points: p.stairs(func(s figures.Step) float64 {
			for _, limit := range slices.Backward(limits) {
				met := func(t *history.Tally) bool {
					return timedOut(t) && !t.Retry && p.run.History.TimeoutOf(t.Request) == limit
				}
				if figures.DuePerSecond(met)(s) > 0 {
					return limit.Seconds()
				}
			}
			return missing
		})})
		for _, limit := range limits {
			c.Limits = append(c.Limits, chart.Limit{
				To: time.Duration(p.run.Duration).Seconds(), Y: limit.Seconds(),
				Label: "our timeout " + units.Duration(limit), Colour: Palette[history.Timeout],
			})
		}
	}
	c.Limits = append(c.Limits, p.limits(bound)...)
	return c
}
