package queueing

import (
	"cmp"
	"math"
	"slices"
)

// replay is how many of the last requests a kind of limit would have treated otherwise than the service did, at its best setting.
// Slots and a limit on rate hold as steady a number, and admit as steadily, but they seldom pick the same requests.
type replay struct {
	blind  float64 // admitting all, or none
	slots  float64
	bucket float64 // of tokens
	window float64 // so many in so long, which slots match too where every answer takes as long
}

func replayOf(ways []arrivals) (p replay) {
	all := ways[0].limited()
	var admitted, runs Series // when, and how many in a row
	for i, a := range all {
		if a.shed == 0 {
			if admitted = append(admitted, a.at); len(runs) == 0 || all[i-1].shed > 0 {
				runs = append(runs, 0)
			}
			runs[len(runs)-1]++
		}
	}
	if min(len(admitted), len(all)-len(admitted)) < MinSamples {
		return p
	}
	p.blind = all.mistakes(func(arrival, int) float64 { return 0 })
	p.slots, p.bucket = p.blind, p.blind
	for _, way := range ways[:2] {
		p.slots = min(p.slots, way.limited().mistakes(func(a arrival, _ int) float64 { return a.ahead }))
	}
	for _, parts := range []int{2, 4, 8} { // a long span gives the rate most exactly, and a short one misses the pauses
		n := len(admitted) / parts
		gap := admitted[n:].plus(admitted[:len(admitted)-n], -1).Median() / float64(n)
		p.bucket = min(p.bucket, all.mistakes(func(a arrival, before int) float64 { return float64(before)*gap - a.at }))
	}
	quota := int(runs.Median())
	p.window = all.mistakes(func(a arrival, before int) float64 { return admitted[max(before-quota, 0)] - a.at })
	return p
}

// rateWins reports that a limit on rate with so many mistakes fits, and that slots miss by more than the network's jitter explains.
func (p replay) rateWins(mistakes float64) bool {
	return p.slots > Alike*p.blind && p.slots >= betterFit*mistakes
}

// slotsFit reports that slots explain most of what it shed.
func (p replay) slotsFit() bool { return betterFit*p.slots < p.blind }

// slotsWin reports that they do, and surely better than such a limit.
func (p replay) slotsWin(mistakes float64) bool {
	return p.slotsFit() && mistakes-p.slots > Sure*math.Sqrt(mistakes+p.slots)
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
// admitted before. Its mark is set anew for each short part, since a pause or an adaptive limit moves it.
func (all arrivals) mistakes(level func(a arrival, before int) float64) (sum float64) {
	type decision struct{ level, shed float64 }
	decisions, admitted := make([]decision, len(all)), 0
	for i, a := range all {
		decisions[i], admitted = decision{level(a, admitted), a.shed}, admitted+1-int(a.shed)
	}
	parts := max(min(admitted, len(all)-admitted)/MinSamples, 1)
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
