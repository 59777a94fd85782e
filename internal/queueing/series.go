package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// Interval is a figure, with the least and the most that it may be.
type Interval struct{ Low, Value, High float64 }

// around is a figure that may be off by that share of itself.
func around(value, doubt float64) Interval {
	return Interval{value / (1 + doubt), value, value * (1 + doubt)}
}

// Window is a range of a phase's buckets, without its end.
type Window struct{ From, To int }

// Size is the number of buckets.
func (w Window) Size() int { return w.To - w.From }

// Part is the i-th of n equal parts.
func (w Window) Part(i, n int) Window {
	return Window{w.From + w.Size()*i/n, w.From + w.Size()*(i+1)/n}
}

// Highest slides the window up to an end, and is where it had the most of a figure.
func (w Window) Highest(end int, figure func(Window) float64) Window {
	most := figure(w)
	for next := w; next.To <= end; next.From, next.To = next.From+1, next.To+1 {
		if f := figure(next); f > most {
			w, most = next, f
		}
	}
	return w
}

// Of gives one figure for each of a tally's buckets in the window.
func (w Window) Of(t *history.Tally, figure func(history.Bucket) int64) Series {
	values := make(Series, w.Size())
	for i, b := range t.Buckets[w.From:w.To] {
		values[i] = float64(figure(b))
	}
	return values
}

// DueEach is how many of a tally fell due in each bucket.
func (w Window) DueEach(t *history.Tally) Series {
	return w.Of(t, func(b history.Bucket) int64 { return b.Count })
}

// DoneEach is how many ended in each.
func (w Window) DoneEach(t *history.Tally) Series {
	return w.Of(t, func(b history.Bucket) int64 { return b.Done })
}

// Due is how many of a tally fell due in the window.
func (w Window) Due(t *history.Tally) float64 { return w.DueEach(t).Sum() }

// Done is how many ended in it.
func (w Window) Done(t *history.Tally) float64 { return w.DoneEach(t).Sum() }

// Disturbed is how many of those due we sent late, or in a bunch.
func (w Window) Disturbed(t *history.Tally) float64 {
	return w.Of(t, func(b history.Bucket) int64 { return b.Disturbed }).Sum()
}

// Latency is that of those due, and Late our own mean share of it.
func (w Window) Latency(t *history.Tally) (h history.Histogram, late time.Duration) {
	for _, b := range t.Buckets[w.From:w.To] {
		h.Merge(b.Latency)
		late += b.Late
	}
	return h, late / time.Duration(max(h.Count(), 1))
}

// Series is a figure for each bucket, or any other list of figures.
type Series []float64

// In is the part that a window covers.
func (s Series) In(w Window) Series { return s[w.From:w.To] }

// Part is the i-th of n equal parts.
func (s Series) Part(i, n int) Series { return s.In(Window{0, len(s)}.Part(i, n)) }

// Sum adds the values up.
func (s Series) Sum() (sum float64) {
	for _, v := range s {
		sum += v
	}
	return sum
}

// Mean is 0 for no values.
func (s Series) Mean() float64 { return Ratio(s.Sum(), float64(len(s))) }

// Quantile is 0 for no values.
func (s Series) Quantile(q float64) float64 {
	if len(s) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(s))
	at := min(max(q, 0), 1) * float64(len(s)-1)
	below := sorted[int(at)]
	return below + (sorted[int(math.Ceil(at))]-below)*(at-math.Floor(at))
}

// Median is 0 for no values.
func (s Series) Median() float64 { return s.Quantile(0.5) }

// normalIQR is that of a normal distribution, in standard deviations.
const normalIQR = 1.35

// IQR is the range of the middle half, which a pause does not widen.
func (s Series) IQR() float64 { return s.Quantile(0.75) - s.Quantile(0.25) }

// Steps is the size of each change from one value to the next.
func (s Series) Steps() (steps Series) {
	for i := 1; i < len(s); i++ {
		steps = append(steps, math.Abs(s[i]-s[i-1]))
	}
	return steps
}

// mostIn is the largest sum of so many values in a row.
func (s Series) mostIn(n int) (most float64) {
	for i := range s {
		most = max(most, s[i:min(i+n, len(s))].Sum())
	}
	return most
}

func (s Series) plus(other Series, times float64) Series {
	sum := slices.Clone(s)
	for i := range sum {
		sum[i] += times * other[i]
	}
	return sum
}

// blocks is the means of so many equal parts.
func (s Series) blocks(n int) (means Series) {
	for i := range min(n, len(s)) {
		means = append(means, s.Part(i, min(n, len(s))).Mean())
	}
	return means
}

func (s Series) running() Series {
	sums := slices.Clone(s)
	for i := 1; i < len(sums); i++ {
		sums[i] += sums[i-1]
	}
	return sums
}

// fit gives the slope of the best straight line, and the variance of the values around it.
func (s Series) fit() (slope, variance float64) {
	var xx, xy, yy float64
	mean := s.Mean()
	for i, v := range s {
		x, y := float64(i)-float64(len(s)-1)/2, v-mean
		xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
	}
	slope = Ratio(xy, xx)
	return slope, Ratio(max(yy-slope*xy, 0), float64(len(s)))
}

// Ratio is 0 where the whole is.
func Ratio[N int64 | float64 | time.Duration](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Seconds is the duration of so many.
func Seconds(s float64) time.Duration {
	return time.Duration(min(s, math.MaxInt32) * float64(time.Second))
}
