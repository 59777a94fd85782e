package assert

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

const (
	minSamples    = 20
	minP99Samples = 100
	minBuckets    = 10 // fewer cannot show a plateau
)

// queue is a service's queue as its callers saw it in one phase. The overload checks share this reading.
type queue struct {
	scope
	half window // the second half of the load, when the queue has had time to fill

	everything, admitted, served, rejected, timeouts, broken *history.Tally

	waited        bool   // rejections came after a wait in the queue, so the service held them too
	mayHaveWaited bool   // or only some did, or the network's delay varies
	held          series // running plus waiting
}

var admittedOutcomes = []history.Outcome{history.OK, history.Degraded, history.Failed, history.Reset, history.Timeout}

func readQueue(s scope) queue {
	q := queue{
		scope:      s,
		half:       s.load().secondHalf(),
		everything: s.sent(),
		admitted:   s.tally(admittedOutcomes...),
		served:     s.tally(history.OK, history.Degraded),
		rejected:   s.tally(history.Rejected),
		timeouts:   s.tally(history.Timeout),
		broken:     s.tally(history.Failed, history.Refused, history.Reset),
	}
	// A slow network delays rejections too, but then it delays even the quickest answer as much.
	rejection, quickest := q.rejected.Net.Percentile(50), q.served.Net.Percentile(0)*6/5+2*time.Millisecond
	q.mayHaveWaited = q.served.Count > 0 && rejection >= q.served.Net.Percentile(50)/4 && rejection > quickest
	q.waited = q.mayHaveWaited && q.rejected.Net.Percentile(1) > quickest
	q.held = s.inFlight(admittedOutcomes...)
	if q.waited {
		q.held = s.inFlight(append(slices.Clone(admittedOutcomes), history.Rejected)...)
	}
	return q
}

// sustained reports whether an outcome went on through the second half: it is 5%
// or more of the requests in at least two of that half's thirds, and in a third of
// its buckets. Pauses of the service, or our own catching up after a stall, do not make that.
func (q queue) sustained(t *history.Tally) bool {
	if 3*q.bucketsWith(t) < q.bucketsWith(q.everything) {
		return false
	}
	thirds, found := 0, int64(0)
	for i := range 3 {
		w := q.half.part(i, 3)
		some, of := w.total(t), w.total(q.everything)
		// Less its worst bucket, as a pause may fall across two thirds.
		worst := int64(counts(t).in(w).quantile(1))
		if w.size() < 3 {
			worst = 0
		}
		n := some.Count - max(min(some.Disturbed, q.heldBack(w)), worst)
		if n > 0 && ratio(n, of.Count) >= 0.05 {
			thirds++
			found += n
		}
	}
	return thirds >= 2 && found >= 10
}

func (q queue) bucketsWith(t *history.Tally) int {
	return len(slices.DeleteFunc(counts(t).in(q.half), func(n float64) bool { return n == 0 }))
}

// heldBack is how many requests our stalls kept back just before and during a window. Catching up adds no more load than that.
func (q queue) heldBack(w window) int64 {
	from := q.phase().Start + q.length(window{0, w.from})
	var stalled time.Duration
	for _, stall := range q.run.Stalls {
		if length := stall.To - stall.From; stall.From < from+q.length(w) && stall.To+4*length > from {
			stalled += length
		}
	}
	return int64(math.Ceil(q.offered() * stalled.Seconds()))
}

// drowned reports that requests piled up until our own timeout ended them.
func (q queue) drowned() bool {
	timeouts, served := q.half.total(q.timeouts).Count, q.half.total(q.served).Count
	return q.sustained(q.timeouts) && (timeouts > q.half.total(q.rejected).Count || timeouts > served) && !q.simplySlow()
}

