package assert

import (
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// p99Samples is the fewest that have a slowest 1%.
const p99Samples = 100

// tail is the slowest 1% of some requests, held against a limit.
type tail struct {
	queueing.Stretch
	of       *history.Tally
	timeouts *history.Tally // those among them that never ended, and so are over any limit
}

func (t tail) allowed() int64 { return max(t.of.Count/p99Samples, 1) }

// within reports that the p99 holds, counted from when the requests were due.
func (t tail) within(limit time.Duration) bool {
	unended := t.timeouts.Count - t.timeouts.Latency.Over(limit)
	return t.of.Latency.Over(limit)+unended <= t.of.Count/p99Samples
}

// beyond reports that the p99 is over the limit with our own lateness taken out.
func (t tail) beyond(limit time.Duration) bool {
	return t.of.Count >= queueing.MinSamples && t.of.Net.Over(limit) > t.allowed()
}

// lastingly reports that the p99 is over the limit in most tenths of the phase, or
// nearly all are in the last few. A queue does that; a pause of the service or of
// its machine, which is no verdict on the queue, does not.
func (t tail) lastingly(limit time.Duration) bool {
	var seen, over float64
	var slow queueing.Series
	load := t.Load()
	if own, spoilt := t.Undisturbed(); spoilt && own.Size() >= queueing.LeastBuckets {
		load = own
	}
	for i := range 10 {
		w := load.Part(i, 10)
		h, late := w.Latency(t.of)
		own := max(float64(h.Over(limit+late))-w.Disturbed(t.of), float64(h.Over(limit+late+queueing.LongestPause)))
		slow = append(slow, queueing.Ratio(own, w.Due(t.of)))
		seen += min(w.Due(t.of), 1)
		if slow[i]*p99Samples > 1 {
			over++
		}
	}
	return over > queueing.LastingShare*seen || slow.Part(2, 3).Quantile(0) > 1-queueing.Outliers
}

// undecided explains a p99 that is neither within the limit nor lastingly beyond it.
func (t tail) undecided(what string, limit time.Duration) Result {
	p99, disturbed := units.Duration(t.of.Latency.Percentile(99)), queueing.Ratio(t.of.Disturbed, t.of.Count)
	switch {
	case t.of.Latency.Over(limit) <= t.allowed():
		return inconclusive("%s timed out after %s, which is under the limit of %s", units.Share(queueing.Ratio(t.timeouts.Count, t.of.Count)), units.Duration(t.Timeout()), units.Duration(limit)).
			advise("Raise the timeout well above the limit.")
	case !t.beyond(limit):
		return inconclusive("%s p99 was %s, but %s without our own lateness, against %s", what, p99, units.Duration(t.of.Net.Percentile(99)), units.Duration(limit)).
			advise(ourLateness)
	case !t.beyond(queueing.Seconds((1+queueing.Alike)*limit.Seconds())) && t.of.Net.Percentile(100-100*queueing.Outliers) > limit:
		return inconclusive("%s p99 was %s against %s, which is too near to tell from noise", what, p99, units.Duration(limit)).
			advise("A tenth or more were a little over the limit, so it is hardly a pause. Make them quicker, or leave more room.")
	case t.beyond(limit + queueing.LongestPause):
		return inconclusive("%s p99 was %s against %s, for requests of one part of the phase", what, p99, units.Duration(limit)).
			advise("That is long for a pause. A queue that serves the newest first starves its oldest so. Make the phase longer, or judge a threshold.")
	case disturbed > queueing.Outliers:
		return inconclusive("%s p99 was %s against %s, but we sent %s of them late or in bunches", what, p99, units.Duration(limit), units.Share(disturbed)).advise(ourLateness)
	}
	return inconclusive("%s p99 was %s against %s, but only for part of the phase", what, p99, units.Duration(limit)).
		advise("That looks like a pause of the service or of the machine, not like its queue. Run again. If it pauses in every run, as for garbage collection, allow for that in the limit.")
}
