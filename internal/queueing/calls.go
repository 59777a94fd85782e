package queueing

import (
	"math"
	"slices"

	"github.com/overload/overload/history"
)

// Calls is what one proxy saw in a stretch, with a bucket for each of the phase's.
type Calls struct {
	history.Traffic
	Stretch Stretch
}

// CallsTo reads the proxy of that name.
func (s Stretch) CallsTo(proxy string) Calls {
	c := Calls{Stretch: s}
	if seen := s.Traffic[proxy]; seen != nil {
		c.Traffic = *seen
	}
	c.Buckets = slices.Concat(c.Buckets, make([]history.TrafficBucket, s.Buckets()))[:s.Buckets()]
	return c
}

func (c Calls) of(w Window, figure func(history.TrafficBucket) float64) (values Series) {
	for _, b := range c.Buckets[w.From:w.To] {
		values = append(values, figure(b))
	}
	return values
}

// Begun is how many began in each bucket.
func (c Calls) Begun(w Window) Series {
	return c.of(w, func(b history.TrafficBucket) float64 { return float64(b.Calls) })
}

// PerRequest is the calls that began in a window, for each request that fell due in it.
func (c Calls) PerRequest(w Window) float64 { return Ratio(c.Begun(w).Sum(), w.Due(c.Stretch.Sent)) }

// Open is the average number open in each bucket. A history that does not have it gives the most.
func (c Calls) Open(w Window) Series {
	timed := slices.ContainsFunc(c.Buckets, func(b history.TrafficBucket) bool { return b.Open > 0 })
	return c.of(w, func(b history.TrafficBucket) float64 {
		if !timed {
			return float64(b.Peak)
		}
		return Ratio(b.Open, c.Stretch.Width)
	})
}

// Pinned reports that the number open stayed at its peak. A place that a limit frees is taken at once from a queue,
// or else by the next request to come, while a steady flow of calls with no limit leaves one empty for any part of the time. A peak
// that is just what was expected needs less: a worker may do other things between its calls.
func (c Calls) Pinned(expected, queued bool) bool {
	w, peak := c.Stretch.Load().Part(1, 2), float64(c.Peak())
	open, freed := c.Open(w).Median(), c.Begun(w).Sum()/c.Stretch.Length(w).Seconds()
	reached := c.of(w, func(b history.TrafficBucket) float64 { return float64(b.Peak) }).Median() == peak
	vacant := freed * Hiccup.Seconds()
	if !queued {
		vacant += (1 + Alike) * c.PerRequest(w)
	}
	return open > peak/2 && reached && (expected || peak-open <= vacant)
}

// Spared is how many more calls a window's requests would have made, had the service made those that it was free to.
// A full pool makes few calls too, and turns the rest away at once; but it always has
// as many calls open as it ever has, or requests that wait in it.
func (c Calls) Spared(w Window, perRequest float64) (spared float64) {
	s := c.Stretch
	most := max(math.Floor(c.Open(s.Load()).Quantile(1)+Outliers), 1)
	answers, _ := s.Load().Part(1, 2).Latency(s.Sent)
	open, begun, inFlight := c.Open(w), c.Begun(w), s.InFlight(s.Sent).In(w)
	for i, sent := range w.Of(s.Sent, due) {
		waiting := inFlight[i] - sent*Ratio(answers.Percentile(50), s.Width)
		if free := min(most-open[i], 1-waiting, 1); free > 1-Outliers {
			spared += max(free*(sent-Window{w.From + i, w.From + i + 1}.Disturbed(s.Sent))*perRequest-Likely*begun[i], 0)
		}
	}
	return spared
}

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

// Cut reports that something stopped the calls before the earliest traces had used up their attempts. An answer
// shows that a request has no more, unless its calls outlive it: then silence may be a breaker's.
func (c Calls) Cut(traces []*history.Trace) bool {
	worst := slices.MaxFunc(traces, func(a, b *history.Trace) int { return a.Calls - b.Calls }).Calls
	outlives := func(t *history.Trace) bool { return len(t.At) > 1 && t.Request != "" && t.At[len(t.At)-1] > t.Ended }
	return c.Calls < c.Stretch.Sent.Count && slices.ContainsFunc(traces, outlives) || len(slices.DeleteFunc(slices.Clone(traces), func(t *history.Trace) bool { return t.Calls < worst })) < Few
}

// PerFailure is the calls for each request that made any, and whether that was one whole number throughout.
// Where some requests were ok, they are taken to have made none; where all were, that share of them made some.
func (c Calls) PerFailure(calling float64) (each float64, steady bool) {
	s := c.Stretch
	failures := func(w Window) float64 {
		if failed := w.Due(s.Sent) - w.Due(s.Of(history.OK)); failed > 0 {
			return failed
		}
		return calling * w.Due(s.Sent)
	}
	// Requests in flight at the edges of a window have made only some of their calls in it.
	near := func(w Window, whole float64) bool {
		edges := 1.0
		if w.From > 0 || !s.Drain {
			edges += Likely * math.Sqrt(s.InFlight(s.Sent).In(w).Quantile(1)*float64(min(w.From, 1))+math.Pow(s.InFlight(s.Sent)[w.To-1], 2)*float64(1-min(w.From, 1)))
		}
		return math.Abs(c.Begun(w).Sum()-whole*failures(w)) <= whole*edges+Stray*c.Begun(w).Sum()
	}
	all, late := s.Load(), s.From(s.Sent.Net.Percentile(100-100*Stray))
	each = Ratio(float64(c.Calls), failures(all))
	if s.Drain {
		all.To = s.Buckets()
	}
	whole := max(math.Round(each), 1)
	// Some that were turned away at once beside others that kept trying can make a whole number too.
	failed := s.WithoutFallbacks().Shed.Net
	alike := failed.Percentile(100-200*Stray) <= Seconds(failed.Percentile(100*Outliers).Seconds()/Outliers)+DownMargin
	return each, alike && near(all, whole) && (late.Size() < Few || near(late.Part(0, 3), whole) && near(late.Part(2, 3), whole))
}
