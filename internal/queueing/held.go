package queueing

import (
	"math"
	"time"

	"github.com/overload/overload/history"
)

// admittedHeld is the admitted requests inside the service in each bucket. Those that we gave
// up on may be there still: they leave only as fast as it has goodput that we no longer see.
func (r Reading) admittedHeld() Series {
	held := r.InFlight(r.Admitted).plus(r.InFlight(r.unsent), 1)
	var unseen float64
	for i := range held {
		spare := r.Goodput.Value*r.Width.Seconds() - float64(r.Served.Buckets[i].Done)
		if unseen > 0 {
			unseen = max(unseen-spare, 0)
		}
		unseen += float64(r.Timeouts.Buckets[i].Done)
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
func (s Stretch) countsAll() bool {
	return s.Run.Shards == nil && (s.Request == "" || len(s.Run.Requests) < 2)
}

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

// held bounds the number inside the service from the number in flight, some of which are on the
// network. That takes no less than a connect, and no more than the quickest reply. What rejections take
// beyond that may be a network that varies, or a wait before the limiter, and so is in doubt too.
func (r Reading) held() Interval {
	w, all := r.Steady, r.Inside
	least, most, shed := r.RoundTrip().Seconds(), r.Served.Net.Percentile(0), r.Shed.Net
	if r.Shed.Count >= MinSamples {
		floor := shed.Percentile(100 * Stray)
		if most = min(most, floor); least > 0 && !r.Under(history.Target) {
			most = min(most, 2*r.RoundTrip()+Hiccup)
		}
		if r.PushBack != Deadline {
			most += min(shed.Mean()-floor, shed.Percentile(50))
		}
	}
	offered, rate := w.Due(r.Sent)/r.Length(w).Seconds(), w.Due(r.Admitted)/r.Length(w).Seconds()
	admitted := r.InFlight(r.Admitted)
	counted := admitted
	if r.PushBack == Deadline {
		counted, rate = r.InFlight(r.Sent), offered
	}
	// Our stalls add the requests that they held back, as far as the service then took those in.
	var own Series
	for i := w.From; i < w.To; i++ {
		one := Window{i, i + 1}
		own = append(own, min(one.Disturbed(r.Sent), r.heldBack(one))*Ratio(rate, offered))
	}
	lasting := func(s Series) float64 { return max(s.Median(), s.Part(1, 2).Quantile(0.25)) }
	network := math.Floor(offered * least)
	return Interval{
		Low:   max(lasting(counted.In(w).plus(own, -1))-rate*most.Seconds(), 0),
		Value: max(lasting(counted.In(w))-rate*least, 0),
		High: max(all.In(w).Quantile(0.75)-network, r.whenShed(w, func(int) float64 { return network }).Median(),
			// A pause does not raise the number admitted for long, nor past twice a limit.
			admitted.Quantile(1-Outliers)-rate*least, admitted.Quantile(1)/2) + r.leftBehind(),
	}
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

// troughs is a series in the steady part; or if it comes in waves, what each of them leaves over.
func (r Reading) troughs(s Series) (least Series) {
	switch {
	case r.Cycles.Whole() >= firstFew:
		return r.Cycles.each(func(w Window) float64 { return s.In(Window{w.From, min(w.To+1, len(s))}).Quantile(0) })
	case !r.Cycles.Bursty:
		return s.In(r.Steady)
	}
	for i, n := 0, max(r.Steady.Size()/LeastBuckets, firstFew); i < n; i++ {
		least = append(least, s.In(r.Steady.Part(i, n)).Quantile(0))
	}
	return least
}

// trend is that of the number held. A small queue that grows beside a large one hardly
// moves that number, but it makes the slowest answers slower and slower.
func (r Reading) trend() Trend {
	trend := TrendOf(r.troughs(r.Inside))
	if r.Cycles.Bursty { // a trough is known only to its bucket
		trend.Growing = trend.Growing && trend.Growth.Low > r.Goodput.Value*r.Width.Seconds()/2
	} else if r.Inside.In(r.Steady.Part(3, 4)).Median() <= r.Inside.Part(0, 2).Quantile(1-Outliers) {
		trend.Growing = false // a limit that moves has climbed back to where it was
	}
	trend.Level = !trend.Growing && trend.Growth.High <= 1+levelDoubt*r.Inside.In(r.Steady).Quantile(1-Outliers)
	var slowest Series
	for i, n := 0, min(r.Steady.Size(), trendBlocks); i < n; i++ {
		if h, _ := r.Steady.Part(i, n).Latency(r.Admitted); h.Count() > 0 {
			slowest = append(slowest, Ratio(h.Max(), r.Unloaded.Longest()))
		}
	}
	if t := TrendOf(slowest); t.Growing && t.Growth.Low > levelDoubt*slowest.Median() {
		trend.Level = false
	}
	return trend
}

// waited reports that even the quickest answer in a window was slower than when unloaded.
func (r Reading) waited(w Window) bool {
	answers, late := w.Latency(r.Admitted)
	return answers.Percentile(0)-late > alike(r.Unloaded.Quick)+Hiccup
}

// slowed reports that answers were slower on the whole than when unloaded.
func (r Reading) slowed() bool {
	answers, late := r.Steady.Latency(r.Admitted)
	usual := Seconds(r.Unloaded.Mean.Seconds() * (1 + Likely*r.Unloaded.Doubt(r.Unloaded.Samples)))
	slower := func(loaded, unloaded time.Duration) bool { return loaded-late > alike(unloaded)+Hiccup }
	return r.waited(r.Steady) || r.Unloaded.Samples > 0 && (slower(min(answers.Mean(), answers.Percentile(75)), usual) ||
		slower(answers.Percentile(100*Outliers), r.Unloaded.Quick) || slower(answers.Percentile(0), 2*r.Unloaded.Least))
}

// backlog reports that requests waited for a worker to the end, or that the number held swayed as only a queue with no room to spare makes it.
func (r Reading) backlog() bool {
	if n := r.Cycles.Whole(); n > 0 {
		return r.waited(Window{r.Cycles.Openings[n-1], r.Cycles.Openings[n]})
	}
	held := r.troughs(r.InFlight(r.Admitted))
	deviation := held.Width() / 1.35 // of a normal distribution
	busy := r.Goodput.Value * r.Unloaded.Mean.Seconds() * (1 + r.Unloaded.Doubt(r.Unloaded.Samples))
	return r.waited(r.Steady.Part(2, 3)) || r.Unloaded.Samples > 0 && held.Median() > busy+Likely || deviation*deviation > swayPerHeld*held.Median()+leastGrowth
}

// swings reports spells of shedding everything, between which nothing is seen to limit what it admits.
func (r Reading) swings() bool {
	// A deadline that moves sheds in spells too, but keeps its workers busy through them.
	if answers := r.Steady.Of(r.Served, done); r.LateRejections && answers.Quantile(Outliers) > answers.Mean()/2 {
		return false
	}
	// The first few of a lump may fall in the bucket before its opening.
	if admitted := r.Cycles.each(func(w Window) float64 { return Window{w.From - 1, w.To - 1}.Due(r.Admitted) }); len(admitted) > 0 && r.Cycles.Shut > 0 {
		return len(admitted) < 2 || admitted.Steps().Median() > 1+Outliers*admitted.Median()
	}
	held := r.Inside.In(r.Steady)
	return r.Cycles.Shut > 0 && held.Quantile(0.25) < held.Quantile(0.75)/2-1
}

// overrun reports that requests piled up, or were ignored, until our own timeout ended them.
// A service that is simply slower than the timeout is as slow from the start, and answers many only just in time.
func (r Reading) overrun() bool {
	w := r.Load().Part(1, 2)
	timeouts := w.Due(r.Timeouts)
	among := r.Sent
	if r.Growing && r.PushBack != Slots {
		among = r.Admitted
	}
	if !r.sustainedAmong(r.Timeouts, among, w) || timeouts <= min(w.Due(r.Shed), w.Due(r.Served)) && (!r.Growing || r.Starves) {
		return false
	}
	justInTime := r.Served.Net.Over(Seconds(r.Timeout().Seconds() / (1 + 2*Alike)))
	ignored := r.Served.Count >= MinSamples &&
		(Ratio(justInTime, min(r.Served.Count, r.Timeouts.Count)) < SustainedShare || Ratio(r.Served.Net.Percentile(50), r.Timeout()) < Outliers)
	quickBefore := r.Unloaded.Samples > 0 && r.Unloaded.Longest() < r.Timeout() && !r.Under(history.Target)
	// Were it as slow throughout, the first in time would be no likelier at the start than anywhere else.
	early := r.Load().Part(0, LeastBuckets)
	servedFirst := rarer(Ratio(early.Due(r.Timeouts), early.Due(r.Admitted)), Ratio(timeouts, w.Due(r.Admitted)), early.Due(r.Admitted)) >= Sure ||
		r.Served.Count >= firstFew && early.Due(r.Served) == float64(r.Served.Count)
	return ignored || quickBefore || servedFirst
}

// firstShedding is from the first shed request until we began to give up on others, after which it holds more than we have in flight.
func (r Reading) firstShedding() Window {
	from := min(r.first(r.Shed), r.Load().To-1)
	return Window{from, max(r.first(r.Timeouts), from+1)}
}

// OneInOneOut reports that, once it began to shed, it held no more and admitted no more than it could serve.
// That shows through even if requests go on to time out.
func (r Reading) OneInOneOut() bool {
	w := Window{r.firstShedding().From + 1, r.Load().To}
	return r.PushBack != None && !r.ShedsAtAnyLoad && w.Size() >= LeastBuckets && !TrendOf(r.whenShed(r.firstShedding(), r.shedInFlight())).Growing &&
		w.Due(r.Admitted)+w.Due(r.unsent) <= r.Goodput.High*r.Length(w).Seconds()+SustainedShare*w.Due(r.Sent)
}

// starves reports slots that stayed exactly full, while a few in them waited until our timeout, as the oldest do
// in a newest-first queue. Requests that leak out of the count would have raised it until then.
func (r Reading) starves(s signs) bool {
	full := r.whenShed(r.firstShedding(), r.shedInFlight())
	return r.Timeouts.Count > 0 && r.PushBack.DependsOnLoad() && s.fuller && len(full) >= Few && TrendOf(full).Growth.High <= leastGrowth && r.OneInOneOut()
}

// Under reports whether a proxy had a fault of one of the kinds, or of any if none is given.
func (s Stretch) Under(proxy string, kinds ...string) bool {
	return len(FaultsOn(s.Phase, proxy, kinds...)) > 0
}
