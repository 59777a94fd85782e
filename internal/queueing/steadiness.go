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

// admittedSteadily is the sign that the number admitted kept to a straight line, and the variance by which it strayed.
// A pause shifts the line, so failing the whole, a half or a third will do. Those are too short for [steadiness]. This finds
// the pull towards the line that would explain them, and adds up how unlike each such step is to one of a free walk.
func (r Reading) admittedSteadily(share float64) (sign, strayed float64) {
	for n := 1; n == 1 || n <= 3 && r.Steady.Size() >= n*LeastBuckets; n++ {
		for i := range n {
			w := r.Steady.Part(i, n)
			_, seen := w.Of(r.Admitted, due).running().fit()
			inSteps := max(seen, rounding) / max(w.Of(r.Sent, due).Mean()*share*(1-share), rounding)
			kept := (math.Sqrt(1+4*inSteps*inSteps) - 1) / (2 * inSteps) // of its distance from the line, by each step
			part := math.Sqrt(float64(w.Size()-2)*(kept-1-math.Log(kept)+(1-kept)*(1-kept)*inSteps)) - steadyAllowance/2
			if n == 1 || part >= Sure && sign < Sure {
				sign, strayed = part, seen
			}
		}
	}
	return sign, strayed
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
	chance := r.Steady.Of(r.Admitted, due).Mean() * share * stay
	// The worst steps are cut down, for pauses, which leaves chance 0.8 of its variance. Neighbours are not independent.
	steps := r.InFlight(r.Admitted).In(r.Steady).Steps()
	most, seen, v := steps.Quantile(1-Outliers), 0.0, 2/(9*float64(len(steps))/2)
	for _, step := range steps {
		seen += math.Pow(min(step, most), 2) / float64(len(steps))
	}
	// Wilson and Hilferty's cube root makes a chi-square normal.
	sign := (1 - v - math.Cbrt(seen/(0.8*chance))) / math.Sqrt(v)
	if chance < Few*stay {
		return sign
	}
	// CoDel lets a queue build now and then, and is still in between. By chance, well over half of the steps are not small.
	n, large := float64(len(steps)), slices.DeleteFunc(steps, func(step float64) bool { return step < math.Sqrt(chance)/3 })
	return max(sign, rarer(float64(len(large))/n, LastingShare, n/2))
}

// keptToShare is asked of each half too, as a pause adds rejections to one.
func (r Reading) keptToShare(w Window) bool {
	_, strayed := w.Of(r.Shed, due).plus(w.Of(r.Sent, due), -Ratio(w.Due(r.Shed), w.Due(r.Sent))).running().fit()
	return strayed < patternVariance
}
