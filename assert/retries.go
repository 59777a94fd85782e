package assert

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

const capRetries = "Retries multiply the load on a dependency that is already failing, and again at every hop. Retry at one layer only, a few times."

type retries struct {
	proxy           string
	most            int
	backoff, jitter bool
	budget          float64
	retryAfter      bool
}

func readRetries(s *settings) check {
	c := retries{s.proxyName(), s.count("max", unset), s.flag("backoff"), s.flag("jitter"), setting(s, "budget", unset, units.ParseNumber), s.flag("retry_after")}
	s.require(c.proxy != "" && (c.most != unset || c.backoff || c.jitter || c.budget != unset || c.retryAfter), "it needs proxy, and max, budget, backoff, jitter or retry_after, as in {proxy: db, max: 3}")
	s.require(c.budget == unset || c.budget >= 1, "budget counts the first call too: for a fifth more, write 1.2")
	s.require(c.most != 0, "max counts the first call too, so it must be 1 or more")
	s.note(s.hidden(c.proxy))
	s.callsAreAttempts(c.proxy, s.scope)
	correlated := s.proxy(c.proxy).Correlate != ""
	if c.retryAfter {
		s.requireCorrelate(c.proxy, "retry_after")
		s.require(slices.ContainsFunc(s.faults(c.proxy), func(f history.Fault) bool { return f.RetryAfter > 0 }),
			"retry_after needs a fault on %s that asks for a wait, such as {status: 503, retry_after: 1s}", c.proxy)
	}
	if !c.backoff && !c.jitter && c.budget == unset {
		s.needs = queueing.Few
	}
	s.require(correlated || !c.backoff && !c.jitter, "backoff and jitter need correlate on proxy %s: a header that the service passes on, such as X-Request-Id", c.proxy)
	s.require(correlated || s.request != "" || len(s.run.Requests) < 2, "name the request that calls %s, or set correlate on that proxy: the others would thin out the average", c.proxy)
	for _, f := range s.faults(c.proxy) {
		s.require(!c.backoff && !c.jitter || !f.Varies, "gaps cannot be judged under %s, which varies them itself: use status: 503", f.Text)
	}
	return c
}

func (c retries) judge(s scope) Result {
	calls := s.calls(c.proxy)
	traces := calls.RequestTraces()
	switch gap := s.multiplexed(c.proxy); {
	case gap != nil:
		return *gap
	case calls.Calls == 0 && calls.Bytes > 0 && !s.proxy(c.proxy).HTTP:
		return inconclusive("it made no new connection to %s, and attempts that share one cannot be told apart", c.proxy).advise("Use reset, so that each needs a new one.")
	case calls.Calls == 0:
		return s.noTraffic(c.proxy)
	case len(traces) == 0 && (c.backoff || c.jitter || s.proxy(c.proxy).Correlate != "" && len(s.run.Requests) > 1):
		return inconclusive("no call to %s carried %s from %s", c.proxy, s.proxy(c.proxy).Correlate, cmp.Or(s.request, "a request")).
			advise("Have the service pass that header on to its dependency.")
	}
	var parts []Result
	if c.most != unset {
		parts = append(parts, passUnless(calls.EndedEarly(1-queueing.Outliers), c.few(s, calls, traces)))
	}
	if c.budget != unset {
		parts = append(parts, passUnless(calls.EndedEarly(0), s.withinBudget(c.proxy, c.budget)))
	}
	result := s.byConnections(c.proxy, all(append(parts, c.waits(s, traces)...)...))
	if usual := s.usual(c.proxy); result.Verdict == Fail && usual.Several() && (c.most != unset || c.budget != unset) {
		result.Advice = fmt.Sprintf("It makes %s calls for each request even when all is well, and those count too. If it has more: %s", units.Number(math.Round(10*usual.ForOne)/10), result.Advice)
	}
	return result
}

