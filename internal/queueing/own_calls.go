package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// AllTraced reports that, as far as traces were kept, every call carried the id of a request of ours.
func (c Calls) AllTraced() bool {
	var traced, known float64
	for _, t := range c.Traces {
		if traced += float64(t.Calls); t.Request != "" {
			known += float64(t.Calls)
		}
	}
	if len(c.Traces) >= history.MaxTraces {
		// The calls up to the first of the last trace were all offered one.
		return known >= (1-Stray)*traced && known >= (1-Stray)*c.Begun(Window{0, int((c.Traces[len(c.Traces)-1].At[0] - c.Stretch.Start) / c.Stretch.Width)}).Sum()
	}
	return known >= float64(c.Calls)-math.Ceil(c.Stretch.InFlight(c.Stretch.Sent)[0])
}

// Untraced is how many calls carried no id. It is 0 where none had one, or where too many did for all to be kept.
func (c Calls) Untraced() float64 {
	if len(c.Traces) == 0 || len(c.Traces) >= history.MaxTraces {
		return 0
	}
	untraced := float64(c.Calls)
	for _, t := range c.Traces {
		untraced -= float64(t.Calls)
	}
	return max(untraced, 0)
}

// OwnCalls is the most of a stretch's calls that the service would have made with no request. Its checks may come more often while they fail.
func (c Calls) OwnCalls(usual Usual) float64 {
	return min(c.Untraced(), Likely*usual.Own*(c.Stretch.End-c.Stretch.Start).Seconds())
}

// TracedEndedWithin reports that there were calls with a request's id, and that the last of each took no longer.
func (c Calls) TracedEndedWithin(d time.Duration) bool {
	return len(c.Traces) >= Few && !slices.ContainsFunc(c.Traces, func(t *history.Trace) bool {
		if t.Open > 0 {
			return c.Stretch.End-t.At[0] > d
		}
		return t.Closed-t.At[len(t.At)-1] > d
	})
}

// ForRequests reports that the calls caught in a hang were not all the service's own: one had a request's id,
// a request was held up for about as long, or they were too many for that, as those in the background are.
func (c Calls) ForRequests(usual Usual) bool {
	s := c.Stretch
	return slices.ContainsFunc(c.Traces, func(t *history.Trace) bool { return t.Request != "" }) ||
		s.Only("").Sent.Net.Max()-usual.Times.Percentile(90) > c.Abandoned.Percentile(0)/2 || 2*c.PerRequest(Window{To: s.Buckets()}) > max(usual.Calls, 1)
}

// ForStayers reports that callers who did not leave waited as long as any call caught in a hang, and that each request which lost callers had some.
func (c Calls) ForStayers() bool {
	all, long := c.Stretch.Only(""), c.Abandoned.Percentile(50)/2
	noneStayed := func(name string) bool {
		one := all.Only(name)
		return one.Left.Count > 0 && one.Served.Net.Over(long)+one.Shed.Net.Over(long) == 0
	}
	outlasted := c.Abandoned.Max() > alike(max(all.Served.Latency.Max(), all.Shed.Latency.Max()))+all.LongestStall()
	return all.Served.Net.Over(long)+all.Shed.Net.Over(long) >= Few && !outlasted && !slices.ContainsFunc(all.Mixed(), noneStayed)
}