// simplySlow reports that nothing shows the service answering well within the
// timeout, so its timeouts need not come from a queue.
func (q queue) simplySlow() bool {
	quick := q.run.Timeout / 8
	if early := q.admitted.Earliest; len(early) > 0 && meanNet(early) < quick {
		return false
	}
	if q.served.Count >= minSamples && q.served.Net.Percentile(50) < q.run.Timeout/10 {
		return false
	}
	// It began by answering in time and ended by answering next to nothing: a slow service is as slow throughout.
	const first = 3
	inTime := func(e history.Early) bool { return e.Net < q.run.Timeout/2 }
	if early := q.admitted.Earliest; len(early) >= first && q.served.Count >= first && inTime(early[0]) && inTime(early[1]) && inTime(early[2]) &&
		20*q.half.total(q.served).Count < q.half.total(q.timeouts).Count {
		return false
	}
	for i := range q.index {
		if ok := q.at(i).tally(history.OK); ok.Count >= minSamples && ok.Net.Percentile(90) < 2*quick {
			return q.under(history.Target) // then the slowness may be our own fault's
		}
	}
	return true
}

func meanNet(requests []history.Early) time.Duration {
	var sum time.Duration
	for _, e := range requests {
		sum += e.Net
	}
	return sum / time.Duration(max(len(requests), 1))
}

// saturated reports any lasting sign that the service could not keep up.
func (q queue) saturated() bool {
	return q.sustained(q.rejected) || q.sustained(q.timeouts) || q.climbing()
}

func (q queue) climbing() bool { return q.held.in(q.load()).climbs() }

// plateau is the stretch in which the service was rejecting: the second half, and up to a quarter before it.
func (q queue) plateau() window {
	w := q.half
	for quarter := q.load().part(1, 4).from; w.from > quarter && q.rejected.Buckets[w.from-1].Count > 0; {
		w.from--
	}
	return w
}

// level is the number that the service held in the second half.
func (q queue) level() float64 {
	return max(q.held.in(q.half.part(0, 2)).median(), q.held.in(q.half.part(1, 2)).median())
}

// inTransit is how many of those held were in truth on the network. A prompt rejection shows how long that takes.
func (q queue) inTransit() float64 {
	if q.waited || q.rejected.Count == 0 {
		return 0
	}
	return q.goodput() * q.rejected.Net.Percentile(50).Seconds()
}

// limit is the number that the service held when it rejected. Where service times
// vary, or the overload is slight, that is more than it held on average.
func (q queue) limit() float64 {
	if q.mayHaveWaited && !q.waited {
		// Only a pass rests on this figure, so it takes the reading that holds the most.
		q.waited, q.held = true, q.inFlight()
	}
	level := max(q.level(), q.held.in(q.half).quantile(0.75))
	if q.quota() > 0 {
		level = q.held.in(q.half).quantile(1)
	}
	if q.run.Shards == nil && (q.request == "" || len(q.run.Requests) == 1) {
		var met series
		rejecting := q.inFlight(history.Rejected)
		for i := q.half.from; i < q.half.to; i++ {
			if b := q.rejected.Buckets[i]; b.Count > 0 && b.Disturbed == 0 {
				found := ratio(b.Met, b.Count)
				if !q.waited {
					found -= rejecting[i]
				}
				met = append(met, found)
			}
		}
		level = max(level, met.median())
	}
	return max(level-q.inTransit(), 0)
}

// goodput is the answers in a second, in the second half.
func (q queue) goodput() float64 {
	return float64(q.half.total(q.served).Done) / q.length(q.half).Seconds()
}

// offered is the requests in a second, in the second half.
func (q queue) offered() float64 {
	return float64(q.half.total(q.everything).Count) / q.length(q.half).Seconds()
}

// notPushingBack is why the rejections are no evidence about the service under overload, or nil if they are.
func (q queue) notPushingBack() *Result {
	for _, f := range q.faults(history.Target, "status", "bottleneck", "refuse", "reset") {
		return new(inconclusive("our own proxy answered for the service, and its %s is not the service's push-back", f.Kind).
			advise("Judge the queue in a phase without that fault on target."))
	}
	switch {
	case q.phase().Burst || q.load().size() < minBuckets:
		return new(inconclusive("the load did not last long enough to show a queue").
			advise("Send a steady rate for 3s or more. To judge a burst, use thresholds such as rejected.count == 7."))
	case q.served.Count == 0:
		return new(inconclusive("the service served nothing: %s", q.mostly()).
			advise("Check the URL and the request, and that one request alone is answered within the timeout."))
	case q.sustained(q.rejected):
		return nil
	case q.sustained(q.broken):
		return new(q.failing())
	case q.sustained(q.timeouts):
		return new(q.timingOut())
	case q.climbing():
		return new(inconclusive("held %s requests and rising, with no push-back yet", q.rise()).
			advise("The queue may be unbounded, or may fill later. Make the phase longer or the timeout shorter, or give queue_bounded a max_held."))
	case ratio(q.rejected.Count, q.everything.Count) > 0.02:
		return new(inconclusive("the service was never saturated for long: it rejected %s, but not steadily", units.Share(ratio(q.rejected.Count, q.everything.Count))).
			advise("A pause, or a load just at its capacity, does that. Raise the rate to two or three times what it can serve."))
	}
	return new(inconclusive("the service was never saturated: it served %s of %s, holding %s",
		units.Rate(q.goodput()), units.Rate(q.offered()), whole(q.level())).
		advise("Nothing was tested. Raise the rate to two or three times what it can serve. If it answers 202 and queues the work, give queue_bounded a gauge."))
}

