package assert

import (
	"fmt"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// waitedAsAsked judges the waits after replies with Retry-After. Each counts from before
// the reply went out, so our own lateness can only make it look longer.
func (s scope) waitedAsAsked(proxy string, traces []*history.Trace) Result {
	var least history.Wait
	var sooner, first queueing.Series // than was asked; and from a request to its first call. In seconds.
	for _, t := range traces {
		if len(t.Waits) > 0 && t.Request != "" {
			first = append(first, (t.At[0] - t.Sent).Seconds())
		}
		for _, w := range t.Waits {
			if len(sooner) == 0 || w.Took-w.Asked < least.Took-least.Asked {
				least = w
			}
			sooner = append(sooner, (w.Asked - w.Took).Seconds())
		}
	}
	// A timer may fire a moment early. Between that and plainly early, it neither passes nor fails.
	retries, early, plainly := len(sooner), sooner.Over(queueing.Immediate.Seconds()), queueing.Hiccup.Seconds()
	asked, took := units.Duration(least.Asked), units.Duration(least.Took)
	unasked, seen := s.soonestRetry(proxy)
	// A backoff of its own that is as long looks the same, unless it retried sooner when it was not asked to wait.
	near := queueing.Seconds((1+queueing.Alike)*least.Asked.Seconds()) + queueing.QuickAnswer
	tooSoon := fmt.Sprintf("%d of %d retries came before they were allowed, one %s after a reply that asked for %s", early, retries, took, asked)
	var result Result
	switch why := s.untraced(proxy); {
	case (2*sooner.Over(plainly) > retries || sooner.LastinglyOver(plainly)) && !s.sharesIDs():
		result = fail("%s", tooSoon).
			advise("The dependency said when it would have room. Wait at least that long, or give up. Calls to one path for one request all count as retries.")
	case why != nil:
		result = *why
	case early > 0:
		result = inconclusive("%s", tooSoon).
			advise("In a pause of the service, a call can time out before its reply is read; or it has a wait of its own that is nearly as long. Run again with a longer retry_after.")
	case retries < queueing.Few:
		result = inconclusive("only %d retries followed a reply that asked for a wait", retries).
			advise("Make the phase and the timeout several times as long as retry_after. If the service gives up instead, check that with max: 1.")
	case seen && unasked >= least.Asked-queueing.Hiccup, !seen && least.Took > near:
		result = inconclusive("no retry came sooner than %s after a reply that asked for %s, but it may wait as long anyway", took, asked).
			advise("Raise retry_after well above its own backoff, or put a phase first with the same status and no retry_after.")
	case first.Median() > least.Asked.Seconds()/2:
		result = inconclusive("no retry came sooner than %s, but its first calls took %s to come too", took, units.Duration(queueing.Seconds(first.Median()))).
			advise("A service that is that slow looks as if it waited. Lower the rate, or raise retry_after.")
	default:
		result = pass("all %d retries waited for the %s that was asked, the soonest for %s", retries, asked, took)
	}
	return result.with(evidence{"retries": float64(retries), "early": float64(early)})
}

// soonestRetry is the shortest gap between attempts in the earlier phases that failed calls and asked for no wait.
func (s scope) soonestRetry(proxy string) (soonest time.Duration, seen bool) {
	for i := range s.index {
		if earlier := s.at(i); earlier.under(proxy, "status") && earlier.phase().Began() {
			for _, t := range earlier.calls(proxy).Traces {
				if len(t.At) > 1 && len(t.Waits) == 0 && (!seen || t.At[1]-t.At[0] < soonest) {
					soonest, seen = t.At[1]-t.At[0], true
				}
			}
		}
	}
	return soonest, seen
}
