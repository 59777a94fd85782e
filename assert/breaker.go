package assert

import (
	"cmp"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// breaker may stand in the faulty phase or in the healed one after it, and finds the other by itself.
type breaker struct {
	proxy         string
	opens, closes time.Duration
	trials        int
	faulty        int
}

func readBreaker(s *settings) check {
	c := breaker{s.proxyName(), s.duration("opens_within", unset), s.duration("closes_within", unset), s.count("max_trials", unset), s.index}
	s.require(c.proxy != "" && (c.opens != unset || c.closes != unset || c.trials != unset), "it needs proxy, and opens_within, closes_within or max_trials, as in {proxy: db, opens_within: 2s}")
	s.require(c.trials != 0, "a breaker that makes no trial never closes: max_trials must be 1 or more")
	if !s.under(c.proxy) && c.faulty > 0 {
		c.faulty--
	}
	s.require(s.at(c.faulty).under(c.proxy), "it needs a fault on %s, such as status: 503, in this phase or the one before", c.proxy)
	s.note(s.at(c.faulty).hidden(c.proxy))
	s.callsAreAttempts(c.proxy, s.at(c.faulty))
	s.leavesTime("opens_within", c.opens, s.at(c.faulty))
	if c.closes != unset {
		healed := c.faulty+1 < len(s.run.Phases) && !s.at(c.faulty+1).under(c.proxy)
		s.require(healed, "closes_within needs a phase with no fault on %s after the faulty one", c.proxy)
		s.require(s.proxy(c.proxy).HTTP, "closes_within cannot see calls resume on open connections: give %s protocol: http", c.proxy)
		if healed {
			s.leavesTime("closes_within", c.closes, s.at(c.faulty+1))
		}
	}
	return c
}

func (c breaker) judge(s scope) Result {
	s = s.at(c.faulty)
	if gap := cmp.Or(s.gap(false), s.multiplexed(c.proxy)); gap != nil {
		return *gap
	}
	calls := s.calls(c.proxy)
	everyPath := slices.ContainsFunc(s.faults(c.proxy), func(f history.Fault) bool { return f.Path == "" })
	if spared := calls.Calls - calls.Faulted; !everyPath && queueing.Ratio(spared, s.phase().Scheduled()) > queueing.Trickle/2 {
		return inconclusive("%s calls to %s went to paths with no fault, and a breaker need not stop those", units.Count(spared), c.proxy).
			advise("Send only requests that call the faulty path, or leave out the fault's path.")
	}
	if s.standsIn() {
		return inconclusive("our own proxy kept requests from the service, so they could make no calls").advise("Judge it in a phase without that fault on target.")
	}
	// Any of the requests may be the one that calls, so the verdict must hold whichever has changed most.
	least, most := c.expecting(s, slices.Min), c.expecting(s, slices.Max)
	if least.Verdict != most.Verdict {
		return inconclusive("the mix of requests changed, so how many calls to expect is not known").
			advise("Name the request that calls %s, or keep the mix of the calm phase.", c.proxy)
	}
	return s.byConnections(c.proxy, most)
}

func (c breaker) expecting(s scope, pick func(queueing.Series) float64) Result {
	usual := func(in scope) queueing.Usual {
		u := in.usual(c.proxy)
		u.Calls *= pick(u.Mix)
		return u
	}
	var parts []Result
	if c.opens != unset {
		parts = append(parts, c.opened(s.calls(c.proxy), usual(s)))
	}
	if c.closes != unset {
		parts = append(parts, c.closed(s, usual))
	}
	if c.trials != unset {
		parts = append(parts, s.fewTrials(c.proxy, c.trials))
	}
	return all(parts...)
}

// opening is the start of a window: long enough to judge, short enough to show a change that came late.
func opening(calls queueing.Calls, w queueing.Window, usual queueing.Usual) queueing.Window {
	start := queueing.Window{From: w.From, To: min(w.From+queueing.Few, w.To)}
	for start.To < w.To && start.Due(calls.Stretch.Sent)*usual.Calls < queueing.MinSamples {
		start.To++
	}
	return start
}

// opened asks that callers are spared too.
func (c breaker) opened(calls queueing.Calls, usual queueing.Usual) Result {
	s, result := calls.Stretch, c.heldBack(calls, usual, c.opens)
	if result.Verdict == Pass && calls.LowBefore(s.From(c.opens), usual) {
		return inconclusive("%s got few calls, but did so before this fault too", c.proxy).
			advise("An earlier fault may have left the breaker open, or a cache may have filled. Put a calm phase just before this one, long enough for it to close, and send requests that miss any cache.").with(result.Evidence)
	}
	if answers, _ := s.From(c.opens).Latency(s.Sent); result.Verdict == Pass && answers.Percentile(90) > quickAnswer(s, usual) {
		return inconclusive("calls to %s fell, but a tenth of the answers took over %s", c.proxy, units.Duration(answers.Percentile(90))).
			advise("Callers may be waiting for its trial calls: turn them away meanwhile. A slow fallback does that too, and so does a pause of the service or of the machine.").with(result.Evidence)
	}
	return result
}

func quickAnswer(s queueing.Stretch, usual queueing.Usual) time.Duration {
	return max(s.QuickAnswer(), 2*usual.Times.Percentile(90))
}

// heldBack passes if the service was seen to leave out calls that it was free to make.
func (c breaker) heldBack(calls queueing.Calls, usual queueing.Usual, within time.Duration) Result {
	s, w := calls.Stretch, calls.Stretch.From(within)
	requests := w.Due(s.Sent)
	if requests*usual.Calls < queueing.MinSamples {
		return tooFew(int64(requests*usual.Calls), "requests that call it after "+units.Duration(within), queueing.MinSamples)
	}
	share, atFirst := calls.PerRequest(w)/usual.Calls, calls.PerRequest(opening(calls, w, usual))/usual.Calls
	answers, late := w.Latency(s.Sent)
	slow := float64(answers.Over(quickAnswer(s, usual)+late))-w.Disturbed(s.Sent) > requests/2 && !s.Under(history.Target) && !calls.WentElsewhere(w)
	waiting := s.InFlight(s.Sent).In(w).Quantile(queueing.Outliers) > 0.5 || s.Timeouts.Count > 0
	made, callers := calls.Begun(w).Sum(), calls.Callers(w, usual.Calls)
	// It must have been seen open by then, and afterwards. Just then it may be trying a call.
	free := calls.Spared(queueing.Window{To: min(w.From+2, w.To)}, usual.Calls) >= queueing.Few && calls.Spared(w, usual.Calls) > made+queueing.Few
	busiest := opening(calls, w, usual).Highest(w.To, func(part queueing.Window) float64 { return calls.Begun(part).Sum() })
	fell := "calls to " + c.proxy + " fell"
	addOne := noFailureYet(s, within) + "Add a circuit breaker, or lower its threshold, and count timeouts as failures."
	var result Result
	switch {
	case !slices.ContainsFunc(queueing.FaultsOn(s.Phase, c.proxy), func(f history.Fault) bool { return f.Share == 1 }) && w.Due(s.Of(history.OK)) > requests*(usual.OK-min(usual.Calls, 1)/2):
		result = inconclusive("most requests that call it were still ok, so a breaker need not have opened").advise("Leave out the fault's share.")
	case share > queueing.ManyCalls:
		result = fail("from %s on, %s still got %s of its usual calls", units.Duration(within), c.proxy, units.Share(share)).advise("%s", addOne)
	case atFirst > 2*queueing.ManyCalls && s.LongestStall() < s.Width:
		result = fail("at %s, %s still got %s of its usual calls; they fell only later", units.Duration(within), c.proxy, units.Share(atFirst)).advise("%s", addOne)
	case (slow || !free && waiting) && calls.Open(w).Quantile(0.25) > 0.5:
		result = unlessExplained(fail("%s only because the service's workers were stuck in them", fell).advise("Give the call a timeout, if it has none. %s", addOne), s, c.proxy)
	case slow:
		result = unlessExplained(fail("%s, but most answers still took %s", fell, units.Duration(answers.Percentile(50))).
			advise("Requests wait with no call open. If they retry while a breaker is open, have them give up at once. If they queue for a pool, add a breaker. If they wait for a slow fallback, callers are not spared either: to allow that, judge proxy.%s.calls instead.", c.proxy), s, c.proxy)
	case share > queueing.Trickle || atFirst > queueing.ManyCalls:
		result = inconclusive("from %s on, %s got %s of its usual calls, which is more than a trickle", units.Duration(within), c.proxy, units.Share(max(share, atFirst))).
			advise("Raise the rate, so that the breaker's probes are a small share, and fail every call.")
	case calls.PerRequest(busiest) > 2*queueing.ManyCalls*usual.Calls && calls.Begun(busiest).Sum() > max(2*calls.Begun(queueing.Window{To: w.From}).Sum(), queueing.MinSamples):
		result = inconclusive("%s, but from %s on it made %s within %s, far more than it took to open", fell, units.Duration(s.Length(queueing.Window{To: busiest.From})), whole(calls.Begun(busiest).Sum()), units.Duration(s.Length(busiest))).
			advise("It may not open again after a trial has failed. Make the phase longer, or raise the rate if its trials are that many.")
	case usual.PerSecond > 0 && made > callers/2:
		result = inconclusive("%s, but it still made %s for %s requests that need it", fell, whole(made), whole(callers)).
			advise("A request that makes several calls, and stops at the first that fails, does that with no breaker. Send one that makes a single call.")
	case usual.Several() && calls.MayAwait(w):
		result = inconclusive("%s, but answers took up to about %s, and may each have waited for one of the %s", fell, units.Duration(answers.Percentile(75)), whole(made)).
			advise("Requests that share a call, as in a batch, and stop when it fails, do that with no breaker. Lower the rate, until each would make its own.")
	case !free || w.Done(s.Timeouts) > 0:
		result = inconclusive("%s, but the service was not seen free to make another, both by then and afterwards", fell).
			advise("A full pool looks like this, and so does a breaker that leaves its calls open or opened only just then. So does slow work before the breaker. To tell them apart, fail the calls at once, with status: 503, and lower the rate until the service is often idle.")
	case calls.Refills(w):
		result = inconclusive("%s, but those that came may be the retries of a full pool, or those of its next requests", fell).
			advise("Requests that wait to retry can keep their places after a deadline has answered them. A breaker shows by making fewer calls once it has opened than at first: fail the calls at once, with status: 503, and raise the rate.")
	case usual.PerSecond > 0 && made > usual.PerSecond*s.Length(w).Seconds()/2 || usual.PerSecond == 0 && w.Due(s.Of(history.OK)) > requests/2 ||
		usual.Falling && w.Due(s.WithoutFallbacks().Shed) < queueing.MinSamples:
		result = inconclusive("%s got few calls, but may get as few when all is well", c.proxy).
			advise("A cache or a limit on rate does that. Put a calm phase first, at this phase's rate, and send requests that miss any cache.")
	default:
		result = pass("from %s on, %s got %s of its usual calls, and answers took %s", units.Duration(within), c.proxy, units.Share(share), units.Duration(answers.Percentile(50)))
		if share == 0 && c.closes == unset {
			result.Message += "; it tried no call, so only closes_within can show that it is a breaker and not broken"
		}
		result = unlessExplained(result, s, c.proxy)
	}
	return result.with(evidence{"calls_per_request": calls.PerRequest(w), "usual_calls_per_request": usual.Calls, "p90_ms": units.Milliseconds(answers.Percentile(90))})
}

// noFailureYet begins the advice where a breaker may have had no failed call to count.
func noFailureYet(s queueing.Stretch, within time.Duration) string {
	switch {
	case s.Of(history.OK).Count == s.Sent.Count:
		return "Every request was ok. If no call failed either, use a fault that fails them, such as status: 503. Otherwise: "
	case len(s.Sent.Earliest) > 0 && s.Sent.Earliest[0].Net > within:
		return "Its first request took " + units.Duration(s.Sent.Earliest[0].Net) + ". If no call had failed by then, shorten the call's timeout, or allow longer. Otherwise: "
	}
	return ""
}

// everOpened tries several starts, as a trial that falls on one keeps it from passing.
func (c breaker) everOpened(calls queueing.Calls, usual queueing.Usual) (result Result) {
	for part := time.Duration(2); part <= 4 && result.Verdict != Pass; part++ {
		result = c.heldBack(calls, usual, calls.Stretch.Duration/part)
	}
	return result
}

func (c breaker) closed(faulty scope, usualIn func(scope) queueing.Usual) Result {
	healed := faulty.at(faulty.index + 1)
	if gap := healed.gap(false); gap != nil {
		return *gap
	}
	calls, before, usual := healed.calls(c.proxy), faulty.calls(c.proxy), usualIn(healed)
	s, w, after := calls.Stretch, calls.Stretch.From(c.closes), units.Duration(c.closes)
	if requests := w.Due(s.Sent) * usual.Calls; requests < queueing.MinSamples {
		return tooFew(int64(requests), "requests that call it after "+after, queueing.MinSamples)
	}
	share, atFirst := calls.PerRequest(w)/usual.Calls, calls.PerRequest(opening(calls, w, usual))/usual.Calls
	for _, name := range s.Mixed() {
		// A rare request can stay down within the allowance of the whole.
		if one, was := s.Only(name), faulty.only(name).usual(c.proxy); was.OK > queueing.Resumed && w.Due(one.Sent) >= queueing.Few && w.Due(one.Of(history.OK)) == 0 {
			return fail("%s after %s was healed, no %s request was ok", after, c.proxy, name).advise("Its breaker stayed open. Let it try a call sooner, and close when that succeeds.")
		}
	}
	// Of the requests that need the dependency: those that a cache answers are ok whatever the breaker does.
	servedOf := func(w queueing.Window, awaited float64) float64 {
		return 1 - (usual.OK-w.Due(s.Of(history.OK))/awaited)/min(usual.Calls, 1)
	}
	servedIn := func(w queueing.Window) float64 { return servedOf(w, s.Awaited(w, usual.Times)) }
	stayed := 1 - w.Due(s.Of(history.Abandoned))/w.Due(s.Sent) // it need not call for the others
	served, atLast := servedIn(w), servedIn(w.Part(1, 2))
	own, _ := s.Undisturbed()
	worst := opening(calls, w, usual).Highest(min(own.To, w.To), func(part queueing.Window) float64 { return -servedIn(part) })
	var result Result
	switch opened := c.everOpened(before, usualIn(faulty)); {
	case (usual.PerSecond == 0 || usual.Falling) && served >= queueing.Resumed && share < queueing.Resumed:
		result = inconclusive("requests were ok again, but how many calls they usually make is not known").advise("Put a calm phase first, and send requests that miss any cache.")
	case share < stayed*queueing.Resumed/2 || atFirst < stayed*queueing.Trickle && s.LongestStall() < s.Width && s.Length(opening(calls, w, usual)) > 2*usual.Lull:
		result = fail("%s after it was healed, %s got only %s of its usual calls", after, c.proxy, units.Share(min(share, atFirst))).
			advise("The breaker stayed open. Let it try a call sooner, and close when that succeeds.")
	case servedOf(w, s.Overdue(w, usual.Times)) < queueing.Resumed/2 && w.Disturbed(s.Sent) < w.Due(s.Sent)/2:
		result = fail("calls to %s had resumed %s after it was healed, but only %s of answers were ok", c.proxy, after, units.Share(w.Due(s.Of(history.OK))/w.Due(s.Sent))).
			advise("The service goes on failing though its calls succeed. Look for state that the outage left behind.")
	case opened.Verdict != Pass:
		result = inconclusive("no breaker was seen to open in phase %q, so none to close: %s", before.Stretch.Name, opened.Message).advise("%s", opened.Advice)
	case usual.OK == 1 && atLast < 1-queueing.SustainedShare:
		result = inconclusive("calls to %s had resumed, but to the end only %s of those requests were ok", c.proxy, units.Share(atLast)).
			advise("Part of it may have stayed open, or it opens again and again. If it closes by degrees, make the phase longer.")
	case worst.From > w.From && (servedIn(worst) < queueing.Resumed/2 || usual.OK == 1 && servedIn(worst) < 1-queueing.ManyCalls):
		result = inconclusive("calls to %s had resumed, but %s into the phase %s of those requests failed again", c.proxy, units.Duration(s.Length(queueing.Window{To: worst.From})), units.Share(min(1-servedIn(worst), 1))).
			advise("It may have opened again, on failures that it still counted from the outage. A pause that makes calls time out does that too, so run again.")
	case min(share, served, atFirst+queueing.Trickle, servedIn(opening(calls, w, usual))-queueing.Trickle) < queueing.Resumed:
		result = inconclusive("%s after it was healed, %s got %s of its usual calls", after, c.proxy, units.Share(min(share, atFirst))).
			advise("The breaker may have been closing just then: raise closes_within a little. Behind a cache, a longer calm phase shows better what is usual.")
	default:
		result = pass("calls to %s had resumed %s after it was healed", c.proxy, after)
	}
	if result.Verdict == Fail {
		result = unlessExplained(result, s, c.proxy)
	}
	return orAbandon(result, s).with(evidence{"healed_calls_per_request": calls.PerRequest(w), "usual_calls_per_request": usual.Calls})
}
