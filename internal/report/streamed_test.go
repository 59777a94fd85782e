package report

import (
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

// streamed has 100 replies, each with its first event after 123ms and two gaps of 45ms. Ten were resent.
func streamed() *history.Run {
	const ms = time.Millisecond
	recorder := history.NewRecorder(&history.Run{Plan: "streamed", Timeout: time.Second, Requests: []string{"chat"}})
	start := time.Unix(1e9, 0)
	recorder.Begin(start, &history.Phase{Name: "steady", Duration: time.Second})
	for i := range 100 {
		due, events := start.Add(time.Duration(i)*10*ms), new(history.Events)
		events.First.Record(123*ms, 123*ms)
		events.Gaps.Record(45*ms, 45*ms)
		events.Gaps.Record(45*ms, 45*ms)
		recorder.Request(history.Sample{Request: "chat", Outcome: history.OK, Due: due, Sent: due, End: due.Add(213 * ms), Events: events, Resent: i / 90})
	}
	return recorder.Finish(start.Add(2 * time.Second))
}

func TestEveryFormatShowsEventsAndResends(t *testing.T) {
	r := of(streamed())
	for _, format := range []string{"terminal", "markdown", "html", "junit"} {
		out := written(t, r, format)
		for _, want := range []string{"ok first event", "123ms", "ok gap", "45ms", "10 streams"} {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
	if got := decoded(t, r).Get("runs.0.phases.0.[resent,outcomes.ok.first_event.count,outcomes.ok.gap.count]").Raw; got != "[10,100,200]" {
		t.Errorf("JSON has %s", got)
	}
}
