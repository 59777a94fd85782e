package queueing

import (
	"math"
	"slices"

	"github.com/overload/overload/history"
)

func shedOf(s Stretch) *history.Tally     { return s.Shed }
func timeoutsOf(s Stretch) *history.Tally { return s.Timeouts }

// sparedLightLoad reports whether lighter phases plainly had less of such a loss than the steady load, or as much.
func (r Reading) sparedLightLoad(loss func(Stretch) *history.Tally) (spared, sameShare bool) {
	var lost, sent float64
	for _, light := range r.stillLight() {
		lost, sent = lost+float64(loss(light).Count), sent+float64(light.Sent.Count)
	}
	sign := rarer(Ratio(lost, sent), Ratio(r.Steady.Due(loss(r.Stretch)), r.Steady.Due(r.Sent)), sent)
	return sign >= Sure || lost == 0 && sign >= Likely, sent >= MinSamples && lost >= Few && sign < Likely
}

// ShedsWhenLight reports shedding under a load well below the goodput.
func (r Reading) ShedsWhenLight() bool {
	for light := range r.lighter {
		if light.Offered() < LightLoad*r.Goodput.Value && light.Shed.Count >= Few && Ratio(light.Shed.Count, light.Sent.Count) > SustainedShare {
			return true
		}
	}
	return false
}

// start is the phase in which the shedding began.
func (s Stretch) start() Stretch {
	for s.Index > 0 && s.Run.Phases[s.Index-1].Duration > 0 && !s.Run.Phases[s.Index-1].Drain {
		before := s.at(s.Index - 1)
		if !before.Sustained(before.Shed, before.Load().Part(1, 2)) {
			break
		}
		s = before
	}
	return s
}

// beforeShedding is how many it admitted before it first shed one. They are counted, as the rate may not have been even.
func (s Stretch) beforeShedding() float64 {
	if s.Shed.Count == 0 || s.Duration == 0 {
		return 0
	}
	first := s.Shed.Earliest[0].Due
	if n := slices.IndexFunc(s.Admitted.Earliest, func(e history.Early) bool { return e.Due > first }); n >= 0 {
		return float64(n)
	}
	whole := Window{To: min(max(int((first-s.Start)/s.Width), 0), s.Buckets()-1)}
	part := Ratio(first-s.Start-s.Length(whole), s.Width) * float64(s.Sent.Buckets[whole.To].Count)
	return math.Round(whole.Due(s.Sent) + part)
}

func (r Reading) shedNoneAtFirst() bool { return rarer(0, r.ShedShare(), r.beforeShedding()) >= Sure }

// waitedToFill reports that it admitted more in a row at first than it did later, as a limit does that begins empty.
// Slots with no queue can admit as many in each round, but then it sheds exactly when it holds that many.
// Shedding by turns can look even like that, but never both admits two in a row and sheds two in a row.
func (r Reading) waitedToFill() bool {
	s := r.start()
	var dues Series
	for _, e := range s.Shed.Earliest {
		if r.seen.onlyWhenFull && e.Met > s.Shed.Earliest[0].Met+1 {
			break // a pause sheds several in a row too
		}
		dues = append(dues, Ratio(e.Due-s.Start, s.Duration)*float64(s.Sent.Count))
	}
	first, overtaken := s.beforeShedding(), s.Offered()*(s.RoundTrip()+s.Shed.Net.Percentile(75)-s.Shed.Net.Percentile(25)).Seconds()
	even := r.Steady.DueEach(r.Sent).IQR() <= 1                 // no limit keeps to a share of arrivals that come at random
	turn := Ratio(r.Steady.Due(r.Sent), r.Steady.Due(r.Shed)-1) // at its longest, as the window may have cut one short
	longest := first >= max(math.Round(dues.Steps().Quantile(1)), math.Ceil((1+Stray)*turn)+math.Round(overtaken))
	return first > 1 && (even && longest || r.seen.onlyWhenFull && dues.Steps().Over(1.5) < len(dues)-1)
}

// fullAtFirst reports that the first to be shed found that share of what later ones did.
func (r Reading) fullAtFirst(share float64) bool {
	s := r.start()
	first := float64(s.Shed.Earliest[0].Met)
	if r.RoundTrip() == 0 { // a history from before either was recorded
		first = s.beforeShedding()
	}
	return first+max(r.rejectionsOnTheWay(), 0.5) >= share*r.whenShed(r.Steady, r.shedInFlight()).Quantile(0.25)
}
