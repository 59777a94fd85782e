package queueing

import (
	"math"
	"slices"
)

// Finding is what a service did with the load.
type Finding int

// The findings. Only Limited is a defence that was seen to act.
const (
	TooShort  Finding = iota // a burst, or too few buckets to show anything
	KeptUp                   // nothing was seen to pile up, nor to be shed for want of room
	Piling                   // it held more and more
	Swinging                 // it admitted everything and shed everything by turns
	Unguarded                // it limits its rate, and a backlog stands behind that which nothing is seen to limit
	Unsettled                // it pushed back, but was not seen to level off
	Deserted                 // it pushed back, but callers who left may be what kept its queue level
	Slight                   // it pushed back, but on so few that a queue with no limit would not have grown either
	Limited                  // it pushed back because of the load, and what it held stayed level
)

func (r Reading) finding() Finding {
	s := r.seen
	tooFewRounds := r.PushBack == Rate && r.Length(r.Steady) < LeastBuckets*r.Unloaded.Mean // for a backlog to show
	// A full replica shows a ceiling too, and that says nothing of growth beside it.
	capped := s.ceiling && r.PushBack != Rate && (!r.rose() || s.oneForOne) || s.oneForOne && r.PushBack == Deadline
	neverFuller := s.onlyWhenFull && r.Held.High <= r.InFlight(r.Admitted).In(r.Steady).Median()+1 // it may dip, as when its workers are replaced
	switch {
	case r.gaveWay() && !r.Growing:
		return Swinging
	case r.Starves, r.Left.Count == 0 && r.settled():
		return Limited
	case r.Growing:
		return Piling
	case !r.PushBack.DependsOnLoad():
		return KeptUp
	case r.swings() && !s.capsWaits:
		return Swinging
	case r.PushBack == Rate && r.backlogBehindRate():
		return Unguarded
	case !r.Level && !s.emptied && !neverFuller, tooFewRounds:
		return Unsettled
	case r.deserted():
		return Deserted
	case capped:
		return Limited
	// With no ceiling in sight, a queue that has no limit and is fed just over its capacity looks as level.
	case r.filledOn() && !s.emptied:
		return Unsettled
	case r.Steady.Due(r.Shed) < Plain*math.Sqrt(r.Steady.Due(r.Admitted)): // it wanders as far as chance moves the number served
		return Slight
	}
	return Limited
}

// backlogBehindRate reports a queue that stood, or whose slowest answers got slower, whatever a limit on rate turned away.
func (r Reading) backlogBehindRate() bool {
	return ((r.Backlog || r.tailWaited()) && !r.seen.emptied || r.slowestRose(r.Load(), levelDoubt)) && !r.onlyDelayed()
}

// onlyDelayed reports that requests waited for the limit on rate itself. That queue is full from the first rejection on,
// adds the same time to every answer, and leaves the workers time to spare.
func (r Reading) onlyDelayed() bool {
	var took Series
	attempts, since := r.latest()
	for _, a := range attempts {
		if a.From >= since && slices.Contains(r.served, a.Outcome) {
			took = append(took, (a.To - a.From).Seconds())
		}
	}
	spread := took.Quantile(1-Outliers) - took.Quantile(Outliers)
	even := len(took) >= MinSamples && spread <= 2*(r.Unloaded.Slow-r.Unloaded.Quick).Seconds()+1/r.Goodput.Value
	return even && r.seen.answersInStep && r.Level && !r.rose() && !r.filledOn()
}
