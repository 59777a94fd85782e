package assert

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// readPer reads the window of a threshold that must hold in every one.
func (t *threshold) readPer(text string, at scope) (err error) {
	if t.per, err = units.ParseDuration(text); err != nil {
		return fmt.Errorf("per: %w", err)
	}
	p, sameScope := at.phase(), t.bothIn(at)
	var each float64
	known, needs := at.index < len(at.run.Planned) && at.run.Planned[at.index] != nil, float64(t.left.needsInWindow())
	for i, name := range at.run.Requests {
		if known && (t.left.request == "" || t.left.request == name) {
			each += float64(at.run.Planned[at.index][i]) * queueing.Ratio(t.per, p.Duration)
		}
	}
	switch width := max(p.Width, history.WidthFor(p.Duration)); {
	case !t.left.hasTimeline() || sameScope && !t.right.hasTimeline():
		return errors.New("per takes a metric of whole requests, or a proxy's calls: leave it out")
	case t.right != nil && !sameScope && t.right.unit == asCount:
		return fmt.Errorf("%s counts a whole phase, not a window: compare rates or shares", t.source)
	case t.per < width:
		return fmt.Errorf("a phase of %s is recorded in steps of %s, so a window of %s cannot be seen: use per %[2]s or more, or split the phase",
			units.Duration(p.Duration), units.Duration(width), units.Duration(t.per))
	case t.per > p.Duration || p.Burst:
		return fmt.Errorf("phase %q has no %s of steady load: make it longer, or the window shorter", p.Name, units.Duration(t.per))
	case known && !p.Began() && math.Round(each) < needs:
		return fmt.Errorf("a window of %s holds about %s requests, and it takes %s to judge %s: raise the rate, or make the window longer",
			units.Duration(t.per), whole(each), whole(needs), t.left.text)
	}
	return nil
}

// bothIn reports that the value is a metric of the same phase, and so is taken in each window too.
func (t threshold) bothIn(s scope) bool {
	return t.right != nil && !t.capacity && t.in.run == s.run && t.in.index == s.index
}

func (m metric) hasTimeline() bool {
	return m.outcome != "" && m.wait == "" || m.proxy != "" && m.stat == "calls"
}

func (m metric) needsInWindow() int64 {
	if m.unit == asShare {
		return queueing.MinSamples
	}
	return max(m.needs, 1)
}

// everyWindow slides the window a bucket at a time, so that no edge can split an outage in two.
// A length that is no whole number of buckets is judged by the two nearest that are.
func (t threshold) everyWindow(s scope, whole measure) Result {
	load := s.stretch().Load()
	if n, needs := float64(s.only(t.left.request).tally().Count)*queueing.Ratio(t.per, s.phase().Duration), t.left.needsInWindow(); math.Round(n) < float64(needs) {
		return tooFew(int64(n), "requests in each "+units.Duration(t.per), needs).advise("Raise the rate, or make the window longer.")
	}
	left, right := t.left.timeline(s), func(queueing.Window) measure { return whole }
	if t.bothIn(s) {
		own := t.right.timeline(s)
		right = func(w queueing.Window) measure { return own(w).scaled(t.times) }
	}
	short := t.worst(s, min(int(t.per/s.phase().Width), load.To), left, right)
	if t.per%s.phase().Width == 0 {
		return short
	}
	if long := t.worst(s, min(s.stretch().BucketsIn(t.per), load.To), left, right); long.Verdict != short.Verdict {
		return inconclusive("%s, and %s", short.Message, long.Message).
			advise("This phase is recorded in steps of %s. Make the window a multiple of that.", units.Duration(s.phase().Width))
	}
	return short
}

// worst judges every window of so many buckets, and gives the result of the worst.
func (t threshold) worst(s scope, size int, left, right func(queueing.Window) measure) Result {
	rank := map[Verdict]int{Inconclusive: 1, Fail: 2}
	var found struct {
		w           queueing.Window
		left, right measure
		rank        int
		room        float64
	}
	for w := (queueing.Window{To: size}); w.To <= s.stretch().Load().To; w = (queueing.Window{From: w.From + 1, To: w.To + 1}) {
		l, r := left(w), right(w)
		if math.IsNaN(l.value - r.value) {
			continue // nothing fell due in it
		}
		room := l.value - r.value
		if strings.HasPrefix(t.op, "<") || t.op == "==" && room > 0 {
			room = -room
		}
		if k := rank[t.verdict(l, r)]; found.w.To == 0 || k > found.rank || k == found.rank && room < found.room {
			found.w, found.left, found.right, found.rank, found.room = w, l, r, k, room
		}
	}
	from, length := time.Duration(found.w.From)*s.phase().Width, s.stretch().Length(found.w)
	where := fmt.Sprintf(" in its worst %s, from %s into the phase", units.Duration(length), units.Duration(from))
	return t.compare(s, found.left, found.right, where).with(evidence{"window_from_ms": units.Milliseconds(from), "window_ms": units.Milliseconds(length)})
}

