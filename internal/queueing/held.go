package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// admittedHeld is the admitted requests inside the service in each bucket. Those that we gave
// up on may be there still: they leave only as fast as it has goodput that we no longer see.
func (r Reading) admittedHeld() Series {
	held := r.InFlight(r.Admitted).plus(r.InFlight(r.unsent), 1)
	var unseen float64
	gaveUp := r.Load().DoneEach(r.Timeouts).running()
	for i := range held {
		spare := r.Goodput.Value*r.Width.Seconds() - float64(r.Served.Buckets[i].Done)
		if unseen > 0 {
			unseen = max(unseen-spare, 0)
		}
		unseen = min(unseen+float64(r.Timeouts.Buckets[i].Done), gaveUp[i]) // a pause may have made the goodput too low
		held[i] += unseen
	}
	return held
}

// met is the mean and the variance of the number in flight that a tally's requests found.
func (s Stretch) met(t *history.Tally, w Window) (mean, variance float64) {
	var sum, squares float64
	for _, b := range t.Buckets[w.From:w.To] {
		sum, squares = sum+float64(b.Met), squares+b.MetSquares
	}
	mean = Ratio(sum, w.Due(t))
	return mean, Ratio(squares, w.Due(t)) - mean*mean
}

// countsAll reports whether the number that a request found in flight is the number of this stretch's.
func (s Stretch) countsAll() bool { return s.Run.Shards == nil && !s.AmongOthers() }

// whenShed is the number that shed requests found in flight, less so many, for each bucket that has any.
// Where service times vary, or the overload is slight, it is more than was held on average.
func (r Reading) whenShed(w Window, less func(bucket int) float64) (found Series) {
	for i := w.From; i < w.To && r.countsAll(); i++ {
		if b := r.Shed.Buckets[i]; b.Count > 0 {
			found = append(found, max(Ratio(b.Met, b.Count)-math.Floor(less(i)), 0))
		}
	}
	return found
}

// networkAtMost is how much of an answer's time it may spend outside the service: no more than the quickest reply.
// What rejections take beyond that may be a network that varies, or a wait before the limiter, and so is in doubt too.
func (r Reading) networkAtMost() time.Duration {
	most, shed := r.Served.Latency.Percentile(0), r.Shed.Net
	if r.Shed.Count < MinSamples {
		return most
	}
	if slices.ContainsFunc(FaultsOn(r.Phase, history.Target), func(f history.Fault) bool { return f.Share < 1 || f.Varies }) {
		return shed.Max() // our proxy holds some far longer than the rest
	}
	floor := shed.Percentile(100 * Stray)
	if most = min(most, floor); r.RoundTrip() > 0 && !r.Under(history.Target) {
		most = min(most, r.slowTrip())
	}
	if r.PushBack != Deadline {
		most += min(shed.Mean()-floor, shed.Percentile(50))
	}
	return most
}

// held bounds the number inside the service from the number in flight, some of which are on the network for at least a connect.
func (r Reading) held() Interval {
	w, trip := r.Steady, r.RoundTrip().Seconds()
	admitted, offered := r.InFlight(r.Admitted), r.RateIn(w, r.Sent)
	counted, rate := admitted, r.RateIn(w, r.Admitted)
	if r.PushBack == Deadline { // its rejections waited inside too
		counted, rate = r.InFlight(r.Sent), offered
	}
	// Our stalls add the requests that they held back, as far as the service then took those in.
	var fromStalls Series
	for i := range r.Load().To {
		one := Window{i, i + 1}
		fromStalls = append(fromStalls, min(one.Disturbed(r.Sent), r.heldBack(one))*Ratio(rate, offered))
	}
	var inOurProxy float64
	if r.Index > 0 && r.at(r.Index-1).Under(history.Target, "hang", "blackhole") {
		inOurProxy = r.Carried()
	}
	lasting := func(s Series) float64 {
		return max(s.In(w).Median(), s.In(w).Part(1, 2).Quantile(0.25), r.forASpell(s))
	}
	onTheWay := math.Floor(offered * trip)
	whenFull := max(r.Inside.In(w).Quantile(0.75)-onTheWay, r.whenShed(w, func(int) float64 { return onTheWay }).Median())
	// A pause does not raise the number admitted for long, nor past twice a limit.
	atTimes := max(max(admitted.Quantile(1-Outliers), r.forASpell(admitted))-rate*trip, admitted.Quantile(1)/2)
	return Interval{
		Low:   max(lasting(counted.plus(fromStalls, -1))-rate*r.networkAtMost().Seconds()-inOurProxy, 0),
		Value: max(lasting(counted)-rate*trip, 0),
		High:  max(whenFull, atTimes) + r.leftBehind(),
	}
}

// InWaves is how many it held at the top of each wave, or 0 if that is not far more than it held lastingly.
func (r Reading) InWaves() float64 {
	if !r.Cycles.Bursty {
		return 0
	}
	if top := r.InFlight(r.Admitted).In(r.Steady).Quantile(1 - Outliers); top > 2*r.Held.Value+1 {
		return top
	}
	return 0
}

// forASpell is the most that were held for longer than a pause and its wake, while answers came, and once the phase before had had its own.
func (r Reading) forASpell(held Series) (most float64) {
	var from int
	if r.Carried() > 0 {
		from = r.BucketsIn(r.at(r.Index - 1).Sent.Latency.Max())
	}
	pause, answers := r.BucketsIn(LongestPause), r.Load().DoneEach(r.Sent)
	for w := (Window{from, from + 2*pause + 1}); w.To <= len(held); w = (Window{w.From + 1, w.To + 1}) {
		if answers.In(w.Part(0, 2)).Sum() > 0 && answers.In(w.Part(1, 2)).Sum() > 0 {
			most = max(most, slices.Min(held.In(w)))
		}
	}
	return most
}

// leftBehind is the requests that we hung up on, in this phase or just before, which the service may hold still.
// A newest-first queue keeps them until it empties, which a phase with no rejections lets it do.
func (r Reading) leftBehind() float64 {
	n := r.Of(history.Abandoned).Count
	for i := r.Index - 1; i >= 0; i-- {
		p := r.Run.Phases[i]
		if n += p.Attempts(r.Request, history.Timeout, history.Abandoned).Count; p.Attempts(r.Request, history.Rejected).Count == 0 {
			break
		}
	}
	return float64(n)
}

func (r Reading) shedInFlight() func(int) float64 {
	inFlight := r.InFlight(r.Shed)
	return func(i int) float64 { return inFlight[i] }
}
