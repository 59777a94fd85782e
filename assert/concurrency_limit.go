package assert

import (
	"cmp"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

const shareTheLimit = "Check that all requests share one limit, not one for each connection, and that a free slot wakes one waiter only."

type concurrencyLimit struct {
	most         float64
	proxy, gauge string
	serviceTime
}

func readConcurrencyLimit(s *settings) check {
	c := concurrencyLimit{float64(s.count("max", unset)), s.proxyName(), s.gaugeName(), s.serviceTime()}
	s.require(c.most > 0, "it needs max, 1 or more, as in {max: 3, proxy: db}")
	s.require(c.proxy == "" || c.gauge == "", "give proxy or gauge, not both")
	s.require(c.proxy == "" && c.gauge == "" || !c.known(), "a proxy or a gauge shows the peak itself: leave out service_time and baseline")
	s.note(s.hidden(c.proxy))
	s.needs = int64(c.most) + 1
	return c
}

func (c concurrencyLimit) judge(s scope) Result {
	switch {
	case c.proxy != "":
		calls := s.calls(c.proxy)
		return s.byConnections(c.proxy, c.atProxy(s, calls)).with(evidence{"peak": float64(calls.Peak())})
	case c.gauge != "":
		g := s.gauge(c.gauge)
		return c.atGauge(s, g).with(evidence{"peak": g.peak()})
	}
	return c.fromOutside(s)
}

func (c concurrencyLimit) atProxy(s scope, calls queueing.Calls) Result {
	peak, what := float64(calls.Peak()), "call"
	if !s.proxy(c.proxy).HTTP {
		what = "connection"
	}
	switch {
	case calls.Calls == 0 && calls.Bytes == 0:
		return s.noTraffic(c.proxy)
	case float64(calls.Lasting) > c.most || peak > 2*c.most && s.stretch().LongestStall() == 0:
		return fail("%s to %s at once, over the max of %s", counted(peak, what), c.proxy, whole(c.most)).advise(shareTheLimit)
	case peak > c.most:
		return inconclusive("%s to %s at once against a max of %s, but only for a moment", counted(peak, what), c.proxy, whole(c.most)).
			advise("A burst does that, and so does a call that was given up and overlapped the next. Add latency at the proxy, under the service's timeout, so that a real excess lasts.")
	}
	q := c.queue(s)
	if q.Burst && calls.Calls+q.WithoutFallbacks().Shed.Count <= int64(c.most) {
		return inconclusive("the limit was never pressed: the burst made only %s to %s", units.Plural(calls.Calls, what), c.proxy).advise("Send more than %s that call it.", whole(c.most))
	}
	if why := cmp.Or(s.multiplexed(c.proxy), c.notPressed(s, q, peak, peak/max(queueing.Ratio(calls.Calls, q.Admitted.Count), 1), calls.Pinned(q.Reading, c.most))); why != nil {
		return *why
	}
	underLimit := peak < c.most || calls.Open(calls.Stretch.Load().Part(1, 2)).Median() < (1-queueing.Alike)*peak
	return pass("at most %s to %s at once under saturation, within the max of %s%s", counted(peak, what), c.proxy, whole(c.most), likeARate(q, underLimit))
}

// queue counts as admitted the requests that failed on a hung call, if the service turns others away in another way.
func (c concurrencyLimit) queue(s scope) queue {
	if t := s.stretch(); s.under(c.proxy, "hang") && t.Of(history.Rejected).Count >= queueing.MinSamples && t.Of(history.Failed).Count <= s.calls(c.proxy).Faulted {
		return queue{queueing.Read(t.WithFailures())}
	}
	return s.queue()
}

// likeARate ends the message of a pass that rests on even rejections alone, or on a count that is level under the limit.
func likeARate(q queue, underLimit bool) string {
	queued := q.Queued || q.Overrun
	if queued && underLimit {
		return "; a limit on rate that delays requests can look the same, as can any stage with a steady pace, and a slower phase would rule that out"
	}
	if queued || q.Burst || q.TimesVary() {
		return ""
	}
	return "; at a steady latency a limit on rate can look the same, and a slower phase would rule that out"
}

func (c concurrencyLimit) atGauge(s scope, g gauge) Result {
	switch {
	case g.peak() > c.most:
		return fail("%s reached %s, over the max of %s", g.label, units.Number(g.peak()), whole(c.most)).advise(shareTheLimit)
	case g.patchy():
		return g.missing()
	case g.peak() <= 0:
		return inconclusive("%s never rose", g.label).advise("Check that it counts the work in progress.")
	}
	if why := cmp.Or(c.notPressed(s, s.queue(), g.peak(), g.peak(), g.values(s.queue().Steady).Quantile(0.75) == g.peak()), s.frozen(c.gauge)); why != nil {
		return *why
	}
	result := pass("%s peaked at %s under saturation, within the max of %s", g.label, units.Number(g.peak()), whole(c.most))
	if q := s.queue(); q.Goodput.Low*q.Unloaded.Quick.Seconds() > (1+queueing.Unlike)*c.most {
		result.Message += "; but about " + counted(q.Goodput.Value*q.Unloaded.Mean.Seconds(), "request") + " ran at once, so it counts only a part of each, or one process of several"
	} else {
		result.Message += likeARate(q, g.peak() < c.most)
	}
	return result
}

// notPressed is why a peak within the limit shows nothing, or nil if it does. More must have wanted in, and
// the count must have stayed at its peak meanwhile: otherwise it was something else that kept them out.
func (c concurrencyLimit) notPressed(s scope, q queue, peak, requests float64, pinned bool) *Result {
	raise := "Raise the rate, or add latency at the proxy, until more than " + whole(c.most) + " want in at once."
	switch {
	case q.Served.Count == 0:
		return new(q.servedNothing())
	case q.Burst && float64(q.Sent.Count) > c.most && peak == c.most:
		return nil
	case !pressed(q.Reading, requests):
		return unpressed(q, peak, raise)
	case !pinned:
		return new(inconclusive("the service was saturated, but not at this limit: the count did not stay at its peak of %s", units.Number(peak)).advise("%s", raise))
	}
	// Under the limit, the pressure may have come from requests that the limit is not about.
	for _, name := range q.Mixed() {
		if peak < c.most && !pressed(s.only(name).queue().Reading, 0) {
			return new(inconclusive("the peak was only %s, and nothing shows that more %s requests wanted in", units.Number(peak), name).
				advise("Name the request that the limit is about, and raise its rate."))
		}
	}
	return nil
}

func unpressed(q queue, peak float64, raise string) *Result {
	switch {
	case q.PassedOn != nil || q.Under(history.Target, ownAnswers...):
		return q.noPushBack()
	case q.ShedByBucket():
		return new(likelyARate("the peak was only " + units.Number(peak)))
	case q.ShedShare() > queueing.OverloadShare:
		return new(inconclusive("the peak was %s, and it turned away %s, but nothing ties that to this count", units.Number(peak), units.Share(q.ShedShare())).
			advise("Another limit may be in front, or other work may blur this one. Slow the counted work, as by latency with jitter at its proxy, until it is most of a request's time."))
	}
	return new(inconclusive("the limit was never pressed: the peak was %s, and nothing shows that more wanted in", units.Number(peak)).advise("%s", raise))
}

func likelyARate(found string) Result {
	return inconclusive("%s, and a limit on rate explains its rejections better than one on their number", found).
		advise("With slower requests, a limit on rate lets more run at once. Lift it for the test, or add latency at the proxy. If it has none, give that latency jitter: steady work keeps time like a rate.")
}

// pressed reports that requests queued up, or were shed for want of room while it held so many. A bulkhead may shed with a fallback.
func pressed(r queueing.Reading, inside float64) bool {
	if r.Of(history.Degraded).Count > 0 && r.Of(history.OK).Count >= queueing.MinSamples {
		r = queueing.Read(r.WithoutFallbacks())
	}
	if r.PassedOn != nil && !r.Overrun && r.InFlight(r.Admitted).In(r.Steady).Median() < inside+1 {
		return false // its rejections may be failed calls, and its waits only slow ones
	}
	if inside > 1 && r.ShedByBucket() { // one slot around a steady call admits as evenly
		return false
	}
	// Whatever its rejections are for, a count that is full while others wait is a limit at work.
	return (r.WantedRoom(inside) || inside >= 1 && r.ShedByBulkhead(int(inside+0.5)) || r.Queued && r.PushBack != queueing.None && !r.ShedsAtAnyLoad) && !r.Under(history.Target, ownAnswers...)
}

// fromOutside has two bounds to go on: the service runs no more than it holds, and no less than goodput × s.
func (c concurrencyLimit) fromOutside(s scope) Result {
	q := s.queue()
	figures := evidence{"held": q.Held.Value}
	if c.known() {
		each, why := c.measure(s)
		if why != nil {
			return *why
		}
		// A baseline includes the network, which occupies no worker; and one that varies may be slow by chance.
		// Nor did more run than it held, however much cheaper its work got.
		figures["running"] = min(q.Goodput.Low*(each.Mean.Seconds()*(1-each.Spread/2)-q.Shed.Net.Percentile(50).Seconds()), q.Held.High)
		if figures["running"] > c.most*(1+queueing.Alike)+0.5 {
			return fail("%s answers at %s each means %s or more ran at once, over the max of %s",
				units.Rate(q.Goodput.Value), units.Duration(each.Mean), units.Number(figures["running"]), whole(c.most)).
				advise("%s If a part of that time is spent outside the limit, give the rest as service_time.", shareTheLimit).with(figures)
		}
	}
	const lookInside = "Those may be running or waiting. To count only the running, give a proxy or a gauge."
	switch over := q.holdsMoreThan(c.most); {
	case over && c.known():
		return inconclusive("held %s requests against a max of %s", whole(q.Held.Value), whole(c.most)).advise(lookInside).with(figures)
	case over:
		return fail("held %s requests at once, over the max of %s", whole(q.Held.Value), whole(c.most)).advise(lookInside).with(figures)
	}
	for _, why := range []*Result{q.notLimited(), q.mayHoldMoreThan("max", c.most)} {
		if why != nil {
			return why.with(figures)
		}
	}
	if q.ShedByBucket() || q.DelayedByBucket() || q.ShedByWindow() {
		return likelyARate("held only " + counted(q.Held.Value, "request")).with(figures)
	}
	if q.PushBack == queueing.Rate || q.PushBack == queueing.Deadline || !q.WantedRoom(0) {
		return inconclusive("held only %s, but it may be their rate or their wait that it limits, not their number", counted(q.Held.Value, "request")).
			advise("Then it would hold more at another load. Slow the requests down, and see that the number stays the same. If they come evenly, arrivals: poisson can show a fixed number too.").with(figures)
	}
	if q.PartlyFull() {
		return inconclusive("held %s, but rejected only %s, and at no one number: it may have room for more", counted(q.Held.Value, "request"), units.Share(q.ShedShare())).
			advise("Raise the rate to two or three times what it can serve, so that every replica and queue stays full.").with(figures)
	}
	if most := q.Fullest(); most > c.most+1 {
		return inconclusive("held %s, but again and again took in up to %s, against the %s of max", counted(q.Held.Value, "request"), whole(most), whole(c.most)).
			advise("Replicas are seldom all full at once, and a limit may move. Set max to the sum of their limits, or to the most that it may move to.").with(figures)
	}
	if all := s.only("").queue(); q.ShedWithOthers() && all.mayHoldMoreThan("max", c.most) != nil {
		return inconclusive("held only %s, but that may be its part of a limit that it shares: the service held %s", counted(q.Held.Value, s.request+" request"), whole(all.Held.Value)).
			advise("Judge it in a phase that sends only %s.", s.request).with(figures)
	}
	return pass("held %s under saturation, within the max of %s%s", counted(q.Held.Value, "request"), whole(c.most), cmp.Or(q.unseen(), likeARate(q, true))).with(figures)
}
