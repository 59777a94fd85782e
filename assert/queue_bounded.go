package assert

import (
	"math"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

type queueBounded struct {
	maxHeld float64
	gauge   string
}

func readQueueBounded(s *settings) check {
	c := queueBounded{float64(s.count("max_held", unset)), s.gaugeName()}
	s.require(c.gauge == "" || c.maxHeld != unset, "a gauge needs max_held, the most that it may show")
	return c
}

func (c queueBounded) judge(s scope) Result {
	q := s.queue()
	if c.gauge != "" {
		g := s.gauge(c.gauge)
		return c.atGauge(s, g).with(evidence{"held": g.peak()})
	}
	return c.fromOutside(q, s.only("").queue()).with(evidence{"held": math.Round(q.Held.Value), "goodput_rps": q.Goodput.Value})
}

func (c queueBounded) fromOutside(q, all queue) Result {
	if failed := q.failIfOverrun(); failed != nil {
		return *failed
	}
	if c.maxHeld != unset && q.holdsMoreThan(c.maxHeld) && (q.Saturated() || q.WorkedOff()) {
		return fail("held %s requests, over the %s of max_held", q.rise(), whole(c.maxHeld)).
			advise("It holds its workers plus its queue. Shorten the queue, or raise max_held if that wait is acceptable.")
	}
	if why := q.notLimited(); why != nil {
		if q.ShedWithOthers() && all.notLimited() == nil {
			return why.advise("The service as a whole held a level %s. If they share one queue, the part of %s in it wanders: leave out request.", counted(all.Held.Value, "request"), q.Request)
		}
		return *why
	}
	if why := q.mayHoldMoreThan("max_held", c.maxHeld); c.maxHeld != unset && why != nil {
		return *why
	}
	if n := q.Cycles.Whole(); n > 0 && q.Cycles.Shut > 0 && !q.Backlog && !q.LateRejections {
		return pass("admitted %s at a time and finished them, holding about %s at most at this load%s",
			counted(q.Cycles.Span().Due(q.Admitted)/float64(n), "request"), whole(q.Held.High), q.unseen())
	}
	held := counted(q.Held.Value, "request")
	if waves := q.InWaves(); waves > 0 {
		held = "up to " + counted(waves, "request")
	}
	return pass("held %s at this load, and rejected %s of those sent%s", held, units.Share(q.ShedShare()), q.unseen())
}

// atGauge judges a queue that callers cannot see.
func (c queueBounded) atGauge(s scope, g gauge) Result {
	q := s.queue()
	switch {
	case g.peak() > c.maxHeld:
		return fail("%s reached %s, over the %s of max_held", g.label, units.Number(g.peak()), whole(c.maxHeld)).
			advise("The service takes on more than it can finish. Cap that queue, and answer 503 or make senders wait when it is full.")
	case g.patchy():
		return g.missing()
	}
	late := g.values(q.Steady)
	if !queueing.TrendOf(late).Level && q.Finding != queueing.TooShort {
		return inconclusive("%s was at %s and still rising", g.label, units.Number(g.peak())).
			advise("Make the phase longer, so that it either levels off or passes max_held.")
	}
	// Senders that are made to wait are push-back too, as long as the gauge stays put. So are rejections
	// that began only once it had filled: the answers before a hidden queue are too quick to show any other sign.
	waiting := q.Served.Count > 0 && (q.PilesUp() || q.Overrun) && !q.Under(history.Target)
	if why := q.noPushBack(); why != nil && !waiting && !q.ShedOnceFull(g.values(q.Load())) {
		return *why
	}
	// A gauge of requests that are still to be answered counts a part of the queue that callers see, and must count most of it.
	if !g.full(q.Steady) || (waiting || q.Waiting() > max(c.maxHeld, 2*g.peak())) && !s.outlivesAnswers(c.gauge) {
		return inconclusive("%s mostly stood at %s while the service held %s, so that queue was not what filled up", g.label, units.Number(late.Median()), counted(q.Held.Value, "request")).
			advise("Check that the gauge counts the requests in the queue that the load fills, and raise the rate. Where callers wait in the queue, leave out the gauge.")
	}
	if why := s.frozen(c.gauge); why != nil {
		return *why
	}
	result := pass("%s levelled off at %s under overload, within the %s of max_held", g.label, units.Number(g.peak()), whole(c.maxHeld))
	if waiting {
		result.Message += "; but senders had to wait, and nothing was seen to limit those: it held " + q.rise()
	}
	return result
}
