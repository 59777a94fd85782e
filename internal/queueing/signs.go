package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// signs are what stood out from chance.
type signs struct {
	spared bool // lighter phases had less shed
	onset  bool // it shed nothing at first

	fuller, onlyWhenFull bool // shed requests found more in flight; and all found the same
	ceiling              bool // that is so plain that no limit before the queue can have made it
	topped               bool // the number ranged well below what they found, and hardly above it
	capsWaits            bool // the slowest answers had waited just as long as the slowest rejections, all through
	fullAtFirst          bool // the first of them found as many as later ones
	countsHeld           bool // it admitted one for each that left
	countsRate           bool // it admitted at a steady rate
	fixedShare           bool // what it shed kept to one share of what was sent
	pacedAhead           bool // admissions were steadier than the number held or than its workers, so it is those that the limit counts
	answersInStep        bool // answers kept to the pace of admissions, as those of busy workers whose times vary do not
	behindMore           bool // shed requests had more admitted ones ahead of them
	oneForOne            bool // and it took an answer to let the next one in
	inRuns               bool // it admitted and shed by spells, and only under load
	emptied              bool // its queue was worked off again and again
	standing             bool // a queue stood, whose length chance would have let wander far
}

func (s signs) onlyUnderLoad() bool { return s.spared || s.onset }

func (r Reading) signs() (s signs) {
	w, share := r.Steady, r.ShedShare()
	admitted, chance := w.DueEach(r.Admitted), w.Due(r.Sent)*share*(1-share)
	s.spared, _ = r.sparedLightLoad(shedOf)
	s.onset = r.shedNoneAtFirst()
	fuller, ways := r.shedWhenFuller(share), r.decisions(s.spared)
	onArrival := ways[0]
	// Chance flatters that sign where the number wanders, as each admission raises what the later requests find.
	s.fuller = fuller >= Plain || fuller >= Sure && (s.spared || math.Abs(onArrival.behindMore()) >= Likely)
	s.fullAtFirst = r.fullAtFirst(1)
	s.onlyWhenFull = s.fuller && s.fullAtFirst && r.shedOnlyWhenFull()
	s.oneForOne = slices.ContainsFunc(ways, arrivals.oneForOne)
	s.topped = slices.ContainsFunc(ways, arrivals.topped)
	s.behindMore = slices.ContainsFunc(ways, func(way arrivals) bool { return way.behindMore() >= Sure }) && (s.onlyUnderLoad() || !onArrival.byTurns())
	s.inRuns = s.spared && onArrival.inRuns()
	s.emptied = (s.inRuns || !r.Backlog) && !r.rose() && r.emptied(onArrival) && !r.slowestRose(w, Alike)
	s.ceiling = fuller >= Plain || s.onlyWhenFull
	s.countsHeld = s.fuller || s.oneForOne || r.heldSteadily(share) >= Sure
	steady, strayed := r.admittedSteadily()
	s.countsRate = steady || r.Cycles.Whole() > 0 || admitted.Sum() == 0
	s.fixedShare = r.keptToShare()
	// Busy workers finish as unevenly as their service times vary: a limit on their queue admits neither more evenly than that, nor much less.
	spread, known := min(r.Unloaded.Spread, 1), r.Unloaded.Samples > 0
	uneven := spread * spread * admitted.Sum()
	s.pacedAhead = min(r.InFlight(r.Admitted).In(w).IQR(), r.Inside.In(w).IQR()) > wanderSteps*math.Sqrt(max(strayed, rounding)) ||
		known && !s.countsHeld && steadiness(admitted.running(), uneven) >= Likely
	s.answersInStep = r.Unloaded.Samples >= MinSamples && !r.ManyAbandoned() && steadiness(r.InFlight(r.Admitted).In(w).blocks(trendBlocks), uneven) >= Sure
	// The hits of a cache come back at the pace of a limit that delays them, and so each admission follows an answer.
	if s.oneForOne && s.pacedAhead && !s.ceiling {
		p := r.replay()
		s.oneForOne = !p.slotsLoseTo(p.bucket)
	}
	// A queue that callers leave is confined too, and one that often empties is, by its floor. So something must rule out chance, or show that it never did.
	confined := max(steadiness(r.InFlight(r.Admitted).In(w).blocks(trendBlocks), chance), steadiness(r.Inside.In(w).blocks(trendBlocks), chance))
	stood := s.inRuns && r.slowed() && confined >= Likely || (s.behindMore || r.waited(w) || r.mostWaited()) && confined >= Sure
	s.standing = stood && s.onlyUnderLoad() && !r.Growing && w.Due(r.Served) >= MinSamples && (s.behindMore || !r.ManyAbandoned())
	s.capsWaits = s.spared && (s.behindMore || s.inRuns || s.standing) && r.capsWaits()
	return s
}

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

// MoreOver reports that a larger share of some times is over d than of those before, by more than chance makes in any of several tries.
func MoreOver(now, before history.Histogram, d time.Duration) bool {
	n := Ratio(now.Count()*before.Count(), now.Count()+before.Count())
	return rarer(Ratio(before.Over(d), before.Count()), Ratio(now.Over(d), now.Count()), n) >= TailDeviations
}
