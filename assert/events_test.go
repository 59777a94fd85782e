package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

// streaming has 300 replies whose first event comes after 200ms, and the next two 20ms apart. The first few have none.
func streaming(eventless int) *history.Run { return streamingOr(eventless, history.OK, 240*ms) }

// streamingOr ends those few in that way.
func streamingOr(eventless int, outcome history.Outcome, took time.Duration) *history.Run {
	run := &history.Run{Timeout: time.Second, Requests: []string{"chat", "page"}, Streams: []string{"chat"}}
	recorder, start := history.NewRecorder(run), time.Unix(1e9, 0)
	recorder.Begin(start, &history.Phase{Name: "steady", Duration: 3 * time.Second, Drain: true})
	for i := range 300 {
		due := start.Add(time.Duration(i) * 10 * ms)
		s := history.Sample{Request: "chat", Outcome: outcome, Due: due, Sent: due, End: due.Add(took), Events: new(history.Events)}
		if i >= eventless {
			s.Outcome, s.End = history.OK, due.Add(240*ms)
			s.Events.First.Record(200*ms, 200*ms)
			s.Events.Gaps.Record(20*ms, 20*ms)
			s.Events.Gaps.Record(20*ms, 20*ms)
		}
		recorder.Request(s)
	}
	return recorder.Finish(start.Add(4 * time.Second))
}

func TestThresholdsOnEvents(t *testing.T) {
	for check, verdict := range map[string]assert.Verdict{
		"ok.first_event.p99 <= 210ms": pass, "ok.first_event.p99 <= 190ms": fail, "request.chat.ok.gap.p99 <= 21ms": pass,
		"ok.gap.mean < 19ms": fail, "all.gap.max < 0.2x ok.first_event.p50": pass, "rejected.first_event.p50 < 1s": unsure,
	} {
		expect(t, check, verdict, "", streaming(0))
	}
	expect(t, "ok.first_event.p99 <= 1s", unsure, "no event", streaming(30))
	expect(t, "ok.first_event.p50 <= 1s", pass, "", streaming(30))
	expect(t, "ok.first_event.p50 <= 1s", unsure, "no first events", streaming(300))
	cutAfter := func(d time.Duration) *history.Run { return streamingOr(30, history.Reset, d) }
	expect(t, "all.first_event.p99 <= 210ms", unsure, "no event", cutAfter(900*ms))
	expect(t, "all.first_event.p99 <= 210ms", pass, "", cutAfter(ms))
}

func TestAUnaryCallBesideAStreamLacksNoEvent(t *testing.T) {
	run, other := streaming(0), streaming(300).Phases[0].Tallies[0]
	other.Request, run.Streams, run.GRPC = "page", run.Requests, []string{"page"}
	run.Phases[0].Tallies = append(run.Phases[0].Tallies, other)
	expect(t, "ok.first_event.p99 <= 210ms", unsure, "no event", run)
	other.Events = nil
	expect(t, "ok.first_event.p99 <= 210ms", pass, "", run)
	for target, verdict := range map[string]assert.Verdict{"grpc://127.0.0.1:1": pass, "http://127.0.0.1:1": unsure} {
		run.Target, run.GRPC = target, nil
		expect(t, "ok.first_event.p99 <= 210ms", verdict, "", run)
	}
}
