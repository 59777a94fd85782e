package figures

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/units"
)

// Two runs of one service differ by about this much, so less is not listed.
const (
	changedShare   = 0.01
	changedRatio   = 1.1
	changedLatency = Millis(time.Millisecond)
)

const absent = "absent"

// Against is what changed since an older report.
type Against struct {
	Changes []Change `json:"changes"`
}

// Change is one figure or verdict that moved.
type Change struct {
	Plan    string `json:"plan"`
	Variant string `json:"variant,omitempty"`
	Phase   string `json:"phase,omitempty"`
	What    string `json:"what"`
	Before  string `json:"before"`
	Now     string `json:"now"`
	By      string `json:"by,omitempty"`
}

// Since lists what changed from old to runs, which are paired by plan and variant, and their phases by name.
func Since(old, runs []*Run) *Against {
	a := &Against{Changes: []Change{}}
	pairRuns(old, runs, func(before, now *Run) {
		switch {
		case before == nil:
			a.note(now, "")("run", absent, string(now.Verdict), "")
		case now == nil:
			a.note(before, "")("run", string(before.Verdict), absent, "")
		default:
			a.runs(before, now)
		}
	})
	return a
}

func pairRuns(old, runs []*Run, visit func(before, now *Run)) {
	// A plan that was renamed between two lone runs is still the pair that was meant.
	lone := len(runs) == 1 && len(old) == 1
	pairUp(old, runs, func(a, b *Run) bool { return lone || a.Plan == b.Plan && a.Variant == b.Variant }, visit)
}

// pairUp visits each of now with its match or the zero value, and then whatever only before has.
func pairUp[T any](before, now []T, same func(a, b T) bool, visit func(before, now T)) {
	var nothing T
	left := slices.Clone(before)
	for _, n := range now {
		if at := slices.IndexFunc(left, func(b T) bool { return same(b, n) }); at >= 0 {
			visit(left[at], n)
			left = slices.Delete(left, at, at+1)
		} else {
			visit(nothing, n)
		}
	}
	for _, b := range left {
		visit(b, nothing)
	}
}

// noter records a figure of one phase, unless it reads the same on both sides.
type noter func(what, before, now, by string)

func (a *Against) note(r *Run, phase string) noter {
	return func(what, before, now, by string) {
		if before != now {
			a.Changes = append(a.Changes, Change{r.Plan, r.Variant, phase, what, before, now, by})
		}
	}
}

func (a *Against) runs(before, now *Run) {
	note := a.note(now, "")
	note("verdict", string(before.Verdict), string(now.Verdict), "")
	note("timeout", before.timeouts(), now.timeouts(), "")
	note.checks(before.Checks, now.Checks)
	if before.Probe != nil && now.Probe != nil {
		note.probes(before.Probe, now.Probe) // their steps were chosen as they went, so they do not pair
		return
	}
	rates := assert.Drops(before.History, now.History, 1)
	note.rates(rates.Run)
	pairUp(before.Phases, now.Phases, func(a, b *Phase) bool { return a.Name == b.Name }, func(b, n *Phase) {
		switch {
		case b == nil:
			a.note(now, n.Name)("load", absent, n.Heading(), "")
		case n == nil:
			a.note(now, b.Name)("load", b.Heading(), absent, "")
		default:
			a.note(now, n.Name).phases(b, n, rates.Phases[slices.Index(now.Phases, n)])
		}
	})
}

func (note noter) phases(before, now *Phase, goodput []assert.Result) {
	note("load", before.Heading(), now.Heading(), "")
	note.checks(before.Checks, now.Checks)
	note.rates(goodput)
	if before.Scheduled == 0 || now.Scheduled == 0 {
		note("scheduled", units.Count(before.Scheduled), units.Count(now.Scheduled), "")
		return
	}
	if names := now.run.Requests; len(names) > 1 && len(names) <= MaxRequestsShown && slices.Equal(names, before.run.Requests) {
		for _, name := range names {
			note.outcomes("request."+name+".", before.Requests[name].Outcomes, now.Requests[name].Outcomes)
		}
	} else {
		note.outcomes("", before.Outcomes, now.Outcomes)
	}
	note.number("retried.count", float64(before.Retries.total()), float64(now.Retries.total()))
	note.number("peak in flight", before.InFlight, now.InFlight)
	for _, proxy := range now.run.Proxies {
		if b, n := before.Proxies[proxy.Name], now.Proxies[proxy.Name]; b.Observable && n.Observable {
			note.number("proxy."+proxy.Name+".calls", float64(b.Calls), float64(n.Calls))
		}
	}
	for _, name := range now.run.Gauges {
		if b, n := before.Gauges[name].Max, now.Gauges[name].Max; b != nil && n != nil {
			note.number("gauge."+name+".max", *b, *n)
		}
	}
}

