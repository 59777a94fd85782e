package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

const (
	notObservable   = "not observable"
	serversDeadline = "DEADLINE_EXCEEDED" // the one cause of a timeout that is no stage

	// Past this many requests, only JSON lists each: a request file may hold thousands.
	maxRequestsShown = 12
	notableLag       = 5 * time.Millisecond
)

// table is figures as words, for any format to lay out. Its cells are raw text.
type table struct {
	Columns []column
	Rows    [][]cell
}

type column struct {
	Title  string
	Figure bool // aligned to the right
}

type cell struct {
	Text string
	Tone string // an outcome or a verdict, to colour it by
}

func words(titles ...string) []column {
	var columns []column
	for _, title := range titles {
		columns = append(columns, column{Title: title})
	}
	return columns
}

func figures(titles ...string) []column {
	columns := words(titles...)
	for i := range columns {
		columns[i].Figure = true
	}
	return columns
}

func cells(texts ...string) []cell {
	var row []cell
	for _, t := range texts {
		row = append(row, cell{Text: t})
	}
	return row
}

// trimmed drops the columns in which no row has anything.
func (t table) trimmed() table {
	for i := len(t.Columns) - 1; i >= 0; i-- {
		if slices.ContainsFunc(t.Rows, func(row []cell) bool { return row[i].Text != "" }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for j, row := range t.Rows {
			t.Rows[j] = slices.Delete(row, i, i+1)
		}
	}
	return t
}

// group adds rows under a heading, which only the first of them shows.
func (t *table) group(heading string, rows [][]cell) {
	for _, row := range rows {
		t.Rows = append(t.Rows, append(cells(heading), row...))
		heading = ""
	}
}

// table has a row for each outcome of each request, with retries in rows of their own.
func (p *phase) table() table {
	t := table{Columns: slices.Concat(words("", ""), figures("count", "share", "p50", "p99", "max"), words("cause"))}
	add := func(name string, r request) {
		t.group(name, r.Outcomes.rows())
		t.group(strings.TrimSpace(name+" retries"), r.Retries.rows())
	}
	if names := p.run.Requests; len(names) > 1 && len(names) <= maxRequestsShown {
		for _, name := range names {
			add(name, p.Requests[name])
		}
	} else if p.Retries != nil {
		t.group("first attempts", p.Outcomes.rows())
		t.group("retries", p.Retries.rows())
	} else {
		add("", request{Outcomes: p.Outcomes})
	}
	return t.trimmed()
}

func (all outcomes) rows() [][]cell {
	var rows [][]cell
	for _, name := range all.seen() {
		o := all[name]
		var p50, p99, longest string
		causes := o.causes()
		if gaveUp(name) && causes != "" && o.Causes[serversDeadline] == 0 {
			causes = "waiting for " + causes
		}
		if o.latency != nil && !gaveUp(name) {
			p50, p99, longest = o.P50.String(), o.P99.String(), o.Max.String()
		}
		rows = append(rows, append([]cell{{string(name), string(name)}},
			cells(units.Count(o.Count), units.Share(o.Share), p50, p99, longest, causes)...))
		if name != history.Rejected { // whose one event is the error, at the time in the row above
			rows = slices.Concat(rows, o.FirstEvent.rows(string(name)+" first event"), o.Gap.rows(string(name)+" gap"))
		}
	}
	return rows
}

func (w *waits) rows(title string) [][]cell {
	if w == nil {
		return nil
	}
	return [][]cell{cells(title, units.Count(w.Count), "", w.P50.String(), w.P99.String(), w.Max.String(), "")}
}

// heading is the phase's load and faults.
func (p *phase) heading() string {
	if faults := p.faults(); faults != "" {
		return p.Load + ", with " + faults
	}
	return p.Load
}

func (p *phase) faults() string {
	var faults []string
	for _, f := range p.Faults {
		faults = append(faults, f.Text+" on "+f.Proxy)
	}
	for _, s := range p.Signals {
		faults = append(faults, s.Signal+" to "+s.Service)
	}
	return list(faults)
}

// notes has a line for each proxy and gauge, and for whatever else the table cannot show.
func (p *phase) notes() []string {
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
		notes = append(notes, "resent: "+counted(p.Resent, "stream")+" that the server's GOAWAY left unprocessed, with the time lost in these latencies")
	}
	if p.LagP99 != nil && *p.LagP99 > millis(notableLag) {
		notes = append(notes, fmt.Sprintf("our own lag: requests went out late by %s at p99 and %s at most, which these latencies include", p.LagP99, p.LagMax))
	}
	return notes
}

func (t traffic) describe(proxy history.Proxy) string {
	if !t.Observable {
		return fmt.Sprintf("%ss %s under %s", callNoun(proxy), notObservable, t.HiddenBy)
	}
	s := counted(t.Calls, "new "+callNoun(proxy))
	if proxy.HTTP {
		s = counted(t.Calls, callNoun(proxy))
	}
	if t.Faulted > 0 {
		s += ", " + units.Count(t.Faulted) + " met a fault"
	}
	return fmt.Sprintf("%s, at most %s open at once", s, units.Count(int64(t.Concurrent)))
}

func callNoun(proxy history.Proxy) string {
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
		parts = append(parts, fmt.Sprintf("%s failed (%s)", counted(r.Missed, "reading"), r.Cause))
	}
	return strings.Join(parts, ", ")
}
