package assert

import (
	"math"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// queue puts a reading into words. The checks on a queue share these reasons not to pass.
type queue struct{ queueing.Reading }

// ownAnswers are the faults with which our proxy answers in the service's place.
var ownAnswers = []string{"status", "bottleneck", "refuse", "reset"}

const queueInFront = "Its rejections waited much as its answers did, so its queue may be in front of its limiter, as when every thread is busy. Reject on arrival, and leave a thread free for that."

// noPushBack is why the rejections are no defence that was seen to act, or nil if they are one.
func (q queue) noPushBack() *Result {
	for _, f := range queueing.FaultsOn(q.Phase, history.Target, ownAnswers...) {
		return new(inconclusive("our own proxy answered for the service, and its %s is not the service's push-back", f.Kind).
			advise("Judge the queue in a phase without that fault on target."))
	}
	switch {
	case q.Finding == queueing.TooShort:
		return new(inconclusive("the load did not last long enough to show a queue").
			advise("Send a steady rate for 3s or more. To judge a burst, use thresholds such as rejected.count == 7."))
	case q.Served.Count == 0:
		return new(q.servedNothing())
	case q.ByErrors():
		return new(inconclusive("%s of requests went wrong without being rejections (mostly %s)", q.share(q.Of(queueing.Errors...)), q.ErrorWord()).
			advise("If that is how the service pushes back, list %s under rejections. If those are right answers, list their status under the request's expect. Otherwise mend it first.", q.ErrorWord()))
	case q.PushBack.DependsOnLoad():
		return q.stoppedServing()
	case q.PassedOn != nil:
		return new(inconclusive("it rejected %s, but may only have passed on the failures of %s (%s)", q.share(q.Shed), q.PassedOn.Proxy, q.PassedOn.Text).
			advise("Judge the queue in a phase in which no call fails. To overload it through a dependency, use a latency well under its timeout."))
	case q.PushBack == queueing.Unrelated && q.ShutOut():
		return new(inconclusive("it rejected %s, but only of requests that it no longer served at all", q.share(q.Shed)).
			advise("An open breaker or a spent quota does that at any load: put a phase first in which every request is ok. A limit that counts the rejected too looks the same: judge that with protects."))
	case q.PushBack == queueing.Unrelated && q.ShedUnderEarlierFault():
		return new(inconclusive("it rejected %s, but may have gone on doing what it began under an earlier fault", q.share(q.Shed)).
			advise("Put a calm phase between that fault and this phase."))
	case q.QueuedInFront() && len(q.Faults) == 0:
		return new(inconclusive("it rejected %s, but only after %s, and held %s requests that nothing is seen to limit", q.share(q.Shed), units.Duration(q.Shed.Net.Percentile(50)), q.rise()).advise(queueInFront))
	case q.PushBack == queueing.Unrelated:
		found := inconclusive("it rejected %s, but nothing ties that to its load", q.share(q.Shed))
		if q.Unloaded.Samples > 0 && !q.ShedsAtAnyLoad {
			found = inconclusive("it rejected %s under load, but kept neither its rate nor the number that it holds steady", q.share(q.Shed))
		}
		if q.PilesUp() {
			found.Message += ", and it held " + q.rise() + " requests and rising"
		}
		if q.Unloaded.Samples > 0 || q.ShedsAtAnyLoad {
			return new(found.advise("Shedding a share of requests bounds nothing. Reject when it holds too many. If it does, as with a limit for each of many users, raise the rate or make the phase longer."))
		}
		return new(found.advise("A service that sheds at random or by turns looks like this, and bounds nothing. So can a limit on rate with no burst. To tell them apart, put a calm phase first, so light that nothing is rejected, and raise the rate."))
	case q.Sustained(q.Timeouts, q.Steady):
		return new(q.timingOut())
	case q.PilesUp():
		return new(inconclusive("held %s requests and rising, with no push-back yet", q.rise()).
			advise("The queue may be unbounded, or may fill later. Make the phase longer or raise the rate, so that it fills, times out or passes a max_held."))
	case q.Sustained(q.Of(history.Degraded), q.Steady):
		return new(inconclusive("it rejected nothing for long, but answered %s with a fallback", q.share(q.Of(history.Degraded))).
			advise("If that is how it sheds load, describe the fallback under rejected in place of degraded."))
	case q.Queued && q.Shed.Count == 0 && len(q.Faults) == 0:
		return new(inconclusive("held %s that had to wait, with no push-back yet", counted(q.Held.Value, "request")).
			advise("The backlog did not grow, so no limit was tested. Raise the rate to two or three times what it can serve, and leave out any abandon."))
	case queueing.Ratio(q.Shed.Count, q.Sent.Count) > queueing.Stray:
		return new(inconclusive("the service was never saturated for long: it rejected %s, but not steadily", q.share(q.Shed)).
			advise("A pause, or a load just at its capacity, does that. Raise the rate to two or three times what it can serve."))
	}
	return new(inconclusive("the service was never saturated: it served %s of %s, holding %s", units.Rate(q.Goodput.Value), units.Rate(q.Offered()), whole(q.Held.Value)).
		advise("Nothing was tested. Raise the rate to two or three times what it can serve. If it answers 202 and queues the work, only a gauge shows that queue."))
}

func (q queue) stoppedServing() *Result {
	switch {
	case q.ServedNoMore():
		return new(inconclusive("it served some at first, and then none").
			advise("A spent quota or an open breaker does that, and so does a backlog of requests that were rejected or abandoned. Lift the quota, or judge a gauge."))
	case q.Fading():
		return new(inconclusive("it rejects, but served less and less as it held fewer: %s requests", q.rise()).
			advise("It seems to lose its slots one by one. Look for a path that takes one and does not give it back."))
	case q.Served.Count < min(queueing.MinSamples, q.Timeouts.Count):
		return new(q.timingOut())
	case q.Served.Count < queueing.MinSamples:
		return new(tooFew(q.Served.Count, "requests were served", queueing.MinSamples))
	}
	return nil
}

// notLimited is why the service was not seen to hold its queue level by pushing back, or nil if it was.
func (q queue) notLimited() *Result {
	if why := q.noPushBack(); why != nil {
		return why
	}
	if one, lags := q.Laggard(); lags {
		return new(inconclusive("it pushes back, but nothing is seen to limit the backlog of request %s: %s", one.Request, queue{one}.lag()).
			advise("That request may have a queue of its own that nothing limits, or a timeout too short for the shared one. Judge it alone, with request: %s and a max_held.", one.Request))
	}
	switch held := q.Inside.In(q.Steady); {
	case q.UnansweredShare() > queueing.Stray && (!q.Starves || q.Overrun):
		return new(q.timingOut())
	case q.Finding == queueing.Limited && q.WaitsOutOurDeadline():
		return new(inconclusive("it held %s, for as long as the %s deadline that we sent with each", counted(q.Held.Value, "request"), units.Duration(q.Timeout())).
			advise("Callers that allow longer may make its queue longer. Raise the timeout, and see that it holds no more."))
	case q.Finding == queueing.Limited:
		return nil
	case q.Finding == queueing.Swinging:
		return new(inconclusive("the number held swung between %s and %s", whole(held.Quantile(0)), whole(held.Quantile(1))).
			advise("It admits everything for a while and then sheds, so nothing is seen to limit its queue. If that is a limit on rate, run the phase for five of its windows. Otherwise cap the requests that it holds."))
	case q.Finding == queueing.Unguarded && !q.ManyAbandoned() && q.QueuedInFront():
		return new(inconclusive("it rejects, yet held a backlog of %s that nothing is seen to limit", counted(q.Held.Value, "request")).advise(queueInFront))
	case q.Finding == queueing.Unguarded && !q.ManyAbandoned():
		return new(inconclusive("it admitted at a steady rate or in waves, and held a backlog of %s that nothing is seen to limit", counted(q.Held.Value, "request")).
			advise("A limit on rate near its capacity does that: lower it, or limit the queue too. So does one that delays requests: put a calm phase first, and make this one longer. So do high and low marks on a queue: judge those with a gauge."))
	case q.Finding == queueing.Deserted || q.Finding == queueing.Unguarded:
		return new(inconclusive("it rejects, but %s of admitted requests were abandoned, and that alone may be why its queue looks level", units.Share(queueing.Ratio(q.Left.Count, q.Admitted.Count))).
			advise("Judge the queue in a phase without abandon, or have a few callers leave, well before its longest wait."))
	case q.Finding == queueing.Slight:
		return new(inconclusive("it rejected only %s, and in so slight an overload a queue with no limit stays as level", units.Share(q.ShedShare())).
			advise("Raise the rate to two or three times what it can serve, or make the phase longer."))
	case queueing.TrendOf(q.Steady.DueEach(q.Sent)).Growing:
		return new(inconclusive("it held %s requests, but the load was still rising too", q.rise()).advise("Judge it at a steady rate, in a phase after the ramp."))
	}
	return new(inconclusive("it rejects, yet held %s requests and had not levelled off", q.rise()).
		advise("Part of its queue may have no limit, or its queue filled late. Make the phase longer, so that it levels off, times out or passes a max_held."))
}

// failIfOverrun fails a service, or one of its requests, that only our timeout stopped.
func (q queue) failIfOverrun() *Result {
	which := ""
	if one, lags := q.Laggard(); lags && !q.Overrun {
		q, which = queue{one}, " of "+one.Request
	}
	if !q.Overrun {
		return nil
	}
	result := fail("held %s requests%s, and only our %s timeout stopped it", q.rise(), which, units.Duration(q.Patience()))
	if q.PushBack == queueing.Slots && q.OneInOneOut() {
		result = fail("held %s requests%s before it rejected, and those waited until our %s timeout", q.rise(), which, units.Duration(q.Patience()))
	}
	if q.QueuedInFront() {
		return new(result.advise(queueInFront))
	}
	if q.Of(history.Rejected).Count >= queueing.MinSamples {
		return new(result.advise("It rejects some, but admits more than it can answer in time. Reject when the queue is full, and keep it short enough to pass within the timeout."))
	}
	return new(result.advise("It has no limit, or one that makes requests wait longer than the timeout. Cap its queue at what it can answer in time, and answer 503 when it is full."))
}

func (q queue) timingOut() Result {
	which, waitLonger := "admitted requests", "Raise the timeout well above the time that an answer takes"
	if q.Unanswered() != q.Timeouts {
		waitLonger = "Leave out abandon"
	} else if q.ManyAbandoned() {
		which += " whose callers stayed"
	}
	return inconclusive("%s of %s had no answer when we hung up after %s, so we cannot see what the service holds",
		units.Share(q.UnansweredShare()), which, units.Duration(q.Unanswered().Net.Percentile(50))).
		advise("%s, or shorten the service's queue. If they would never be answered, it loses them.", waitLonger)
}

func (q queue) servedNothing() Result {
	most := q.CommonestOf(history.Outcomes()...)
	found := inconclusive("the service served nothing: %s %s", q.share(q.Of(most)), most)
	if len(q.Faults) > 0 && q.Run.Phases[0].Count(q.Request, history.OK) >= queueing.MinSamples && len(q.Run.Phases[0].Faults) == 0 {
		return found.advise("It did serve before the fault on %s. To load it through a dependency, use a latency well under its timeout.", q.Faults[0].Proxy)
	}
	return found.advise("Check the URL and the request, and that one request alone is answered within the timeout.")
}

// holdsMoreThan allows for the error of counting from outside.
func (q queue) holdsMoreThan(most float64) bool {
	return q.Held.Low > most*(1+queueing.SustainedShare)+1
}

// mayHoldMoreThan is why the number held is not surely within a setting, or nil if it is.
func (q queue) mayHoldMoreThan(key string, most float64) *Result {
	if q.Held.High+float64(q.Timeouts.Count) <= most+0.5 {
		return nil
	}
	found := inconclusive("held %s, and at times up to %s, against the %s of %s", counted(q.Held.Value, "request"), whole(q.Held.High), whole(most), key)
	switch {
	case q.Left.Count > 0:
		return new(found.advise("It may still hold requests that we hung up on. Raise the timeout, so that we see every request to its end, or judge a gauge."))
	case q.Held.Value > most+1 && q.Held.Low <= most+1 && q.Steady.Disturbed(q.Sent) > 0:
		return new(found.advise(ourLateness))
	case q.InFlight(q.Shed).In(q.Steady).Median() > q.Held.Value:
		return new(found.advise("Most were waiting to be rejected, and it may hold those too. Have it reject at once, as rejections_fast asks."))
	case q.InFlight(q.Admitted).Quantile(1) > 2*q.Held.Value:
		return new(found.advise("It held far more for a moment. A pause does that, and so does a limit that gives way. Run again, or judge a gauge."))
	}
	return new(found.advise("That is too near to tell from outside. Count the workers as well as the queue, and allow for replies on their way and for rejections that take a while."))
}

// unseen ends the message of a pass with what looks the same from outside.
func (q queue) unseen() string {
	switch {
	case q.Starves && q.TimedOutByNext():
		return "; but " + q.share(q.Timeouts) + " ran into the next phase, and timed out"
	case q.Starves:
		return "; but " + q.share(q.Timeouts) + " starved in its queue until our timeout, and only a gauge can show whether their work left it then"
	case q.Timeouts.Count > 0:
		return "; but " + units.Plural(q.Timeouts.Count, "request") + " timed out, and so few can wait in a queue of their own unseen"
	case q.LateRejections && q.Shed.Net.Percentile(50) > q.Unloaded.Mean/2:
		return "; rejections came only after " + units.Duration(q.Shed.Net.Percentile(50)) + ", and only a gauge can show whether their work left the queue too"
	case queueing.Ratio(q.Shed.Net.Over(q.Served.Net.Percentile(50)+queueing.Hiccup), q.Admitted.Count) > queueing.Outliers:
		return "; some rejections took longer than an answer, and only a gauge can show whether their work left the queue too"
	case 2*q.Of(history.Degraded).Net.Over(q.Unloaded.Longest()) > q.Served.Count:
		return "; most answers were fallbacks after " + units.Duration(q.Of(history.Degraded).Net.Percentile(50)) + ", and only a gauge can show whether their work left the queue too"
	case q.ShedsWhenLight() && !q.Queued: // our idle connections come to lead to such a replica, so it sheds more under load, and behind more
		return "; but it rejected under a light load too, and a dead replica behind some connections looks the same"
	case q.PushBack == queueing.Rate && q.Unloaded.Samples == 0 && q.Run.Capacity == 0:
		return "; shedding by the clock looks the same, and a calm phase first would rule that out"
	}
	return ""
}

func (q queue) share(t *history.Tally) string {
	return units.Share(queueing.Ratio(t.Count, q.Of().Count))
}

// lag is how a backlog showed.
func (q queue) lag() string {
	if q.Timeouts.Count > 0 {
		return "it held " + q.rise() + ", and " + units.Count(q.Timeouts.Count) + " of " + units.Count(q.Sent.Count) + " timed out"
	}
	return "it held " + q.rise()
}

// rise is the number in flight at the start and at the end; or its peak, where waves or timeouts leave the end no higher.
func (q queue) rise() string {
	held := q.InFlight(q.Sent)
	end := held[max(len(held)-3, 0):].Median()
	if (end < held[0]+1 || end < (1-queueing.Alike)*q.Held.Low-1 || q.Overrun && end < held.Quantile(1)/2) && !q.Fading() {
		return "up to " + whole(held.Quantile(1))
	}
	return whole(held[0]) + " → " + whole(end)
}

func whole(x float64) string { return units.Count(int64(math.Round(x))) }

func counted(x float64, noun string) string { return units.Plural(int64(math.Round(x)), noun) }