// waits judges the times between attempts.
func (c retries) waits(s scope, traces []*history.Trace) (parts []Result) {
	if c.retryAfter {
		parts = append(parts, s.waitedAsAsked(c.proxy, traces))
	}
	if c.backoff {
		parts = append(parts, c.unlessAsked(s, s.judgeGaps(c.proxy, traces, gaps.grow)))
	}
	if c.jitter {
		parts = append(parts, passUnless(s.stretch().VariedElsewhere(c.proxy), s.judgeGaps(c.proxy, traces, gaps.spread)))
	}
	if result := all(parts...); result.Verdict == Fail && s.calls(c.proxy).MayBeDistinct(s.usual(c.proxy)) {
		return []Result{inconclusive("%s; but a request makes several calls to one path when all is well, so those may be no retries", result.Message).
			advise("Send a request that makes a single call. If it stops at its first failed call, they are retries: %s", result.Advice).with(result.Evidence)}
	}
	return parts
}

// unlessAsked withholds a finding of no backoff where our own Retry-After may have set the gaps.
func (c retries) unlessAsked(s scope, result Result) Result {
	gap := max(result.Evidence["first_gap_ms"], result.Evidence["last_gap_ms"])
	for _, f := range s.faults(c.proxy) {
		if result.Verdict != Pass && f.RetryAfter > 0 && gap > (1-queueing.Alike)*units.Milliseconds(f.RetryAfter) {
			return inconclusive("%s; but we asked for a wait of %s", result.Message, units.Duration(f.RetryAfter)).
				advise("Judge backoff under a fault with no retry_after.").with(result.Evidence)
		}
	}
	return result
}

func (c retries) few(s scope, calls queueing.Calls, traces []*history.Trace) Result {
	t, worst := calls.Stretch, 0
	if !s.sharesIDs() {
		for _, trace := range traces {
			worst = max(worst, trace.Calls)
		}
	}
	atLeast := (float64(calls.Calls) - calls.OwnCalls(s.usual(c.proxy))) / (float64(t.Sent.Count) + t.Leftovers())
	figures := evidence{"calls": float64(calls.Calls), "calls_per_request": queueing.Ratio(calls.Calls, t.Sent.Count)}
	if worst > 0 {
		figures["most_calls"] = float64(worst)
	}
	// With other requests in the plan, not every call is on the named one's account.
	attributable := worst == 0 || !t.AmongOthers()
	switch why := c.notProvoked(s, calls, worst); {
	case worst > c.most:
		return fail("%d calls to %s for one request, over the max of %d", worst, c.proxy, c.most).advise(capRetries).with(figures)
	case atLeast > float64(c.most)+queueing.SustainedShare && attributable:
		return fail("%s calls to %s for each request, over the max of %d", units.Number(figures["calls_per_request"]), c.proxy, c.most).advise(capRetries).with(figures)
	case why != nil:
		return why.with(figures)
	case worst == 0 || !calls.AllTraced():
		return c.onAverage(s, calls).with(figures)
	case mayStillRetry(traces, calls.FreeUntil()):
		return inconclusive("calls to %s went on after their requests had been answered, and were not seen to stop", c.proxy).
			advise("The service retries in the background. Make the phase several times as long as all its attempts take.").with(figures)
	case calls.Cut(traces):
		return inconclusive("most requests made no call to %s, or fewer than others, so none may have used up its attempts", c.proxy).
			advise("A breaker or a retry budget cuts them short. Lower the rate, so that the first requests finish before it acts.").with(figures)
	case calls.Spent(traces):
		return inconclusive("at most %s to %s for a request, but an earlier fault may have spent its retry budget", units.Plural(worst, "call"), c.proxy).
			advise("Judge it in the first phase with a fault.").with(figures)
	}
	result := pass("at most %s to %s for a request, within the max of %d", units.Plural(worst, "call"), c.proxy, c.most)
	if 2*calls.Calls < t.WithoutFallbacks().Shed.Count {
		result.Message += "; but most failed with no call, and an open breaker hides retries that would come after the answer"
	}
	return result.with(figures)
}

