package assert

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

const raiseWithin = "A pause of the service or of the machine does that. Set within a little above the service's timeout, and run again."

type givesUp struct {
	proxy  string
	within time.Duration
}

func readGivesUp(s *settings) check {
	c := givesUp{s.proxyName(), s.duration("within", unset)}
	s.needs = 1
	timeout := s.run.TimeoutOf(s.request)
	s.require(c.proxy != "" && c.within != unset, "it needs proxy and within, as in {proxy: db, within: 500ms}")
	s.require(c.proxy != history.Target, "on target it would judge our own timeout: name the proxy of a dependency")
	s.require(s.under(c.proxy, "hang", "blackhole"), "it needs hang (for a response timeout) or blackhole (for a connect timeout) on %s in this phase", c.proxy)
	s.require(c.within < timeout, "within must be under the plan's timeout of %s, or it is we who give up first", units.Duration(timeout))
	if !s.phase().Drain {
		s.leavesTime("within", c.within, s.scope)
	}
	return c
}

func (c givesUp) judge(s scope) Result {
	var result Result
	if s.under(c.proxy, "blackhole") {
		result = unlessExplained(c.answers(s), s.stretch(), c.proxy)
	} else if result = passUnless(s.stretch().FailedElsewhere(c.proxy, 1-queueing.Outliers), c.hangsUp(s)); result.Verdict != Pass {
		result = *cmp.Or(s.multiplexed(c.proxy), &result)
	}
	slowAnyway := func(name string) bool {
		return s.index > 0 && s.at(0).only(name).tally(history.OK).Net.Percentile(50) > c.within
	}
	if result.Verdict != Pass && s.under(c.proxy, "blackhole") && slices.ContainsFunc(s.stretch().Mixed(), slowAnyway) {
		result.Advice = "One of the requests took that long in the first phase too, so name the one that calls " + c.proxy + ", with request. " + result.Advice
	}
	if result.Verdict == Fail && s.heldUpNext() {
		return inconclusive("%s, but the next phase may have held them up", result.Message).with(result.Evidence)
	}
	return result
}

// plainlyLate is a wait that neither a pause nor rounding explains. It allows no
// share of late ones: a few stuck workers are all that there is to see of a
// missing timeout once the rest of the load is being turned away.
func (c givesUp) plainlyLate(s queueing.Stretch) time.Duration {
	return min(c.within+queueing.LongestPause, (c.within+s.Timeout())/2)
}

