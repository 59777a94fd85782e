package history

import (
	"math/bits"
	"slices"
	"time"
)

const (
	maxShards = 10_000
	maxMoment = 20 * 365 * 24 * time.Hour // far past any plan, and far from overflow
)

// damaged guards what readers of a run rely on: no nil entries, timelines of bounded size, and
// figures that agree. A check reads whichever suits it, so one that was changed alone could turn a verdict.
func (r *Run) damaged() bool {
	if r == nil || len(r.Phases) == 0 || r.Timeout < 0 || r.Timeout > maxMoment {
		return true
	}
	if s := r.Shards; s != nil {
		outside := func(i int) bool { return i < 1 || i > s.Of }
		if s.Of < 1 || s.Of > maxShards || slices.ContainsFunc(s.Have, outside) {
			return true
		}
	}
	stray := func(s Signal) bool { return s.Phase < 0 || s.Phase >= len(r.Phases) }
	return slices.ContainsFunc(r.Signals, stray) || slices.ContainsFunc(r.Phases, (*Phase).damaged)
}

func (p *Phase) damaged() bool {
	if p == nil || p.Width < 0 || p.Start < 0 || p.End < p.Start || p.Duration < 0 || max(p.End, p.Duration, p.Width) > maxMoment {
		return true
	}
	if p.Began() && (p.Width%firstWidth != 0 || bits.OnesCount64(uint64(p.Width/firstWidth)) != 1 || p.Buckets() > maxBuckets) {
		return true
	}
	for _, t := range p.Traffic {
		if t.damaged() {
			return true
		}
	}
	for _, group := range []map[string]*Series{p.Gauges, p.Memory} {
		for _, s := range group {
			if s == nil || len(s.Buckets) > maxBuckets {
				return true
			}
		}
	}
	return slices.ContainsFunc(p.Tallies, (*Tally).damaged)
}

func (t *Traffic) damaged() bool {
	if t == nil || len(t.Buckets) > maxBuckets || slices.Contains(t.Traces, nil) {
		return true
	}
	var calls int64
	for _, b := range t.Buckets {
		if calls += b.Calls; b.Calls < 0 {
			return true
		}
	}
	return calls != t.Calls || slices.ContainsFunc(t.Traces, func(trace *Trace) bool {
		return trace.Calls < 1 || len(trace.At) != min(trace.Calls, maxAttempts) ||
			len(trace.Paths) > 0 && (len(trace.Paths) != len(trace.At) || slices.Min(trace.Paths) < 0 || slices.Max(trace.Paths) >= len(trace.At))
	})
}

func (t *Tally) damaged() bool {
	if t == nil || len(t.Buckets) > maxBuckets || len(t.Latest) > maxLatest || !slices.Contains(Outcomes(), t.Outcome) || t.Resent < 0 || t.Events.damaged(t.Count) {
		return true
	}
	timed := func(count int64) int64 {
		if t.Outcome == Unsent {
			return 0
		}
		return count
	}
	var sum Bucket
	for i := range t.Buckets {
		b := &t.Buckets[i]
		if b.Disturbed < 0 || b.Disturbed > b.Count || b.Done < 0 || b.InFlight < 0 || b.Latency.Count() != timed(b.Count) {
			return true
		}
		sum.merge(b)
	}
	return len(t.Earliest) != int(min(timed(t.Count), maxEarliest)) || sum.Count != t.Count || sum.Disturbed != t.Disturbed || t.Latency.Count() != timed(t.Count) || t.Net.Count() != timed(t.Count) ||
		!alike(sum.Latency.Max(), t.Latency.Max()) || !alike(sum.Latency.Mean(), t.Latency.Mean()) ||
		!alike(sum.Latency.Mean(), t.Net.Mean()+sum.Late/time.Duration(max(t.Count, 1)))
}

// alike reports whether a figure of the timeline is that of the whole tally, as far as its one digit can show.
func alike(coarse, fine time.Duration) bool {
	return (coarse - fine).Abs() <= fine/10+2*time.Microsecond
}
