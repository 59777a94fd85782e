package queueing

import (
	"slices"

	"github.com/overload/overload/history"
)

// PushBack is what decides which requests a service sheds.
type PushBack int

// The kinds of push-back. Those from Slots on depend on the load.
const (
	None      PushBack = iota
	Unrelated          // it sheds, but nothing ties that to its load
	Slots              // it holds so many
	Adaptive           // it holds so many, and moves that number by more than Alike
	Deadline           // it lets a request wait so long
	Rate               // it admits so many in a second
)

// DependsOnLoad reports whether it is a defence.
func (p PushBack) DependsOnLoad() bool { return p >= Slots }

// pushBack has two other causes of rejections to rule out, each as fast and as many as real push-back. Chance
// keeps nothing steady, while a limit keeps steady whatever it counts. A fixed pattern, such as every third
// request, is steady too; but it sheds as much under light load, and does not wait for the service to fill.
func (r Reading) pushBack() PushBack {
	w, s := r.Steady, r.seen
	justReached := s.onlyUnderLoad() && r.Growing && r.waited(w) && r.Timeouts.Count == 0 // a long deadline, late in a short load
	waitsForRoom := s.oneForOne && r.Backlog || s.fuller && r.Cycles.Bursty               // with no backlog, answers keep time with a limit on rate
	paused := s.onlyWhenFull && r.Backlog                                                 // full slots admit in waves too, if their workers pause at regular times
	overtaken := s.oneForOne && s.topped                                                  // if the first to be shed found such slots not yet full
	shedWithRoom := r.Cycles.Whole() > 0 && !paused || r.Cycles.HadRoom || !r.Backlog && !s.fuller
	switch {
	case r.PassedOn != nil || r.shedsAnyway():
		return Unrelated
	case s.capsWaits && !s.ceiling, r.shedAfterTheirTurn() && (s.countsHeld || s.countsRate || s.standing || s.behindMore || s.inRuns || justReached):
		return Deadline
	case s.countsRate && !waitsForRoom && (shedWithRoom || s.pacedAhead):
		return Rate
	case s.countsHeld && !r.Backlog && !s.fullAtFirst && !r.LateRejections && !overtaken:
		return Rate // which holds a steady number too, but first sheds when its burst is spent, before it holds that many
	case s.fuller && r.whenShed(w, r.shedInFlight()).IQR() > 1+Alike*r.Inside.In(w).Median():
		return Adaptive
	case s.countsHeld || s.countsRate || s.standing:
		return Slots
	case s.inRuns:
		return Rate // in windows that our buckets do not show
	}
	return Unrelated
}

// shedsAnyway reports shedding that a light load had too, or may have had. Measuring a capacity has shown that it has none.
func (r Reading) shedsAnyway() bool {
	s := r.seen
	fullQueue := s.ceiling && r.Level && r.waited(r.Steady) && !r.deserted()
	byPattern := s.fixedShare && !s.spared && r.Run.Capacity == 0 && !r.waitedToFill() && !fullQueue
	return r.ShedsAtAnyLoad || r.ShutOut() || byPattern || r.mayShedMisses() || !s.behindMore && r.shedsOneRequestByChance()
}

// mayShedMisses reports a cache with no full queue in sight. What it has in flight follows its misses, and so does shedding that only those meet.
func (r Reading) mayShedMisses() bool {
	s := r.seen
	if r.Mixed() != nil || s.onlyUnderLoad() || r.Run.Capacity != 0 {
		return false
	}
	_, cached := populations(r.Served.Net)
	full := r.Queued || s.onlyWhenFull || (s.fuller || s.behindMore) && r.InFlight(r.Admitted).In(r.Steady).Quantile(Outliers) >= Few
	return cached && !full
}

// shedsOneRequestByChance reads alone the only request that is shed. The others come between its own at regular times, and are
// always admitted, which is steadier than chance.
func (r Reading) shedsOneRequestByChance() bool {
	return slices.ContainsFunc(r.Mixed(), func(name string) bool {
		one := r.Only(name)
		return one.Shed.Count == r.Shed.Count && Read(one).PushBack == Unrelated
	})
}

// lateRejections reports that most took longer than the network and a busy machine explain.
func (s Stretch) lateRejections() bool {
	return s.Shed.Count > 0 && s.Shed.Net.Percentile(50) > s.slowTrip()
}

// onATimer reports that waits were alike, but for the time until a worker next looks at the queue.
func (r Reading) onATimer(waits history.Histogram) bool {
	turn := min(Seconds(Ratio(Likely, r.Goodput.Value)), r.Unloaded.Slow, waits.Percentile(100*Outliers))
	return waits.Percentile(75) <= alike(alike(waits.Percentile(100*Outliers)))+turn
}

// shedAfterTheirTurn reports that the shed requests all waited, and in the queue that the served ones
// came through. If answers took much longer still, the wait was for something before the limiter.
func (r Reading) shedAfterTheirTurn() bool {
	waits, _ := r.Steady.Latency(r.Shed)
	answers, _ := r.Steady.Latency(r.Served)
	least, usual, s := waits.Percentile(100*Outliers), waits.Percentile(50), r.Unloaded.Mean
	queued, doubt := min(answers.Mean(), answers.Percentile(75))-s, Seconds(s.Seconds()*r.Unloaded.Doubt(max(r.Unloaded.Samples, firstFew)))
	inQueue := queued+doubt >= usual/2 || least > r.Unloaded.Longest()/2 // served newest first, answers do not wait
	return r.LateRejections && r.onATimer(waits) && inQueue && queued-doubt <= alike(usual)+max(s/2, Hiccup)
}

// capsWaits needs a wait that no service time passes for, and that stays the same, as one for a processor does not.
func (r Reading) capsWaits() bool {
	waits := r.slowest(r.Shed, r.Steady)
	answers, wait, longest := r.slowest(r.Admitted, r.Steady), waits.Median(), r.Unloaded.Longest().Seconds()
	if len(answers) != len(waits) || wait < longest || waits.IQR() > waitSpread*wait {
		return false
	}
	over := answers.plus(waits, -1)
	return over.Quantile(0.25) >= -Alike*wait && over.Quantile(0.75) <= Alike*wait+longest
}
