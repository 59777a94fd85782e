package assert

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

const capRetries = "Retries multiply the load on a dependency that is already failing, and again at every hop. Retry at one layer only, a few times."

func retries(s *settings) func(scope) Result {
	proxy, most, backoff, jitter := s.proxyName(), s.count("max", unset), s.flag("backoff"), s.flag("jitter")
	s.require(proxy != "" && (most != unset || backoff || jitter), "it needs proxy, and max, backoff or jitter, as in {proxy: db, max: 3}")
	s.require(most != 0, "max counts the first call too, so it must be 1 or more")
	s.note(s.hidden(proxy))
	s.callsAreAttempts(proxy, s.scope)
	correlated := s.proxy(proxy).Correlate != ""
	s.require(correlated || !backoff && !jitter, "backoff and jitter need correlate on proxy %s: a header that the service passes on, such as X-Request-Id", proxy)
	s.require(correlated || s.request != "" || len(s.run.Requests) < 2, "name the request that calls %s, or set correlate on that proxy: the others would thin out the average", proxy)
	for _, f := range s.faults(proxy) {
		s.require(!backoff && !jitter || !f.Varies,
			"gaps cannot be judged under %s, which varies them itself: use status: 503", f.Text)
	}
	return func(s scope) Result {
		switch {
		case s.traffic(proxy).Calls == 0:
			return noTraffic(proxy)
		case correlated && len(s.run.Requests) > 1 && len(s.traces(proxy)) == 0:
			return s.untraced(proxy)
		}
		var parts []Result
		if most != unset {
			parts = append(parts, s.callsAtMost(proxy, most))
		}
		if backoff {
			parts = append(parts, s.gaps(proxy).grow())
		}
		if jitter {
			parts = append(parts, s.gaps(proxy).spread())
		}
		return all(parts...)
	}
}

// traces is the calls that the requests in scope made.
func (s scope) traces(proxy string) []*history.Trace {
	return slices.DeleteFunc(slices.Clone(s.traffic(proxy).Traces), func(t *history.Trace) bool {
		return s.request != "" && len(s.run.Requests) > 1 && t.Request != s.request
	})
}

func (s scope) untraced(proxy string) Result {
	return inconclusive("no call to %s carried %s from %s", proxy, s.proxy(proxy).Correlate, cmp.Or(s.request, "a request")).
		advise("Have the service pass that header on to its dependency.")
}

// callsAreAttempts requires that each attempt shows at the proxy. On a tcp one it does only if each needs a new connection.
func (s *settings) callsAreAttempts(proxy string, in scope) {
	s.require(s.proxy(proxy).HTTP || in.under(proxy, "reset", "hang"),
		"a tcp proxy sees connections, not the calls on them: give %s protocol: http, or use reset or hang", proxy)
}

func (s scope) callsAtMost(proxy string, most int) Result {
	t, sent := s.traffic(proxy), s.sent()
	whole := window{0, s.phase().Buckets()}
	ours := s.retried()
	// Requests of the phase before make calls in this one, and this one's last requests make theirs in the next.
	carried := int64(math.Ceil(s.inFlight()[0]))
	atLeast := ratio(t.Calls, sent.Count+ours.Count+carried)
	average := ratio(t.Calls, whole.total(sent).Done+whole.total(ours).Done)
	worst := 0
	if ours.Count == 0 { // our own retries carry the same id
		for _, trace := range s.traces(proxy) {
			worst = max(worst, trace.Calls)
		}
	}
	figures := evidence{"calls": float64(t.Calls), "calls_per_request": average}
	if worst > 0 {
		figures["most_calls"] = float64(worst)
	}
	// With other requests in the plan, not every call is on the named one's account.
	attributable := worst == 0 || s.request == "" || len(s.run.Requests) == 1
	switch {
	case worst > most:
		return fail("%d calls to %s for one request, over the max of %d", worst, proxy, most).advise(capRetries).with(figures)
	case atLeast > float64(most)+0.05 && attributable:
		return fail("%s calls to %s for each request, over the max of %d", units.Number(average), proxy, most).advise(capRetries).with(figures)
	}
	if why := s.notProvoked(proxy, most, worst, average); why != nil {
		return why.with(figures)
	}
	if worst > 0 {
		return pass("at most %d calls to %s for a request, within the max of %d", worst, proxy, most).with(figures)
	}
	if average > float64(most)+0.25 {
		return inconclusive("about %s calls to %s for each request, with many requests unfinished", units.Number(average), proxy).
			advise("Set drain: true on the phase.").with(figures)
	}
	return pass("%s calls to %s for each request on average, within the max of %d", units.Number(average), proxy, most).with(figures)
}

// notProvoked is why the service may have more attempts in it than it showed, or nil if it was seen to run out of them.
func (s scope) notProvoked(proxy string, most, worst int, average float64) *Result {
	sent, timeouts := s.sent(), s.tally(history.Timeout)
	share := 0.0
	for _, f := range s.phase().Faults {
		share = max(share, f.Share)
	}
	first := sent.Earliest[:min(len(sent.Earliest), 1)]
	switch {
	case len(first) == 0:
		return new(tooFew(0, "requests", 1))
	case share == 0:
		return new(inconclusive("%s had no fault, so nothing made the service retry", proxy).advise("Put one on it, such as status: 503."))
	case worst <= 1 && average < 1.05 && s.tally(history.OK).Count == sent.Count:
		return new(inconclusive("every request was ok at its first call, so it seems that nothing made the service retry").
			advise("Use a fault that fails the call, and a request that makes it. If the service answers with a fallback, describe that under degraded."))
	case share < 1 && (worst == 0 || float64(len(s.traces(proxy)))*math.Pow(share, float64(most)) < 5):
		return new(inconclusive("with only %s of calls failing, too few requests came to their last attempt", units.Share(share)).
			advise("Leave out the fault's share."))
	case timeouts.Count == sent.Count || worst == 0 && ratio(timeouts.Count, sent.Count) > 0.01:
		return new(inconclusive("%s of requests timed out, so the service was not seen to stop trying", units.Share(ratio(timeouts.Count, sent.Count))).
			advise("Raise the timeout, or lower the rate."))
	case s.mayStillRetry(proxy):
		return new(inconclusive("calls to %s went on after their requests had been answered, and were not seen to stop", proxy).
			advise("The service retries in the background. Make the phase several times as long as all its attempts take."))
	case first[0].Due+first[0].Net > s.phase().End:
		return new(inconclusive("the fault was lifted before any request had used up its attempts").advise("Set drain: true on the phase."))
	}
	return nil
}

// mayStillRetry reports that calls outlive their requests, and that none had been quiet for long when the fault was lifted.
func (s scope) mayStillRetry(proxy string) bool {
	var longestTail, longestQuiet time.Duration
	for _, t := range s.traces(proxy) {
		if n := len(t.At); n > 0 && t.Request != "" && t.At[n-1] > t.Ended {
			longestTail = max(longestTail, t.At[n-1]-t.Ended)
			longestQuiet = max(longestQuiet, s.phase().End-t.At[n-1])
		}
	}
	return longestQuiet < 3*longestTail
}
