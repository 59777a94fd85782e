package probe

import (
	"fmt"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// usualWait is the budget that advice assumes, where the user gave none.
const usualWait = 500 * time.Millisecond

func (e *estimate) say(format string, args ...any) {
	e.Explanation = append(e.Explanation, fmt.Sprintf(format, args...))
}

func (e *estimate) advise(format string, args ...any) {
	e.Advice = append(e.Advice, fmt.Sprintf(format, args...))
}

func (e *estimate) explain() {
	if e.MachineBusy {
		e.say("%s", e.crowdedWarning())
	}
	switch e.Behaviour {
	case Bounded:
		e.explainBounded()
	case Errors:
		e.explainErrors()
	case Deadline:
		e.explainDeadline()
	case Unbounded:
		e.explainUnbounded()
	case Unsaturated:
		e.explainUnsaturated()
	default:
		e.explainUnknown()
	}
	if o := e.over; o.Overrun && e.Behaviour != Unbounded && !e.tooLong() {
		e.say("Yet %s of requests waited past the timeout of %s, which fails queue_bounded.", units.Share(queueing.Ratio(o.Timeouts.Count, o.Sent.Count)), units.Duration(e.run.Timeout))
	}
	if slow := e.shape.Stragglers; slow.Share > 0 {
		e.say("About %s of its answers took %s longer than those around them. They come by chance, so its capacity is known only loosely.", units.Share(slow.Share), units.Duration(slow.Typical()))
	}
	if e.FallbackShare > 0 {
		e.say("In overload, %s of its answers were fallbacks, and these figures count them.", units.Share(e.FallbackShare))
	}
	if first := steps(e.run, stepFirst); len(first) > 0 && first[0].Index > 0 {
		e.say("It got quicker as it warmed up, so the probe began again. These figures are the later ones.")
	}
	e.explainStatus()
	if e.Order == NewestFirst {
		e.say("It serves the newest request first, so most answers look quick while the oldest starve.")
	}
	if e.GoodputShare != nil && *e.GoodputShare < queueing.Collapse {
		e.say("At %s, goodput falls to %s of its peak.", units.Rate(e.over.Offered()), units.Share(*e.GoodputShare))
	}
	if e.MachineBusy {
		e.Advice = []string{"Probe again when this machine is quiet, before you change anything."}
	}
	if e.last.Phase != nil && e.last.LapsedLogin() != "" {
		e.say("Its requests came to be answered %s, so they may no longer have reached its work.", e.last.LapsedLogin())
		e.Advice = []string{"If a login expired, renew it with every under setup, and probe again. If a redirect is how it sheds load, list its status under --rejections."}
	}
	if e.stillShut {
		e.say("It was still rejecting single requests %s after the load stopped.", units.Duration(e.watched))
	} else if e.watched > 0 {
		e.say("It had not recovered %s after the load stopped, and may still be working through the probe's requests.", units.Duration(e.watched))
	}
	if b := e.Budget; b != nil {
		e.say("A wait of at most %s allows %s.", millis(b.MaxWaitMS), units.Plural(b.Queue, "slot"))
	}
}

func (e *estimate) explainUnsaturated() {
	o := e.over
	e.say("It kept up with %s, the most that the probe may send, so what it does in overload is not known.", units.Rate(e.KeptUpWith))
	if share := queueing.Ratio(o.Shed.Count, o.Sent.Count); o.ShedsAtAnyLoad {
		e.say("It turned away %s (%s), but as large a share under light load, so that is no sign of overload.", units.Share(share), queueing.Commonest(o.Shed))
	} else if share > queueing.Stray {
		e.say("It rejected %s in short bursts, as after a pause, and had room the rest of the time.", units.Share(share))
	}
	e.advise("Raise --max-rate, or probe a request that costs it more.")
}

// explainStatus warns of answers that count as ok, yet come before the work or in place of it.
func (e *estimate) explainStatus() {
	if e.last.Phase == nil {
		return
	}
	switch status := queueing.Commonest(e.last.Of(history.OK)); status {
	case "202":
		e.say("It answers 202, so the work may wait in a queue that callers cannot see.")
		e.advise("To judge that queue, give queue_bounded a gauge in a plan.")
	case "301", "302", "303", "307", "308":
		e.say("It answers %s, and redirects are not followed, so these figures are the redirect's.", status)
		e.advise("To measure what it leads to, probe that URL.")
	}
}

func (e *estimate) explainBounded() {
	rejects := fmt.Sprintf("rejects the rest at once (%s in %s)", e.Rejection.How, millis(e.Rejection.P50MS))
	if e.over.LateRejections {
		rejects = fmt.Sprintf("rejects the rest (%s) after %s", e.Rejection.How, millis(e.Rejection.P50MS))
	}
	if quick := e.shape.Quick; quick > 0 {
		e.say("Its answers are two populations: %s are quick, as from a cache or a cheap route, and the rest take %s. Any workers and queue are the slow ones'.", units.Share(quick), millis(e.ServiceMS))
	}
	about := ""
	if e.WorkersRange != nil {
		about = "about "
	}
	switch {
	case e.longWindow:
		e.say("It admitted some, and rejected everything (%s) for %s on end, as a quota does. The probe saw no whole window of it, so the rate is not known.", e.Rejection.How, units.Duration(e.over.Cycles.Shut))
		e.advise("Lift the quota for the probe's requests, to see what is behind it.")
		return
	case e.Capacity == 0:
		e.say("It answered at first, and then rejected everything (%s), as a quota or an open breaker does.", e.Rejection.How)
		e.advise("Lift the quota for the probe's requests, to see what is behind it.")
		return
	case e.lockedOut:
		e.say("It admits about %s. Past that it rejects everything (%s), as a limit on rate does when it counts the rejected requests too.", units.Rate(e.Capacity), e.Rejection.How)
		e.say("A quota with a window of over %s looks the same if it reopened just after the overload, and then the rate is lower.", units.Duration(e.over.Cycles.Shut))
		e.advise("That suits a limit on one caller. To keep serving in overload, count only the requests that it admits.")
		return
	case e.LikeARate && e.Limit == "":
		e.say("It serves about %s and %s.", units.Rate(e.Capacity), rejects)
		e.say("It keeps to no one number of requests, and no steady rate explains which it rejects, so what it limits is not known. A limit that tightens under lasting load, as CoDel does, looks like this. So do slots behind a cache, and two limits together.")
		e.explainLateRejections()
		e.advise("To see whether it limits concurrency, slow its work in a plan, and judge queue_bounded with a max_held. If it has a cache, probe again with ${random} in the URL.")
		return
	case e.LikeARate:
		e.say("It admits about %s and %s.", units.Rate(e.Capacity), rejects)
		e.say("That is a limit on rate: it does not count the requests inside, so there are no workers or slots to measure.")
		if o := e.over; o.Cycles.Shut > 0 && o.Served.Net.Percentile(50) > o.Unloaded.Longest() {
			e.say("It admits in waves, and their requests wait. So it may instead be a breaker that opens when answers slow down, and then it can serve more at a load that keeps them quick.")
		}
		e.explainLateRejections()
		e.advise("A limit on rate protects it only while it stays this fast. Limit concurrency too, or requests pile up when it slows down.")
		return
	case e.paced:
		e.say("It serves about %s, holds %s, and %s.", units.Rate(e.Capacity), units.Plural(e.Held, "request"), rejects)
		e.say("It lets waiting requests through one after another, at a pace that the service time does not explain. Either one stage takes them singly, or a limit on rate delays them: from outside, the two look alike.")
		e.advise("If it is a limit on rate, limit concurrency too, or requests pile up when the service slows down.")
	case *e.Queue == 0:
		e.say("It works on %s at once, lets none wait, and %s.", about+units.Plural(e.Workers, "request"), rejects)
	default:
		e.say("It works on %s at once, lets %s more wait, and %s.", about+units.Plural(e.Workers, "request"), about+count(*e.Queue), rejects)
		e.say("A request at the back of a full queue waits about %s.", units.Duration(e.fullWait()))
	}
	switch late := e.explainLateRejections(); {
	case e.tooLong():
		e.say("That is past the timeout of %s, so it works for callers who have gone.", units.Duration(e.run.Timeout))
		e.advise("Shorten the queue: %s.", e.slotsAdvice())
	case e.overBudget():
		e.advise("Shorten the queue from %s slots to %s, or add workers.", count(*e.Queue), count(e.Budget.Queue))
	case e.Order == NewestFirst:
		e.advise("Serve the first in first, or reject requests that have waited too long.")
	case e.GoodputShare != nil && *e.GoodputShare < queueing.Collapse:
		e.advise("Let fewer requests in at once: they slow each other down.")
	case !e.paced && !late && !e.over.Overrun:
		e.advise("Nothing needs to change, if its callers can wait %s for an answer.",
			units.Duration(max(e.fullWait()+e.idle.Mean+e.shape.Stragglers.Typical(), e.over.Percentile(e.over.Served, 100-100*queueing.Outliers))))
	}
}

// explainLateRejections reports whether there were any.
func (e *estimate) explainLateRejections() bool {
	rejected := e.over.Of(history.Rejected)
	limit := max(queueing.QuickAnswer, 2*e.over.RoundTrip())
	switch slow := queueing.Ratio(rejected.Net.Over(limit), rejected.Count); {
	case e.shape.Crowded:
		e.say("Requests seem to wait for the CPU before they reach its limiter: rejections took from %s to %s. Those that run then share its cores, which looks like a queue from outside.",
			units.Duration(e.over.Shed.Net.Percentile(10)), units.Duration(e.over.Shed.Net.Percentile(90)))
		e.advise("Run fewer at once than it has cores, so that one is free to reject. Any other queue before the limiter looks the same, as does one that drops its oldest requests in batches: watch its CPU during a probe to tell which.")
	case slow > queueing.SustainedShare && e.over.Stalled(e.over.Load()) < queueing.SustainedShare:
		e.say("Its rejections are slow: %s took over %s, and p99 was %s.", units.Share(slow), units.Duration(limit), millis(e.Rejection.P99MS))
		if slow > 0.5 {
			e.advise("Reject before any other work, so that a caller can go elsewhere at once.")
		} else {
			e.advise("Most are quick, so look for pauses, as of a garbage collector, or for a second way to reject that comes after a wait.")
		}
	default:
		return false
	}
	return true
}

func (e *estimate) explainErrors() {
	word, limit := e.over.ErrorWord(), "holds "+units.Plural(e.Held, "request")
	if e.LikeARate {
		limit = "admits about " + units.Rate(e.Capacity)
	}
	e.say("It %s, and the other %s end in errors (%s), which callers cannot tell from a fault.", limit, units.Share(e.over.ShedShare()), word)
	e.advise("If those errors are how it means to push back, probe with --rejections %[1]s, and write rejections: [%[1]s] in a plan. Otherwise reject the excess with 503 or 429.", word)
}

func (e *estimate) explainDeadline() {
	if wait := e.deadline(); e.over.LateRejections {
		e.say("It serves about %s, and rejects the rest (%s) only after they have waited %s.", units.Rate(e.Capacity), e.Rejection.How, units.Duration(wait))
		e.say("That bounds the wait, and a caller learns late that it must go elsewhere. A queue that drops its oldest request when it is full looks the same.")
	} else {
		e.say("It serves about %s, and rejects the rest (%s): most at once, but %s only after they have waited %s.",
			units.Rate(e.Capacity), e.Rejection.How, units.Share(queueing.Ratio(e.over.Shed.Net.Over(wait/2), e.over.Shed.Count)), units.Duration(wait))
		e.say("So it lets more wait than it can serve in that time.")
	}
	e.advise("Keep its queue short, so that the excess is rejected on arrival: %s.", e.slotsAdvice())
}

// deadline is how long those waited that were rejected for it.
func (e *estimate) deadline() time.Duration {
	if e.over.LateRejections {
		return e.over.Percentile(e.over.Shed, 50)
	}
	return e.over.Percentile(e.over.Shed, 100-100*queueing.Stray)
}

func (e *estimate) explainUnbounded() {
	o := e.over
	if e.Capacity == 0 {
		e.say("At %s it stopped answering, and did not push back.", units.Rate(o.Offered()))
		e.advise("Limit the requests that it takes at once, and reject the rest with 503.")
		return
	}
	e.say("It serves about %s. At %s, %s piled up, which is %s of work, and no limit showed.",
		units.Rate(e.Capacity), units.Rate(o.Offered()), units.Plural(e.Held, "request"), units.Duration(queueing.Seconds(float64(e.Held)/e.Capacity)))
	switch {
	case e.order == queueing.Split:
		e.say("Part of the service is unbounded: some requests waited longer and longer, while the others were answered promptly or turned away.")
		e.advise("Look for a replica or a route with no limit on its queue. Probing each replica or route alone shows which. If it has only one, new connections may wait while open ones are served.")
		return
	case o.PushBack != queueing.None:
		e.say("It turned away %s of the load (%s), too little to stop the queue from growing.", units.Share(o.ShedShare()), queueing.Commonest(o.Shed))
		e.explainLateRejections()
	}
	if !o.Overflowed() {
		e.say("The wait grows for as long as an overload lasts, until callers time out.")
		e.advise("Limit the queue, and reject the excess at once with 503: %s.", e.slotsAdvice())
		return
	}
	e.say("Requests waited to connect: its only queue seems to be the listen backlog, and past that the system drops attempts without a word, so callers retry a second later.")
	if inside := int(o.BeforeOverflow()+0.5) - e.Workers; inside > 0 {
		e.say("The backlog holds about %s.", count(inside))
	}
	e.advise("Accept connections at once, limit the queue behind them, and reject the excess with 503: %s.", e.slotsAdvice())
}

func (e *estimate) explainUnknown() {
	switch o := e.over; {
	case e.run.Interrupted || o.Phase == nil && !e.OwnLimit:
		e.say("The probe ended before it knew what the service does in overload.")
	case e.OwnLimit:
		e.say("Our own side was the limit: %s.", e.ownCause())
		e.say("That is not the service's capacity, which is not known.")
		switch queueing.Commonest(e.last.Of(history.Unsent)) {
		case causeMaxInFlight:
			e.advise("Raise --max-in-flight.")
		case causeDescriptors:
			e.advise("Raise the limit on open files (ulimit -n).")
		default:
			e.advise("Probe from a machine that has more to spare, or probe a request that costs the service more.")
		}
	case swamped(o):
		e.say("At %s it came to reject every request (%s), each after %s.", units.Rate(o.Offered()), queueing.Commonest(o.Shed), units.Duration(o.Percentile(o.Shed, 50)))
		e.say("A timeout in front of a queue that nothing limits does that, and so does one that cancels work which began too late. A slow recovery points to the first.")
		e.advise("Limit the requests that it takes at once, so that the excess is rejected before it waits.")
	case inSpells(o):
		e.say("At %s it shed in spells: requests piled up, and then it rejected everything (%s) for %s on end, some after a wait of %s.",
			units.Rate(o.Offered()), queueing.Commonest(o.Shed), units.Duration(o.Cycles.Shut), units.Duration(o.Percentile(o.Shed, 90)))
		e.say("A shedder that samples its own load does that, and so does a limiter that waits for a thread while all are busy. No steady limit showed, so what bounds its queue is not known.")
		e.advise("Limit the requests that it takes at once too, and to fewer than its threads if they compute, so that the excess is rejected before it waits.")
	case o.PushBack != queueing.None && o.Growing && !e.shape.Crowded || o.Finding == queueing.Unguarded:
		grew := map[bool]string{true: "kept growing", false: "stood in a backlog that nothing was seen to limit"}[o.Growing]
		e.say("At %s it turned away %s (%s), yet the number that it held %s, and was %s after %s.",
			units.Rate(o.Offered()), units.Share(o.ShedShare()), queueing.Commonest(o.Shed), grew, count(e.Held), units.Duration(o.Duration))
		e.say("A limit on rate that is near the %s that it serves does that, and so does an adaptive limit that is still rising.", units.Rate(e.Capacity))
		e.advise("Limit the queue, or lower the limit on rate. To see where the queue ends, overload it for longer in a plan with queue_bounded.")
	case o.PushBack != queueing.None || !o.Growing && o.Shed.Count > 0:
		e.say("At %s it turned away %s, but too unevenly to show a limit.", units.Rate(o.Offered()), units.Share(o.ShedShare()))
		if !e.explainLateRejections() {
			e.advise("To see how it fares, overload it for longer in a plan with queue_bounded.")
		}
	default:
		e.say("It fell behind at %s, but so slowly that only %s piled up: too few to tell whether its queue has a limit.", units.Rate(e.last.Offered()), units.Plural(e.Held, "request"))
		e.advise("Raise --max-rate to %s or more.", units.Rate(round(max(overloadFactor*e.Capacity, 2*e.last.Offered()))))
	}
}

func (e *estimate) ownCause() string {
	if starved(e.last) {
		return fmt.Sprintf("at %s, %s of requests could not be sent (%s)",
			units.Rate(e.last.Offered()), units.Share(queueing.Ratio(e.last.Of(history.Unsent).Count, e.last.Of().Count)), queueing.Commonest(e.last.Of(history.Unsent)))
	}
	return fmt.Sprintf("at %s, half of the requests went out %s late or more", units.Rate(e.last.Offered()), units.Duration(e.last.Lag.Percentile(50)))
}

// fullWait is the wait at the back of a bounded service's queue.
func (e *estimate) fullWait() time.Duration {
	if e.Queue == nil {
		return 0
	}
	return queueing.Seconds(queueing.Ratio(float64(*e.Queue), e.Capacity*(1-e.shape.Quick)))
}

func (e *estimate) tooLong() bool { return e.fullWait()+e.idle.Mean > e.run.Timeout }

func (e *estimate) overBudget() bool {
	return e.Budget != nil && e.Queue != nil && *e.Queue > e.Budget.Queue
}

// waitBudget is the longest that a request ought to wait.
func (e *estimate) waitBudget() time.Duration {
	if e.run.MaxWait > 0 {
		return e.run.MaxWait
	}
	wait := min(max(usualWait, 2*e.idle.Mean), e.run.Timeout/4)
	if e.Behaviour == Deadline {
		wait = min(wait, e.deadline())
	}
	return wait
}

func (e *estimate) slotsAdvice() string {
	wait := e.waitBudget()
	return fmt.Sprintf("%s would keep the wait to %s", units.Plural(e.slotsFor(wait), "slot"), units.Duration(wait))
}