// hangsUp judges by the proxy's own view of calls caught in a hang.
func (c givesUp) hangsUp(s scope) Result {
	t := s.calls(c.proxy)
	var waits history.Histogram
	waits.Merge(t.Abandoned)
	waits.Merge(t.Stuck)
	stall, plainly := t.Stretch.LongestStall(), c.plainlyLate(t.Stretch)
	late, decided := waits.Over(c.within), t.Abandoned.Count()+t.Stuck.Over(c.within)
	figures := evidence{"calls": float64(decided), "late": float64(late), "longest_ms": units.Milliseconds(waits.Max())}
	setOne := "Give the call a timeout that covers the whole response, and close the connection when it is up."
	if !s.proxy(c.proxy).HTTP {
		setOne += " A caller that speaks HTTP/2 inside TLS gives up on a stream and keeps its connection: to see that, give the proxy protocol: http."
	}
	all := s.only("").stretch()
	if all.Sent.Net.Max() <= c.within && all.Sent.Net.Max() > c.within/queueing.Few {
		setOne = "It answers in time, so it has a timeout, but leaves the call open: close it then. Some database drivers, such as pgx, first ask the server to cancel, and wait for that."
	}
	switch early := (queueing.Window{To: min(all.BucketsIn(all.Timeout()/2), all.Buckets())}); {
	case late > 0 && float64(late) <= t.OwnCalls(s.usual(c.proxy)) && t.TracedEndedWithin(c.within):
		return inconclusive("%s to %s waited over %s, but none that carried a request's id", units.Plural(late, "call"), c.proxy, units.Duration(c.within)).
			advise("%s Otherwise give them a timeout too.", listHealthChecks).with(figures)
	case t.Stuck.Over(plainly+stall) > 0:
		return fail("%s of %s calls to %s were still waiting after up to %s", units.Count(t.Stuck.Over(c.within)), units.Count(decided), c.proxy, units.Duration(t.Stuck.Max())).
			advise("%s", setOne).with(figures)
	case waits.Max() > plainly+stall || 2*waits.Over(c.within+stall) > max(decided, queueing.MinSamples) || decided > 0 && waits.Over(c.within+stall) == decided && decided >= queueing.Few:
		return fail("%s of %s calls to %s waited over %s, and up to %s", units.Count(late), units.Count(decided), c.proxy, units.Duration(c.within), units.Duration(waits.Max())).
			advise("%s", setOne).with(figures)
	case decided == 0:
		return inconclusive("no call to %s waited in the hang long enough to tell", c.proxy).advise("Make the phase longer, and send a request that calls it.")
	case s.under(c.proxy, "truncate", "discard") || slices.ContainsFunc(s.faults(c.proxy, "status", "reset"), func(f history.Fault) bool { return f.Path != "" }) ||
		t.ByPaths() && t.HungUp-t.Abandoned.Count() >= queueing.Few:
		return inconclusive("another fault on %s closes calls too, so it may be we who ended them", c.proxy).advise("Leave the hang alone on that proxy.").with(figures)
	case t.ClosedByExit(decided):
		return inconclusive("calls to %s waited up to %s, and a signal ended a service while some were open", c.proxy, units.Duration(waits.Max())).
			advise("Its exit may be what closed them. Leave out any signal in this phase, and set drain: true on it.").with(figures)
	case late > 0:
		return inconclusive("%s of %s calls to %s waited a little over %s, up to %s", units.Count(late), units.Count(decided), c.proxy, units.Duration(c.within), units.Duration(waits.Max())).
			advise(raiseWithin).with(figures)
	case early.Done(all.Timeouts) > 0 || all.Of(history.Abandoned).Count > 0 && !t.ForStayers():
		return inconclusive("we hung up on requests that were waiting, so it may be we who ended those calls").
			advise("Let callers wait: leave out abandon, and begin the hang when no request is about to time out.").with(figures)
	case all.Timeouts.Count > 0:
		return inconclusive("each call to %s was closed within %s, yet %s requests timed out", c.proxy, units.Duration(waits.Max()), units.Count(all.Timeouts.Count)).
			advise("It may call again without end, never answer, or have a queue behind its calls. Check retries and queue_bounded, or lower the rate.").with(figures)
	case t.Handshakes == t.Abandoned.Count():
		return inconclusive("it closed %s to %s in time, but all were new, so that may be only its timeout on connecting and logging in", units.Plural(decided, "connection"), c.proxy).
			advise("Put a calm phase just before this one, so that the hang finds connections in use or in a pool. If it connects anew for each request, no hang gets further.").with(figures)
	case !t.ForRequests(s.usual(c.proxy)):
		return inconclusive("it closed %s to %s in time, but no request was seen to make one", units.Plural(decided, "call"), c.proxy).
			advise("An open breaker or a cache leaves only calls of its own, such as health checks. Put a calm phase just before this one, and send a request that calls it.").with(figures)
	}
	result := pass("closed %s to %s within %s", units.Plural(decided, "call"), c.proxy, units.Duration(t.Abandoned.Max()))
	if usual := s.usual(c.proxy); usual.Several() && t.Faulted == t.Calls && t.PerRequest(t.Stretch.Load()) < usual.Calls/(1+queueing.Unlike) {
		result.Message += "; but a request makes " + counted(usual.ForOne, "call") + " when all is well, and only a hang on the path of a later one tests that"
	}
	if n := t.Stuck.Count(); n > 0 {
		result.Message += "; " + units.Plural(n, "call") + " began too late to judge, and may have no timeout"
	}
	return result.with(figures)
}