// timeline measures a metric in any window of a phase.
func (m metric) timeline(s scope) func(queueing.Window) measure {
	s = s.only(m.request)
	t, everything, unsent := s.stretch(), s.tally(), s.tally(history.Unsent)
	// Our stalls move so many requests' ends, and their calls, from one window to the next.
	moved := func(w queueing.Window) float64 {
		around := queueing.Window{From: max(w.From-t.BucketsIn(t.LongestStall())-1, 0), To: w.To}
		return around.Disturbed(everything) + math.Ceil(t.Stalled(around)*around.Due(everything))
	}
	widened := func(value, less, more float64) measure {
		m := exactly(value)
		m.possible, m.doubt = interval{value - less, value + more}, inconclusive("we sent some of its requests late, or not at all").advise(ourLateness)
		return m
	}
	if m.outcome == "" {
		calls := s.calls(m.proxy)
		return func(w queueing.Window) measure {
			slack := moved(w) * max(calls.PerRequest(t.Load()), 1)
			return widened(calls.Begun(w).Sum(), slack, slack)
		}
	}
	r := s.requests(m.outcome)
	if m.unit == asDuration {
		return r.latencyTimeline(m)
	}
	return func(w queueing.Window) measure {
		count := widened(w.Due(r.of), w.Disturbed(r.of), w.Disturbed(everything)-w.Disturbed(r.of)+w.Due(unsent))
		switch {
		case m.outcome == anyOutcome || m.outcome == history.Unsent:
			count = exactly(count.value)
		case m.outcome != history.OK && (w.Due(r.of) < w.Due(everything) || w.Disturbed(r.of) == w.Due(r.of)):
			count.sure.low = count.possible.low // our bunching can bring such an outcome about
		}
		switch {
		case m.unit == asShare:
			return count.scaled(1 / w.Due(everything))
		case m.unit == asRate && m.outcome != history.Unsent:
			return widened(w.Done(r.of), moved(w), moved(w)+w.Due(unsent)).scaled(1 / t.Length(w).Seconds())
		case m.unit == asRate:
			return count.scaled(1 / t.Length(w).Seconds())
		}
		return count
	}
}

// latencyTimeline allows for the error of a bucket's histogram.
func (r requests) latencyTimeline(m metric) func(queueing.Window) measure {
	late, delay := r.bunching()
	everything, left, longest := r.tally(), r.phase().Unended(r.request), float64(r.of.Latency.Max())
	return func(w queueing.Window) measure {
		if w.Due(everything) == 0 {
			return exactly(math.NaN())
		}
		h, _ := w.Latency(r.of)
		value, allowed := float64(h.Percentile(m.percentile)), math.Floor(float64(h.Count())*(100-m.percentile)/100)
		if m.stat == "mean" {
			value, allowed = float64(h.Mean()), 0
		}
		low, high := value/(1+queueing.Alike/2), min(value*(1+queueing.Alike/2), longest)
		got := measure{
			value: min(value, longest), sure: interval{low - float64(late), high}, possible: interval{low - float64(late+delay), high},
			doubt: inconclusive("a window's latency is known only to 7%%, and we ran up to %s late", units.Duration(late)).advise("Leave more room, or run again on a quieter machine."),
		}
		switch {
		case 2*h.Count() < m.needsInWindow():
			got = got.unboundedAbove(tooFew(h.Count(), string(r.outcome)+" requests were in it", m.needsInWindow()).advise("Check their share in each window as well, or make the window longer."))
			got.sure = anything
		case r.outcome == anyOutcome && w.Due(left) > allowed:
			got = got.unboundedAbove(r.unended("some of its"))
		}
		return got
	}
}
