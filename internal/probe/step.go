package probe

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

// The names of the steps, which are how the estimator knows them in a history.
const (
	stepFirst    = "first"    // one request, which pays for the connection
	stepIdle     = "idle"     // one request at a time
	stepClimb    = "climb"    // a short stretch at one rate
	stepOverload = "overload" // more than it can serve, until the answer is known
	stepRecovery = "recovery" // one request at a time, until one is quick
	stepLasting  = "lasting"  // the best rate of the climb again, for longer than a burst lasts
	stepCreep    = "creep"    // a little faster each time, until one is rejected
	stepFew      = "few"      // from rest, fewer at once than it holds
	stepMore     = "more"     // from rest, more at once than it has workers
	stepAgain    = "again"    // one request at a time, to see whether it has warmed up
	stepMany     = "many"     // from rest, more at once than it holds
)

// Causes, as package attack records them.
const (
	causeInterrupt   = "interrupt"
	causeStall       = "stall"
	causeMaxInFlight = "max_in_flight"
	causeDescriptors = "descriptors"
)

// step is a phase of a probe.
type step = queueing.Stretch

// steps lists the steps of those names in the order that they ran, since the probe last began.
func steps(run *history.Run, names ...string) (found []step) {
	for i, p := range run.Phases {
		if p.Name == stepFirst && p.Began() {
			found = nil
		}
		if p.Began() && slices.Contains(names, p.Name) {
			found = append(found, queueing.StretchOf(run, i, ""))
		}
	}
	return found
}

func whole(s step) queueing.Window { return queueing.Window{To: s.Buckets()} }

// lagging reports whether we could not send as fast as the step asked.
func lagging(s step) bool { return s.Lag.Percentile(50) > queueing.OwnLag }

// starved reports whether our side ran out of something. A stall passes, and an
// interrupt is also how the probe leaves a long backlog behind.
func starved(s step) bool {
	unsent := s.Of(history.Unsent)
	n := unsent.Count - unsent.Causes[causeInterrupt] - unsent.Causes[causeStall]
	return n > 1 && queueing.Ratio(n, s.Sent.Count) > queueing.Stray
}

func ownLimit(s step) bool { return starved(s) || lagging(s) }

// deepQueue is how many requests must wait before we stop looking for a limit.
func deepQueue(goodput float64) float64 {
	return min(queueing.DeepQueue, max(goodput*deepWork.Seconds(), 2*queueing.Few))
}

// behaviourOf names what a reading found. It is empty if the step does not show it.
func behaviourOf(r queueing.Reading) Behaviour {
	// Once callers time out, what it holds is a guess; but slots that stay full show through.
	full := r.Timeouts.Count > 0 && r.OneInOneOut()
	timesOut := queueing.Ratio(r.Timeouts.Count, r.Sent.Count) > queueing.SustainedShare
	switch limited := r.Finding == queueing.Limited || full; {
	case inSpells(r), swamped(r):
		return ""
	case limited && r.ByErrors():
		return Errors
	case r.PushBack == queueing.Deadline && !timesOut && !r.ByErrors() && (limited || r.Outstanding() >= deepQueue(r.Goodput.Value)):
		return Deadline // a long one passes only after the load has ended
	case limited:
		return Bounded
	case ownLimit(r.Stretch):
		return ""
	case r.Finding == queueing.KeptUp && !timesOut && (r.ShedsAtAnyLoad || r.PushBack == queueing.None && r.ShedShare() < queueing.OverloadShare):
		return Unsaturated
	case r.Overrun || timesOut || r.Growing && r.Outstanding() >= (1-queueing.Outliers)*deepQueue(r.Goodput.Value):
		return Unbounded
	}
	return ""
}

// swamped reports that every request came to wait in vain, which shows no limit on what it holds.
func swamped(r queueing.Reading) bool { return r.PushBack == queueing.Deadline && r.ServedNoMore() }

// inSpells reports a shedder that lets requests pile up, and then rejects everything for a while, those that had waited included.
func inSpells(r queueing.Reading) bool {
	return r.Cycles.Shut >= queueing.LongestPause && r.Timeouts.Count == 0 && r.PushBack != queueing.Deadline &&
		r.Shed.Net.Percentile(90) > max(r.Cycles.Shut/4, r.Unloaded.Longest())
}

// round keeps three significant digits, which is all that a probe can tell.
func round(x float64) float64 {
	if x <= 0 {
		return 0
	}
	scale := max(math.Pow(10, 2-math.Floor(math.Log10(x))), 1)
	return math.Round(x*scale) / scale
}

func milliseconds(d time.Duration) float64 { return round(float64(d.Microseconds()) / 1000) }
