package assert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/overload/overload/history"
)

// The waits of a stream, as a metric names them between its outcome and its statistic.
const (
	firstEvent = "first_event"
	eventGap   = "gap"
)

// checkEvents comes once the rest of the metric has been read.
func (m *metric) checkEvents(stat string, at scope) error {
	switch {
	case m.unit != asDuration:
		return fmt.Errorf("%s is a time, so it has no %s: use mean, max or a percentile such as p99", m.wait, stat)
	case m.request != "" && !slices.Contains(at.run.Streams, m.request):
		return fmt.Errorf("the reply to %s is not read as a stream: give that request `stream: sse` or `stream: lines`", m.request)
	case len(at.run.Streams) == 0:
		return errors.New("no reply is read as a stream: give a request `stream: sse` or `stream: lines`, or pass --stream")
	case m.wait == eventGap:
		m.needs = 0 // one request may bring any number
	}
	return nil
}

// waits puts the waits for events in the place of latencies, so that the same statistics and doubts apply.
func (r requests) waits(wait string) requests {
	var events history.Events
	events.Merge(r.of.Events)
	of := events.First
	if wait == eventGap {
		of = events.Gaps
	}
	n, streams := of.Seen.Count(), max(events.First.Seen.Count(), 1)
	r.of = &history.Tally{Count: n, Latency: of.Seen, Net: of.Net, Disturbed: min(r.of.Disturbed, streams) * n / streams}
	if r.wait = wait; wait == eventGap {
		return r
	}
	for _, t := range r.phase().Tallies {
		if t.Retry || r.request != "" && r.request != t.Request || !r.streams(t) {
			continue
		}
		switch none := t.Count - cmp.Or(t.Events, &history.Events{}).First.Seen.Count(); {
		case t.Outcome == r.outcome || r.outcome == anyOutcome && t.Outcome == history.OK:
			r.eventless += none
		case r.outcome == anyOutcome: // a quick rejection or error kept nobody waiting for one
			r.eventless += min(none, t.Latency.Over(of.Seen.Max()))
		}
	}
	return r
}

// streams reports that a tally's replies were read as streams. A run lists every gRPC method as one that may be.
func (s scope) streams(t *history.Tally) bool {
	return t.Events != nil || slices.Contains(s.run.Streams, t.Request) && !s.run.CallsGRPC(t.Request)
}
