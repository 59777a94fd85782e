package queueing

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// replay is how many of the last requests a kind of limit would have treated otherwise than the service did, at its best setting.
// Slots and a limit on rate hold as steady a number, and admit as steadily, but they seldom pick the same requests.
type replay struct {
	blind, slots   float64 // blind is to admit all, or none
	bucket, window clock

	all  arrivals
	size int // of a part: see mistakes
}

// clock is a limit on rate in a replay.
type clock struct {
	mistakes float64
	period   float64 // seconds, for a token or for a window
}

func better(a, b clock) clock {
	if b.mistakes < a.mistakes {
		return b
	}
	return a
}

// replay is made only where it is needed, since it takes longer than the rest of [Read], and the probe's sending waits for that.
func (r Reading) replay() (p replay) {
	attempts, since := r.latest()
	decidedAfter := func(d time.Duration) arrivals { return r.arrivalsOf(attempts, since, d).limited() }
	all := decidedAfter(r.RoundTrip())
	var admitted, runs Series // when, and how many in a row
	var index []int
	for i, a := range all {
		if a.shed == 0 {
			admitted, index = append(admitted, a.at), append(index, i)
			if len(runs) == 0 || all[i-1].shed > 0 {
				runs = append(runs, 0)
			}
			runs[len(runs)-1]++
		}
	}
	if !r.Sustained(r.Shed, r.Steady) || min(len(admitted), len(all)-len(admitted)) < MinSamples {
		return p
	}
	size := max(MinSamples, 2*int(runs.Median())) // within one wave of a window, any rule fits
	blind := all.mistakes(size, func(arrival, int) float64 { return 0 })
	p = replay{blind, blind, clock{mistakes: blind}, clock{mistakes: blind}, all, size}
	for _, way := range []arrivals{decidedAfter(0), all, decidedAfter(r.Shed.Latency.Percentile(50))} {
		p.slots = min(p.slots, way.mistakes(size, func(a arrival, _ int) float64 { return a.ahead }))
	}
	span := func(n int) float64 { return admitted[n:].plus(admitted[:len(admitted)-n], -1).Median() }
	for _, n := range []int{len(admitted) / 2, len(admitted) / 4, len(admitted) / 8} { // a long span is the most exact, and a short one misses the pauses
		gap := span(n) / float64(n)
		p.bucket = better(p.bucket, clock{all.mistakes(size, func(a arrival, before int) float64 { return float64(before)*gap - a.at }), gap})
	}
	_, found := all.ahead()
	for _, quota := range []float64{runs.Median(), found.Median()} { // a window that slides admits in no even runs
		n := min(max(int(quota), 1), len(admitted)/2)
		later := all[index[n]:] // each of which came after n or more were admitted
		wrong := later.mistakes(size, func(a arrival, before int) float64 { return admitted[before] - a.at })
		p.window = better(p.window, clock{wrong * float64(len(all)) / float64(len(later)), span(n)})
	}
	return p
}

// fits reports that a limit which made so many mistakes explains most of what it shed.
func (p replay) fits(mistakes float64) bool { return betterFit*mistakes < p.blind }

// slotsWin reports that slots do, and surely better than any limit on rate.
func (p replay) slotsWin() bool {
	mistakes := better(p.bucket, p.window).mistakes
	return p.fits(p.slots) && mistakes-p.slots > Sure*math.Sqrt(mistakes+p.slots)
}

// slotsLoseTo reports that a limit on rate explains far more.
func (p replay) slotsLoseTo(c clock) bool {
	return p.slots > max(Outliers*p.blind, 2*Few) && p.slots >= betterFit*c.mistakes
}

// limited leaves out any request that is never shed, as the limit is not about it.
func (all arrivals) limited() arrivals {
	shed := map[string]float64{}
	for _, a := range all {
		shed[a.request] += a.shed
	}
	return slices.DeleteFunc(slices.Clone(all), func(a arrival) bool { return shed[a.request] == 0 })
}

// mistakes is the fewest that a rule makes which sheds when a level is too high. The level may depend on how many were
// admitted before. A pause or an adaptive limit moves its mark, so that is set anew after each size of the rarer decision.
func (all arrivals) mistakes(size int, level func(a arrival, before int) float64) (sum float64) {
	type decision struct{ level, shed float64 }
	decisions, admitted := make([]decision, len(all)), 0
	for i, a := range all {
		decisions[i], admitted = decision{level(a, admitted), a.shed}, admitted+1-int(a.shed)
	}
	parts := max(min(admitted, len(all)-admitted)/size, 1)
	for i := range parts {
		part := decisions[i*len(all)/parts : (i+1)*len(all)/parts]
		// Among equals the shed come first, so that no mark can gain by falling between them.
		slices.SortFunc(part, func(a, b decision) int { return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(b.shed, a.shed)) })
		var change, best float64 // from shedding all, as the mark rises
		for _, d := range part {
			change += 2*d.shed - 1
			best, sum = min(best, change), sum+1-d.shed
		}
		sum += best
	}
	return sum
}
