package queueing

import (
	"math"
	"slices"

	"github.com/overload/overload/history"
)

// signs are what stood out from chance.
type signs struct {
	spared bool // lighter phases had less shed
	onset  bool // it shed nothing at first

	fuller, onlyWhenFull bool // shed requests found more in flight; and all found the same
	ceiling              bool // that is so plain that no limit before the queue can have made it
	capsWaits            bool // the slowest answers had waited just as long as the slowest rejections, all through
	fullAtFirst          bool // the first of them found as many as later ones
	countsHeld           bool
	countsRate           bool
	fixedShare           bool // what it shed kept to one share of what was sent
	pacedAhead           bool // admissions were steadier than the number held or than its workers, so it is those that the limit counts
	behindMore           bool // shed requests had more admitted ones ahead of them
	inRuns               bool // they had fewer, as it admitted and shed by spells, and only under load
	standing             bool // a queue stood, whose length chance would have let wander far
}

func (r Reading) signs() (s signs) {
	w, share := r.Steady, r.ShedShare()
	admitted, chance := w.Of(r.Admitted, due), w.Due(r.Sent)*share*(1-share)
	s.spared, _ = r.sparedLightLoad(share)
	s.onset = rarer(0, share, r.before(r.Shed)) >= Sure
	fuller := r.shedWhenFuller(share)
	s.fuller, s.fullAtFirst = fuller >= Sure, r.fullAtFirst()
	s.onlyWhenFull = s.fuller && s.fullAtFirst && r.shedOnlyWhenFull()
	s.ceiling = fuller >= Plain || s.onlyWhenFull
	s.countsHeld = s.fuller || r.heldSteadily(share) >= Sure
	s.countsRate = steadiness(admitted.running(), chance) >= Sure || r.Cycles.Whole() > 0 || admitted.Sum() == 0
	s.fixedShare = r.keptToShare(w) || w.Size() >= 2*LeastBuckets && !s.countsHeld && (r.keptToShare(w.Part(0, 2)) || r.keptToShare(w.Part(1, 2)))
	// Busy workers finish as unevenly as their service times vary: a limit on their queue admits neither more evenly than that, nor much less.
	spread, known := min(r.Unloaded.Spread, 1), r.Unloaded.Samples > 0
	uneven := spread * spread * admitted.Sum()
	_, strayed := admitted.running().fit()
	s.pacedAhead = min(r.InFlight(r.Admitted).In(w).Width(), r.Inside.In(w).Width()) > wanderSteps*math.Sqrt(max(strayed, rounding)) ||
		known && !s.countsHeld && steadiness(admitted.running(), uneven) >= Likely
	// A limit decides on arrival, and a deadline just before it replies. By then an admission may itself have slowed those ahead.
	onArrival := r.shedBehindMore(r.RoundTrip())
	s.behindMore, s.inRuns = max(onArrival, r.shedBehindMore(r.Shed.Latency.Percentile(50))) >= Sure, s.spared && onArrival <= -Sure
	// A queue that often empties is confined too, by its floor. So something must rule out chance, or show that it never did.
	confined := max(steadiness(r.InFlight(r.Admitted).In(w).blocks(trendBlocks), chance), steadiness(r.Inside.In(w).blocks(trendBlocks), chance))
	s.standing = (s.spared || s.onset) && !r.Growing && w.Due(r.Served) >= MinSamples &&
		(s.inRuns && r.slowed() && confined >= Likely || (s.behindMore || r.waited(w) || r.mostWaited()) && confined >= Sure)
	s.capsWaits = s.spared && (s.behindMore || s.inRuns || s.standing) && r.capsWaits()
	return s
}

// keptToShare is asked of each half too, as a pause adds rejections to one.
func (r Reading) keptToShare(w Window) bool {
	_, strayed := w.Of(r.Shed, due).plus(w.Of(r.Sent, due), -Ratio(w.Due(r.Shed), w.Due(r.Sent))).running().fit()
	return strayed < patternVariance
}

// rounding is the variance that counting in whole numbers adds.
const rounding = 1.0 / 12