func (note noter) checks(before, now []Check) {
	byName(note, before, now, func(c Check) (name, value string) { return c.Text, string(c.Verdict) })
}

// byName notes each value that changed, came or went.
func byName[T any](note noter, before, now []T, read func(T) (name, value string)) {
	type named struct{ name, value string }
	all := func(list []T) (found []named) {
		for _, item := range list {
			name, value := read(item)
			found = append(found, named{name, value})
		}
		return found
	}
	pairUp(all(before), all(now), func(a, b named) bool { return a.name == b.name }, func(b, n named) {
		note(cmp.Or(n.name, b.name), cmp.Or(b.value, absent), cmp.Or(n.value, absent), "")
	})
}

func (note noter) outcomes(prefix string, before, now outcomes) {
	for _, name := range history.Outcomes() {
		b, n, metric := before[name], now[name], prefix+string(name)
		if d := n.Share - b.Share; math.Abs(d) >= changedShare || (b.Count == 0) != (n.Count == 0) {
			note(metric+".share", units.Share(b.Share), units.Share(n.Share), fmt.Sprintf("%+.1f points", d*100))
		}
		if b.Latency != nil && n.Latency != nil && !GaveUp(name) {
			note.latency(metric+".p50", b.P50, n.P50)
			note.latency(metric+".p99", b.P99, n.P99)
		}
		note.waits(metric+".first_event", b.FirstEvent, n.FirstEvent)
		note.waits(metric+".gap", b.Gap, n.Gap)
	}
}

func (note noter) waits(metric string, before, now *waits) {
	if before != nil && now != nil {
		note.latency(metric+".p50", before.P50, now.P50)
		note.latency(metric+".p99", before.P99, now.P99)
	}
}

func (note noter) latency(what string, before, now Millis) {
	if by, ok := ratio(float64(before), float64(now), float64(changedLatency)); ok {
		note(what, before.String(), now.String(), by)
	}
}

func (note noter) number(what string, before, now float64) {
	if by, ok := ratio(before, now, 1); ok {
		note(what, units.Number(before), units.Number(now), by)
	}
}

// ratio reads "×2.5", and says whether the change is worth listing.
func ratio(before, now, least float64) (by string, changed bool) {
	if before > 0 && now > 0 {
		by = "×" + units.Number(now/before)
	}
	gap := math.Abs(now - before)
	return by, gap >= least && gap >= (changedRatio-1)*min(math.Abs(before), math.Abs(now))
}

// Table names a run or a phase only where it begins.
func (a *Against) Table() layout.Table {
	t := layout.Table{Columns: slices.Concat(layout.Words("run", "phase", ""), layout.Figures("before", "now", "change"))}
	several := slices.ContainsFunc(a.Changes, func(c Change) bool { return c.Plan != a.Changes[0].Plan || c.Variant != a.Changes[0].Variant })
	var last Change
	for _, c := range a.Changes {
		var title, phase string
		newRun := c.Plan != last.Plan || c.Variant != last.Variant
		if newRun && (several || c.What == "run") {
			title = (&Run{Plan: c.Plan, Variant: c.Variant}).Title()
		}
		if newRun || c.Phase != last.Phase {
			phase = c.Phase
		}
		t.Rows = append(t.Rows, append(layout.Cells(title, phase, c.What), layout.Cell{Text: c.Before, Tone: layout.ToneOf(c.Before)}, layout.Cell{Text: c.Now, Tone: layout.ToneOf(c.Now)}, layout.Cell{Text: c.By}))
		last = c
	}
	return t.Trimmed()
}
