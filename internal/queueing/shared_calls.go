package queueing

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// MayShare reports that far more requests failed than make a call when all is well, as they do if they share calls in a batch.
func (c Calls) MayShare(usual Usual) bool {
	failed := c.Stretch.WithoutFallbacks().Shed.Count
	return usual.PerSecond > 0 && failed >= MinSamples && Ratio(failed, c.Stretch.Sent.Count) > 2*usual.Calls
}

// SharedByStayers reports that clearly more callers waited that long for their answer than had a call of their own.
func (c Calls) SharedByStayers(long time.Duration) bool {
	return slices.ContainsFunc(c.Stretch.Run.Requests, func(name string) bool {
		calling := slices.DeleteFunc(slices.Clone(c.Traces), func(t *history.Trace) bool { return t.Request != name })
		some := len(calling) > 0
		stayed := slices.DeleteFunc(calling, func(t *history.Trace) bool { return t.Left })
		waited, _ := c.traced().Latency(c.Stretch.Only(name).Served)
		return some && float64(waited.Over(long)) > (1+Unlike)*float64(len(stayed))+Few
	})
}

// MayAwait reports answers that varied as they do if each waits for the next of a window's calls. Behind an open breaker, none waits for its trials.
func (c Calls) MayAwait(w Window) bool {
	answers, late := w.Latency(c.Stretch.Sent)
	spread := answers.Percentile(75) - answers.Percentile(25) - late
	return c.Begun(w).Sum()*spread.Seconds() > c.Stretch.Length(w).Seconds()/Few
}
