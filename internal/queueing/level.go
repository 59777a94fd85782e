package queueing

import (
	"github.com/overload/overload/history"
)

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

// aliasing is how far off a trough may be, as it is known only to its bucket.
func (r Reading) aliasing() float64 { return r.Goodput.Value * r.Width.Seconds() / 2 }

// trend is that of the number held. A small queue that grows beside a large one hardly
// moves that number, but it makes the slowest answers slower and slower.
func (r Reading) trend() Trend {
	trend := TrendOf(r.troughs(r.Inside))
	if r.Cycles.Bursty {
		trend.Growing = trend.Growing && trend.Growth.Low > r.aliasing()
	} else if r.Inside.In(r.Steady.Part(3, 4)).Median() <= r.Inside.Part(0, 2).Quantile(1-Outliers) {
		trend.Growing = false // a limit that moves has climbed back to where it was
	}
	trend.Level = !trend.Growing && trend.Growth.High <= 1+levelDoubt*r.Inside.In(r.Steady).Quantile(1-Outliers)
	trend.Level = trend.Level && !r.slowestRose(r.Steady, levelDoubt)
	return trend
}

// slowest is the longest that a tally's requests took, in seconds, for each block of a window that has any.
func (r Reading) slowest(t *history.Tally, w Window) (slowest Series) {
	for i, n := 0, min(w.Size(), trendBlocks); i < n; i++ {
		if h, _ := w.Part(i, n).Latency(t); h.Count() > 0 {
			slowest = append(slowest, h.Max().Seconds())
		}
	}
	return slowest
}

// slowestRose reports that the slowest answers grew by that share of themselves, all through a window.
func (r Reading) slowestRose(w Window, share float64) bool {
	slowest := r.slowest(r.Admitted, w)
	return TrendOf(slowest).Growth.Low > share*slowest.Median()
}

// filledOn reports that it went on filling once the shedding had begun. A limit on the queue holds it from its first rejection.
func (r Reading) filledOn() bool {
	since := Window{min(max(r.first(r.Shed)+1, r.BucketsIn(r.Unloaded.Slow)), r.Steady.From), r.Load().To}
	held := r.admittedHeld()
	rise := TrendOf(held.In(since)).Growth
	stepped := held.In(r.Steady).Median() > lumpFactor*held.In(since).Part(0, 6).Quantile(1-Outliers)+1 // which makes no trend
	return rise.Low > 0 && rise.Value > leastGrowth || stepped || r.slowestRose(since, Alike)
}

// settled reports a limit that was seen to have stopped moving, where the number held is slow to: an adaptive one climbs
// to it, and a deadline fills its queue by degrees.
func (r Reading) settled() bool {
	if r.PushBack == Deadline && r.seen.capsWaits {
		slowest := r.slowest(r.Sent, r.Steady)
		return slowest.Quantile(1-Outliers) <= (1+Alike)*slowest.Quantile(Outliers)
	}
	if !r.seen.oneForOne || !r.PushBack.DependsOnLoad() {
		return false
	}
	// One that climbs in steps is level for a while too, so it must have come down again.
	held := r.admittedHeld()
	top := held[:len(held)*3/4].Quantile(1 - SustainedShare)
	return held.Part(5, 6).Median() <= top && held.Part(3, 4).Quantile(Outliers) < (1-SustainedShare)*top
}

// swings reports spells of shedding everything, between which nothing is seen to limit what it admits.
func (r Reading) swings() bool {
	// A deadline that moves sheds in spells too, but keeps its workers busy through them, and ends each as its queue empties.
	if answers := r.Steady.DoneEach(r.Served); (r.LateRejections || r.seen.emptied) && answers.Quantile(Outliers) > answers.Mean()/2 {
		return false
	}
	if r.Steady.DueEach(r.Shed).plus(r.Steady.DueEach(r.Sent), -OverloadShare).Quantile(0) > 0 {
		return false // something limited it even when it admitted most
	}
	held := r.Inside.In(r.Steady)
	if r.seen.onlyWhenFull && held.Quantile(0) > (1-Alike)*held.Quantile(1) {
		return false // it stayed full, while slow requests had every worker
	}
	// The first few of a lump may fall in the bucket before its opening.
	if admitted := r.Cycles.each(func(w Window) float64 { return Window{w.From - 1, w.To - 1}.Due(r.Admitted) }); len(admitted) > 0 && r.Cycles.Shut > 0 {
		return len(admitted) < 2 || admitted.Steps().Median() > 1+Outliers*admitted.Median()
	}
	return r.Cycles.Shut > 0 && held.Quantile(0.25) < held.Quantile(0.75)/2-1
}

// gaveWay reports slots that for a while took in every request though they held twice the usual, for twice as long. In a pause, no answers come meanwhile.
func (r Reading) gaveWay() bool {
	if r.PushBack != Slots {
		return false
	}
	held, open := r.InFlight(r.Admitted), 0
	answers, _ := r.Steady.Latency(r.Admitted)
	full, long := 2*held.In(r.Steady).Median()+Few, 2*answers.Percentile(50)
	for i := r.first(r.Shed); i < len(held); i++ {
		admitted, done := r.Admitted.Buckets[i], r.Served.Buckets[i].Done
		if held[i] > full && admitted.Latency.Percentile(50) > long && r.Shed.Buckets[i].Count == 0 && admitted.Count > done && done > 0 {
			open++
		}
	}
	return open >= firstFew
}

// slowerEachTime is the trend of a request too rare to have a number held.
func (r Reading) slowerEachTime() bool {
	var took Series
	for _, e := range r.Admitted.Earliest {
		took = append(took, Ratio(e.Net, r.Admitted.Net.Percentile(0)))
	}
	return int64(len(took)) == r.Admitted.Count && len(took) >= Few && TrendOf(took).Growing && took.Part(2, 3).Median() > (1+Alike)*took.Part(1, 3).Median()
}
