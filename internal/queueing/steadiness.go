package queueing

import (
	"math"
	"slices"
)

// rounding is the variance that counting in whole numbers adds.
const rounding = 1.0 / 12

// steadiness is the sign that a sum kept to a straight line. By chance it would stray as a random
// walk of that variance does, and the odds that it stays within a are about exp(-variance/8a²).
func steadiness(sums Series, variance float64) (sign float64) {
	for _, part := range []Series{sums, sums.Part(0, 2), sums.Part(1, 2)} { // a pause shifts the line in one half
		if _, strayed := part.fit(); len(part) >= LeastBuckets {
			sign = max(sign, math.Sqrt(variance*float64(len(part))/float64(len(sums))/max(strayed, rounding))/2-steadyAllowance)
		}
	}
	return sign
}

// spans are the steady load, and then its halves and thirds. A pause shifts a line, but not in all of them.
func (r Reading) spans() (spans []Window) {
	for n := 1; n == 1 || n <= 3 && r.Steady.Size() >= n*LeastBuckets; n++ {
		for i := range n {
			spans = append(spans, r.Steady.Part(i, n))
		}
	}
	return spans
}

// keptToLine is the sign that a count kept to a straight line, and the variance by which it strayed. A span is too short
// for [steadiness]. This finds the pull towards the line that would explain it, and adds up how unlike each such step is to one of a free walk.
func (r Reading) keptToLine(w Window, counts Series) (sign, strayed float64) {
	share := r.ShedShare()
	_, strayed = counts.running().fit()
	inSteps := max(strayed, rounding) / max(w.DueEach(r.Sent).Mean()*share*(1-share), rounding)
	kept := (math.Sqrt(1+4*inSteps*inSteps) - 1) / (2 * inSteps) // of its distance from the line, by each step
	return math.Sqrt(float64(w.Size()-2)*(kept-1-math.Log(kept)+(1-kept)*(1-kept)*inSteps)) - steadyAllowance/2, strayed
}

// admittedSteadily reports that the number admitted surely kept to a line in some span, and gives the variance by which it strayed.
func (r Reading) admittedSteadily() (steady bool, strayed float64) {
	for _, w := range r.spans() {
		if sign, strayed := r.keptToLine(w, w.DueEach(r.Admitted)); sign >= Sure {
			return true, strayed
		}
	}
	_, strayed = r.keptToLine(r.Steady, r.Steady.DueEach(r.Admitted))
	return false, strayed
}

// heldSteadily is the sign that it admitted one request for each that left.
func (r Reading) heldSteadily(share float64) float64 {
	// By chance each admission is a coin toss. One that stays for x of a bucket adds x²(2-x) to the variance of a step.
	// A pause lengthens the stays in its own part of the load.
	stay := 1.0
	for i := range 3 {
		var stays Series
		answers, late := r.Steady.Part(i, 3).Latency(r.Admitted)
		for p := range 10 {
			x := min(Ratio(max(answers.Percentile(10*float64(p))-late, 0), r.Width), 1)
			stays = append(stays, x*x*(2-x))
		}
		stay = min(stay, stays.Mean())
	}
	chance := r.Steady.DueEach(r.Admitted).Mean() * share * stay
	// The worst steps are cut down, for pauses, which leaves chance 0.8 of its variance. Neighbours are not independent.
	steps := r.InFlight(r.Admitted).In(r.Steady).Steps()
	most, seen, v := steps.Quantile(1-Outliers), 0.0, 2/(9*float64(len(steps))/2)
	for _, step := range steps {
		seen += math.Pow(min(step, most), 2) / float64(len(steps))
	}
	// Wilson and Hilferty's cube root makes a chi-square normal.
	return (1 - v - math.Cbrt(seen/(0.8*chance))) / math.Sqrt(v)
}

// keptToShare reports that what it shed kept to one share of what was sent: all through, or in a span where chance would not have.
func (r Reading) keptToShare() bool {
	return slices.ContainsFunc(r.spans(), func(w Window) bool {
		sign, strayed := r.keptToLine(w, w.DueEach(r.Shed).plus(w.DueEach(r.Sent), -Ratio(w.Due(r.Shed), w.Due(r.Sent))))
		return strayed < patternVariance && (w == r.Steady || sign >= Sure)
	})
}
