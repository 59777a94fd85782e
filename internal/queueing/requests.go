package queueing

import "slices"

// Mixed names the requests of a stretch that is of several. What holds for them all may not hold for each.
func (s Stretch) Mixed() []string {
	if s.Request != "" || len(s.Run.Requests) < 2 {
		return nil
	}
	return s.Run.Requests
}

// AmongOthers reports a stretch of one request, of a plan that has more.
func (s Stretch) AmongOthers() bool { return s.Request != "" && len(s.Run.Requests) > 1 }

// Laggard is the reading of one request of several whose own backlog grew, if there is one.
func (r Reading) Laggard() (Reading, bool) {
	for _, name := range r.Mixed() {
		if r.Tally(name).Count < firstFew {
			continue
		}
		one := Read(r.Only(name))
		unchecked := one.PushBack == None && (one.Finding == Piling || one.slowestRose(one.Load(), levelDoubt) || one.waitsApart())
		unanswered := one.Timeouts.Count > 1 && Ratio(one.Timeouts.Count, one.Admitted.Count) > Outliers // too rare a request to show a trend
		if unchecked || one.Overrun || (unanswered || one.Finding == Piling) && !r.Starves || one.Finding == Unguarded || one.slowerEachTime() {
			return one, true
		}
	}
	return r, false
}

// waitsApart reports that one request of several waited longer and longer, and not in the queue of those that are shed.
func (r Reading) waitsApart() bool {
	answers, late := r.Steady.Latency(r.Admitted)
	took := answers.Percentile(50) - late
	return r.Queued && took > r.Unloaded.Longest() && r.slowestRose(r.Load(), Alike) && !slices.ContainsFunc(r.Run.Requests, func(name string) bool {
		other := r.Only(name)
		return other.Shed.Count > 0 && took <= noSlower(other.Served.Net.Percentile(100-100*Outliers))
	})
}

// OwnLimit reports that one request of several was shed when it had so many of its own inside, and not before.
func (r Reading) OwnLimit() bool {
	if !r.AmongOthers() {
		return false
	}
	attempts, since := r.latest()
	admitted, shed := r.arrivalsOf(attempts, since, r.RoundTrip()).ahead()
	return shed.Quantile(0.25) > admitted.Quantile(0.75)
}

// ShedWithOthers reports that it had no such limit, and that other requests were shed too.
func (r Reading) ShedWithOthers() bool {
	return r.Shed.Count > 0 && r.Only("").Shed.Count-r.Shed.Count >= MinSamples && !r.OwnLimit()
}

// Remixed is the service time of a light load, had that been of the mix that went through this one's queue. A request that is never shed may skip it.
func (s Stretch) Remixed(light Stretch) ServiceTime {
	t := ServiceTimeOf(light)
	var work, served float64
	for _, name := range s.Mixed() {
		if one, then := s.Only(name), light.Only(name).Served; then.Count > 0 && one.Shed.Count > 0 {
			work, served = work+then.Net.Mean().Seconds()*float64(one.Served.Count), served+float64(one.Served.Count)
		}
	}
	if times := Ratio(work, served*light.Served.Net.Mean().Seconds()); times > 0 && !slices.Equal(s.MixAgainst(light.Phase), Series{1}) {
		t.Mean, t.Spread = Seconds(times*t.Mean.Seconds()), t.Spread/max(times, 1)
	}
	return t
}
