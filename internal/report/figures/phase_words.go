package figures

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/internal/units"
)

// NotObservable stands for a figure that a fault hid.
const NotObservable = "not observable"

const (
	serversDeadline = "DEADLINE_EXCEEDED" // the one cause of a timeout that is no stage

	// MaxRequestsShown is the most that a table lists. Past it, only JSON has each: a request file may hold thousands.
	MaxRequestsShown = 12
	notableLag       = 5 * time.Millisecond
)

// Table has a row for each outcome of each request, with retries in rows of their own.
func (p *Phase) Table() layout.Table {
	t := layout.Table{Columns: slices.Concat(layout.Words("", ""), layout.Figures("count", "share", "p50", "p99", "max"), layout.Words("cause"))}
	add := func(name string, r request) {
		t.Group(name, r.Outcomes.rows())
		t.Group(strings.TrimSpace(name+" retries"), r.Retries.rows())
	}
	if names := p.run.Requests; len(names) > 1 && len(names) <= MaxRequestsShown {
		for _, name := range names {
			add(name, p.Requests[name])
		}
	} else if p.Retries != nil {
		t.Group("first attempts", p.Outcomes.rows())
		t.Group("retries", p.Retries.rows())
	} else {
		add("", request{Outcomes: p.Outcomes})
	}
	return t.Trimmed()
}

func (all outcomes) rows() [][]layout.Cell {
	var rows [][]layout.Cell
	for _, name := range all.seen() {
		o := all[name]
		var p50, p99, longest string
		causes := o.CauseWords()
		if GaveUp(name) && causes != "" && o.Causes[serversDeadline] == 0 {
			causes = "waiting for " + causes
		}
		if o.Latency != nil && !GaveUp(name) {
			p50, p99, longest = o.P50.String(), o.P99.String(), o.Max.String()
		}
		rows = append(rows, append([]layout.Cell{{Text: string(name), Tone: string(name)}},
			layout.Cells(units.Count(o.Count), units.Share(o.Share), p50, p99, longest, causes)...))
		if name != history.Rejected { // whose one event is the error, at the time in the row above
			rows = slices.Concat(rows, o.FirstEvent.rows(string(name)+" first event"), o.Gap.rows(string(name)+" gap"))
		}
	}
	return rows
}

func (w *waits) rows(title string) [][]layout.Cell {
	if w == nil {
		return nil
	}
	return [][]layout.Cell{layout.Cells(title, units.Count(w.Count), "", w.P50.String(), w.P99.String(), w.Max.String(), "")}
}

// Heading is the phase's load and faults.
func (p *Phase) Heading() string {
	if faults := p.FaultWords(); faults != "" {
		return p.Load + ", with " + faults
	}
	return p.Load
}

// FaultWords reads "refuse on stock and TERM to api".
func (p *Phase) FaultWords() string {
	var faults []string
	for _, f := range p.Faults {
		faults = append(faults, f.Text+" on "+f.Proxy)
	}
	for _, s := range p.Signals {
		faults = append(faults, s.Signal+" to "+s.Service)
	}
	return text.List(faults)
}

// Notes has a line for each proxy and gauge, and for whatever else the table cannot show.
func (p *Phase) Notes() []string {
	if !p.Began {
		return []string{"The run ended before this phase."}
	}
	var notes []string
	for _, proxy := range p.run.Proxies {
		notes = append(notes, "proxy "+proxy.Name+": "+p.Proxies[proxy.Name].describe(proxy))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Gauges)) {
		notes = append(notes, "gauge "+name+": "+p.Gauges[name].describe())
	}
	var memory []string
	for _, name := range p.run.Services {
		if peak := p.Memory[name].Max; peak != nil {
			memory = append(memory, name+" "+units.Bytes(int64(*peak)))
		}
	}
	if len(memory) > 0 && len(p.Checks) > 0 {
		notes = append(notes, "peak memory: "+strings.Join(memory, ", "))
	}
	if p.Resent > 0 {
		notes = append(notes, "resent: "+units.Plural(p.Resent, "stream")+" that the server's GOAWAY left unprocessed, with the time lost in these latencies")
	}
	if p.LagP99 != nil && *p.LagP99 > Millis(notableLag) {
		notes = append(notes, fmt.Sprintf("our own lag: requests went out late by %s at p99 and %s at most, which these latencies include", p.LagP99, p.LagMax))
	}
	return notes
}

func (t traffic) describe(proxy history.Proxy) string {
	if !t.Observable {
		return fmt.Sprintf("%ss %s under %s", CallNoun(proxy), NotObservable, t.HiddenBy)
	}
	s := units.Plural(t.Calls, "new "+CallNoun(proxy))
	if proxy.HTTP {
		s = units.Plural(t.Calls, CallNoun(proxy))
	}
	if t.Faulted > 0 {
		s += ", " + units.Count(t.Faulted) + " met a fault"
	}
	if t.Concurrent == 0 {
		return s
	}
	return fmt.Sprintf("%s, at most %s open at once", s, units.Count(int64(t.Concurrent)))
}

// CallNoun is what a proxy counts.
func CallNoun(proxy history.Proxy) string {
	if proxy.HTTP {
		return "call"
	}
	return "connection"
}

func (r readings) describe() string {
	var parts []string
	if r.Max != nil {
		parts = append(parts, "max "+units.Number(*r.Max))
	}
	if r.Last != nil {
		parts = append(parts, "last "+units.Number(*r.Last))
	}
	if len(parts) == 0 {
		parts = append(parts, "no readings")
	}
	if r.Missed > 0 {
		parts = append(parts, fmt.Sprintf("%s failed (%s)", units.Plural(r.Missed, "reading"), r.Cause))
	}
	return strings.Join(parts, ", ")
}
