package assert

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

type recovers struct {
	within   time.Duration
	baseline int
}

func readRecovers(s *settings) check {
	c := recovers{s.duration("within", unset), s.baseline()}
	s.require(c.within != unset && c.baseline != unset, "it needs within and baseline, as in {within: 5s, baseline: calm}")
	s.leavesTime("within", c.within, s.scope)
	return c
}

func (c recovers) judge(s scope) Result {
	why := s.notCalm(c.baseline)
	for i := c.baseline + 1; i < s.index && why == nil; i++ {
		why = s.at(i).gap(false)
	}
	if why != nil {
		return *why
	}
	result, base := orAbandon(c.everyRequest(s), s.stretch()), s.at(c.baseline).stretch()
	switch t := s.stretch(); {
	case result.Verdict != Fail:
	case s.retried().Count > 0:
		result.Advice = "Our retry added " + units.Plural(s.retried().Count, "attempt") + " to this phase, which alone may keep it down. If not: " + result.Advice
	case len(t.Faults) > len(base.Faults) || t.Offered() > (1+queueing.Unlike)*base.Offered():
		result.Advice = "This phase has more load or more faults than the baseline, which alone may keep it down. If not: " + result.Advice
	case t.OKIn(t.From(c.within)) == 1 && slices.ContainsFunc(s.run.Signals, func(sent history.Signal) bool {
		return sent.Phase > c.baseline && sent.Phase <= s.index && sent.Exited > 0
	}):
		result.Advice = "A restart leaves it cold, with its caches empty, which alone may make it slow. If not: " + result.Advice
	case result.Advice == keptDown && t.Sent.Net.Percentile(90) < t.QuickAnswer() && 2*t.Shed.Count > t.Sent.Count:
		result.Advice = "It turns requests away at once. Look for a breaker that stays open, and for slots that errors did not give back or that stuck calls still hold."
	}
	if result.Verdict == Pass && !c.triggered(s) {
		return inconclusive("nothing had put the service down: %s", result.Message).
			advise("Nothing was tested. Put a phase between the baseline and this one that overloads it, or that has a fault.").with(result.Evidence)
	}
	if q := s.queue(); result.Verdict == Pass && q.FallsBehind() {
		return inconclusive("%s; but it held %s requests and rising", result.Message, q.rise()).advise("It seems to have less capacity than this load needs. Make the phase longer.").with(result.Evidence)
	}
	warm, _ := base.Load().Part(2, 3).Latency(base.Served)
	if now, _ := s.stretch().From(c.within).Latency(s.stretch().Served); result.Verdict == Pass && warm.Count() >= 2*queueing.Few && now.Percentile(50) > queueing.Slower(warm.Percentile(90)) {
		return inconclusive("%s; but by its end the baseline took only %s", result.Message, units.Duration(warm.Percentile(50))).
			advise("It was still warming up. Put another calm phase before it.").with(result.Evidence)
	}
	if rest := s.rested() - base.Served.Net.Max(); result.Verdict == Pass && rest > 0 && (rest > c.within || recovers{c.within - rest, c.baseline}.everyRequest(s).Verdict != Pass) {
		return inconclusive("%s; but it had %s with no new requests before that, while phase %q drained", result.Message, units.Duration(rest), s.at(s.index-1).phase().Name).
			advise("That hides its backlog. Leave out drain: true on that phase.").with(result.Evidence)
	}
	if result.Verdict == Pass {
		result.Message += "; that holds at this load, and ok.rate >= 0.9x capacity under overload would show that its capacity is back"
	}
	return result
}

// rested is for how long the phase before was left to work off an overload.
func (s scope) rested() time.Duration {
	q := s.at(s.index - 1).queue()
	if !q.Drain || !q.Burst && !q.Saturated() {
		return 0
	}
	return q.End - q.Start - q.Duration
}

// everyRequest reads each alone too: one with a small share can stay down within the allowance of the whole.
// In another mix than the baseline's, the whole says nothing.
func (c recovers) everyRequest(s scope) Result {
	sameMix := slices.Equal(s.stretch().MixAgainst(s.at(c.baseline).phase()), queueing.Series{1})
	var parts []Result
	var down []string
	if sameMix {
		parts = append(parts, c.compare(s).judge(c.within))
	}
	for _, name := range s.stretch().Mixed() {
		one := s.only(name)
		if one.at(c.baseline).tally(history.OK).Count == 0 {
			continue
		}
		r := c.compare(one)
		w := r.from(c.within)
		switch state := r.state(w); {
		case sameMix && parts[0].Verdict == Fail && state != Pass:
			down = append(down, name)
		case state == Fail:
			return fail("request %s was still down from %s on: %s", name, units.Duration(c.within), r.describe(w)).advise(keptDown)
		case sameMix && parts[0].Verdict == Pass && w.Due(r.ok) == 0 && w.Due(r.Sent) >= queueing.Few:
			parts = append(parts, inconclusive("no %s request was answered from %s on", name, units.Duration(c.within)).advise("If its callers all left, let some stay. Otherwise judge it alone, with request: %s.", name))
		case !sameMix && r.Sent.Count == 0:
			parts = append(parts, inconclusive("request %s was not sent in this phase", name).advise("Send it, or name the request to judge."))
		case !sameMix:
			alone := r.judge(c.within)
			alone.Message = name + ": " + alone.Message
			parts = append(parts, alone)
		}
	}
	if len(down) > 0 && len(down) < len(s.stretch().Mixed()) {
		parts[0].Message += "; the harm was to " + strings.Join(down, ", ")
	}
	return all(parts...)
}

