package assert

import (
	"fmt"
	"math"
	"slices"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

type p99Near struct {
	slots, workers float64
	tolerance      float64
	serviceTime
}

func readP99Near(s *settings) check {
	c := p99Near{float64(s.count("queue", unset)), float64(s.count("workers", 1)), setting(s, "tolerance", 0.25, units.ParsePercent), s.serviceTime()}
	s.require(c.slots != unset, "it needs queue, the number of slots, as in {queue: 16, service_time: 10ms}")
	s.require(c.workers > 0, "workers must be 1 or more")
	s.require(c.known(), "it needs service_time, or baseline with the name of a calm phase")
	s.needs = p99Samples
	return c
}

// judge holds a pass against each request that was shed, if another never was: that one may be slow for reasons of its own, and widen the bound.
func (c p99Near) judge(s scope) Result {
	result, all := c.together(s), s.stretch()
	if result.Verdict != Pass {
		return result
	}
	if first, found := c.beforeIncident(s); found {
		if then := first.together(s); then.Verdict == Fail {
			return inconclusive("its baseline came after a fault or a signal, and against phase %s, %s", s.at(first.baseline).phase().Name, then.Message).
				advise("It was slower afterwards, and that widens the bound. Take the earlier phase as the baseline.").with(result.Evidence)
		}
	}
	shed := slices.DeleteFunc(slices.Clone(all.Mixed()), func(name string) bool { return all.Only(name).Shed.Count == 0 })
	if len(shed) == len(all.Mixed()) {
		return result
	}
	for _, name := range shed {
		if alone := c.together(s.only(name)); alone.Verdict == Fail {
			return inconclusive("all requests together were within the bound, but for %s alone, %s", name, alone.Message).
				advise("A request that was never rejected may not share its queue. Judge it alone, with request: %s.", name).with(result.Evidence)
		}
	}
	return result
}

// beforeIncident is the check with the last calm phase that a fault or a signal parts from its baseline, if there is one.
func (c p99Near) beforeIncident(s scope) (p99Near, bool) {
	for i := c.baseline - 1; i >= 0 && len(s.at(c.baseline).phase().Faults) == 0; i-- {
		if !s.at(i).stretch().IncidentSince(i) && s.at(c.baseline).stretch().IncidentSince(i) && s.notCalm(i) == nil {
			c.baseline = i
			return c, true
		}
	}
	return c, false
}

// together tries the time of the misses too, where the hits of a cache have lowered a baseline's, and it holds no more than the plan says.
func (c p99Near) together(s scope) Result {
	each, why := c.measure(s)
	if why != nil {
		return *why
	}
	result := c.against(s, each)
	if result.Verdict == Pass || c.baseline == unset || !c.fits(s.only("").queue()) {
		return result
	}
	if misses, cached := s.stretch().BehindCache(s.at(c.baseline).stretch()); cached {
		if again := c.against(s, misses); again.Verdict != Fail {
			again.Message += "; that is at " + units.Duration(misses.Mean) + " each, as the quick answers skip the queue"
			return again
		}
	}
	return result
}

func (c p99Near) against(s scope, each queueing.ServiceTime) Result {
	q := s.queue()
	// Fallbacks and errors are left out: they may be quick, and would flatter the rest.
	admitted := tail{q.Stretch, q.Of(history.OK, history.Timeout), q.Timeouts}
	// Those that we abandoned count as slow answers, unless rejections can be as slow.
	if unanswered := q.Unanswered(); unanswered != q.Timeouts && q.Shed.Net.Over(unanswered.Net.Percentile(50)) < queueing.Few {
		admitted = tail{q.Stretch, q.Of(history.OK, history.Timeout, history.Abandoned), unanswered}
	}
	if admitted.of.Count == 0 {
		return q.servedNothing()
	}
	all, limited := s.only("").queue(), q // all that share its workers, and those that its limit counts
	ahead := each
	if q.OwnLimit() {
		all = q
	} else if shared, why := c.measure(s.only("")); why == nil && q.ShedWithOthers() && c.fits(all) {
		if limited = all; shared.Mean > each.Mean {
			ahead = shared // it may wait for their turns, or share only the limit
		}
	}
	p := c.passage(q, all, each)
	bound := c.bound(p, queueing.TailDeviations)
	limit, failing := c.tolerated(bound), c.failing(q, all, ahead, c.passage(q, all, ahead)) // between the two, it is inconclusive
	found, figures := c.describe(all, admitted, p, bound)
	figures["limit_ms"], figures["fails_over_ms"] = units.Milliseconds(limit), units.Milliseconds(failing)
	// A machine that keeps us waiting takes the processor from a service on it too.
	machineBusy := q.Stalled(q.Load()) > queueing.Outliers && c.fits(q)
	// Where most wait as long as a queue served in turn makes them, or skip it, stragglers are no sign of a longer one.
	usual := q.Served.Net.Percentile(50)
	var slow int64
	lasting := admitted.lastingly(failing)
	if lasting {
		slow = q.Served.Net.Over(failing)
	}
	inTurn := usual <= limit && usual.Seconds() > (q.Held.Value/c.workers-1)*p.turn/2
	straggled := each.Samples > 0 && c.fits(q) && (inTurn || admitted.mostlySkipped(p)) && q.StragglesAnyway(each, slow)
	overloaded := (q.Saturated() || q.Backlog) && q.Served.Count > 0
	if admitted.beyond(failing) && (q.Overrun || overloaded && lasting && !machineBusy && !straggled) {
		if one, lags := q.Laggard(); lags && !q.Overrun {
			return fail("%s", found).with(figures).advise("Nothing is seen to limit the backlog of request %s: %s. Give it a limit too.", one.Request, queue{one}.lag())
		}
		if q.ManyAbandoned() && !q.Overrun {
			return fail("%s", found).with(figures).advise("Requests wait longer than that queue explains. Callers who left may have freed their slots, while their work stayed in the queue.")
		}
		if turn := c.turnSeen(all); c.fits(all) && turn > (1+c.tolerance)*p.turn {
			return fail("%s", found).with(figures).
				advise("The queue is no longer than that, but each request kept a worker for %s. Check workers and the service time, and look for work that slows down under load.", units.Duration(queueing.Seconds(turn)))
		}
		return fail("%s", found).with(figures).
			advise("Requests wait longer than that queue explains. Look for a longer queue or a second one in front of it. If workers share the processor, give the number of cores as workers.")
	}
	var result Result
	switch why := limited.notLimited(); {
	case why != nil:
		result = *why
	case admitted.of.Count < min(p99Samples, q.Of(history.Degraded).Count):
		result = tooFew(admitted.of.Count, "answers were no fallback", p99Samples).advise("Fallbacks are left out. Judge their time with a threshold on degraded.p99.")
	case admitted.of.Count < p99Samples:
		result = tooFew(admitted.of.Count, "requests were admitted", p99Samples)
	case ahead.Mean > each.Mean && !admitted.within(limit):
		result = inconclusive("it may have waited behind slower requests").advise("If they share one queue, leave out request, or give their service_time.")
	case (p.deviation > 0 || !admitted.within(limit)) && p.front == 0 && figures["implied_queue"] > c.slots*(1+c.tolerance)+c.workers,
		p.deviation > 0 && admitted.within(limit) && admitted.usualWait(p) > c.tolerated(c.bound(p, 1)): // a median is within one deviation of the mean
		result = inconclusive("the usual wait was too long, though the spread of service times or a pause may explain the p99").advise("Check workers, and look for a longer queue: queue_bounded with max_held counts it.")
	case q.ManyAbandoned() && !c.fits(all):
		result = inconclusive("it held %s, and callers who left may have shortened the wait", counted(all.Held.Value, "request")).advise("Judge it in a phase without abandon.")
	case p.straggle > 0 && (usual > c.tolerated(c.bound(passage{front: p.front, turn: p.turn, own: p.own}, 0)) || q.MoreStraggled(each)):
		result = inconclusive("the bound allows for the stragglers of the baseline, but more than those were slow under load").
			advise("Look for work that slows down, or a queue that is not served in turn. A longer baseline shows their share better.")
	case admitted.within(limit) && !c.fits(limited):
		return pass("%s; but it held %s, so it may have more workers and slots than that", found, counted(limited.Held.Value, "request")).with(figures)
	case admitted.within(limit):
		return pass("%s", found).with(figures)
	case straggled:
		result = inconclusive("the queue was no longer than that, but a few requests took far longer than the rest, as some may with no load").
			advise("Make the baseline long enough to have five such. Or judge the queue with max_held, and their time with a threshold.")
	case c.slowdown(all) > 0 && admitted.beyond(limit) && c.turnSeen(all) > p.turn:
		result = inconclusive("the queue was no longer than that, but work took %s under load against %s before", units.Duration(queueing.Seconds(c.turnSeen(all))), units.Duration(all.Unloaded.Mean)).
			advise("Either it had to share a core, or its requests slow each other down. A run on a machine with cores to spare tells which.")
	case admitted.beyond(limit) && (!admitted.beyond(failing) || admitted.lastingly(limit)):
		result = inconclusive("the spread of service times may explain the excess").advise("Make the baseline and this phase longer, check the number of workers, or raise tolerance.")
	default:
		result = admitted.undecided("the", limit)
	}
	result.Message += "; " + found
	return result.with(figures)
}

func (c p99Near) describe(q queue, admitted tail, p passage, bound float64) (string, evidence) {
	p99, full, atLeast := admitted.of.Latency.Percentile(99), 90.0, ""
	if admitted.mostlySkipped(p) {
		full = 99
	} else if p.deviation > 0 || p.front > 0 {
		full = 50 // the slowest were slow by chance, not for a longer queue
	}
	if admitted.timeouts.Count > admitted.allowed() {
		atLeast = "at least "
	}
	implied := (admitted.of.Net.Percentile(full).Seconds() - p.own) / p.turn * c.workers
	implied = math.Round(max(min(implied, q.InFlight(q.Sent).Quantile(1)-c.workers), 0))
	allow := whole(c.slots) + " slots"
	if c.workers > 1 {
		allow += " on " + whole(c.workers) + " workers"
	}
	if p.front > 0 {
		allow += " and a wait of " + units.Duration(queueing.Seconds(p.front)) + " before the limiter"
	}
	times := p99.Seconds() / bound
	found := fmt.Sprintf("p99 %s%s is %s× the %s that %s allow, and implies %s%s slots", atLeast, units.Duration(p99),
		units.Number(math.Round(times*100)/100), units.Duration(queueing.Seconds(bound)), allow, atLeast, whole(implied))
	return found, evidence{"p99_ms": units.Milliseconds(p99), "bound_ms": bound * 1000, "ratio": times, "implied_queue": implied, "service_ms": p.turn * 1000}
}