// rarer is the sign that a share seen in so many requests is under the one expected.
func rarer(seen, expected, n float64) float64 {
	term := func(a, b float64) float64 {
		if a == 0 {
			return 0
		}
		return a * math.Log(a/b)
	}
	if expected = min(expected, 1-Stray); seen >= expected {
		return 0
	}
	return math.Sqrt(2 * n * (term(seen, expected) + term(1-seen, 1-expected)))
}

// sparedLightLoad reports whether lighter phases plainly had less shed, or as much.
func (r Reading) sparedLightLoad(share float64) (spared, sameShare bool) {
	var shed, sent float64
	for light := range r.lighter {
		shed, sent = shed+float64(light.Shed.Count), sent+float64(light.Sent.Count)
	}
	sign := rarer(Ratio(shed, sent), share, sent)
	return sign >= Sure || shed == 0 && sign >= Likely, sent >= MinSamples && shed >= Few && sign < Likely
}

// start is the phase in which the shedding began.
func (s Stretch) start() Stretch {
	for s.Index > 0 && s.Run.Phases[s.Index-1].Duration > 0 && !s.Run.Phases[s.Index-1].Drain {
		before := s.at(s.Index - 1)
		if !before.Sustained(before.Shed, before.Load().Part(1, 2)) {
			break
		}
		s = before
	}
	return s
}

// before is how many were sent before the first of a tally.
func (s Stretch) before(t *history.Tally) float64 {
	if len(t.Earliest) == 0 || s.Duration == 0 {
		return 0
	}
	return math.Round(Ratio(t.Earliest[0].Due-s.Start, s.Duration) * float64(s.Sent.Count))
}

// waitedToFill reports that it admitted more in a row at first than it did later, as a limit does that begins empty.
// Slots with no queue can admit as many in each round, but then it sheds exactly when it holds that many.
// Every other request, or every fifth, can look even like that.
func (r Reading) waitedToFill() bool {
	s := r.start()
	var dues Series
	for _, e := range s.Shed.Earliest {
		if r.seen.onlyWhenFull && e.Met > s.Shed.Earliest[0].Met+1 {
			break // a pause sheds several in a row too
		}
		dues = append(dues, Ratio(e.Due-s.Start, s.Duration)*float64(s.Sent.Count))
	}
	first, overtaken := s.before(s.Shed), s.Offered()*s.RoundTrip().Seconds()
	even := r.Steady.Of(r.Sent, due).Width() <= 1 // no limit keeps to a share of arrivals that come at random
	return even && first > 1 && first >= max(math.Round(dues.Steps().Quantile(1)), math.Ceil((1+Stray)/r.ShedShare())+math.Round(overtaken)) || r.seen.onlyWhenFull && dues.Steps().Over(1.5) < len(dues)-1
}

// blur is how many rejections are on their way at a time, and so are counted as in flight.
func (r Reading) blur() float64 { return r.Offered() * r.Shed.Net.Percentile(50).Seconds() }

func (r Reading) fullAtFirst() bool {
	s := r.start()
	first := float64(s.Shed.Earliest[0].Met)
	if r.RoundTrip() == 0 { // a history from before either was recorded
		first = s.before(s.Shed)
	}
	return first+max(r.blur(), 0.5) >= r.whenShed(r.Steady, r.shedInFlight()).Quantile(0.25)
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
	return len(room) >= Few && r.blur() < 0.5 && missed.Mean() <= SustainedShare+r.blur() && room.Median() >= 0.5-r.blur()
}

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

// capsWaits needs a wait that no service time passes for.
func (r Reading) capsWaits() bool {
	waits := r.slowest(r.Shed, r.Steady)
	answers, wait, longest := r.slowest(r.Admitted, r.Steady), waits.Median(), r.Unloaded.Longest().Seconds()
	if len(answers) != len(waits) || wait < longest {
		return false
	}
	over := answers.plus(waits, -1)
	return over.Quantile(0.25) >= -Alike*wait && over.Quantile(0.75) <= Alike*wait+longest
}