// triggered reports that there was something to recover from: a fault, a signal, or harm that showed. In an overload, less of it will do.
func (c recovers) triggered(s scope) bool {
	for i := c.baseline + 1; i <= s.index; i++ {
		r := c.compare(s.at(i))
		worst := Worst(append(r.states(r.Load()), r.state(r.Load()))...)
		if len(r.Faults)+len(s.at(i).signals()) > 0 || worst == Fail || worst != Pass && (r.Burst || s.at(i).queue().Saturated()) {
			return true
		}
	}
	return false
}

// recovery compares stretches of a phase with a baseline.
type recovery struct {
	queueing.Stretch
	ok, baseOK *history.Tally
	baseShare  float64
	baseSlow   float64       // the share of stragglers
	p90, p99   time.Duration // of the baseline, once it had warmed up
}

func (c recovers) compare(s scope) recovery {
	base := s.at(c.baseline).stretch()
	r := recovery{Stretch: s.stretch(), ok: s.stretch().Of(history.OK), baseOK: base.Of(history.OK), baseSlow: queueing.ServiceTimeOf(base).Stragglers.Share}
	own, _ := base.Undisturbed()
	r.baseShare, r.p90, r.p99 = base.OKIn(own), r.baseOK.Net.Percentile(90), r.baseOK.Net.Percentile(99)
	for _, w := range []queueing.Window{own, {From: own.To / 4, To: own.To}} {
		if usual, _ := w.Latency(r.baseOK); usual.Count() >= queueing.MinSamples {
			r.p90, r.p99 = min(r.p90, usual.Max()), min(r.p99, usual.Max())
		}
	}
	return r
}

// from is the load from that far in, less the last requests if the next phase spoilt them and enough are left.
func (r recovery) from(within time.Duration) queueing.Window {
	w := r.From(within)
	if own, spoilt := r.Undisturbed(); spoilt && own.To > w.From && r.awaited(queueing.Window{From: w.From, To: own.To}) >= queueing.MinSamples {
		w.To = own.To
	}
	return w
}

func (r recovery) awaited(w queueing.Window) float64 { return r.Awaited(w, r.baseOK.Net) }

// state is Pass for a stretch that is back at the baseline, and Fail for one that plainly is not.
func (r recovery) state(w queueing.Window) Verdict {
	n, ok := r.awaited(w), w.Due(r.ok)
	if n == 0 {
		return Inconclusive
	}
	latency, late := w.Latency(r.ok)
	chance := queueing.Likely * math.Sqrt(r.baseShare*(1-r.baseShare)/n)
	p50, p90 := r.baseOK.Net.Percentile(50), r.p90
	// Where requests are of two kinds, chance moves a median far. So more must be over a time than the baseline had.
	mostOver := func(d time.Duration) bool {
		return latency.Percentile(50) > d && queueing.MoreOver(latency, r.baseOK.Net, d)
	}
	slowest := min(max(queueing.Outliers, r.baseSlow+queueing.Sure*math.Sqrt(r.baseSlow/max(ok, 1))), 0.5) // a few answers can have more than their share of stragglers
	// One request is more than two points of a short stretch, and a baseline that lost none does not rule it out.
	allowed := max(queueing.BackShare+chance, 1/max(n, queueing.MinSamples)+rounding)
	switch {
	case ok/n >= r.baseShare-allowed && !mostOver((p50+queueing.Slower(p50))/2) && latency.Percentile(100-100*slowest) <= queueing.Slower(p90):
		return Pass
	case (ok+w.Disturbed(r.Sent)-w.Disturbed(r.ok))/r.Overdue(w, r.baseOK.Net) < r.baseShare-queueing.Outliers-2*chance,
		2*w.Disturbed(r.ok) < ok && mostOver(late+queueing.Slower(p50)):
		return Fail
	}
	return Inconclusive
}

func (r recovery) states(w queueing.Window) []Verdict {
	states := make([]Verdict, max(min(int(r.awaited(w)/(2*queueing.MinSamples)), w.Size(), queueing.LeastBuckets), 1))
	for i := range states {
		states[i] = r.state(w.Part(i, len(states)))
	}
	return states
}

