package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// first is the first bucket in which one of a tally ended, or the end of the load.
func (s Stretch) first(t *history.Tally) int {
	if i := slices.IndexFunc(s.Load().DoneEach(t), func(n float64) bool { return n > 0 }); i >= 0 {
		return i
	}
	return s.Load().To
}

// busy is the part of the load in which every worker was busy, if it ever was, with requests that we still waited for.
func (r Reading) busy() Window {
	w := r.Load()
	served, timeouts := w.DoneEach(r.Served).running(), w.DoneEach(r.Timeouts).running()
	for i := w.To - 1; i >= 0 && timeouts[i] > SustainedShare*served[i]+firstFew; i-- {
		w.To = i
	}
	w.From = min(r.BucketsIn(r.Unloaded.Slow)+1, w.To/2)
	// A limit on rate lets a burst through before it begins to reject.
	if first := r.first(r.Shed) + 1; first > w.From && w.To-first >= LeastBuckets {
		w.From = first
	}
	return w
}

// GoodputIn is the answers in a second. Where service times are fixed, it is the median over
// shorter stretches, so that a pause does not count, and leaves out those that we stalled in.
func (r Reading) GoodputIn(w Window) float64 {
	if r.Cycles.Whole() > 0 && r.Cycles.Span().To <= w.To {
		return Ratio(r.Cycles.Span().Done(r.Served), r.Length(r.Cycles.Span()).Seconds())
	}
	mean := Ratio(w.Done(r.Served), r.Length(w).Seconds())
	if mean == 0 || !r.Unloaded.Fixed() {
		return mean
	}
	span := min(max(r.BucketsIn(max(LeastBuckets*r.Unloaded.Mean, Seconds(2*MinSamples/mean))), firstFew), w.Size())
	var all, clean Series
	for part := (Window{w.From, w.From + span}); part.To <= w.To; part = (Window{part.From + 1, part.To + 1}) {
		// Workers that started together finish together, and a plain count would gain or lose a whole round.
		slope, _ := append(Series{0}, part.DoneEach(r.Served)...).running().fit()
		if all = append(all, slope); r.Stalled(Window{part.From - 1, part.To}) < SustainedShare {
			clean = append(clean, slope)
		}
	}
	if len(clean) >= firstFew {
		all = clean
	}
	if median := all.Median() / r.Width.Seconds(); median > mean/lumpFactor && median < mean*lumpFactor {
		return median
	}
	return mean // the answers came in lumps, as from a limit that counts by the second
}

// LastingGoodput is what an overload would settle at. Once the newest
// requests time out, the answers still coming are only the backlog's.
func (r Reading) LastingGoodput() float64 {
	tail := r.From(r.Duration - max(r.Duration/LeastBuckets, firstFew*r.Unloaded.Mean, r.Width))
	tail.From = max(min(tail.From, tail.To-1), 0)
	if lasting := r.RateIn(tail, r.Served); tail.Due(r.Timeouts) > 0 && lasting < r.Goodput.Value/2 {
		return lasting
	}
	return r.Goodput.Value
}

// FinalGoodput is that of the last third of the load: the ok answers that came in it, or that its own requests got, whichever are fewer.
func (r Reading) FinalGoodput() Interval {
	if r.Cycles.Whole() > 0 {
		return r.Goodput
	}
	w, ok := r.Load().Part(2, 3), r.Of(history.OK)
	n := min(w.Done(ok), w.Due(ok))
	most := (n + Likely*math.Sqrt(n) + w.Disturbed(r.Sent)) / r.Length(w).Seconds()
	return Interval{Value: n / r.Length(w).Seconds(), High: most}
}

// BriefGoodput is that of a stretch too short to have a steady part. A backlog that grew evenly took twice the mean wait to clear.
func (s Stretch) BriefGoodput(unloaded ServiceTime) float64 {
	var clearing time.Duration
	if unloaded.Waited(s) {
		clearing = max(min(2*(s.Served.Net.Mean()-unloaded.Mean), s.End-s.Start-s.Duration-unloaded.Quick), 0)
	}
	return Ratio(float64(s.Served.Count), (s.Duration + clearing).Seconds())
}

// Strained reports whether so short a stretch may have been too much.
func (s Stretch) Strained(unloaded ServiceTime) bool {
	lost := s.Sent.Count - s.Served.Count
	return lost > 1 && Ratio(lost, s.Sent.Count) > strainedShare || unloaded.Waited(s)
}
