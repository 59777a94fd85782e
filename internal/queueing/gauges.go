package queueing

import (
	"slices"

	"github.com/overload/overload/history"
)

// ShedOnceFull reports that rejections began only once a gauge had risen to where it then stayed.
func (r Reading) ShedOnceFull(gauge Series) bool {
	first := min(r.first(r.Shed)*len(gauge)/max(r.Load().To, 1), len(gauge)-1)
	return r.PushBack != None && !r.ByErrors() && !r.Under(history.Target) && r.PassedOn == nil && r.shedNoneAtFirst() &&
		gauge[0] < gauge[first] && gauge[min(first+1, len(gauge)-1)] >= (1-Alike)*gauge.Part(1, 2).Median()
}

// Waiting is how many surely stood in its queue. By Little's law, that is the goodput times the wait that even
// the quicker answers had, over the quickest under the same faults.
func (r Reading) Waiting() float64 {
	answers, late := r.Steady.Latency(r.Served)
	quickest := r.Served.Net.Percentile(0)
	for _, p := range r.Run.Phases[:r.Index] {
		if slices.Equal(p.Faults, r.Faults) && p.Count(r.Request, history.OK) > 0 {
			quickest = min(quickest, p.Tally(r.Request, history.OK).Net.Percentile(0))
		}
	}
	return r.Goodput.Value * (answers.Percentile(100*Outliers) - late - quickest).Seconds()
}

// AnswersAtOnce reports that unloaded answers are too quick to have kept a worker busy at this goodput, as when it answers 202.
func (r Reading) AnswersAtOnce() bool {
	return r.Unloaded.Quick > 0 && r.Goodput.Value*(r.Unloaded.Quick-r.RoundTrip()).Seconds() < leastBusy
}
