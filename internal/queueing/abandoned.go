package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// ManyAbandoned reports that we abandoned enough of the admitted requests to shorten a queue.
func (s Stretch) ManyAbandoned() bool {
	return Ratio(s.Of(history.Abandoned).Count, s.Admitted.Count) > SustainedShare
}

// deserted reports that abandoned requests may hide a queue with no limit, or drain it: it then stands just where callers leave.
// That is ruled out if admission plainly waits for room, or if those who stayed met no backlog, or both waited far longer and were an overload by themselves.
func (r Reading) deserted() bool {
	left := r.Of(history.Abandoned)
	if left.Count == 0 {
		return false
	}
	after := left.Latency.Percentile(50)
	stayed, farLonger := r.Served.Latency.Over(after), r.Served.Latency.Over(alike(after)+r.Unloaded.Slow)
	// Work for those who left lowers the goodput, but not the number admitted. Past a limit on rate, only those press on the queue.
	pressing, admitted := r.Offered(), r.RateIn(r.Steady, r.Admitted)
	if r.PushBack == Rate {
		pressing = admitted
	}
	few := pressing*Ratio(stayed, stayed+left.Count) < max(2*r.Goodput.Value, admitted)
	unseen := r.PushBack == Rate && r.Unloaded.Spread >= 1 // among answers that vary so, as beside a cache, a short backlog does not show
	// If most leave after one and the same time, a steady rate keeps as steady a number in flight.
	waitsForRoom := r.seen.onlyWhenFull && 2*left.Count < r.Admitted.Count || r.seen.oneForOne && r.fullAtFirst(1-Alike) && !r.filledOn()
	if r.ManyAbandoned() && !waitsForRoom && (stayed < MinSamples || (r.Backlog || r.slowed() || unseen) && (2*farLonger < stayed || few)) {
		return true
	}
	// One that is never shed may have a queue of its own.
	return slices.ContainsFunc(r.Mixed(), func(name string) bool {
		one := r.Only(name)
		return one.Shed.Count == 0 && one.Left.Count >= Few && Read(one).deserted()
	})
}

// Awaited is the requests of a window, less those whose callers left while the usual times still allowed for an answer.
func (s Stretch) Awaited(w Window, usual history.Histogram) float64 {
	patience := s.Of(history.Abandoned).Net.Percentile(50)
	return max(s.lessExcused(w, usual, min(Seconds(patience.Seconds()/(1+Alike)), patience-Hiccup), Likely), s.Overdue(w, usual))
}

// Overdue is the same for a fail. It leaves out those whose callers left before an answer was plainly late.
func (s Stretch) Overdue(w Window, usual history.Histogram) float64 {
	return s.lessExcused(w, usual, (s.Of(history.Abandoned).Net.Percentile(50)-DownMargin)/DownFactor, 0)
}

// lessExcused leaves out as many of the abandoned as usually take longer than a time, and so many deviations more.
func (s Stretch) lessExcused(w Window, usual history.Histogram, soon time.Duration, deviations float64) float64 {
	sent, share := w.Due(s.Sent), 1.0
	if soon > 0 && usual.Count() > 0 {
		share = Ratio(usual.Over(soon), usual.Count())
	}
	chance := math.Sqrt(share * (1 - share) * sent * (1 + Ratio(sent, float64(usual.Count()))))
	return sent - min(w.Due(s.Of(history.Abandoned)), share*sent+deviations*chance)
}

// Censored reports that many callers left after the quicker answers and before the slower, so that its times are too short.
func (s Stretch) Censored() bool {
	abandoned := s.Of(history.Abandoned)
	return Ratio(abandoned.Count, s.Sent.Count) > Outliers && s.Served.Net.Percentile(100*Outliers) < abandoned.Net.Percentile(50)
}
