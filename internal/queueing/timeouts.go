package queueing

import (
	"cmp"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// overrun reports that requests piled up, or were ignored, until our own timeout ended them.
func (r Reading) overrun() bool {
	return (r.timedOutLastingly() || r.grewIntoTimeout() || r.pastItsLimiter()) && !r.TimedOutByNext() && r.quickEnoughOtherwise()
}

// timedOutLastingly reports that timeouts were a feature of the second half of the load.
func (r Reading) timedOutLastingly() bool {
	w := r.Load().Part(1, 2)
	timeouts := w.Due(r.Timeouts)
	many := timeouts > min(w.Due(r.Shed), w.Due(r.Served)) || r.Growing && !r.Starves
	return timeouts > w.Due(r.Served)+MinSamples || many && r.Sustained(r.Timeouts, w)
}

// grewIntoTimeout reports a backlog that grew until the first gave up, and grows still, however few have yet run into the timeout.
// Slots would have stopped it as they began to shed, though a few requests may be lost beside them.
func (r Reading) grewIntoTimeout() bool {
	rise, least := Window{To: r.first(r.Timeouts)}, float64(Few)
	if r.PushBack == Slots {
		rise.From, least = min(r.first(r.Shed)+1, rise.To), max(least, SustainedShare*float64(r.Admitted.Count))
	}
	return r.Growing && !r.Starves && float64(r.Timeouts.Count) >= least && TrendOf(r.Inside.In(rise)).Growing
}

// pastItsLimiter reports a spell, once the shedding had begun, in which most requests timed out and the number in flight
// doubled while they waited. A pause does that too, even one replica's, but then fewer answers come meanwhile. Those
// of another request would hide that, so each of several is left to its own reading.
func (r Reading) pastItsLimiter() bool {
	if float64(r.Timeouts.Count) < max(MinSamples, SustainedShare*float64(r.Sent.Count)) || r.Under(history.Target) || r.Mixed() != nil {
		return false
	}
	held, began, wait := r.InFlight(r.Sent), r.first(r.Shed), max(r.BucketsIn(r.Patience()), 1)
	usual := (1 - Unlike) * r.Load().DoneEach(r.Served).Quantile(0.75)
	for i := began; i < len(held); i++ {
		end := min(i+wait, len(held))
		due, waiting := Window{i, i + 1}, Window{max(end-wait, began), end}
		if 2*due.Due(r.Timeouts) > due.Due(r.Sent) && held[end-1] > 2*slices.Min(held.In(waiting)) && waiting.DoneEach(r.Served).Quantile(0.25) > usual {
			return true
		}
	}
	return false
}

// quickEnoughOtherwise rules out a service that is simply slower than the timeout. That is as slow from the start, and answers many only just in time.
func (r Reading) quickEnoughOtherwise() bool {
	justInTime := r.Served.Net.Over(Seconds(r.Timeout().Seconds() / (1 + Unlike)))
	ignored := r.Served.Count >= MinSamples && !r.simplySlow() &&
		(Ratio(justInTime, min(r.Served.Count, r.Timeouts.Count)) < SustainedShare || Ratio(r.Served.Net.Percentile(50), r.Timeout()) < Outliers)
	quickBefore := r.Unloaded.Samples > 0 && r.Unloaded.Longest() < r.Timeout() && !r.Under(history.Target)
	// Were it as slow throughout, the first in time would be no likelier at the start than anywhere else.
	early, late := r.Load().Part(0, LeastBuckets), r.Load().Part(1, 2)
	servedFirst := rarer(Ratio(early.Due(r.Timeouts), early.Due(r.Admitted)), Ratio(late.Due(r.Timeouts), late.Due(r.Admitted)), early.Due(r.Admitted)) >= Sure ||
		r.Served.Count >= firstFew && early.Due(r.Served) == float64(r.Served.Count)
	return ignored || quickBefore || servedFirst
}

// Patience is the timeout of the request that most often ran into its own.
func (s Stretch) Patience() time.Duration {
	if s.Mixed() == nil {
		return s.Timeout()
	}
	return s.Run.TimeoutOf(slices.MaxFunc(s.Mixed(), func(a, b string) int {
		return cmp.Compare(s.Count(a, history.Timeout), s.Count(b, history.Timeout))
	}))
}

// WaitsOutOurDeadline reports a queue that is as long as our timeout, which gRPC tells the service.
func (r Reading) WaitsOutOurDeadline() bool {
	return slices.ContainsFunc(r.Run.Requests, func(name string) bool {
		return (r.Request == "" || r.Request == name) && r.Run.CallsGRPC(name) && r.Only(name).mostlyJustInTime(r.Steady)
	})
}

// mostlyJustInTime reports that the usual answer took about as long as our timeout.
func (s Stretch) mostlyJustInTime(w Window) bool {
	answers, _ := w.Latency(s.Served)
	return alike(alike(answers.Percentile(50))) > s.Patience()
}

// simplySlow reports that requests time out whatever the load.
func (r Reading) simplySlow() bool {
	_, sameShare := r.sparedLightLoad(timeoutsOf)
	return sameShare || r.Served.Count == 0
}

// firstShedding is from the first shed request until we began to give up on others, after which it holds more than we have in flight.
func (r Reading) firstShedding() Window {
	from := min(r.first(r.Shed), r.Load().To-1)
	return Window{from, max(r.first(r.Timeouts), from+1)}
}

// OneInOneOut reports that, once it began to shed, it held no more and admitted no more than it could serve.
// That shows through even if requests go on to time out.
func (r Reading) OneInOneOut() bool {
	w := Window{r.firstShedding().From + 1, r.Load().To}
	return r.PushBack != None && !r.ShedsAtAnyLoad && w.Size() >= LeastBuckets && !TrendOf(r.whenShed(r.firstShedding(), r.shedInFlight())).Growing &&
		w.Due(r.Admitted)+w.Due(r.unsent) <= r.Goodput.High*r.Length(w).Seconds()+SustainedShare*w.Due(r.Sent)
}

// starves reports slots that stayed exactly full, while a few in them waited until our timeout, as the oldest do
// in a newest-first queue. Requests that leak out of the count would have raised it until then. Behind a limit
// on rate, our timeout alone keeps the count as level.
func (r Reading) starves() bool {
	full, oldest := r.whenShed(r.firstShedding(), r.shedInFlight()), Window{0, r.firstShedding().From + 1}.Due(r.Timeouts)
	// A request that is never shed need not be in those slots.
	outside := func(name string) bool { return r.Only(name).Timeouts.Count > 0 && r.Only(name).Shed.Count == 0 }
	slots := r.PushBack.DependsOnLoad() && (r.PushBack != Rate || r.seen.onlyWhenFull || r.seen.ceiling && !r.Growing && !r.seen.pacedAhead) && r.seen.countsHeld && (!r.Growing || r.seen.ceiling || r.seen.oneForOne)
	stayedFull := len(full) >= Few && TrendOf(full).Growth.High <= leastGrowth+Outliers*oldest
	return r.Timeouts.Count > 0 && slots && stayedFull && r.OneInOneOut() && !r.mostlyJustInTime(r.Steady) && !slices.ContainsFunc(r.Mixed(), outside)
}

// Unanswered is the requests that timed out, and those that we abandoned long after answers had ceased to come.
func (s Stretch) Unanswered() *history.Tally {
	if abandoned := s.Of(history.Abandoned); abandoned.Count > 0 && abandoned.Net.Percentile(50) > alike(alike(s.Served.Net.Percentile(100-100*Stray))) {
		return s.Left
	}
	return s.Timeouts
}

// UnansweredShare is their part of the admitted requests that we waited for as long.
func (s Stretch) UnansweredShare() float64 {
	n := s.Unanswered().Count
	return Ratio(n, n+s.Served.Count)
}
