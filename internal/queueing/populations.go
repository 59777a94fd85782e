package queueing

import (
	"time"

	"github.com/overload/overload/history"
)

// populations finds a time that lies in a wide gap between quick answers and slow ones.
func populations(h history.Histogram) (split time.Duration, found bool) {
	for split = Hiccup; split < h.Max(); split += split / 4 {
		slow, quick := h.Over(2*split), h.Count()-h.Over(split/2)
		if slow >= Few && quick >= MinSamples && Ratio(h.Count()-slow-quick, min(slow, quick)) < Outliers {
			return split, true
		}
	}
	return 0, false
}

// misses is the median time of a light load's slow answers, and the share of the quick ones. That is 0 unless they are two populations.
func (s Stretch) misses(light Stretch) (t ServiceTime, quick float64) {
	idle := light.Served.Net
	split, ok := populations(idle)
	if !ok || s.Served.Net.Over(split) < MinSamples {
		return t, 0
	}
	quick = 1 - Ratio(idle.Over(split), idle.Count())
	usual := idle.Percentile(50 + 50*quick)
	spread := Ratio(idle.Percentile(75+25*quick)-idle.Percentile(25+75*quick), usual) / normalIQR
	return ServiceTime{Mean: usual, Least: usual / 2, Slow: idle.Max(), Spread: spread, Samples: float64(idle.Over(split))}, quick
}

// missesAtWork is the same with their mean time, which is what keeps workers busy.
func (s Stretch) missesAtWork(light Stretch) (t ServiceTime, quick float64) {
	if t, quick = s.misses(light); quick == 0 {
		t, quick = s.variedMisses(light)
	}
	if t.Spread <= Alike {
		t.Spread = 0
		return t, quick
	}
	idle := light.Served.Net
	mean := (idle.Mean().Seconds() - quick*idle.Percentile(50*quick).Seconds()) / (1 - quick)
	t.Mean = min(Seconds(mean), 2*t.Mean) // a pause would inflate it
	return t, quick
}

// variedMisses is misses where the slow answers vary too widely to leave a gap.
// Hits skip a full queue, so an overload has far more of them than any one population has of its quickest.
func (s Stretch) variedMisses(light Stretch) (t ServiceTime, quick float64) {
	idle, loaded := light.Served.Net, s.Served.Net
	hit := min(Seconds(Outliers*idle.Mean().Seconds()), s.slowTrip())
	slow := idle.Over(hit)
	quick = 1 - Ratio(slow, idle.Count())
	usual := idle.Percentile(50 + 50*quick)
	if min(slow, idle.Count()-slow) < Few || usual < Hiccup || loaded.Over(hit) < MinSamples || 1-Ratio(loaded.Over(hit), loaded.Count()) < OverloadShare {
		return t, 0
	}
	return ServiceTime{Mean: usual, Least: hit, Slow: idle.Max(), Spread: 1, Samples: float64(slow)}, quick
}

// BehindCache is the time and spread of those slow answers, if the quick ones took no work and skipped this stretch's queue to the end, and left enough in it to make its p99.
func (s Stretch) BehindCache(light Stretch) (ServiceTime, bool) {
	t, quick := s.misses(light)
	last, late := s.Load().Part(2, 3).Latency(s.Served)
	skipped := last.Percentile(50*quick)-late <= s.slowTrip()
	return ServiceTime{Mean: t.Mean, Spread: t.Spread}, quick > 0 && skipped && s.Served.Net.Percentile(100-200*Stray) > t.Mean/2
}
