package queueing

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// arrival is one of the last requests, with what it found. None of that depends on what came of it.
type arrival struct {
	request string
	at, end float64 // seconds into the run
	shed    float64 // 1 or 0
	ahead   float64 // admitted requests that had yet to be answered
	more    float64 // than the usual number ahead
	freed   float64 // answers since the arrival before, less those of as long again before that
	lately  float64 // the share shed of those just before it
}

type arrivals []arrival

// arrivalsOf is the attempts sent since then, as things stood when each was decided, so long after.
func (r Reading) arrivalsOf(attempts []history.Attempt, since, decided time.Duration) (found arrivals) {
	var ends []time.Duration // of the admitted, in order
	var last time.Duration
	usual, lately, pace := 0.0, 0.0, (1-r.ShedShare())/recentAdmissions
	jitter := r.Shed.Net.Percentile(50) - r.Shed.Net.Percentile(100*Outliers)
	// One request either way is all that a limit needs, and then no pause outweighs the rest.
	atMostOne := func(n float64) float64 { return min(max(n, -1), 1) }
	for _, a := range attempts {
		aheadBefore := func(back time.Duration) float64 {
			gone, _ := slices.BinarySearch(ends, a.From+decided-back)
			return float64(len(ends) - gone)
		}
		ahead, gap := aheadBefore(0), max(a.From-last, jitter)
		if len(found) == 0 {
			usual = ahead
		}
		one := arrival{a.Request, a.From.Seconds(), a.To.Seconds(), 1, ahead, atMostOne(ahead - usual), atMostOne(2*aheadBefore(gap) - ahead - aheadBefore(2*gap)), lately}
		if slices.Contains(r.admitted, a.Outcome) {
			if !slices.Contains(r.served, a.Outcome) {
				a.To = math.MaxInt64 // we hung up, and it may be there still
			}
			at, _ := slices.BinarySearch(ends, a.To)
			ends, one.shed = slices.Insert(ends, at, a.To), 0
		}
		if a.From >= since {
			found = append(found, one)
		}
		usual, lately, last = usual+pace*(ahead-usual), lately+(one.shed-lately)/recentAdmissions, a.From
	}
	return found
}

// latest is the last attempts, and since when they are all of the steady load.
func (r Reading) latest() (attempts []history.Attempt, since time.Duration) {
	attempts, since = r.Latest(r.Request)
	return attempts, max(since, r.Start+r.Length(Window{0, r.Steady.From}))
}

// decisions is their arrivals in each way that may show a limit. One on their number decides on arrival, which comes first here, and a deadline just before it replies.
func (r Reading) decisions(sparedLight bool) []arrivals {
	attempts, since := r.latest()
	ways := []arrivals{r.arrivalsOf(attempts, since, r.RoundTrip()), r.arrivalsOf(attempts, since, r.Shed.Latency.Percentile(50))}
	// The hits of a cache get in however full it is, and would bury the sign. But stale copies that are served during a refresh would
	// make one if left out, so the misses must have queued, and a light load have been spared.
	queued := r.Served.Net.Percentile(100-100*Stray) > max(r.Unloaded.Longest(), r.Unloaded.Most)
	if hit := r.slowTrip(); sparedLight && queued && r.Served.Net.Percentile(100*Outliers) < hit {
		misses := slices.DeleteFunc(attempts, func(a history.Attempt) bool { return a.To-a.From < hit && slices.Contains(r.served, a.Outcome) })
		ways = append(ways, r.arrivalsOf(misses, since, r.RoundTrip()))
	}
	return ways
}

func (all arrivals) inEachThird(holds func(arrivals) bool) bool {
	n := len(all)
	return holds(all[:n/3]) && holds(all[n/3:2*n/3]) && holds(all[2*n/3:])
}

// lean is the sign that shed requests had more of a figure than admitted ones. By chance it is 0 give or take 1, whatever the queue does.
func (all arrivals) lean(figure func(arrival) float64) float64 {
	figures, shed := map[string]Series{}, map[string]Series{} // by request, as each may have a share of its own shed
	for _, a := range all {
		figures[a.request], shed[a.request] = append(figures[a.request], figure(a)), append(shed[a.request], a.shed)
	}
	var lean, variance float64
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		centre, share := figures[name].Mean(), shed[name].Mean()
		for i, x := range figures[name] {
			lean, variance = lean+(x-centre)*shed[name][i], variance+(x-centre)*(x-centre)*share*(1-share)
		}
	}
	return lean / math.Sqrt(max(variance, 1))
}

// behindMore is the sign that shed requests had more ahead of them than those around them had.
func (all arrivals) behindMore() float64 { return all.lean(func(a arrival) float64 { return a.more }) }

// oneForOne reports that it took an answer to let the next request in. A limit on rate
// also sheds behind more, since it has just admitted one; but it does not wait for answers.
func (all arrivals) oneForOne() bool {
	return min(all.behindMore(), all.lean(func(a arrival) float64 { return -a.freed })) >= Plain
}

// ahead is what the admitted found, and what the shed did.
func (all arrivals) ahead() (admitted, shed Series) {
	for _, a := range all {
		if a.shed > 0 {
			shed = append(shed, a.ahead)
		} else {
			admitted = append(admitted, a.ahead)
		}
	}
	return admitted, shed
}

// topped reports a number that is cut off where the shed found it. Behind a limit on rate, it ranges as far up as down.
func (all arrivals) topped() bool {
	admitted, shed := all.ahead()
	usual := shed.Median()
	above, below := shed.Quantile(1-Outliers)-usual, usual-admitted.Quantile(SustainedShare)
	return below >= 2 && above <= min(Alike*usual, below/2)
}

// byTurns reports that a request was shed when those just before it were not. That alone puts it behind more.
func (all arrivals) byTurns() bool {
	return all.lean(func(a arrival) float64 { return -a.lately }) >= Plain
}

// inRuns reports that it admitted and shed by spells all through. A pause makes one spell, and so does shedding that begins among them.
func (all arrivals) inRuns() bool {
	lately := func(a arrival) float64 { return a.lately }
	return all.lean(lately) >= Sure && all.inEachThird(func(third arrivals) bool { return third.lean(lately) >= Likely })
}

// emptied reports that arrivals kept finding no more ahead of them than the workers hold: in each third, and to the end.
func (r Reading) emptied(all arrivals) bool {
	busy := math.Ceil(r.Goodput.Low*r.Unloaded.Mean.Seconds()/(1+r.Unloaded.Doubt(r.Unloaded.Samples)) - Outliers)
	var at Series
	for i, a := range all {
		if a.ahead <= busy {
			at = append(at, float64(i))
		}
	}
	lately := float64(len(all))-at.Quantile(1) <= lumpFactor*at.Steps().Quantile(1)
	return r.Unloaded.Samples >= MinSamples && lately && all.inEachThird(func(third arrivals) bool {
		return slices.ContainsFunc(third, func(a arrival) bool { return a.ahead <= busy })
	})
}
