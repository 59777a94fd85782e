package plots

import (
	"strings"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/units"
)

// A limit is the level that a check held the service to. It has no label if the check sets none.
type limit func(figures.Check) (y float64, label string)

// limits draws each check's limit over the phase that has the check.
func (p plotter) limits(of limit) []chart.Limit {
	var limits []chart.Limit
	for _, phase := range p.run.Phases {
		for _, c := range phase.Checks {
			if y, label := of(c); label != "" && phase.Began {
				limits = append(limits, chart.Limit{From: phase.History.Start.Seconds(), To: phase.History.End.Seconds(), Y: y, Label: label, Colour: Dark})
			}
		}
	}
	return limits
}

// bound is the latency that the queue of a p99_near check allows.
func bound(c figures.Check) (y float64, label string) {
	ms, ok := c.Evidence["bound_ms"]
	if !ok || c.Check != "p99_near" {
		return 0, ""
	}
	return ms / 1000, "C×s bound " + Seconds(ms/1000)
}

// maxHeld is the limit that a queue_bounded check sets on a gauge, or on all the requests held if gauge is "".
func maxHeld(gauge string) limit {
	return func(c figures.Check) (y float64, label string) {
		s := subjectOf(c)
		if s.MaxHeld == nil || s.Gauge != gauge || gauge == "" && s.Request != "" {
			return 0, ""
		}
		return *s.MaxHeld, "max_held " + units.Number(*s.MaxHeld)
	}
}

// rateOfCapacity is the multiple of capacity that a threshold holds a request's rate to, or that of all.
func rateOfCapacity(request string, all []string) limit {
	return func(c figures.Check) (y float64, label string) {
		_, compared := c.Evidence["capacity_rps"]
		if named := strings.HasPrefix(c.Text, "request."); !compared || len(all) > 1 && (named && !strings.HasPrefix(c.Text, "request."+request+".") || !named && request != "") {
			return 0, ""
		}
		return c.Evidence["limit"], units.Number(c.Evidence["limit"]/c.Evidence["capacity_rps"]) + "× capacity"
	}
}

func maxTrials(proxy string) limit {
	return func(c figures.Check) (y float64, label string) {
		s := subjectOf(c)
		if s.MaxTrials == nil || s.Proxy != proxy {
			return 0, ""
		}
		return *s.MaxTrials, "max_trials " + units.Number(*s.MaxTrials)
	}
}

// worstWindows shades, for each threshold with per that did not pass, the window that it names.
func worstWindows(r *figures.Run) (bands []chart.Band) {
	for _, p := range r.Phases {
		for _, c := range p.Checks {
			if length, has := c.Evidence["window_ms"]; has && c.Verdict != assert.Pass {
				from := p.History.Start.Seconds() + c.Evidence["window_from_ms"]/1000
				bands = append(bands, chart.Band{From: from, To: from + length/1000, Fill: worstShade, Note: "worst window"})
			}
		}
	}
	return bands
}

// signalMarks show each signal, and the service's exit and return after it.
func signalMarks(r *figures.Run) (marks []chart.Mark) {
	mark := func(at *figures.Millis, label string) {
		if at != nil {
			marks = append(marks, chart.Mark{X: time.Duration(*at).Seconds(), Label: label, Colour: signalInk})
		}
	}
	for _, p := range r.Phases {
		for _, s := range p.Signals {
			mark(s.At, s.Signal+" "+s.Service)
			if mark(s.Exited, s.Service+" exited"); s.Exited != nil {
				mark(s.Back, s.Service+" restarted")
			} else {
				mark(s.Back, s.Service+" continued")
			}
		}
	}
	return marks
}
