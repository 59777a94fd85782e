package queueing

import (
	"time"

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

// waited reports that even the quickest answer in a window was slower than when unloaded.
func (r Reading) waited(w Window) bool {
	answers, late := w.Latency(r.Admitted)
	return answers.Percentile(0)-late > alike(r.Unloaded.Quick)+Hiccup
}

// mostWaited reports that even the quicker answers took longer than the slower ones when unloaded. A scheduler lets a few through at once.
func (r Reading) mostWaited() bool {
	answers, late := r.Steady.Latency(r.Admitted)
	return r.Unloaded.Samples >= MinSamples && answers.Percentile(100*Outliers)-late > alike(r.Unloaded.Slow)+Hiccup
}

// tailWaited reports that too many of the last answers for chance took longer than any did when unloaded. Beside the hits of a cache, that is all that a backlog shows.
func (r Reading) tailWaited() bool {
	answers, late := r.Steady.Part(2, 3).Latency(r.Admitted)
	return r.Cycles.Whole() == 0 && rarer(0, Ratio(answers.Over(alike(r.Unloaded.Most)+late+Hiccup), answers.Count()), r.Unloaded.Samples) >= Sure
}

// slowed reports that answers were slower on the whole than when unloaded.
func (r Reading) slowed() bool {
	answers, late := r.Steady.Latency(r.Admitted)
	usual := Seconds(r.Unloaded.Mean.Seconds() * (1 + Likely*r.Unloaded.Doubt(r.Unloaded.Samples)))
	slower := func(loaded, unloaded time.Duration) bool { return loaded-late > alike(unloaded)+Hiccup }
	return r.waited(r.Steady) || r.Unloaded.Samples > 0 && (slower(min(answers.Mean(), answers.Percentile(50+25*min(r.Unloaded.Spread, 1))), usual) ||
		slower(answers.Percentile(100*Outliers), r.Unloaded.Quick) || slower(answers.Percentile(0), 2*r.Unloaded.Least))
}

// backlog reports that requests waited for a worker to the end, or that the number held swayed as only a queue with no room to spare makes it.
func (r Reading) backlog() bool {
	if r.rose() && (!r.Cycles.Bursty || r.Growth.Value > r.aliasing()) {
		return true
	}
	last, _ := r.Steady.Part(2, 3).Latency(r.Admitted)
	workedOff := r.Growth.High < -leastGrowth && r.Unloaded.Samples >= MinSamples && r.Unloaded.Fixed() && last.Percentile(100-100*Outliers) <= alike(r.Unloaded.Slow)+Hiccup
	if workedOff || r.InFlight(r.Admitted).In(r.Steady).Quantile(1-Outliers) <= 1+Stray { // whatever a lone request waits for, it is not another
		return false
	}
	busy := r.Goodput.Value*r.meanAtMost().Seconds() + Likely
	if n := r.Cycles.Whole(); n > 0 {
		// A lump waits for its own first requests too, so something must also have been left over from the last.
		left := r.troughs(r.Inside).Part(1, 2).Quantile(1) - r.aliasing()
		return left > 0 && r.waited(Window{r.Cycles.Openings[n-1], r.Cycles.Openings[n]}) || left > busy
	}
	held := r.troughs(r.InFlight(r.Admitted))
	deviation := held.Width() / 1.35 // of a normal distribution
	return r.waited(r.Steady.Part(2, 3)) || held.Median() > busy || deviation*deviation > swayPerHeld*held.Median()+leastGrowth
}

// queued reports that a backlog showed in the time that requests stayed. The number in flight alone also wanders, and rises with the load.
func (r Reading) queued() bool {
	running := r.Steady.Due(r.Admitted) * Ratio(alike(r.meanAtMost()), r.Length(r.Steady)) // by Little's law, had none waited
	return (r.Backlog || r.Growing) && !r.simplySlow() &&
		(r.slowed() || r.slowestRose(r.Steady, Alike) || r.InFlight(r.Admitted).In(r.Steady).Median() > running+Likely)
}

// WorkedOff reports that it held twice as many for a while as it did in the end, at a load that did not fall.
func (r Reading) WorkedOff() bool {
	last := r.Load().Part(3, 4)
	return r.Held.Low > 2*r.Inside.In(last).Quantile(1-Outliers) && r.Offered() < (1+Alike)*last.Due(r.Sent)/r.Length(last).Seconds()
}

// Inherited reports that most requests waited behind what an overload before them had left.
func (s Stretch) Inherited() bool {
	if s.Carried() == 0 {
		return false
	}
	before := Read(s.at(s.Index - 1))
	return before.Saturated() && s.Served.Net.Percentile(50) > before.Unloaded.Longest()
}

// swings reports spells of shedding everything, between which nothing is seen to limit what it admits.
func (r Reading) swings() bool {
	// A deadline that moves sheds in spells too, but keeps its workers busy through them, and ends each as its queue empties.
	if answers := r.Steady.Of(r.Served, done); (r.LateRejections || r.seen.emptied) && answers.Quantile(Outliers) > answers.Mean()/2 {
		return false
	}
	if r.Steady.Of(r.Shed, due).plus(r.Steady.Of(r.Sent, due), -OverloadShare).Quantile(0) > 0 {
		return false // something limited it even when it admitted most
	}
	// The first few of a lump may fall in the bucket before its opening.
	if admitted := r.Cycles.each(func(w Window) float64 { return Window{w.From - 1, w.To - 1}.Due(r.Admitted) }); len(admitted) > 0 && r.Cycles.Shut > 0 {
		return len(admitted) < 2 || admitted.Steps().Median() > 1+Outliers*admitted.Median()
	}
	held := r.Inside.In(r.Steady)
	return r.Cycles.Shut > 0 && held.Quantile(0.25) < held.Quantile(0.75)/2-1
}

// slowerEachTime is the trend of a request too rare to have a number held.
func (r Reading) slowerEachTime() bool {
	var took Series
	for _, e := range r.Admitted.Earliest {
		took = append(took, Ratio(e.Net, r.Admitted.Net.Percentile(0)))
	}
	return int64(len(took)) == r.Admitted.Count && len(took) >= Few && TrendOf(took).Growing && took.Part(2, 3).Median() > (1+Alike)*took.Part(1, 3).Median()
}
