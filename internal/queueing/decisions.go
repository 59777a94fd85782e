package queueing

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// shedBehindMore is the sign that shed requests had more admitted ones ahead of them, when it was decided,
// than those around them had. It is negative where they had fewer, as when a service admits in runs.
// What is ahead of a request does not depend on what comes of it, so by chance the sign is 0 give or take 1, whatever the queue does.
func (r Reading) shedBehindMore(decided time.Duration) float64 {
	attempts, since := r.Latest(r.Request)
	since = max(since, r.Start+r.Length(Window{0, r.Steady.From}))
	var ends []time.Duration                               // of the admitted, in order
	more, shed := map[string]Series{}, map[string]Series{} // by request, as each may have a share of its own shed
	usual, pace := 0.0, (1-r.ShedShare())/firstFew
	for _, a := range attempts {
		gone, _ := slices.BinarySearch(ends, a.From+decided)
		ends = ends[gone:]
		ahead, wasShed := float64(len(ends)), 1.0
		if slices.Contains(r.served, a.Outcome) || a.Outcome == history.Timeout || a.Outcome == history.Abandoned {
			at, _ := slices.BinarySearch(ends, a.To)
			ends, wasShed = slices.Insert(ends, at, a.To), 0
		}
		if len(more) == 0 {
			usual = ahead
		}
		if a.From >= since {
			// One request either way is all that a limit needs, and then no pause outweighs the rest.
			more[a.Request], shed[a.Request] = append(more[a.Request], min(max(ahead-usual, -1), 1)), append(shed[a.Request], wasShed)
			usual += pace * (ahead - usual)
		}
	}
	var lean, variance float64
	for _, name := range slices.Sorted(maps.Keys(more)) {
		centre, share := more[name].Mean(), shed[name].Mean()
		for i, x := range more[name] {
			lean, variance = lean+(x-centre)*shed[name][i], variance+(x-centre)*(x-centre)*share*(1-share)
		}
	}
	return lean / math.Sqrt(max(variance, 1))
}
