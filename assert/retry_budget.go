package assert

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// withinBudget judges the calls for each request, on average.
func (s scope) withinBudget(proxy string, budget float64) Result {
	calls, usual := s.calls(proxy), s.usual(proxy)
	traced := slices.DeleteFunc(slices.Clone(calls.Traces), func(t *history.Trace) bool { return t.Request == "" })
	// Ids tell which of the calls are the named request's.
	var all, own, mine, worst float64
	for _, trace := range traced {
		if all += float64(trace.Calls); s.request == "" || trace.Request == s.request {
			own, mine, worst = own+float64(trace.Calls), mine+1, max(worst, float64(trace.Calls))
		}
	}
	t, everyone, share := calls.Stretch, s.only("").stretch(), 1.0
	others := float64(everyone.Sent.Count - t.Sent.Count)
	if own > 0 && calls.AllTraced() {
		share = own / all
		others *= min(float64(len(calls.Traces)/history.MaxTraces), 1) // past the first traces, that share is a guess
	}
	made := share * float64(calls.Calls)
	failing := queueing.Ratio(calls.Faulted, calls.Calls)
	provoking := failing // it may retry only one kind of failure
	for _, f := range s.faults(proxy, "status", "reset") {
		provoking = min(provoking, f.Share)
	}
	calling := 1.0
	if usual.PerSecond > 0 {
		calling = min(usual.Calls, 1)
	}
	// A cache thins out the average, so only the requests that need the dependency count.
	callers := func(w queueing.Window) float64 {
		if failed := w.Due(t.Sent) - w.Due(t.Of(history.OK)); failed > 0 && failing >= 1-queueing.Stray {
			return failed
		}
		return calling * w.Due(t.Sent)
	}
	load, late := queueing.Window{To: min(t.BucketsIn(t.End-t.Start), t.Buckets())}, t.Load().Part(2, 3) // our own retries go on through a drain
	each := queueing.Ratio(made, max(callers(load), mine))
	// The most that may have called includes other requests, and those left over from the phase before.
	most := max(callers(load), calling*load.Due(t.Sent))
	most += queueing.Sure*math.Sqrt(most*(1-calling)) + others + everyone.Leftovers()
	// Retries in the background were still to come for the last requests.
	var tail time.Duration
	for _, trace := range traced {
		tail = max(tail, trace.At[len(trace.At)-1]-trace.Ended)
	}
	toCome := max(made-callers(load), 0) * queueing.Ratio(tail, t.Duration-tail)
	// With no ids, such retries show as calls that still rise once the first requests have been answered.
	early := t.From(t.Sent.Net.Percentile(100-100*queueing.Stray)).Part(0, 4)
	rising := len(traced) == 0 && queueing.Ratio(calls.Begun(late).Sum(), callers(late)) > (1+queueing.Alike)*queueing.Ratio(calls.Begun(early).Sum(), callers(early))
	found := "its calls to " + proxy + " came to " + units.Number(math.Round(100*each)/100) + " for each request"
	var result Result
	switch {
	case callers(load) < queueing.MinSamples:
		result = tooFew(int64(callers(load)), "requests that call it", queueing.MinSamples)
	case made-calls.OwnCalls(usual) > budget*most*(1+queueing.Stray)+queueing.Few:
		result = fail("%s, over the budget of %s", found, units.Number(budget)).
			advise("A cap on attempts still multiplies the load when every call fails. Allow retries only up to a share of all calls, as with a bucket that successes refill.")
	case provoking < 1-queueing.Stray && 1+provoking < budget*(1+queueing.Outliers) || t.Of(history.OK).Count == t.Sent.Count && !s.under(proxy, "status", "reset"):
		result = inconclusive("%s, but too few of them failed to press a budget", found).advise("Fail every call in one way, with status: 503.")
	case queueing.Ratio(t.Timeouts.Count, t.Sent.Count) > queueing.Stray || rising || mayStillRetry(traced, t.End) || t.Sent.Net.Percentile(100-100*queueing.Stray) > t.Duration/2:
		result = inconclusive("%s, but the service was not seen to stop trying", found).advise("Make the phase several times as long as all attempts take, and the timeout longer than they take.")
	case queueing.Ratio(t.Left.Count, t.Sent.Count) > queueing.Stray:
		result = cutByAbandon(s.queue())
	case s.sharesIDs():
		result = ourRetries()
	case made > budget*callers(load) && calls.OwnCalls(usual) > 0:
		result = s.withoutID(proxy)
	case calls.MayShare(usual) && float64(len(traced)) < min(callers(load), history.MaxTraces)/2:
		result = mayShare(proxy)
	case each < 1-queueing.SustainedShare || len(traced) > 0 && float64(len(traced)) < min((1-queueing.Outliers)*callers(load), history.MaxTraces/2):
		result = inconclusive("%s, but some made none at all", found).
			advise("A breaker, a full pool or a cache does that, and hides how many the others make. Put a calm phase first, lower the rate, and send requests that miss any cache.")
	case made+toCome > budget*callers(load)+rounding || share*calls.Begun(late).Sum() > budget*callers(late)+queueing.Likely*math.Sqrt((budget-1)*callers(late))+1:
		result = inconclusive("%s, which is not surely within the budget of %s, nor over it", found, units.Number(budget)).
			advise("Put a calm phase first, make this one longer with drain: true, or set budget a little above the service's own.")
	default:
		if result = pass("%s on average, within the budget of %s", found, units.Number(budget)); worst > 1 {
			result.Message += "; one made " + whole(worst)
		}
	}
	return result.with(evidence{"calls": made, "calls_per_request": each})
}