const keptDown = "Something keeps it down after the trigger has gone: often a backlog that retries refill, or workers stuck in calls. Bound the queue and set timeouts."

func (r recovery) judge(within time.Duration) Result {
	w := r.from(within)
	if n := r.awaited(w); n < queueing.MinSamples {
		return tooFew(int64(n), "requests after "+units.Duration(within), queueing.MinSamples)
	}
	figures := evidence{"ok_share": w.Due(r.ok) / r.awaited(w), "baseline_ok_share": r.baseShare, "baseline_p50_ms": units.Milliseconds(r.baseOK.Net.Percentile(50))}
	if latency, _ := w.Latency(r.ok); latency.Count() > 0 {
		figures["p50_ms"] = units.Milliseconds(latency.Percentile(50))
	}
	states := r.states(w)
	parts, first := len(states), w.Part(0, len(states))
	// The end of a backlog can be too few requests to move the figures of a whole stretch.
	deadline := queueing.Window{From: w.From, To: w.From + 1}
	for r.awaited(deadline) < queueing.Few {
		deadline.To++
	}
	if states[0] == Pass && r.state(deadline) == Fail {
		states[0], first = Inconclusive, deadline
	}
	down := len(slices.DeleteFunc(slices.Clone(states), func(v Verdict) bool { return v != Fail }))
	// A pause that happens to fall on the deadline has a good stretch before it; a slow recovery has none.
	before := r.states(queueing.Window{To: w.From})
	neverBack := states[0] == Fail && !slices.Contains(before, Pass) && r.state(queueing.Window{From: max(w.From-queueing.LeastBuckets, 0), To: w.From}) == Fail
	at := func(part int) string { return units.Duration(r.Length(queueing.Window{To: w.Part(part, parts).From})) }
	// A few that stay slow or broken move no median, but they do so in every stretch, which no pause does.
	var harmed, hung queueing.Series
	for i := range parts {
		latency, late := w.Part(i, parts).Latency(r.ok)
		good := latency.Count() - latency.Over(late+queueing.Slower(r.p99))
		harmed = append(harmed, r.baseShare-queueing.Ratio(float64(good), r.awaited(w.Part(i, parts))))
		hung = append(hung, w.Part(i, parts).Due(r.Timeouts))
	}
	fewDown := parts >= queueing.Few && harmed.Quantile(1-queueing.LastingShare) > 0 && harmed.Mean() > 2*queueing.BackShare || hung.Over(0) >= queueing.Few
	switch {
	case down == 0 && fewDown && r.baseShare == 1:
		return inconclusive("from %s on, %s, but %s of requests were slow or not ok all through", units.Duration(within), r.describe(w), units.Share(harmed.Mean())).
			advise("Part of the service may have stayed down, such as one connection or shard. If the machine was busy, run again.").with(figures)
	case Worst(states...) == Pass && r.state(w) == Pass:
		return pass("from %s on, %s", units.Duration(within), r.describe(w)).with(figures)
	case neverBack && states[parts-1] == Pass:
		return fail("back only after about %s; at %s, %s", at(slices.Index(states, Pass)), units.Duration(within), r.describe(first)).
			advise("If requests were slow, it had a backlog to work off: shorten its queue, or drop requests whose callers have gone. If they failed, a breaker or a pool was slow to try again.").with(figures)
	case neverBack || 2*down > parts && parts > 1:
		return fail("still down from %s on: %s", units.Duration(within), r.describe(w)).advise(keptDown).with(figures)
	}
	doubtful := slices.IndexFunc(states, func(v Verdict) bool { return v != Pass })
	if doubtful < 0 {
		doubtful, first = 0, w // it shows only over all of them
	} else if doubtful > 0 {
		first = w.Part(doubtful, parts)
	}
	return inconclusive("at %s, %s: neither back nor plainly down", at(doubtful), r.describe(first)).
		advise("A pause of the service or of the machine does that. So does a baseline too short to show what is usual, or one at a lower rate. Run again.").with(figures)
}

func (r recovery) describe(w queueing.Window) string {
	text := units.Share(queueing.Ratio(w.Due(r.ok), r.awaited(w))) + " ok"
	if latency, _ := w.Latency(r.ok); latency.Count() > 0 {
		text += " with p50 " + units.Duration(latency.Percentile(50))
		if p90 := latency.Percentile(90); p90 > queueing.DownFactor*max(latency.Percentile(50), r.p90) {
			text += " but p90 " + units.Duration(p90)
		}
	}
	return fmt.Sprintf("%s, against the baseline's %s and %s", text, units.Share(r.baseShare), units.Duration(r.baseOK.Net.Percentile(50)))
}
