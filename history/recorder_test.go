package history_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

const ms = time.Millisecond

var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at(d time.Duration) time.Time { return origin.Add(d) }

func begun(phases ...string) *history.Recorder {
	run := &history.Run{Plan: "test", Timeout: time.Second, Requests: []string{"a", "b"}, Gauges: []string{"g"}}
	for _, name := range phases {
		run.Phases = append(run.Phases, &history.Phase{Name: name})
	}
	r := history.NewRecorder(run)
	r.Begin(origin)
	return r
}

func answered(due, took time.Duration) history.Sample {
	return history.Sample{Request: "a", Outcome: history.OK, Due: at(due), Sent: at(due), End: at(due + took)}
}

func inFlight(t *history.Tally) (each []time.Duration) {
	for _, b := range t.Buckets {
		each = append(each, b.InFlight)
	}
	return each
}

func TestARequestCountsWhereItWasDueAndIsInFlightThroughout(t *testing.T) {
	r := begun("first", "second")
	r.Begin(at(200 * ms))
	r.Request(answered(150*ms, 180*ms))
	run := r.Finish(at(500 * ms))
	first, second := run.Phases[0].Tally("", history.OK), run.Phases[1].Tally("", history.OK)
	if first.Count != 1 || second.Count != 0 || first.Buckets[1].Count != 1 || second.Buckets[1].Done != 1 {
		t.Errorf("first %+v\nsecond %+v", first, second)
	}
	if !slices.Equal(inFlight(first), []time.Duration{0, 50 * ms}) || !slices.Equal(inFlight(second), []time.Duration{100 * ms, 30 * ms, 0}) {
		t.Errorf("in flight %v, then %v", inFlight(first), inFlight(second))
	}
}

func TestOurLatenessIsKeptApart(t *testing.T) {
	r := begun("only")
	r.Stall(at(100*ms), at(200*ms))
	r.Request(history.Sample{Outcome: history.OK, Due: at(0), Sent: at(ms), End: at(201 * ms), Stalled: 100 * ms})
	r.Request(history.Sample{Outcome: history.Rejected, Due: at(300 * ms), Sent: at(300 * ms), End: at(301 * ms)})
	r.Request(history.Sample{Outcome: history.Rejected, Due: at(700 * ms), Sent: at(700 * ms), End: at(701 * ms)})
	r.Request(history.Sample{Outcome: history.Unsent, Due: at(0), Cause: "ports"})
	p := r.Finish(at(time.Second)).Phases[0]
	ok := p.Tally("", history.OK)
	if ok.Latency.Max().Round(ms) != 201*ms || ok.Net.Max().Round(ms) != 100*ms || ok.Disturbed != 0 {
		t.Errorf("latency %v, net %v, disturbed %d", ok.Latency.Max(), ok.Net.Max(), ok.Disturbed)
	}
	if got := p.Tally("", history.Rejected).Disturbed; got != 1 {
		t.Errorf("%d in the wake of the stall, want 1", got)
	}
	if p.Scheduled() != 4 || p.Tally("").Latency.Count() != 3 {
		t.Errorf("scheduled %d, with %d latencies", p.Scheduled(), p.Tally("").Latency.Count())
	}
}

func TestALongRunKeepsItsTotalsInBoundedSpace(t *testing.T) {
	size := func(length time.Duration) int {
		random, r := rand.New(rand.NewPCG(1, 1)), begun("only")
		var total time.Duration
		const n = 20_000
		for i := range n {
			took := time.Duration(random.Int64N(int64(50 * ms)))
			total += took
			r.Request(answered(length/n*time.Duration(i), took))
		}
		run := r.Finish(at(length + time.Second))
		var count, done int64
		for _, b := range run.Phases[0].Tally("a").Buckets {
			count, done, total = count+b.Count, done+b.Done, total-b.InFlight
		}
		if count != n || done != n || total != 0 {
			t.Errorf("over %v: %d due, %d done, %v of time in flight lost", length, count, done, total)
		}
		var file bytes.Buffer
		if err := history.Write(&file, []*history.Run{run}); err != nil {
			t.Fatal(err)
		}
		return file.Len()
	}
	if minute, weeks := size(55*time.Second), size(500*time.Hour); weeks > minute*3/2 {
		t.Errorf("%d bytes for a minute and %d for 500h", minute, weeks)
	}
}

