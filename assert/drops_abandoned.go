package assert

import (
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

type dropsAbandoned struct {
	proxy  string
	within time.Duration
}

func readDropsAbandoned(s *settings) check {
	c := dropsAbandoned{s.proxyName(), s.duration("within", unset)}
	s.needs = queueing.Few
	s.require(c.proxy != "" && c.within != unset, "it needs proxy and within, as in {proxy: db, within: 200ms}")
	s.require(c.proxy != history.Target, "on target it would judge our own calls: name the proxy of a dependency")
	s.requireCorrelate(c.proxy, "it")
	s.require(s.phase().Abandons || s.under(c.proxy, "hang"), "no caller leaves in this phase: add abandon: {after: 100ms}, and latency on %s so that they leave during a call", c.proxy)
	s.require(!s.proxy(history.Target).HTTP && !s.under(history.Target), "a fault on target keeps the service from seeing its callers leave: test that in a plan of its own")
	s.note(s.hidden(c.proxy))
	s.leavesTime("within", c.within, s.scope)
	return c
}

func (c dropsAbandoned) judge(s scope) Result {
	left, l := s.phase().Unended(s.request).Count, s.calls(c.proxy).Leavers(c.within)
	within, longest := units.Duration(c.within), queueing.Seconds(max(l.After.Quantile(1), 0))
	late := l.After.Over(c.within.Seconds())
	var result Result
	switch why := s.untraced(c.proxy); {
	case late > 0 && s.calls(c.proxy).SharedByStayers(longest/2):
		result = inconclusive("calls to %s went on for up to %s after their callers had left, but others may have been waiting for them", c.proxy, units.Duration(longest)).
			advise("Requests seem to share calls, as in a batch. Have every caller leave, at a rate at which each makes its own.")
	case !s.sharesIDs() && (l.Net.LastinglyOver(c.within.Seconds()) || l.Net.Over((c.within+queueing.LongestPause).Seconds()) > 0):
		result = fail("for %s of %s callers who left, it still called %s over %s later, and up to %s", whole(float64(late)), units.Count(left), c.proxy, within, units.Duration(longest)).
			advise("Nobody waits for that work, and under overload it crowds out the rest. Pass the request's context or abort signal on to each call, and look at it before a queued request starts and before each retry.")
	case why != nil:
		result = *why
	case left < queueing.Few:
		result = inconclusive("only %s callers left before their answer", units.Count(left)).
			advise("Put latency on %s, well over the time that they wait and within together.", c.proxy)
	case late > 0:
		result = inconclusive("for %s of %s callers who left, calls to %s went on for over %s, up to %s", whole(float64(late)), units.Count(left), c.proxy, within, units.Duration(longest)).
			advise("A pause of the service or of the machine does that. Run again, with more latency on %s.", c.proxy)
	case !l.Dropped:
		result = inconclusive("calls to %s had ended within %s of their callers leaving, but might have anyway", c.proxy, within).
			advise("Short calls, or a timeout of its own, look the same. Put latency on %s, well over the time that callers wait and within together, and let some stay: share: 50%%.", c.proxy)
	default:
		result = pass("%s callers left, and %s later it had no call to %s open for any, and began none", units.Count(left), units.Duration(longest), c.proxy)
		if l.Skipped {
			result.Message += "; but it was not seen to cancel a call that had begun"
		}
	}
	return result.with(evidence{"left": float64(left), "late": float64(late), "longest_ms": units.Milliseconds(longest)})
}