// answers judges by our own requests, since a black hole sees nothing of its callers.
func (c givesUp) answers(s scope) Result {
	t := s.stretch()
	sent := t.Of(slices.Concat(queueing.Errors, []history.Outcome{history.OK, history.Degraded, history.Rejected, history.Timeout})...)
	late, slowest := sent.Net.Over(c.within), units.Duration(sent.Net.Max())
	figures := evidence{"requests": float64(sent.Count), "late": float64(late), "longest_ms": units.Milliseconds(sent.Latency.Max())}
	setOne := "Give the call a connect timeout: a response timeout often starts only once connected."
	if !s.faults(c.proxy, "blackhole")[0].Connect {
		setOne = "Open connections went silent too, so the call lacks a connect timeout, a response timeout, or both. To tell which, test the first with blackhole: connect and the second with hang."
	}
	if besides, _ := t.Besides(c.proxy); besides > c.within/2 {
		setOne = "Within must also cover the " + units.Duration(besides) + " that a request takes anyway. " + setOne
	}
	ok, waited := t.Of(history.OK), c.anyway(s)+queueing.Seconds(queueing.Outliers*c.within.Seconds())
	mayBeOpen := c.anyway(s) > 0 || s.index > 0 && 2*s.at(s.index-1).tally(history.OK).Count < s.at(s.index-1).tally().Count
	switch atLast, _ := t.Load().Part(queueing.LeastBuckets-1, queueing.LeastBuckets).Latency(t.Sent); {
	case late > 0 && atLast.Count() > 0 && atLast.Max() <= c.within && t.BehindOverload():
		return inconclusive("%s of %s requests took over %s, but only while the backlog of the phase before lasted", units.Count(late), units.Count(sent.Count), units.Duration(c.within)).
			advise("Set drain: true on that phase, or put a calm one between.").with(figures)
	case t.Timeouts.Count > 0 || sent.Net.Max() > c.plainlyLate(t) || 2*(late-sent.Disturbed) > sent.Count:
		return fail("with %s gone, %s of %s requests took over %s, and %s timed out", c.proxy, units.Count(late), units.Count(sent.Count), units.Duration(c.within), units.Count(t.Timeouts.Count)).
			advise("%s If it has the timeout, its retries or its queue add to the wait.", setOne).with(figures)
	case t.Left.Count > 0:
		return inconclusive("we hung up on %s, which may have gone on waiting for %s", units.Plural(t.Left.Count, "request"), c.proxy).advise("Judge it in a phase without abandon.").with(figures)
	case late > 0:
		return inconclusive("%s of %s requests took a little over %s, up to %s", units.Count(late), units.Count(sent.Count), units.Duration(c.within), slowest).advise(raiseWithin).with(figures)
	case sent.Latency.Over(c.within) > sent.Count/p99Samples || t.LongestStall() > 0 && float64(sent.Latency.Over(c.within)) > queueing.Outliers*float64(sent.Latency.Over(c.within/2)):
		return inconclusive("requests took up to %s, but within %s without our own lateness", units.Duration(sent.Latency.Max()), units.Duration(c.within)).advise(ourLateness).with(figures)
	case ok.Count == sent.Count && !slowedByFault(t, 2*(s.at(0).tally(history.OK).Net.Percentile(90)+queueing.Hiccup)):
		return inconclusive("every request was ok and, but for any pause, as quick as before, so none seems to have called %s", c.proxy).
			advise("Name a request that calls it. If the service answers with a fallback, describe that under degraded.").with(figures)
	case ok.Count == sent.Count && t.SeldomCalled(c.proxy):
		return inconclusive("every request was ok, and they hardly called %s before the fault either", c.proxy).
			advise("Send requests that miss its cache. If the service answers with a fallback, describe that under degraded.").with(figures)
	case sent.Net.Max() < waited || mayBeOpen && t.SlowAnyway(waited) || c.stuckBefore(s) || (queueing.Window{To: t.Buckets()}).Done(t.Timeouts) > 0:
		return inconclusive("no request is known to have waited for a connect to %s: the slowest took %s", c.proxy, slowest).
			advise("An open breaker, stuck workers or a call in the background keep it from being tested, and other slow work hides a short wait. Put a calm phase first, with drain: true, and set within a little above the service's timeout.").with(figures)
	case t.ResetAtStart(c.proxy) >= queueing.Few:
		return inconclusive("it answered within %s, but the fault began by resetting %s, which may have opened a breaker before any connect", slowest, units.Plural(t.ResetAtStart(c.proxy), "call")).
			advise("Set drain: true on the phase before, so that no call is open then.").with(figures)
	}
	result := pass("with %s gone, answered %s within %s; only the answers were seen, not whether it also gave up its connects", c.proxy, units.Plural(sent.Count, "request"), slowest)
	if quick := slices.DeleteFunc(slices.Clone(t.Mixed()), func(name string) bool { return t.Count(name) == 0 || t.Tally(name).Net.Max() >= waited }); len(quick) > 0 {
		result.Message += "; but no " + strings.Join(quick, " or ") + " request waited, so that is untested"
	}
	return result.with(figures)
}