func TestPercentilesNeverReadLow(t *testing.T) {
	var h history.Histogram
	for range 147 {
		h.Record(ms)
	}
	h.Record(time.Second)
	h.Record(1000 * time.Hour)
	if h.Percentile(99).Round(ms) != time.Second || h.Over(ms) != 2 || h.Count() != 149 || h.Max() < 23*time.Hour {
		t.Errorf("p99 %v, %d over 1ms, max %v of %d", h.Percentile(99), h.Over(ms), h.Max(), h.Count())
	}
}

func TestProxyTraffic(t *testing.T) {
	r := begun("first", "second")
	db := r.Proxy("db")
	stuck, left := db.Call(at(10*ms), "x"), db.Call(at(20*ms), "x")
	stuck.Hung(at(10 * ms))
	left.Hung(at(20 * ms))
	db.Call(at(30*ms), "y").End(at(31 * ms))
	r.Begin(at(100 * ms))
	left.End(at(220 * ms))
	run := r.Finish(at(410 * ms))
	stuck.End(at(500 * ms))

	first, second := run.Phases[0].Traffic["db"], run.Phases[1].Traffic["db"]
	if first.Calls != 3 || first.Peak() != 3 || first.Lasting != 2 || len(first.Traces) != 2 || first.Traces[0].Calls != 2 {
		t.Errorf("first %+v", first)
	}
	if first.Abandoned.Count() != 1 || first.Abandoned.Max().Round(ms) != 200*ms || first.Stuck.Max().Round(ms) != 400*ms {
		t.Errorf("abandoned after %v, stuck for %v", first.Abandoned.Max(), first.Stuck.Max())
	}
	if want := []history.TrafficBucket{{Peak: 2, Open: 200 * ms}, {Peak: 2, Open: 120 * ms}, {Peak: 1, Open: 100 * ms}, {Peak: 1, Open: 10 * ms}}; !slices.Equal(second.Buckets, want) {
		t.Errorf("second %+v", second.Buckets)
	}
}

func TestAFailedReadingIsMissing(t *testing.T) {
	r := begun("first", "second", "third")
	r.Gauge("g", history.Reading{At: at(0), Value: -4})
	r.Begin(at(100 * ms))
	r.Gauge("g", history.Reading{At: at(150 * ms), Cause: "timeout"})
	r.Begin(at(200 * ms))
	phases := r.Finish(at(300 * ms)).Phases
	first, second, third := phases[0].Gauges["g"], phases[1].Gauges["g"], phases[2].Gauges["g"]
	if first.Total().Max != -4 || *second.Before != -4 || second.Last != nil || second.Missed != 1 || third.Before != nil {
		t.Errorf("%+v\n%+v\n%+v", first, second, third)
	}
}

func TestASignalKnowsWhichStreamsHadBegun(t *testing.T) {
	origin := time.Unix(1e9, 0)
	run := &history.Run{Phases: []*history.Phase{{Name: "deploy"}}, Signals: []history.Signal{{Service: "api", Name: "TERM"}}}
	r := history.NewRecorder(run)
	r.Begin(origin)
	r.Signal(0, origin.Add(time.Second))
	for _, first := range []time.Duration{time.Second / 2, 2 * time.Second} {
		events := new(history.Events)
		events.First.Record(first, first)
		r.Request(history.Sample{Outcome: history.Rejected, Due: origin, Sent: origin, End: origin.Add(2 * time.Second), Events: events})
	}
	if caught := r.Finish(origin.Add(3 * time.Second)).Signals[0].Caught[history.Rejected]; len(caught) != 2 || !caught[0].Begun || caught[1].Begun {
		t.Errorf("%+v", caught)
	}
}
