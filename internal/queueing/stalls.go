package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// stalls are those of our own process that overlap a stretch of the run, or whose wake does.
func (s Stretch) stalls(from, to time.Duration, wake time.Duration) []history.Span {
	return slices.DeleteFunc(slices.Clone(s.Run.Stalls), func(stall history.Span) bool {
		return stall.From >= to || stall.To+wake*(stall.To-stall.From) <= from
	})
}

func (s Stretch) edges(w Window) (from, to time.Duration) {
	return s.Start + s.Length(Window{0, w.From}), s.Start + s.Length(Window{0, w.To})
}

// Stalled is the share of a window for which our own process stood still.
func (s Stretch) Stalled(w Window) float64 {
	from, to := s.edges(w)
	return Ratio(s.StalledBetween(from, to), to-from)
}

// StalledBetween is for how long it did so between two moments of the run.
func (s Stretch) StalledBetween(from, to time.Duration) (sum time.Duration) {
	for _, stall := range s.stalls(from, to, 0) {
		sum += min(stall.To, to) - max(stall.From, from)
	}
	return sum
}

// LongestStall is the longest from the start of the phase until its requests had ended.
func (s Stretch) LongestStall() (longest time.Duration) {
	for _, stall := range s.stalls(s.Start, s.End+s.Timeout(), 0) {
		longest = max(longest, stall.To-stall.From)
	}
	return longest
}

func total(stalls []history.Span) (sum time.Duration) {
	for _, stall := range stalls {
		sum += stall.To - stall.From
	}
	return sum
}

// unlisted is the time of the stalls that may have come at any moment, since a long run lists only its longest.
func (s Stretch) unlisted() time.Duration { return max(s.Run.Stalled-total(s.Run.Stalls), 0) }

// heldBack is how many requests our stalls kept back just before and during a window. Catching up adds no more load than that.
func (s Stretch) heldBack(w Window) float64 {
	if s.unlisted() > 0 {
		return math.Inf(1)
	}
	from, to := s.edges(w)
	return math.Ceil(Ratio(float64(s.Sent.Count), s.Duration.Seconds()) * total(s.stalls(from, to, history.WakeFactor)).Seconds())
}

// bunched is how many of a window's requests went out on top of the planned load, as we caught up at twice the rate.
func (s Stretch) bunched(w Window) float64 {
	if s.unlisted() > 0 {
		return math.Inf(1)
	}
	from, to := s.edges(w)
	var catchingUp time.Duration
	for _, stall := range s.stalls(from, to, 1) {
		catchingUp += min(2*stall.To-stall.From, to) - max(stall.From, from)
	}
	return math.Ceil(w.Due(s.Sent) * Ratio(catchingUp, to-from) / 2)
}

// MachineStarved reports that other work took the processor from us again and again, for much of
// a run. The services that we started run below our priority, and so got less still.
func MachineStarved(run *history.Run) bool {
	var end time.Duration
	var niced bool // histories without connect times are from before they were
	for _, p := range run.Phases {
		end, niced = max(end, p.End), niced || p.Connect > 0
	}
	return niced && len(run.Services) > 0 && run.Shards == nil && len(run.Stalls) >= MinSamples && Ratio(run.Stalled, end) > starvedShare
}