// slowedByFault reports answers over the usual time from the start of the phase, or in many parts of it. A pause makes neither.
// Pauses that recur do, but they hold a request up for any part of their length, and let none overtake it.
func slowedByFault(t queueing.Stretch, usual time.Duration) bool {
	var slow queueing.Series
	for i, n := 0, min(t.Load().Size(), queueing.LeastBuckets); i < n; i++ {
		answers, _ := t.Load().Part(i, n).Latency(t.Served)
		slow = append(slow, float64(min(answers.Over(usual), 1)))
	}
	took, share := t.Served.Net, queueing.Ratio(t.Served.Net.Over(usual), t.Served.Count)
	alike := took.Percentile(100-25*share).Seconds() < (1+queueing.Unlike)*took.Percentile(100-75*share).Seconds()
	overtaken := len(t.Stragglers(queueing.ServiceTime{Slow: usual}).Excess) >= queueing.Few
	return took.Percentile(100-100*queueing.Stray) > usual && (alike || overtaken || share > 0.5) && (slow[0] > 0 || slow.Sum() >= queueing.Few)
}

// anyway is how long an answer may take with no connect, if an earlier fault or this one's resets may have opened a breaker.
func (c givesUp) anyway(s scope) time.Duration {
	_, besides := s.stretch().Besides(c.proxy)
	stale := s.faults(c.proxy, "blackhole")[0].Connect && !s.proxy(c.proxy).HTTP // a pool finds its connections broken only as it uses them
	switch before := s.at(s.index - 1); {
	case s.index == 0:
		return 0
	case !before.under(c.proxy) && (stale || s.stretch().ResetAtStart(c.proxy) > 0):
		return besides
	case !before.under(c.proxy):
		return 0
	case s.under(history.Target):
		return c.within
	default:
		return max(besides, min(s.at(0).tally(history.OK).Net.Percentile(50), before.tally().Net.Percentile(50)))
	}
}

// stuckBefore reports that an earlier hang still holds some of the service's calls, or that an earlier black hole outlasted its callers.
func (c givesUp) stuckBefore(s scope) bool {
	return slices.ContainsFunc(s.run.Phases[:s.index], func(p *history.Phase) bool {
		return p.Traffic[c.proxy] != nil && p.Traffic[c.proxy].Stuck.Count() > 0 ||
			len(queueing.FaultsOn(p, c.proxy, "blackhole")) > 0 && p.Unended("").Count > 0
	})
}
