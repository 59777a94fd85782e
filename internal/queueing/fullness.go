package queueing

import (
	"math"

	"github.com/overload/overload/history"
)

// shedWhenFuller is the sign that shed requests found more in flight than admitted ones did.
// Rejections that linger in flight would give that sign by themselves.
func (r Reading) shedWhenFuller(share float64) float64 {
	if r.LateRejections {
		return 0
	}
	var means, spreads, leans Series
	for i := r.Steady.From; i < r.Steady.To; i++ {
		if b := r.Sent.Buckets[i]; b.Count > 0 {
			means = append(means, Ratio(b.Met, b.Count))
		}
	}
	centre := means.Median()
	for i := r.Steady.From; i < r.Steady.To; i++ {
		all, shed := r.Sent.Buckets[i], r.Shed.Buckets[i]
		above := func(b history.Bucket) float64 { return float64(b.Met) - centre*float64(b.Count) }
		leans = append(leans, above(shed)-share*above(all))
		spreads = append(spreads, all.MetSquares-2*centre*float64(all.Met)+centre*centre*float64(all.Count))
	}
	// A pause piles up requests of both kinds alike, and would bury the difference: such buckets weigh less.
	var variance float64
	for usual, i := max(spreads.Quantile(0.75), 1), 0; i < len(leans); i++ {
		weight := usual / max(spreads[i], usual)
		leans[i], variance = weight*leans[i], variance+weight*weight*spreads[i]*share*(1-share)
	}
	// Rejections that come in runs vary more than coin tosses do.
	_, seen := leans.fit()
	return leans.Sum() / math.Sqrt(max(variance, seen*float64(len(leans)), rounding))
}

// shedOnlyWhenFull reports that every shed request found the same number in flight, and that admitted ones found fewer.
func (r Reading) shedOnlyWhenFull() bool {
	var missed, room Series
	full := r.Steady.Of(r.Shed, func(b history.Bucket) int64 { return (2*b.Met + b.Count) / max(2*b.Count, 1) }).Quantile(0.75)
	for i := r.Steady.From; i < r.Steady.To; i++ {
		one := Window{i, i + 1}
		// A pause, of ours or of the service, adds to what is in flight.
		if shed, variance := r.met(r.Shed, one); one.Due(r.Shed) > 0 && one.Due(r.Admitted) > 0 && one.Disturbed(r.Sent) == 0 && variance < 1 && shed < full+1 {
			admitted, _ := r.met(r.Admitted, one)
			missed, room = append(missed, variance+(full-shed)*(full-shed)), append(room, shed-admitted)
		}
	}
	blur := r.rejectionsOnTheWay()
	return len(room) >= Few && blur < 0.5 && missed.Mean() <= SustainedShare+blur && room.Median() >= 0.5-blur
}

// rejectionsOnTheWay at any one time are counted as in flight.
func (r Reading) rejectionsOnTheWay() float64 {
	return r.Offered() * r.Shed.Net.Percentile(50).Seconds()
}
