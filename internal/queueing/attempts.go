package queueing

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// byPath is when a trace's calls came, in nanoseconds, but for those that neither met a fault nor followed one that did.
func byPath(t *history.Trace) []Series {
	paths, failed := make([]Series, len(t.At)), make([]bool, len(t.At))
	for i, at := range t.At {
		path, faulted := 0, t.Faulted == 0 || t.Faulted>>i&1 == 1
		if len(t.Paths) > 0 {
			path = t.Paths[i]
		}
		if faulted || failed[path] {
			paths[path] = append(paths[path], float64(at))
		}
		failed[path] = faulted
	}
	return paths
}

// Attempts has the times of each call that a request repeated. A call to another path is no retry, unless a calm
// phase shows that it needs no such call: it may fail over, or try a new path each time.
func (u Usual) Attempts(t *history.Trace) []Series {
	paths := byPath(t)
	repeated := slices.DeleteFunc(slices.Clone(paths), func(at Series) bool { return len(at) < 2 })
	if all := slices.Concat(paths...); len(repeated) == 0 && u.PerSecond > 0 && float64(len(all)) > max(u.ForOne, 1)+0.5 {
		repeated = []Series{all}
	}
	if len(repeated) == 0 || len(repeated) > 1 && (u.Several() || u.PerSecond == 0) {
		return repeated
	}
	return []Series{slices.Sorted(slices.Values(slices.Concat(repeated...)))}
}

// RequestTraces are the traces of this stretch's request. Unless it is one among others, that is all of them.
func (c Calls) RequestTraces() []*history.Trace {
	return slices.DeleteFunc(slices.Clone(c.Traces), func(t *history.Trace) bool { return c.Stretch.AmongOthers() && t.Request != c.Stretch.Request })
}

// callsForOne is the usual number for a request that makes any, if the traces show it; and whether several go to one path, and at once.
func (c Calls) callsForOne() (each float64, repeats, together bool) {
	var calls Series
	var repeating, atOnce int
	for _, t := range c.RequestTraces() {
		if t.Request == "" {
			continue
		}
		repeated := slices.DeleteFunc(byPath(t), func(at Series) bool { return len(at) < 2 })
		// The next began in well under the time that a call takes.
		if slices.ContainsFunc(repeated, func(at Series) bool { return at.Steps().Quantile(0) < float64(t.Closed-slices.Max(t.At))/2 }) {
			atOnce++
		}
		calls, repeating = append(calls, float64(t.Calls)), repeating+min(len(repeated), 1)
	}
	return calls.Median(), repeating > len(calls)/2, atOnce > len(calls)/2
}

// MayBeDistinct reports that what looks like retries may be different calls: a request usually makes several to one path, and more than one of its usual calls may have met the fault.
func (c Calls) MayBeDistinct(usual Usual) bool {
	if spared := Ratio(float64(c.Calls-c.Faulted), float64(c.Stretch.Sent.Count)); !usual.Repeats || usual.ForOne-spared <= 1.5 {
		return false
	}
	// More calls than usual, each after the same wait, are retries whichever is which.
	fixed := slices.DeleteFunc(c.RequestTraces(), func(t *history.Trace) bool {
		return !slices.ContainsFunc(byPath(t), func(at Series) bool {
			return float64(len(at)) > usual.ForOne+0.5 && at.Steps().Quantile(1) < float64(noSlower(time.Duration(at.Steps().Quantile(0))))
		})
	})
	return 2*len(fixed) <= len(c.RequestTraces())
}

// Several reports that a request makes more than one call when all is well.
func (u Usual) Several() bool { return u.ForOne > 1+Alike }

// WakeDelay is how late the machine woke us, or the service. A gap between attempts takes several wakings, each as late.
// The service's show both before its first call and after its last; any more than a busy machine makes is work of its own.
func (c Calls) WakeDelay() time.Duration {
	var before, after Series
	for _, t := range c.Traces {
		if t.Request != "" {
			before, after = append(before, (t.At[0]-t.Sent).Seconds()), append(after, (t.Ended-t.Closed).Seconds())
		}
	}
	return max(c.Stretch.Lag.Percentile(99), min(Seconds(min(before.IQR(), after.IQR())), 2*Hiccup))
}

// HeldUp is for how long other requests may have delayed each retry, or 0. On an event loop, a timer that falls
// due while it works on a request fires only as that one makes its first call.
func (c Calls) HeldUp() time.Duration {
	var work, firsts Series
	var retries, together float64
	for _, t := range c.Traces {
		if t.Request != "" {
			work, firsts = append(work, (t.At[0]-t.Sent).Seconds()), append(firsts, float64(t.At[0]))
		}
	}
	slices.Sort(firsts)
	for _, t := range c.Traces {
		for _, at := range t.At[1:] {
			if i, _ := slices.BinarySearch(firsts, float64(max(at-Immediate, t.At[0]+1))); i < len(firsts) && firsts[i] < float64(at+Immediate) {
				together++
			}
			retries++
		}
	}
	if each := work.Median(); together > OverloadShare*retries && Seconds(each) > 2*Hiccup && each*c.Stretch.Offered() < 1 {
		return Seconds(each)
	}
	return 0
}
