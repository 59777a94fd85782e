package queueing

import (
	"math"
	"slices"
)

// Refills reports that a window's calls may be those of a full pool, whose requests keep their places after a deadline has answered them.
func (c Calls) Refills(w Window) bool {
	onset, before := c, Window{To: w.From}
	for i := c.Stretch.Index - 1; i >= 0 && len(FaultsOn(c.Stretch.Run.Phases[i], c.proxy)) > 0; i-- {
		onset = c.Stretch.at(i).CallsTo(c.proxy)
		before = onset.Stretch.Load().Part(0, 2)
	}
	later := c.Begun(w)
	return c.unwanted(w) > later.Sum()/3 || onset.keptPace(before, later)
}

// unwanted is how many were retries of requests that had been answered.
func (c Calls) unwanted(w Window) (n float64) {
	from, to := c.Stretch.edges(w)
	for _, t := range c.Traces {
		for _, at := range t.At[1:] {
			if t.Request != "" && at > max(from, t.Ended) && at < to {
				n++
			}
		}
	}
	return n
}

// keptPace reports that the first requests of an outage took up places, and that later calls came as thickly as theirs. A breaker slows them.
func (c Calls) keptPace(onset Window, later Series) bool {
	load := c.Stretch.Load()
	waiting, begun, most := c.waiting(c.usualAnswer()), c.Begun(load), c.most()
	// Requests that all called until one failed, and ended with their calls, showed no pool.
	var places bool
	for i, open := range c.Open(load) {
		places = places || math.Abs(waiting[i]-open) > 0.5+Alike*open || begun[i] == 0 && open > most-Outliers
	}
	first := slices.IndexFunc(waiting.In(onset), func(n float64) bool { return n > 0.5 })
	if !places || first < 0 {
		return false
	}
	for i := first; i < onset.To && (waiting[i] > 0.5 || c.PerRequest(Window{To: i + 1}) >= 1); i++ {
		if begun[:i+1].Sum() > 2*later.mostIn(i-first+2) {
			return false
		}
	}
	return true
}
