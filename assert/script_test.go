package assert_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

const (
	ms      = time.Millisecond
	timeout = 2 * time.Second
	forever = time.Hour
)

// act is one phase of a literal history: what becomes of each request is written out, not simulated.
type act struct {
	name   string
	rate   int           // default 100/s
	length time.Duration // default 3s
	fault  string        // on the proxy db, or "target:KIND"
	share  float64       // default 1
	path   string        // of the fault
	each   func(i int, at time.Duration) fate
	gauge  func(at time.Duration) float64 // negative for a reading that fails
}

type fate struct {
	request string          // default work
	outcome history.Outcome // default ok
	cause   string
	lag     time.Duration
	took    time.Duration
	calls   []call
	noID    bool

	ownDeadline bool
}

type call struct {
	after, took time.Duration
	hung        bool
	spared      bool // by the fault
	own         bool // it carries no id
	path        string
}

func always(f fate) func(int, time.Duration) fate { return func(int, time.Duration) fate { return f } }

func noID(f fate) fate { f.noID = true; return f }

// failing is a phase in which every call to db fails.
func failing(each func(int, time.Duration) fate) []act { return []act{{fault: "status", each: each}} }

// every gives one fate to each n-th request, and another to the rest.
func every(n int, nth, rest fate) func(int, time.Duration) fate {
	return func(i int, _ time.Duration) fate {
		if i%n == 0 {
			return nth
		}
		return rest
	}
}

// until gives one fate to the requests due before a time, and another to the rest.
func until(d time.Duration, before, after fate) func(int, time.Duration) fate {
	return func(_ int, at time.Duration) fate {
		if at < d {
			return before
		}
		return after
	}
}

// slots gives a fate to requests while fewer than n have it, and rejects the rest.
func slots(n int, admitted func(int, time.Duration) fate) func(int, time.Duration) fate {
	var ends []time.Duration
	return func(i int, at time.Duration) fate {
		if ends = slices.DeleteFunc(ends, func(end time.Duration) bool { return end < at || i == 0 }); len(ends) >= n {
			return rejected
		}
		f := admitted(i, at)
		ends = append(ends, at+f.took)
		return f
	}
}

var (
	healthy  = fate{took: 5 * ms, calls: []call{{after: ms, took: 3 * ms}}}
	rejected = fate{outcome: history.Rejected, cause: "503", took: ms}
	timedOut = fate{outcome: history.Timeout, cause: "response", took: timeout}
	fallback = fate{outcome: history.Degraded, took: ms}
	calm     = act{name: "calm", each: always(healthy)}
)

func play(acts ...act) *history.Run {
	run := &history.Run{
		Plan: "script", Timeout: timeout, MaxInFlight: 50, Requests: []string{"work"}, Gauges: []string{"waiting"}, Services: []string{"api"},
		Proxies: []history.Proxy{{Name: "db", HTTP: true, Correlate: "X-Id"}, {Name: "cache"}, {Name: history.Target}},
	}
	recorder := history.NewRecorder(run)
	db, target := recorder.Proxy("db"), recorder.Proxy(history.Target)
	type event struct {
		at  time.Duration
		run func(time.Time)
	}
	var events []event
	on := func(at time.Duration, run func(time.Time)) { events = append(events, event{at, run}) }
	origin := time.Unix(1e9, 0)
	var start, end time.Duration
	var inFlight int
	for index, a := range acts {
		length, rate := cmp.Or(a.length, 3*time.Second), cmp.Or(a.rate, 100)
		phase := &history.Phase{Name: cmp.Or(a.name, "test"), Duration: length, Drain: index == len(acts)-1}
		if kind, onTarget := strings.CutPrefix(a.fault, "target:"); onTarget {
			phase.Faults = []history.Fault{{Proxy: history.Target, Kind: kind, Text: kind, Share: 1}}
		} else if kind != "" {
			phase.Faults = []history.Fault{{Proxy: "db", Kind: kind, Text: kind, Share: cmp.Or(a.share, 1), Path: a.path}}
		}
		run.Phases = append(run.Phases, phase)
		on(start, func(now time.Time) { recorder.Begin(now); target.Bytes(1) })
		for at := time.Duration(0); a.gauge != nil && at < length; at += 100 * ms {
			reading := history.Reading{Value: a.gauge(at)}
			if reading.Value < 0 {
				reading.Cause = "timeout"
			}
			on(start+at+50*ms, func(now time.Time) { reading.At = now; recorder.Gauge("waiting", reading) })
		}
		for i := range int(length.Seconds() * float64(rate)) {
			at := time.Duration(i) * time.Second / time.Duration(rate)
			f, due := a.each(i, at), start+at
			sent := due + f.lag
			sample := history.Sample{Phase: index, Request: cmp.Or(f.request, "work"), Outcome: cmp.Or(f.outcome, history.OK), Cause: f.cause, Due: origin.Add(due), OwnDeadline: f.ownDeadline}
			if !slices.Contains(run.Requests, sample.Request) {
				run.Requests = append(run.Requests, sample.Request)
			}
			if !f.noID {
				sample.ID = strconv.Itoa(index) + "-" + strconv.Itoa(i)
			}
			if f.outcome != history.Unsent {
				sample.Sent = origin.Add(sent)
			}
			on(sent, func(time.Time) { sample.Met = inFlight; inFlight++ })
			on(sent+f.took, func(now time.Time) { sample.End = now; inFlight--; recorder.Request(sample) })
			end = max(end, sent+f.took, start+length)
			for _, c := range f.calls {
				var open *history.Call
				on(sent+c.after, func(now time.Time) {
					id := sample.ID
					if c.own {
						id = ""
					}
					if open = db.CallTo(now, id, c.path); a.fault != "" && !c.spared {
						open.Faulted()
					}
					if c.hung {
						open.Hung(now)
					}
				})
				on(sent+c.after+c.took, func(now time.Time) { open.End(now) })
			}
		}
		start += length
	}
	on(end+1, func(now time.Time) { recorder.Finish(now) })
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for _, e := range events {
		e.run(origin.Add(e.at))
	}
	return run
}

// expect judges one check in the last phase of the last run. The text is looked for in the message and the advice.
func expect(t *testing.T, check string, verdict assert.Verdict, text string, runs ...*history.Run) assert.Result {
	t.Helper()
	run := runs[len(runs)-1]
	last := len(run.Phases) - 1
	run.Phases[last].Checks = []string{check}
	if problems := assert.Validate(runs); len(problems) > 0 {
		t.Fatalf("%s: %v", check, problems[0].Err)
	}
	r := assert.Judge(runs)[len(runs)-1].Phases[last][0]
	if r.Verdict != verdict || !strings.Contains(r.Message+"\n"+r.Advice, text) {
		t.Errorf("%s\n got %s: %s\n     %s\nwant %s: …%s…", check, r.Verdict, r.Message, r.Advice, verdict, text)
	}
	if (r.Verdict == assert.Pass) != (r.Advice == "") {
		t.Errorf("%s: %s with the advice %q", check, r.Verdict, r.Advice)
	}
	return r
}

// story is a literal history with the verdict that it must get.
type story struct {
	name    string
	check   string
	verdict assert.Verdict
	text    string
	acts    []act
}

func tell(t *testing.T, stories ...story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) { expect(t, s.check, s.verdict, s.text, play(s.acts...)) })
	}
}

const (
	pass   = assert.Pass
	fail   = assert.Fail
	unsure = assert.Inconclusive
)
