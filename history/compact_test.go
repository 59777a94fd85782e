package history

import (
	"bytes"
	"testing"
	"time"
)

func TestOldBucketsAreCompactAndLoseNothing(t *testing.T) {
	const phases, length = 4, maxBuckets / 2 * firstWidth
	start := time.Unix(1000, 0)
	r := NewRecorder(&Run{})
	var want Histogram // of the first bucket
	answer := func(phase int, due, took time.Duration) {
		r.Request(Sample{Phase: phase, Outcome: OK, Due: start.Add(due), Sent: start.Add(due), End: start.Add(due + took)})
		if due == 0 {
			want.record(took, coarseDigits)
		}
	}
	for phase := range phases {
		from := time.Duration(phase) * length
		r.Begin(start.Add(from), &Phase{})
		for due := from; due < from+length; due += firstWidth {
			for _, took := range []time.Duration{0, 37 * time.Microsecond, 12 * time.Millisecond, 12 * time.Millisecond} {
				answer(phase, due, took)
			}
		}
	}
	same := func(compact bool) {
		t.Helper()
		got := r.run.Phases[0].Tallies[0].Buckets[0].Latency
		var sum Histogram
		sum.Merge(got)
		wantText, _ := want.MarshalText()
		for _, h := range []Histogram{got, sum} {
			if text, _ := h.MarshalText(); !bytes.Equal(text, wantText) || h.Count() != want.Count() || h.Mean() != want.Mean() || h.Max() != want.Max() {
				t.Errorf("got %s, want %s", text, wantText)
			}
		}
		if (got.compact != "") != compact {
			t.Errorf("compact is %q", got.compact)
		}
	}
	same(true)
	answer(0, 0, phases*length) // a straggler
	same(false)
}
