package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// Calls is what one proxy saw in a stretch, with a bucket for each of the phase's.
type Calls struct {
	history.Traffic
	Stretch Stretch
	proxy   string
}

// CallsTo reads the proxy of that name.
func (s Stretch) CallsTo(proxy string) Calls {
	c := Calls{Stretch: s, proxy: proxy}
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

// FreeUntil is the end of the phase, less the time for which requests failed and no call began, as behind an open breaker.
func (c Calls) FreeUntil() time.Duration {
	s := c.Stretch.WithoutFallbacks()
	shut, failed := 0, s.Load().DueEach(s.Shed)
	for i, begun := range c.Begun(s.Load()) {
		if begun == 0 && failed[i] > 0 {
			shut++
		}
	}
	return s.End - s.Length(Window{To: shut + min(shut, 1)}) // it opened in the bucket before
}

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
// that is just the workers expected needs less, as they may do other things between their calls; but then no more may have been running.
func (c Calls) Pinned(r Reading, workers float64) bool {
	w, peak := c.Stretch.Load().Part(1, 2), float64(c.Peak())
	open, freed := c.Open(w).Median(), c.Begun(w).Sum()/c.Stretch.Length(w).Seconds()
	reached := c.of(w, func(b history.TrafficBucket) float64 { return float64(b.Peak) }).Median() == peak
	vacant := freed * Hiccup.Seconds()
	if !r.Backlog {
		vacant += (1 + Alike) * c.PerRequest(w)
	}
	allAtWork := math.Round(r.whenShed(w, r.shedInFlight()).Median()) == peak || r.slowed() && r.Goodput.Value*r.Unloaded.Quick.Seconds() < peak+0.5
	return open > LastingShare*peak && reached && (peak == workers && allAtWork || peak-open <= vacant)
}

// most is the number of calls that it was seen to have room for.
func (c Calls) most() float64 {
	return max(math.Floor(c.Open(c.Stretch.Load()).Quantile(1)+Outliers), 1)
}

// waiting is how many requests the service may have held in each bucket, beside those that it answered in the usual time.
func (c Calls) waiting(usual time.Duration) Series {
	s, load := c.Stretch, c.Stretch.Load()
	waiting := s.InFlight(s.Sent).plus(load.DueEach(s.Sent), -Ratio(usual, s.Width))
	// Requests that we hung up on may fill a pool unseen, for as long as it keeps being found full again.
	var full Series
	unseen, most := Window{From: s.first(s.Left)}, c.most()
	for i, n := range c.Open(load) {
		if n > most-Outliers {
			full = append(full, float64(i))
		}
	}
	unseen.To = int(full.Quantile(1) + full.Steps().Quantile(1))
	var until int // among many that are on the network, a slow request shows only by its own time
	for i := range waiting {
		if i < until || i >= unseen.From && i < unseen.To {
			waiting[i] = max(waiting[i], 1)
		}
		answers, late := Window{i, i + 1}.Latency(s.Sent)
		until = max(until, i+int((answers.Max()-late-usual)/s.Width))
	}
	return waiting
}

// usualAnswer is the usual time of an answer in the second half of the load, when an outage has had its effect.
func (c Calls) usualAnswer() time.Duration {
	answers, _ := c.Stretch.Load().Part(1, 2).Latency(c.Stretch.Sent)
	return Seconds(answers.Percentile(50).Seconds() * (1 + Alike/2)) // at most, by a bucket's histogram
}

// Callers is how many of a window's requests needed the dependency: those that failed, where enough show it.
func (c Calls) Callers(w Window, perRequest float64) float64 {
	if failed := w.Due(c.Stretch.WithoutFallbacks().Shed); failed >= MinSamples {
		return failed
	}
	return min(perRequest, 1) * w.Due(c.Stretch.Sent)
}

// Spared is how many more calls a window's requests would have made, had the service made those that it was free to.
// A full pool makes few calls too, and turns the rest away at once; but it always has
// as many calls open as it ever has, or requests that wait in it.
func (c Calls) Spared(w Window, perRequest float64) (spared float64) {
	s := c.Stretch
	most, open, begun, callers := c.most(), c.Open(w), c.Begun(w), s.Sent
	// Where only some requests call, and those fail, a gap between them is no call that was spared.
	if failed := s.WithoutFallbacks().Shed; perRequest < 1 && w.Due(failed) > perRequest*w.Due(s.Sent)/2 {
		callers, perRequest = failed, 1
	}
	for i, waiting := range c.waiting(c.usualAnswer()).In(w) {
		if one, free := (Window{w.From + i, w.From + i + 1}), min(most-open[i], 1-waiting, 1); free > 1-Outliers {
			spared += max(free*(one.Due(callers)-one.Disturbed(callers))*perRequest-Likely*begun[i], 0)
		}
	}
	return spared
}

// Cut reports that something stopped the calls before the earliest traces had used up their attempts. An answer
// shows that a request has no more, unless its calls outlive it or it waited to make another: then silence may be a breaker's.
func (c Calls) Cut(traces []*history.Trace) bool {
	s, worst := c.Stretch, slices.MaxFunc(traces, func(a, b *history.Trace) int { return a.Calls - b.Calls }).Calls
	failed := s.WithoutFallbacks().Shed
	unfinished := func(t *history.Trace) bool {
		if n := len(t.At); n > 1 {
			return t.Request != "" && (t.At[n-1] > t.Ended || n == worst && t.Ended-t.At[n-1] > alike(t.At[n-1]-t.At[n-2])+QuickAnswer)
		}
		return worst == 1 && t.Request != "" && t.Open == 0 && c.Calls < failed.Count && t.Ended-t.Closed > alike(failed.Net.Percentile(50))+QuickAnswer
	}
	most := slices.DeleteFunc(slices.Clone(traces), func(t *history.Trace) bool { return t.Calls < worst })
	if len(most) < Few || float64(c.Calls) < c.Callers(Window{To: s.Buckets()}, 1) && slices.ContainsFunc(traces, unfinished) {
		return true
	}
	// The trials of a breaker that is open already get no retry either, but requests between them fail with no call.
	return worst == 1 && len(failed.Earliest) > 2*Few && failed.Earliest[2*Few].Due < most[Few-1].Sent
}

// PerFailure is the calls for each request that made any, and whether that was one whole number throughout.
// Where some requests were ok, they are taken to have made none; where all were, that share of them made some.
func (c Calls) PerFailure(calling float64) (each float64, steady bool) {
	s, all := c.Stretch, Window{To: c.Stretch.Buckets()}
	callers := s.Of(append([]history.Outcome{history.Degraded, history.Rejected, history.Timeout, history.Abandoned}, Errors...)...)
	if callers.Count > 0 {
		calling = 1
	} else {
		callers = s.Sent
	}
	n, carried := calling*float64(callers.Count), s.Carried()
	each, slack := Ratio(float64(c.Calls), n), Stray*n+Likely*math.Sqrt(n*(1-calling))+carried
	if carried > max(Outliers*n, Few) {
		return each, false
	}
	// At any moment, those that had ended had made all of their calls, and those not yet due had made none.
	whole, begun, ended := max(math.Round(each), 1), all.DueEach(callers).running(), all.DoneEach(callers).running()
	for i, made := range c.Begun(all).running() {
		if made/whole < calling*ended[i]-slack || made/whole > calling*begun[i]+slack {
			return each, false
		}
	}
	// Some that were turned away at once beside others that kept trying can make a whole number too.
	failed := s.WithoutFallbacks().Shed.Net
	// So can a few requests that a cache missed.
	return each, (n >= MinSamples || callers.Count == s.Sent.Count) && failed.Percentile(100-200*Stray) <= Seconds(failed.Percentile(100*Outliers).Seconds()/Outliers)+DownMargin
}