// onAverage can pass only if every request that failed made the same number of calls. The average is then
// a whole number, from the first answers to the end; one that a cache, a breaker or late retries have moved is not.
func (c retries) onAverage(s scope, calls queueing.Calls) Result {
	each, steady := calls.PerFailure(min(s.usual(c.proxy).Calls, 1))
	attempts := math.Ceil(queueing.Ratio(calls.Stretch.Sent.Count, s.tally().Count)) // of ours, with one id
	even := !slices.ContainsFunc(calls.Traces, func(t *history.Trace) bool { return float64(t.Calls) > attempts*float64(c.most) })
	if n := len(calls.Traces); n > 0 && n < history.MaxTraces { // those that made no call must not thin out the retries that lack an id
		even = even && math.Round(float64(calls.Calls)/float64(n)) <= attempts*float64(c.most)
	}
	next := "Set correlate on the proxy, and have the service pass that header on with every attempt. " + listHealthChecks
	switch {
	case calls.MayShare(s.usual(c.proxy)):
		return mayShare(c.proxy)
	case steady && even && math.Round(each) <= float64(c.most):
		result := pass("%s to %s for each request on average, within the max of %d", counted(each, "call"), c.proxy, c.most)
		if math.Round(each) > 1 && len(calls.Traces) == 0 {
			result.Message += "; without correlate, some may have made more and others fewer"
		}
		return result
	case s.sharesIDs() && len(calls.Traces) > 0:
		return ourRetries()
	case calls.Untraced() > 0:
		return s.withoutID(c.proxy)
	case !s.proxy(c.proxy).HTTP:
		next = "So does a driver that connects at a pace of its own. Judge a budget, or proxy." + c.proxy + ".calls."
	}
	return inconclusive("about %s calls to %s for each request that made any, but not every request made as many", units.Number(each), c.proxy).
		advise("A cache, a breaker or retries in the background hide the worst request in an average. %s", next)
}

// notProvoked is why the service may have more attempts in it than it showed, or nil if it was made to use them up.
func (c retries) notProvoked(s scope, calls queueing.Calls, worst int) *Result {
	t, share := calls.Stretch, 0.0
	for _, f := range s.faults(c.proxy) {
		share = max(share, f.Share)
	}
	switch first, failed := t.Sent.Earliest, t.Sent.Count-t.Of(history.OK).Count; {
	case len(first) == 0:
		return new(tooFew(0, "requests", 1))
	case share == 0:
		return new(inconclusive("%s had no fault, so nothing made the service retry", c.proxy).advise("Put one on it, such as status: 503."))
	case worst <= 1 && calls.Calls <= t.Sent.Count+t.Sent.Count/queueing.MinSamples && (failed == 0 || worst == 1 && 2*failed < calls.Faulted):
		return new(inconclusive("requests were ok at their first call, so it seems that nothing made the service retry").
			advise("Use a fault that fails the call, and a request that makes it. If the service answers with a fallback, describe that under degraded."))
	case share < 1 && float64(min(worst, 1)*len(calls.Traces))*math.Pow(share, float64(c.most)) < queueing.Few:
		return new(inconclusive("with only %s of calls failing, too few requests came to their last attempt", units.Share(share)).
			advise("Leave out the fault's share."))
	case queueing.Ratio(t.Timeouts.Count, t.Sent.Count) > queueing.Stray:
		return new(inconclusive("%s of requests timed out, so the service was not seen to stop trying", s.queue().share(t.Timeouts)).
			advise("Raise the timeout. If requests queue up, lower the rate too."))
	case queueing.Ratio(t.Left.Count, t.Sent.Count) > queueing.Stray:
		return new(cutByAbandon(s.queue()))
	case first[0].Due+t.Sent.Net.Percentile(100-100*queueing.Stray) > t.End:
		return new(inconclusive("the fault was lifted before any request had used up its attempts").advise("Set drain: true on the phase."))
	}
	return nil
}

func mayShare(proxy string) Result {
	return inconclusive("far more requests failed than call %s when all is well, so they may share their calls", proxy).
		advise("A batch hides its retries in an average. So may a cache that has run out. Set correlate on the proxy, and judge max. Or send so few that each request has a call of its own.")
}

func cutByAbandon(q queue) Result {
	return inconclusive("we hung up on %s of requests, which may be what ended their retries", q.share(q.Left)).advise("Judge it in a phase without abandon.")
}

// mayStillRetry reports that calls outlive their requests, and that none had been quiet for long while it was free to call.
func mayStillRetry(traces []*history.Trace, end time.Duration) bool {
	var longestTail, longestQuiet time.Duration
	for _, t := range traces {
		if n := len(t.At); n > 0 && t.Request != "" && t.At[n-1] > t.Ended {
			longestTail = max(longestTail, t.At[n-1]-t.Ended)
			longestQuiet = max(longestQuiet, end-t.At[n-1])
		}
	}
	return longestQuiet < queueing.QuietFactor*longestTail
}