// unsteady is why the service cannot be said to have held a plateau by pushing back, or nil if it did.
func (q queue) unsteady() *Result {
	if why := q.notPushingBack(); why != nil {
		return why
	}
	admitted, typical := q.half.total(q.admitted).Count, q.served.Net.Percentile(50)
	switch byQueue, byRate := q.rejectsBy(); {
	case ratio(q.half.total(q.timeouts).Count, admitted) > 0.01:
		return new(q.timingOut())
	case ratio(q.half.total(q.broken).Count, admitted) > 0.05:
		return new(q.failing())
	case q.served.Count < minSamples:
		return new(tooFew(q.served.Count, "requests were served", minSamples))
	case q.quota() > 0:
	case q.swings():
		held := q.held.in(q.half)
		return new(inconclusive("the number held swung between %s and %s", whole(held.quantile(0)), whole(held.quantile(1))).
			advise("It admits everything for a while and then sheds, so nothing is seen to limit its queue. Cap the requests that it holds, or judge ok.p99."))
	case !q.held.in(q.plateau()).level():
		return new(inconclusive("it rejects, yet held %s requests and had not levelled off", q.rise()).
			advise("It may reject by rate or by chance while its queue grows, or its queue filled late. Give queue_bounded a max_held, or make the phase longer."))
	case q.phase().Duration < 5*typical:
		return new(inconclusive("answers took %s, too long to see a plateau in %s", units.Duration(typical), units.Duration(q.phase().Duration)).
			advise("Make the phase %s or longer.", units.Duration((5*typical).Truncate(time.Second)+time.Second)))
	case !q.waited && !byQueue && !byRate:
		return new(inconclusive("it rejected %s, but nothing ties that to its load", units.Share(ratio(q.rejected.Count, q.everything.Count))).
			advise("A service that sheds at random looks like this, and bounds nothing. Raise the rate, or make the phase longer."))
	case !q.waited && !byQueue && q.backlogBehindRate():
		return new(inconclusive("it limits its rate, but still held a backlog of %s requests that nothing is seen to limit", whole(q.level())).
			advise("Make the phase longer, so that the backlog either drains or grows."))
	}
	return nil
}

func (q queue) timingOut() Result {
	return inconclusive("%s of admitted requests reached our %s timeout, so we cannot see what the service holds",
		units.Share(ratio(q.timeouts.Count, q.admitted.Count)), units.Duration(q.run.Timeout)).
		advise("Raise the timeout well above the time that an answer takes, or shorten the service's queue.")
}

func (q queue) failing() Result {
	return inconclusive("%s of requests went wrong without being rejections (mostly %s)", units.Share(ratio(q.broken.Count, q.everything.Count)), commonest(q.broken)).
		advise("If that is how the service pushes back, list it under rejections. Otherwise mend it first.")
}

// mostly names the commonest outcome.
func (q queue) mostly() string {
	most := slices.MaxFunc(history.Outcomes(), func(a, b history.Outcome) int { return int(q.tally(a).Count - q.tally(b).Count) })
	return units.Share(ratio(q.tally(most).Count, q.tally().Count)) + " " + string(most)
}

// rise is the number held at the start and at the end.
func (q queue) rise() string {
	held := q.held.in(q.load())
	return whole(held[0]) + " → " + whole(held[max(len(held)-3, 0):].median())
}

func whole(x float64) string { return units.Count(int64(math.Round(x))) }
