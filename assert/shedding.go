package assert

import (
	"math"
	"slices"
	"time"
)

// rejectsByLoad rules out a service that rejects at random. Its rejections are as
// fast and as many as real push-back, and while the rest of the load fits, what
// it holds is as level. Any one of three signs is enough, and chance alone shows
// each less than once in 10,000 runs.
func (q queue) rejectsByLoad() bool {
	byQueue, byRate := q.rejectsBy()
	return byQueue || byRate
}

// rejectsBy tells whether the rejections follow what the service holds, and whether they keep to a rate.
func (q queue) rejectsBy() (byQueue, byRate bool) {
	var admitted, gained, chance series
	w := q.plateau()
	share := ratio(w.total(q.rejected).Count, w.total(q.everything).Count)
	for i := w.from; i < w.to; i++ {
		a, r := q.admitted.Buckets[i], q.rejected.Buckets[i]
		if a.Disturbed+r.Disturbed == 0 {
			admitted = append(admitted, float64(a.Count))
			gained = append(gained, float64(a.Count-a.Done))
			chance = append(chance, float64(a.Count+r.Count)*share*(1-share))
		}
	}
	// Of the requests admitted in a bucket, only those still in flight at its end move what is held.
	lingering := min(1, float64(q.served.Net.Percentile(25))/float64(q.phase().Width))
	oneInOneOut := steadierThanChance(gained, chance.median()*lingering)
	return oneInOneOut || q.rejectedMetMore(), steadierThanChance(admitted, chance.median())
}

// backlogBehindRate reports a queue that stands to the end behind a limit on rate. Nothing
// holds that queue where it is: a run of quick answers can keep a growing one level for seconds.
func (q queue) backlogBehindRate() bool {
	first := q.served.Earliest[:min(len(q.served.Earliest), 3)]
	quickestOfLast := q.half.part(2, 3).total(q.served).Latency.Percentile(0)
	return quickestOfLast > 2*meanNet(first)+5*time.Millisecond
}

// rejectedMetMore reports that rejected requests found more in flight than admitted ones did.
func (q queue) rejectedMetMore() bool {
	w := q.plateau()
	inFlight := q.inFlight()
	usual := inFlight.in(w).median()
	var n, sum [2]float64
	var squares float64
	for i := w.from; i < w.to; i++ {
		a, r := q.admitted.Buckets[i], q.rejected.Buckets[i]
		// A pause piles up requests of both kinds alike, and would bury the difference.
		if inFlight[i] > 1.5*usual+3 || inFlight[max(i-1, 0)] > 1.5*usual+3 {
			continue
		}
		n[0], n[1] = n[0]+float64(a.Count), n[1]+float64(r.Count)
		sum[0], sum[1] = sum[0]+float64(a.Met), sum[1]+float64(r.Met)
		squares += a.MetSquares + r.MetSquares
	}
	total := n[0] + n[1]
	mean := (sum[0] + sum[1]) / total
	variance := squares/total - mean*mean
	z := (sum[1]/n[1] - sum[0]/n[0]) / math.Sqrt(variance*(1/n[0]+1/n[1]))
	return variance > 1e-6 && z >= 4.5
}

// steadierThanChance reports that counts varied far less than coin tosses with that variance would.
func steadierThanChance(values series, variance float64) bool {
	// The worst tenth is left out, for pauses.
	kept := len(values) - (len(values)+9)/10
	if kept < 12 || variance < 1 {
		return false
	}
	centre := values.median()
	squares := make(series, len(values))
	for i, v := range values {
		squares[i] = (v - centre) * (v - centre)
	}
	slices.Sort(squares)
	// Whole numbers can agree exactly by luck, which rounding's own variance of 1/12 allows for.
	seen := squares[:kept].sum()/float64(kept) + 1.0/12
	// The Wilson–Hilferty bound on a chi-square, at z = -4. Trimming leaves chance 0.6 of its variance.
	v := 2 / (9 * float64(kept-1))
	return seen < 0.6*variance*math.Pow(1-v-4*math.Sqrt(v), 3)
}
