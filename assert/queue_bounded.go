package assert

import (
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

const capTheQueue = "The service never pushed back. Cap its queue and answer 503 when it is full."

func queueBounded(s *settings) func(scope) Result {
	maxHeld, gauge := s.count("max_held", unset), s.gaugeName()
	s.require(gauge == "" || maxHeld != unset, "a gauge needs max_held, the most that it may show")
	return func(s scope) Result {
		if gauge != "" {
			return readQueue(s).gaugeBounded(gauge, float64(maxHeld))
		}
		q := readQueue(s)
		return q.bounded(float64(maxHeld)).with(evidence{"held": float64(int64(max(q.level()-q.inTransit(), 0) + 0.5)), "goodput_rps": q.goodput()})
	}
}

func (q queue) bounded(maxHeld float64) Result {
	if q.drowned() {
		return q.drownedResult()
	}
	if maxHeld != unset && q.holdsMoreThan(maxHeld) && q.saturated() {
		return fail("held %s requests, over the %s of max_held", q.rise(), whole(maxHeld)).
			advise("It holds its workers plus its queue. Shorten the queue, or raise max_held if that wait is acceptable.")
	}
	if why := q.unsteady(); why != nil {
		return *why
	}
	if maxHeld != unset && !q.holdsAtMost(maxHeld) {
		return q.tooClose("max_held", maxHeld)
	}
	if quota := q.quota(); quota > 0 {
		return pass("admitted %s requests in each window of time and finished them, holding up to %s at this load", whole(quota), whole(q.limit()))
	}
	return pass("held %s requests at this load, and rejected the other %s", whole(q.level()-q.inTransit()),
		units.Share(ratio(q.half.total(q.rejected).Count, q.half.total(q.everything).Count)))
}

func (q queue) drownedResult() Result {
	result := fail("held %s requests, and only our %s timeout stopped it", q.rise(), units.Duration(q.run.Timeout))
	if q.sustained(q.rejected) {
		return result.advise("It rejects some, but admits more than it can answer in time. Reject when the queue is full, and keep it short enough to pass within the timeout.")
	}
	return result.advise(capTheQueue)
}

// clearlyOver allows for the error of counting from outside.
func clearlyOver(held, most float64) bool { return held > 1.05*most+1 }

// holdsMoreThan needs the excess through most of the second half, without what our own stalls may have added:
// the requests that they held back, as far as the service then took those in.
func (q queue) holdsMoreThan(most float64) bool {
	over, transit, counted := 0, q.inTransit(), q.admitted
	if q.waited {
		counted = q.everything
	}
	taken, listed := ratio(q.half.total(counted).Count, q.half.total(q.everything).Count), q.listsEveryStall()
	for i := q.half.from; i < q.half.to; i++ {
		ours := float64(counted.Buckets[i].Disturbed)
		if listed {
			ours = min(ours, taken*float64(q.heldBack(window{i, i + 1})))
		}
		if clearlyOver(q.held[i]-transit-ours, most) {
			over++
		}
	}
	return 2*over > q.half.size() || q.climbing() && clearlyOver(q.held.in(q.half.part(1, 2)).quantile(0.25)-transit, most)
}

func (q queue) holdsAtMost(most float64) bool {
	return q.limit()+float64(q.abandoned()) <= most+0.5
}

// abandoned is the requests that timed out, and that the service may hold still. A
// newest-first queue keeps them until it empties, which a phase with no rejections lets it do.
func (q queue) abandoned() int64 {
	n := q.timeouts.Count
	for i := q.index - 1; i >= 0; i-- {
		n += q.at(i).tally(history.Timeout).Count
		if q.at(i).tally(history.Rejected).Count == 0 {
			break
		}
	}
	return n
}

func (q queue) tooClose(key string, most float64) Result {
	if q.limit() <= most+0.5 {
		return inconclusive("held %s requests, and may still hold %s more that timed out, against the %s of %s", whole(q.limit()), units.Count(q.abandoned()), whole(most), key).
			advise("Raise the timeout, so that we see every request to its end.")
	}
	if q.mayHaveWaited && !q.waited {
		return inconclusive("held %s to %s requests against the %s of %s: we cannot tell whether rejected ones waited in the service or on the network",
			whole(q.level()-q.inTransit()), whole(q.limit()), whole(most), key).advise("Run nearer to the service, or judge a gauge.")
	}
	if clearlyOver(q.level()-q.inTransit(), most) && q.half.total(q.everything).Disturbed > 0 {
		return inconclusive("held about %s requests against the %s of %s, but our own lateness may explain the excess", whole(q.limit()), whole(most), key).
			advise("Run again on a quieter machine.")
	}
	return inconclusive("held about %s requests, too near the %s of %s to tell from outside", units.Number(q.limit()), whole(most), key).
		advise("Count the workers as well as the queue, and allow one or two more for replies on their way.")
}

// gaugeBounded judges a queue that callers cannot see.
func (q queue) gaugeBounded(name string, maxHeld float64) Result {
	g := q.gauge(name)
	figures := evidence{"held": g.peak()}
	switch {
	case g.peak() > maxHeld:
		return fail("gauge %s reached %s, over the %s of max_held", name, units.Number(g.peak()), whole(maxHeld)).
			advise("The service takes on more than it can finish. Cap that queue, and answer 503 or make senders wait when it is full.").with(figures)
	case g.patchy():
		return g.missing()
	}
	// Senders that are made to wait are push-back too, as long as the gauge stays put.
	if waiting := q.served.Count > 0 && (q.climbing() || q.sustained(q.timeouts)) && !q.under(history.Target); !waiting {
		if why := q.notPushingBack(); why != nil && !g.values(q.load()).climbs() {
			return why.with(figures)
		}
	}
	late := g.values(q.half)
	switch {
	case !late.level() || g.values(q.load()).climbs() && !q.saturated():
		return inconclusive("gauge %s was at %s and still rising", name, units.Number(g.peak())).
			advise("Make the phase longer, so that it either levels off or passes max_held.").with(figures)
	case late.median() <= 0 || late.median() < g.peak()/2:
		return inconclusive("gauge %s mostly stood at %s, so that queue was not what filled up", name, units.Number(late.median())).
			advise("Check that the gauge shows the queue that the load fills, and raise the rate.").with(figures)
	}
	return pass("gauge %s levelled off at %s under overload, within the %s of max_held", name, units.Number(g.peak()), whole(maxHeld)).with(figures)
}
