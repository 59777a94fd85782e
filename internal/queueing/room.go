package queueing

import "math"

// WantedRoom reports that requests queued up, or were shed exactly when it held that many or more.
func (r Reading) WantedRoom(inside float64) bool {
	return r.Saturated() && (r.Queued || r.Overrun || (r.Backlog || r.seen.oneForOne) && r.PushBack == Deadline || r.shedForRoom(inside))
}

// PartlyFull reports a slight overload that shed at no one number, as replicas do when only some are full at a time.
func (r Reading) PartlyFull() bool {
	p := r.replay()
	return r.ShedShare() <= OverloadShare && !r.seen.oneForOne && !r.seen.onlyWhenFull && !p.fits(p.slots)
}

// Fullest is the most that it took in again and again, where it shed at no one number, or else 0. Replicas are seldom all full at once.
func (r Reading) Fullest() float64 {
	p := r.replay()
	if p.fits(p.slots) || len(p.all) == 0 {
		return 0
	}
	found, _ := p.all.ahead()
	return 1 + min(found.Part(0, 2).Quantile(1-Stray), found.Part(1, 2).Quantile(1-Stray)) // a pause adds to one half
}

// shedForRoom tells slots with no queue from a limit on rate, which also sheds when it is fuller, as it has just admitted one.
func (r Reading) shedForRoom(inside float64) bool {
	s := r.seen
	slots := r.PushBack == Slots && s.ceiling
	switch {
	case r.replay().slotsWin() && r.Held.High+0.5 >= inside:
		return true
	case r.ShedShare() <= OverloadShare || r.PushBack == Rate:
		return false
	case r.ShedWithOthers() && Read(r.Only("")).shedForRoom(inside): // its own part of a shared limit wanders
		return true
	case slots && s.oneForOne && r.TimesVary(): // no rate keeps time with such answers
		return true
	case r.beganWithABurst():
		return false
	case slots && s.topped && (len(r.Run.Requests) > 1 || r.TimesVary()): // beside requests that need no place, the number in flight is never exact
		return true
	}
	return (s.onlyWhenFull || slots && s.oneForOne) && r.Held.High+0.5 >= inside && r.neverShedBelow(inside)
}

// TimesVary reports that the slower answers took over twice as long as the quicker ones.
func (s Stretch) TimesVary() bool {
	return s.Served.Net.Percentile(100-100*Outliers) > 2*s.Served.Net.Percentile(100*Outliers)
}

// beganWithABurst reports that the first to be shed found more in flight than later ones did. Slots would not have let those in,
// though the requests that timed out may have come to fill some.
func (r Reading) beganWithABurst() bool {
	later := r.whenShed(r.Steady, r.shedInFlight())
	return len(later) > 0 && float64(r.start().Shed.Earliest[0].Met) > later.Median()+0.5+float64(r.Timeouts.Count)
}

// neverShedBelow asks the first that were shed, since the burst of a limit on rate is spent before it holds as many as it later does.
// One of them may have been overtaken on its way, but that would have upset a fixed pattern.
func (r Reading) neverShedBelow(inside float64) bool {
	below := 0
	for _, e := range r.start().Shed.Earliest {
		if float64(e.Met)+0.5 < max(inside, math.Floor(r.InFlight(r.Admitted).In(r.Steady).Median()+Outliers)) {
			below++
		}
	}
	return below == 0 || below == 1 && !r.seen.fixedShare || !r.countsAll() || r.RoundTrip() == 0
}
