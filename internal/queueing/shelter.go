package queueing

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// Rival is the reading of the load that overloaded the service beside this stretch's request, if any did.
// Otherwise it is that of the commonest other request.
func (s Stretch) Rival() (rival Reading, overloaded bool) {
	others := slices.DeleteFunc(slices.Clone(s.Run.Requests), func(name string) bool { return name == s.Request })
	slices.SortStableFunc(others, func(a, b string) int { return int(s.Tally(b).Count - s.Tally(a).Count) })
	if 2*s.Sent.Count < s.Scheduled() {
		others = append(others, "") // each may be too few to read alone
	}
	for _, name := range others {
		if s.Tally(name).Count >= MinSamples {
			if rival = Read(s.Only(name)); rival.Saturated() && !rival.mayShedByTurns() {
				return rival, true
			}
		}
	}
	return Read(s.Only(others[0])), false
}

// mayShedByTurns reports that its only sign of overload is shedding that began at once, with no lighter load to compare.
// Among other requests, every second or third of one can pass for a limit.
func (r Reading) mayShedByTurns() bool {
	return !r.Queued && !r.Overrun && r.Unloaded.Samples == 0 && r.Run.Capacity == 0 &&
		r.start().beforeShedding()*r.ShedShare() < Likely
}

// Shelter is how a request fared beside an overload.
type Shelter int

// Only Sheltered is a defence that was seen to act.
const (
	Sheltered Shelter = iota
	Queued            // it waited in a backlog that grew
	Lucky             // so few of the others were lost that chance may have spared it
	InTime            // it came just when the others would have got in too
)

// Beside tells whether this request was treated better than those of the overload.
func (r Reading) Beside(rival Reading) Shelter {
	w := rival.Steady
	own, late := w.Latency(r.Admitted)
	theirs, _ := w.Latency(rival.Admitted)
	// A quick path of its own shows in the answers. So does a place at the head of the queue.
	quicker := own.Percentile(50)-late < theirs.Percentile(50)/2
	lost := func(s Stretch) float64 { return 1 - Ratio(w.Due(s.Of(history.OK)), w.Due(s.Sent)) }
	// To escape shedding that has nothing to do with the load is no shelter from it.
	spared := rarer(lost(r.Stretch), lost(rival.Stretch), w.Due(r.Sent)) >= Sure && (rival.PushBack != Unrelated || rival.Overrun)
	found, _ := r.met(r.Served, w)
	full, sway := rival.met(rival.Shed, w)
	// At a load near the capacity, chance makes a short backlog for a while.
	last, _ := w.Part(3, 4).Latency(rival.Admitted)
	stood := rival.waited(w.Part(1, 2)) && last.Percentile(100*Outliers) > rival.Unloaded.Longest()
	switch {
	case r.slowing(w) || rival.Growing && !quicker:
		return Queued
	case !spared && !(rival.Growing && stood && own.Percentile(100-100*Outliers)-late < theirs.Percentile(100*Outliers)/2):
		return Lucky
	case !quicker && (rival.seen.onlyWhenFull && found < full-1+Outliers || rival.Backlog && rival.PushBack == Slots && sway < Stray || r.inStepWith(rival)):
		// Evenly spaced requests can keep in step with workers of a fixed pace, or with a window. Then they never find the service full, or never add to it.
		return InTime
	}
	return Sheltered
}

// inStepWith reports that the rival's requests just before this one's, or just after, were seldom shed either.
func (r Reading) inStepWith(rival Reading) bool {
	all, since := r.Latest("")
	all = slices.DeleteFunc(all, func(a history.Attempt) bool {
		return a.From < since || a.Request != r.Request && rival.Request != "" && a.Request != rival.Request
	})
	var seen, served [2]float64 // before and after
	for i := 1; i+1 < len(all); i++ {
		for side, next := range []history.Attempt{all[i-1], all[i+1]} {
			if all[i].Request != r.Request || next.Request == r.Request {
				continue
			}
			if seen[side]++; slices.Contains(r.served, next.Outcome) {
				served[side]++
			}
		}
	}
	before, after, usual, n := Ratio(seen[0]-served[0], seen[0]), Ratio(seen[1]-served[1], seen[1]), rival.ShedShare(), seen[0]
	seldom := func(share float64) bool {
		return rarer(share, usual, n) >= TailDeviations && rarer(r.ShedShare(), share, n) < Sure
	}
	// The next finds room anyway if this one took none, so that counts only where this one came as a window opened.
	return seldom(before) || seldom(after) && rarer(1-before, 1-usual, n) >= TailDeviations
}

// slowing reports that answers took longer and longer through a window. It needs fewer requests than the number held does.
func (r Reading) slowing(w Window) bool {
	var usual Series
	for i := range firstFew {
		h, late := w.Part(i, firstFew).Latency(r.Admitted)
		usual = append(usual, (h.Percentile(50) - late).Seconds())
	}
	slower := func(a, b float64) bool { return Seconds(b) > alike(Seconds(a))+DownMargin }
	return slower(usual[0], usual[1]) && slower(usual[1], usual[2])
}

// Bypassing is how many ok answers were those of requests that skip the queue, as a health check does: never shed, and far quicker than any that were.
func (s Stretch) Bypassing() (n int64) {
	var quickest time.Duration
	for _, name := range s.Mixed() {
		if one := s.Attempts(name, history.OK).Net.Percentile(100 * Outliers); s.Attempts(name, history.Rejected).Count > 0 && (quickest == 0 || one < quickest) {
			quickest = one
		}
	}
	for _, name := range s.Mixed() {
		if ok := s.Attempts(name, history.OK); s.Attempts(name, history.Rejected).Count == 0 && ok.Net.Percentile(100-100*Outliers) < quickest/2 {
			n += ok.Count
		}
	}
	return n
}
