package queueing

import "time"

// noSlower is the longest that passes for the same as d on a busy machine.
func noSlower(d time.Duration) time.Duration { return alike(d) + Hiccup }

// waited reports that even the quickest answer in a window was slower than when unloaded.
func (r Reading) waited(w Window) bool {
	answers, late := w.Latency(r.Admitted)
	return answers.Percentile(0)-late > noSlower(r.Unloaded.Quick)
}

// mostWaited reports that even the quicker answers took longer than the slower ones when unloaded. A scheduler lets a few through at once.
func (r Reading) mostWaited() bool {
	answers, late := r.Steady.Latency(r.Admitted)
	return r.Unloaded.Samples >= MinSamples && answers.Percentile(100*Outliers)-late > noSlower(r.Unloaded.Slow)
}

// tailWaited reports that too many of the last answers for chance took longer than any did when unloaded. Beside the hits of a cache, that is all that a backlog shows.
func (r Reading) tailWaited() bool {
	answers, late := r.Steady.Part(2, 3).Latency(r.Admitted)
	return r.Cycles.Whole() == 0 && rarer(0, Ratio(answers.Over(noSlower(r.Unloaded.Most)+late), answers.Count()), r.Unloaded.Samples) >= Sure
}

// slowed reports that answers were slower on the whole than when unloaded.
func (r Reading) slowed() bool {
	answers, late := r.Steady.Latency(r.Admitted)
	usual := Seconds(r.Unloaded.Mean.Seconds() * (1 + Likely*r.Unloaded.Doubt(r.Unloaded.Samples)))
	slower := func(loaded, unloaded time.Duration) bool { return loaded-late > noSlower(unloaded) }
	return r.waited(r.Steady) || r.Unloaded.Samples > 0 && (slower(min(answers.Mean(), answers.Percentile(50+25*min(r.Unloaded.Spread, 1))), usual) ||
		slower(answers.Percentile(100*Outliers), r.Unloaded.Quick) || slower(answers.Percentile(0), 2*r.Unloaded.Least))
}

// backlog reports that requests waited for a worker to the end, or that the number held swayed as only a queue with no room to spare makes it.
func (r Reading) backlog() bool {
	if r.rose() && (!r.Cycles.Bursty || r.Growth.Value > r.aliasing()) {
		return true
	}
	last, _ := r.Steady.Part(2, 3).Latency(r.Admitted)
	workedOff := r.Growth.High < -leastGrowth && r.Unloaded.Samples >= MinSamples && r.Unloaded.Fixed() && last.Percentile(100-100*Outliers) <= noSlower(r.Unloaded.Slow)
	if workedOff || r.InFlight(r.Admitted).In(r.Steady).Quantile(1-Outliers) <= 1+Stray { // whatever a lone request waits for, it is not another
		return false
	}
	mostRunning := r.Goodput.Value*r.meanAtMost().Seconds() + Likely
	if n := r.Cycles.Whole(); n > 0 {
		// A lump waits for its own first requests too, so something must also have been left over from the last.
		leftOver := r.troughs(r.Inside).Part(1, 2).Quantile(1) - r.aliasing()
		return leftOver > 0 && r.waited(Window{r.Cycles.Openings[n-1], r.Cycles.Openings[n]}) || leftOver > mostRunning
	}
	held := r.troughs(r.InFlight(r.Admitted))
	deviation := held.IQR() / normalIQR
	return r.waited(r.Steady.Part(2, 3)) || held.Median() > mostRunning || deviation*deviation > swayPerHeld*held.Median()+leastGrowth
}

// queued reports that a backlog showed in the time that requests stayed. The number in flight alone also wanders, and rises with the load.
func (r Reading) queued() bool {
	running := r.Steady.Due(r.Admitted) * Ratio(alike(r.meanAtMost()), r.Length(r.Steady)) // by Little's law, had none waited
	return (r.Backlog || r.Growing) && !r.simplySlow() &&
		(r.slowed() || r.slowestRose(r.Steady, Alike) || r.InFlight(r.Admitted).In(r.Steady).Median() > running+Likely)
}

// WorkedOff reports that it held twice as many for a while as it did in the end, at a load that did not fall.
func (r Reading) WorkedOff() bool {
	last := r.Load().Part(3, 4)
	return r.Held.Low > 2*r.Inside.In(last).Quantile(1-Outliers) && r.Offered() < (1+Alike)*last.Due(r.Sent)/r.Length(last).Seconds()
}

// Inherited reports that most requests waited behind what an overload before them had left.
func (s Stretch) Inherited() bool {
	if s.Carried() == 0 {
		return false
	}
	before := Read(s.at(s.Index - 1))
	return before.Saturated() && s.Served.Net.Percentile(50) > before.Unloaded.Longest()
}
