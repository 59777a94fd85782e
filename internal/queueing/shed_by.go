package queueing

import (
	"math"
	"slices"
)

// mayPace reports that it may be such a limit on rate that requests waited for: nothing piled up behind it.
func (r Reading) mayPace(c clock) bool {
	// Busy workers keep time too if their work is steady, and may be freed a moment before or after they reply.
	s := r.Unloaded.Quick.Seconds()
	workers := r.Queued && (r.Unloaded.Fixed() || r.Unloaded.Samples == 0) && math.Abs(c.period+r.RoundTrip().Seconds()-s) <= min(Hiccup.Seconds(), Alike*s)
	piledUp := r.Queued && r.rose() || r.Overrun
	return !workers && !piledUp
}

// ShedByBucket reports that a token bucket did the shedding, which it may share with other requests.
func (r Reading) ShedByBucket() bool {
	p := r.replay()
	return p.slotsLoseTo(p.bucket) && r.mayPace(p.bucket) || r.ShedWithOthers() && Read(r.Only("")).ShedByBucket()
}

// DelayedByBucket reports that requests may have waited for one. That holds a fixed number too, so slots must explain more than it does.
func (r Reading) DelayedByBucket() bool {
	p := r.replay()
	return r.Queued && p.fits(p.bucket.mistakes) && p.bucket.mistakes <= p.slots && r.mayPace(p.bucket)
}

// ShedByWindow reports that a limit of so many in so long did. Slots around a steady part of the work keep such time too,
// but make no waves, and no answer is quicker than that part.
func (r Reading) ShedByWindow() bool {
	p := r.replay()
	notSlots := r.Cycles.Bursty || Seconds(p.window.period) > noSlower(r.Served.Net.Percentile(100*Outliers))
	return notSlots && p.slotsLoseTo(p.window) && r.mayPace(p.window)
}

// MayBeByRate reports that a limit on rate explains what it shed, or that too few requests show whether one does.
func (r Reading) MayBeByRate() bool {
	p := r.replay()
	return r.PushBack == Rate || p.blind == 0 || p.fits(p.bucket.mistakes) || p.slotsLoseTo(p.bucket) || p.slotsLoseTo(p.window)
}

// ShedByBulkhead reports that n slots did the shedding, though requests do other work before or after they hold one.
// If that work is steady, a request gets in when the nth before it has no more than that work's time to go.
func (r Reading) ShedByBulkhead(n int) bool {
	p := r.replay()
	var ends, toGo Series // of the admitted
	p.slots = p.all.mistakes(max(p.size, 1), func(a arrival, _ int) float64 {
		level := -a.at
		if len(ends) >= n {
			level += ends[len(ends)-n]
		}
		if a.shed == 0 {
			i, _ := slices.BinarySearch(ends, a.end)
			ends, toGo = slices.Insert(ends, i, a.end), append(toGo, level)
		}
		return level
	})
	if p.window.period < r.Served.Net.Percentile(50).Seconds() {
		p.window = p.bucket // slots around steady work match so short a window
	}
	// With no time to go, it is windows that the work nearly fills.
	return p.slotsWin() && toGo.Quantile(1-Outliers) > (2*r.RoundTrip()+Immediate).Seconds()
}
