package queueing

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// harmFollows reports that the next phase begins at once, with a signal or a new fault.
func (s Stretch) harmFollows() bool {
	next := s.Index + 1
	if s.Drain || next == len(s.Run.Phases) {
		return false
	}
	return slices.ContainsFunc(s.Run.Signals, func(signal history.Signal) bool { return signal.Phase == next }) ||
		slices.ContainsFunc(s.Run.Phases[next].Faults, func(f history.Fault) bool { return !slices.Contains(s.Faults, f) })
}

func (s Stretch) surgeFollows() bool {
	if s.Drain || s.Index+1 == len(s.Run.Phases) {
		return false
	}
	next := s.Run.Phases[s.Index+1]
	return next.Burst || Ratio(float64(next.Scheduled()), next.Duration.Seconds()) > (1+Unlike)*Ratio(float64(s.Scheduled()), s.Duration.Seconds())
}

// Undisturbed is the phase, less its last requests if they were still in flight when the next brought harm or more load, and
// fared worse than the rest. One that was by then older than any that had ended was in trouble already, and stays in.
func (s Stretch) Undisturbed() (w Window, spoilt bool) {
	all := Window{To: s.Buckets()}
	if s.Burst || !s.harmFollows() && !s.surgeFollows() {
		return all, false
	}
	var slowest time.Duration
	for i, b := range s.Sent.Buckets[:s.Load().To] {
		if s.Length(Window{To: i + 1})+b.Latency.Max() <= s.Duration {
			slowest = max(slowest, b.Latency.Max())
		}
	}
	if slowest == 0 {
		return Window{}, s.Sent.Count > 0
	}
	w.To = max(s.Load().To-s.BucketsIn(alike(slowest)), 0)
	last := Window{w.To, all.To}
	lostMore := rarer(1-s.OKIn(w), 1-s.OKIn(last), min(w.Due(s.Sent), last.Due(s.Sent))) >= Likely
	if answers, _ := last.Latency(s.Served); lostMore || answers.Max() > noSlower(slowest) {
		return w, true
	}
	return all, false
}

// OKIn is the share of ok among the requests of a window whose answers we waited for.
func (s Stretch) OKIn(w Window) float64 {
	return Ratio(w.Due(s.Of(history.OK)), w.Due(s.Sent)-w.Due(s.Of(history.Abandoned)))
}

// timedOutByNext reports that the only requests to time out were in flight when the next phase brought harm.
func (s Stretch) timedOutByNext() bool {
	w, spoilt := s.Undisturbed()
	return spoilt && s.harmFollows() && w.Due(s.Timeouts) == 0
}

// shedByNext reports that most of those shed were turned away only once the next phase had brought harm.
func (r Reading) shedByNext() bool {
	return r.harmFollows() && r.Steady.Done(r.Shed) < r.Steady.Due(r.Shed)/2
}

// ExitedDuring reports that a signal ended a service in this phase, or so long after.
func (s Stretch) ExitedDuring(after time.Duration) bool {
	return slices.ContainsFunc(s.Run.Signals, func(signal history.Signal) bool { return signal.Exited > s.Start && signal.At < s.End+after })
}
