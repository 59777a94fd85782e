package figures

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// A phase also lists the requests that it did not send, unless the run could have more such entries than this.
const maxIdleRequests = 10_000

// Phase is the figures of one phase.
type Phase struct {
	Name      string              `json:"name"`
	Load      string              `json:"load"`
	Began     bool                `json:"began"`
	Start     Millis              `json:"start_ms"`
	Duration  Millis              `json:"duration_ms"`
	Faults    []fault             `json:"faults,omitempty"`
	Signals   []signal            `json:"signals,omitempty"`
	Scheduled int64               `json:"scheduled"`
	LagP99    *Millis             `json:"lag_p99_ms,omitempty"`
	LagMax    *Millis             `json:"lag_max_ms,omitempty"`
	Resent    int64               `json:"resent,omitempty"`
	InFlight  float64             `json:"peak_in_flight"`
	Outcomes  outcomes            `json:"outcomes"`
	Retries   outcomes            `json:"retries,omitempty"`
	Requests  map[string]request  `json:"requests"`
	Proxies   map[string]traffic  `json:"proxies,omitempty"`
	Gauges    map[string]readings `json:"gauges,omitempty"`
	Memory    map[string]readings `json:"memory,omitempty"`
	Checks    []Check             `json:"checks"`
	Timeline  []moment            `json:"timeline,omitempty"`

	run     *history.Run
	History *history.Phase `json:"-"`
}

type fault struct {
	Proxy string `json:"proxy"`
	Kind  string `json:"kind"`
	Text  string `json:"text"`
}

type request struct {
	Outcomes outcomes `json:"outcomes"`
	Retries  outcomes `json:"retries,omitempty"`
}

// traffic is what a proxy saw. It has no figures when a fault hid the callers.
type traffic struct {
	Observable bool   `json:"observable"`
	HiddenBy   string `json:"hidden_by,omitempty"`
	*calls
}

type calls struct {
	Calls      int64 `json:"calls"`
	Faulted    int64 `json:"faulted"`
	Concurrent int   `json:"concurrent"`
}

// readings is a gauge, or a service's memory. What was not read is left out.
type readings struct {
	Readings int64    `json:"readings"`
	Missed   int64    `json:"missed"`
	Cause    string   `json:"cause,omitempty"`
	Max      *float64 `json:"max,omitempty"`
	Last     *float64 `json:"last,omitempty"`
}

func newPhase(run *history.Run, h *history.Phase, checks []Check) *Phase {
	p := &Phase{
		Name: h.Name, Load: h.Load, Began: h.Began(), Start: Millis(h.Start), Duration: Millis(h.End - h.Start),
		Scheduled: h.Scheduled(), Requests: map[string]request{}, Checks: checks, run: run, History: h,
		Gauges: newReadings(h.Gauges), Memory: newReadings(h.Memory), Signals: newSignals(run, h),
	}
	for _, f := range h.Faults {
		p.Faults = append(p.Faults, fault{f.Proxy, f.Kind, f.Text})
	}
	if h.Lag.Count() > 0 {
		p.LagP99, p.LagMax = new(Millis(h.Lag.Percentile(99))), new(Millis(h.Lag.Max()))
	}
	if held := inFlight(h); len(held) > 0 {
		p.InFlight = Rounded(slices.Max(held))
	}
	whole := newRequest(h.Tallies)
	p.Outcomes, p.Retries = whole.Outcomes, whole.Retries
	p.Resent = p.Outcomes.resent() + p.Retries.resent()
	byRequest := map[string][]*history.Tally{}
	for _, t := range h.Tallies {
		byRequest[t.Request] = append(byRequest[t.Request], t)
	}
	if n := len(run.Requests); n <= MaxRequestsShown || n*len(run.Phases) <= maxIdleRequests {
		idle := newRequest(nil)
		for _, name := range run.Requests {
			p.Requests[name] = idle
		}
	}
	for name, tallies := range byRequest {
		p.Requests[name] = newRequest(tallies)
	}
	if p.Began {
		p.Proxies = map[string]traffic{}
		for _, proxy := range run.Proxies {
			p.Proxies[proxy.Name] = newTraffic(h, proxy.Name)
		}
	}
	return p
}

func newRequest(tallies []*history.Tally) request {
	r := request{Outcomes: NewOutcomes(tallies, false)}
	if retries := NewOutcomes(tallies, true); retries.total() > 0 {
		r.Retries = retries
	}
	return r
}

func newTraffic(h *history.Phase, proxy string) traffic {
	if kind := HiddenBy(h, proxy); kind != "" {
		return traffic{HiddenBy: kind}
	}
	seen := &calls{}
	if t := h.Traffic[proxy]; t != nil {
		seen = &calls{t.Calls, t.Faulted, t.Peak()}
	}
	return traffic{Observable: true, calls: seen}
}

// HiddenBy names the fault that turned a proxy's callers away in the kernel, where it cannot count them.
func HiddenBy(h *history.Phase, proxy string) string {
	for _, f := range h.Faults {
		if f.Proxy == proxy && (f.Kind == "refuse" || f.Kind == "blackhole") {
			return f.Kind
		}
	}
	return ""
}

func newReadings(group map[string]*history.Series) map[string]readings {
	all := map[string]readings{}
	for name, s := range group {
		total := s.Total()
		r := readings{Readings: total.Readings, Missed: s.Missed, Cause: s.Cause, Last: s.Last}
		if total.Readings > 0 {
			r.Max = &total.Max
		}
		all[name] = r
	}
	return all
}

// inFlight is the average number of attempts in flight in each bucket, retries included.
func inFlight(h *history.Phase) []float64 {
	held := make([]float64, h.Buckets())
	for _, t := range h.Tallies {
		for i := range min(len(t.Buckets), len(held)) {
			held[i] += float64(t.Buckets[i].InFlight) / float64(bucketWidth(h, i))
		}
	}
	return held
}

// bucketWidth allows for a last bucket that the end of the phase cut short.
func bucketWidth(h *history.Phase, i int) time.Duration {
	return min(h.Width, h.End-h.Start-time.Duration(i)*h.Width)
}
