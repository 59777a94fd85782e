package queueing

import (
	"math"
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

// beforeTheEdge is the load, less the requests that may still have been in flight at its end. One that was by then
// older than any that had ended was in trouble already, and stays in.
func (s Stretch) beforeTheEdge() (w Window, slowest time.Duration) {
	for i, b := range s.Sent.Buckets[:s.Load().To] {
		if s.Length(Window{To: i + 1})+b.Latency.Max() <= s.Duration {
			slowest = max(slowest, b.Latency.Max())
		}
	}
	if slowest > 0 {
		w.To = max(s.Load().To-s.BucketsIn(alike(slowest)), 0)
	}
	return w, slowest
}

// Undisturbed is the phase, less its last requests if the next brought harm or more load, and only then did they fare worse than the rest.
func (s Stretch) Undisturbed() (w Window, spoilt bool) {
	all := Window{To: s.Buckets()}
	if s.Burst || s.Sent.Count == 0 || !s.harmFollows() && !s.surgeFollows() {
		return all, false
	}
	w, slowest := s.beforeTheEdge()
	last, rest := Window{w.To, all.To}, Window{w.To, s.Load().To}
	lostMore := func(ok, n float64) bool { return rarer(1-s.OKIn(w), 1-ok, min(w.Due(s.Sent), n)) >= Likely }
	answers, _ := last.Latency(s.Served)
	ended := rest.Done(s.Sent) - rest.Done(s.Of(history.Abandoned))
	firstLosses := s.harmFollows() && s.OKIn(w) == 1 && s.OKIn(last) < 1 && rest.Done(s.Of(history.OK)) == ended
	worse := firstLosses || lostMore(s.OKIn(last), last.Due(s.Sent)) || answers.Max() > noSlower(slowest)
	if slowest == 0 || worse && !lostMore(Ratio(rest.Done(s.Of(history.OK)), ended), ended) && !s.heldMoreThanIn(w) {
		return w, true
	}
	return all, false
}

// heldMoreThanIn reports that it held more at the end of the load than for the requests of a window, by Little's law.
func (s Stretch) heldMoreThanIn(w Window) bool {
	answers, _ := w.Latency(s.Sent)
	usual := w.Due(s.Sent) * Ratio(answers.Mean(), s.Length(w))
	return s.InFlight(s.Sent)[s.Load().To-1] > (1+Unlike)*usual+TailDeviations*math.Sqrt(usual)+1
}

// OKIn is the share of ok among the requests of a window whose answers we waited for.
func (s Stretch) OKIn(w Window) float64 {
	return Ratio(w.Due(s.Of(history.OK)), w.Due(s.Sent)-w.Due(s.Of(history.Abandoned)))
}

// TimedOutByNext reports that the only requests to time out were in flight when the next phase brought harm.
func (s Stretch) TimedOutByNext() bool {
	if !s.harmFollows() {
		return false
	}
	w, _ := s.beforeTheEdge()
	return w.Due(s.Timeouts) == 0 && !s.heldMoreThanIn(w)
}

// shedByNext reports that most of those shed were turned away only once the next phase had brought harm.
func (r Reading) shedByNext() bool {
	return r.harmFollows() && r.Steady.Done(r.Shed) < r.Steady.Due(r.Shed)/2
}

// ClosedByExit reports that a signal may have ended the service while so many calls were all still open, or while some had outlasted the rest.
func (c Calls) ClosedByExit(calls int64) bool {
	s := c.Stretch
	openAtTheEnd := c.Open(s.Load())[s.Load().To-1] > 0 && !s.Drain
	outlasted := c.Abandoned.Max() > noSlower(c.Abandoned.Percentile(50))+s.LongestStall()
	return (int64(c.Peak()) >= calls || outlasted) && slices.ContainsFunc(s.Run.Signals, func(signal history.Signal) bool {
		return signal.Exited > 0 && (signal.Phase == s.Index || signal.Phase > s.Index && openAtTheEnd && signal.At < s.End+c.Abandoned.Max())
	})
}
