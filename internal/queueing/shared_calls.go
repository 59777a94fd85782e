package queueing

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// A request need not be one call. It may make several, or share one with other requests, as in a batch.

// Attempts is when a request made the call that it repeated most, in nanoseconds. Its calls to
// other paths are no retries of that, unless it makes only one when all is well.
func (u Usual) Attempts(t *history.Trace) Series {
	byPath := make([]Series, len(t.At))
	for i, at := range t.At {
		var path int
		if len(t.Paths) > 0 && (u.Several() || u.PerSecond == 0) {
			path = t.Paths[i]
		}
		byPath[path] = append(byPath[path], float64(at))
	}
	return slices.MaxFunc(byPath, func(a, b Series) int { return len(a) - len(b) })
}

// callsForOne is the usual number for a request that makes any, if the traces show it.
func (c Calls) callsForOne() (each float64, together bool) {
	var calls Series
	var atOnce int
	for _, t := range c.Traces {
		if t.Request == "" || c.Stretch.AmongOthers() && t.Request != c.Stretch.Request {
			continue
		}
		// The next began in well under the time that a call takes.
		if at := (Usual{}).Attempts(t); len(at) > 1 && at.Steps().Quantile(0) < float64(t.Closed-slices.Max(t.At))/2 {
			atOnce++
		}
		calls = append(calls, float64(t.Calls))
	}
	return calls.Median(), atOnce > len(calls)/2
}

// Several reports that a request makes more than one call when all is well.
func (u Usual) Several() bool { return u.ForOne > 1+Alike }

// MayShare reports that far more requests failed than make a call when all is well, as they do if they share their calls.
func (c Calls) MayShare(usual Usual) bool {
	failed := c.Stretch.WithoutFallbacks().Shed.Count
	return usual.PerSecond > 0 && failed >= MinSamples && Ratio(failed, c.Stretch.Sent.Count) > 2*usual.Calls
}

// SharedByStayers reports that far more callers waited that long for their answer than had a call of their own.
func (c Calls) SharedByStayers(long time.Duration) bool {
	var own int64
	for _, t := range c.Traces {
		if !t.Left {
			own++
		}
	}
	waited, _ := c.traced().Latency(c.Stretch.Served)
	return waited.Over(long) > 2*own+Few
}

// MayAwait reports answers that took long enough to have waited for the next of a window's calls. Behind an open breaker, none waits for its trials.
func (c Calls) MayAwait(w Window) bool {
	s := c.Stretch
	answers, late := w.Latency(s.Sent)
	return c.Begun(w).Sum()*(answers.Percentile(50)-late-s.RoundTrip()).Seconds() > s.Length(w).Seconds()/4
}
