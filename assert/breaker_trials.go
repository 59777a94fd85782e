package assert

import (
	"math"

	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// fewTrials judges the calls of the faulty phase that came once the breaker had opened.
func (s scope) fewTrials(proxy string, most int) Result {
	calls := s.calls(proxy)
	t, limit := calls.Trials(s.usual(proxy).Calls), float64(most)
	rounds := queueing.Ratio(t.Calls, float64(t.Peak))
	var result Result
	switch {
	case queueing.Ratio(calls.Faulted, calls.Calls) < 1-queueing.Stray:
		result = inconclusive("some calls to %s met no fault, and may have closed the breaker", proxy).advise("Leave out the fault's share and path.")
	case t.Size() == 0:
		result = inconclusive("calls to %s never stopped while no request waited, so no breaker was seen to open", proxy).
			advise("It may try again before its earlier calls have ended: make those shorter, with latency beside status: 503. A slow fallback looks like waiting too. Check that it opens at all with opens_within.")
	case t.Peak > 2*most || t.Lasting > limit+queueing.Outliers:
		result = fail("once it had opened, %d calls to %s were open at once, over the %d of max_trials", t.Peak, proxy, most).
			advise("Half open, it lets every caller through, and they knock down a dependency that is just getting up. Let one try, and hold the rest back until that call ends.")
	case t.Peak > most:
		result = inconclusive("once it had opened, %d calls to %s were open at once, but only for a moment", t.Peak, proxy).
			advise("Make the calls last, with hang or with latency beside the status, so that a real excess lasts too.")
	case t.Early > 2*limit:
		result = inconclusive("it held calls to %s back, and then began %s within %s, before the earlier ones had all ended", proxy, whole(t.Early), units.Duration(calls.Stretch.Width)).
			advise("Its first trial may let every caller through. Make the calls shorter, with latency beside status: 503, so that they end while it is open.")
	case t.Calls == 0:
		result = inconclusive("the breaker opened, and tried no call to %s after that", proxy).advise("Make the faulty phase several times as long as it stays open.")
	case t.Wanted < limit+1 || (t.Wanted-limit)*rounds < max(queueing.Few, queueing.Likely*math.Sqrt(t.Wanted*rounds)) || t.Before <= most && t.Peak == t.Before && calls.Stretch.InFlight(calls.Stretch.Sent).In(t.Window).Quantile(1) > limit+1:
		result = inconclusive("it had at most %s to %s open at once, but no more were seen to be held back meanwhile", units.Plural(t.Peak, "call"), proxy).
			advise("Make the calls last, with hang or with latency beside the status, and raise the rate, so that several requests come during each trial.")
	default:
		result = unlessExplained(pass("once it had opened, it tried %s to %s, at most %d at once", counted(t.Calls, "call"), proxy, t.Peak), calls.Stretch, proxy)
	}
	return result.with(evidence{"trials": t.Calls, "most_trials": float64(t.Peak)})
}
