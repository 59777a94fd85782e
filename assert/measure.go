package assert

import (
	"math"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// measure is a metric's value with its doubt. A threshold passes if it holds all
// through sure, and fails if it holds nowhere in possible.
type measure struct {
	value          float64
	sure, possible interval
	doubt          Result  // what widens them
	pressing       bool    // the doubt is about missing evidence, not about our own lateness
	absent         *Result // why there is no value at all
}

type interval struct{ low, high float64 }

var anything = interval{math.Inf(-1), math.Inf(1)}

func exactly(value float64) measure {
	return measure{value: value, sure: interval{value, value}, possible: interval{value, value}}
}

func absent(why Result) measure { return measure{absent: &why} }

func (m measure) scaled(by float64) measure {
	m.value *= by
	m.sure = interval{m.sure.low * by, m.sure.high * by}
	m.possible = interval{m.possible.low * by, m.possible.high * by}
	return m
}

// unboundedAbove marks a value that may in truth be any larger.
func (m measure) unboundedAbove(why Result) measure {
	m.sure.high, m.possible.high, m.doubt, m.pressing = math.Inf(1), math.Inf(1), why, true
	return m
}

// requests is the attempts that a metric is about.
type requests struct {
	scope
	outcome history.Outcome
	of      *history.Tally

	wait      string // that the tally holds in place of latencies, if any
	eventless int64  // replies that ended before any event
}

func (s scope) requests(outcome history.Outcome) requests {
	switch outcome {
	case anyOutcome:
		return requests{scope: s, outcome: outcome, of: s.tally()}
	case retried:
		return requests{scope: s, outcome: outcome, of: s.retried()}
	}
	return requests{scope: s, outcome: outcome, of: s.tally(outcome)}
}

func (r requests) count() measure {
	everything := r.tally()
	if everything.Count == 0 && r.phase().Scheduled() > 0 {
		return absent(inconclusive("no %s request fell due in the phase", r.request).advise("Raise its weight, or make the phase longer."))
	}
	m := exactly(float64(r.of.Count))
	if r.outcome == anyOutcome || r.outcome == history.Unsent {
		return m
	}
	// Requests that we sent late, or not at all, might have ended otherwise.
	unsent := r.tally(history.Unsent).Count
	// A timeout is our doing only if answers took nearly as long, so that a bunch could make up the rest.
	if _, delay := r.bunching(); r.outcome != history.Timeout || r.tally(history.OK, history.Degraded).Net.Max()+delay >= r.run.TimeoutOf(r.request) {
		m.possible.low -= float64(r.of.Disturbed)
	}
	m.possible.high += float64(max(everything.Disturbed-r.of.Disturbed, 0) + unsent)
	if punctual := float64(everything.Count - everything.Disturbed - unsent); r.outcome == history.OK && punctual >= queueing.MinSamples {
		// Sent on time, the late ones would have fared as the punctual ones did, and a full service turns most of those away.
		ok := float64(r.of.Count - r.of.Disturbed)
		atBest := (ok + 1 + queueing.Likely*math.Sqrt(ok+1)) / punctual * float64(everything.Count)
		m.possible.high = min(m.possible.high, max(atBest, m.value))
	}
	if r.outcome != history.OK && (r.of.Count < everything.Count || r.of.Disturbed == r.of.Count || r.outcome == retried) {
		// Our bunching can bring such an outcome about, though not for every request, so it is sure only as far as it befell the punctual ones.
		m.sure.low = m.possible.low
		if punctual := everything.Count - everything.Disturbed; punctual >= queueing.MinSamples && r.outcome != retried {
			m.sure.low = min(m.value, m.possible.low*float64(everything.Count)/float64(punctual))
		}
	}
	m.doubt = inconclusive("we sent %s requests late and %s not at all", units.Count(everything.Disturbed), units.Count(unsent)).advise(ourLateness)
	return r.lessOverdue(m, r.scope)
}

// lessOverdue doubts a phase's answers that came after the timeout. Our stalls do not count
// toward that, though the service may have worked on through them.
func (r requests) lessOverdue(m measure, of scope) measure {
	if overdue := of.tally(history.OK).Latency.Over(r.run.TimeoutOf(r.request)); overdue > 0 && r.run.Stalled > 0 && of.retried().Count == 0 && r.outcome != anyOutcome {
		switch m.doubt.Message += ", and " + units.Plural(overdue, "answer") + " were in time only because we stood still"; r.outcome {
		case history.OK:
			m.sure.low -= float64(overdue)
		case history.Timeout:
			m.sure.high += float64(overdue)
		}
	}
	return m
}

func (r requests) share() measure {
	of := r.tally().Count
	if of == 0 {
		return absent(tooFew(0, "requests", 1))
	}
	return r.count().scaled(1 / float64(of))
}

func (r requests) rate() measure {
	if p := r.phase(); p.Duration == 0 && (!p.Burst || !p.Drain) {
		return absent(inconclusive("phase %q has no duration, so it has no rate", p.Name).advise("Give it one, or judge a count."))
	}
	m := r.count()
	if m.absent != nil || r.outcome == history.Unsent {
		return m.scaled(1 / max(r.phase().Duration, r.phase().Width).Seconds())
	}
	w := r.stretch().Load()
	if r.phase().Burst {
		w.To = r.phase().Buckets()
	}
	shift := w.Done(r.of) - m.value
	m.value += shift
	m.sure = interval{m.sure.low + shift, m.sure.high + shift}
	m.possible = interval{m.possible.low + shift, m.possible.high + shift}
	if r.index > 0 && !r.at(r.index-1).phase().Drain { // its answers end in this phase too
		m = r.lessOverdue(m, r.at(r.index-1))
	}
	return m.scaled(1 / min(r.stretch().Length(w), r.phase().End-r.phase().Start).Seconds())
}

// bunching is how late we were, and the most that this can have delayed others: the work
// that was held back, at the pace that the service answers.
func (r requests) bunching() (late, delay time.Duration) {
	late = max(r.stretch().LongestStall(), r.phase().Lag.Max())
	load := max(queueing.Ratio(r.phase().Scheduled(), r.phase().Tally("", history.OK, history.Degraded).Count), 1)
	return late, queueing.Seconds(history.WakeFactor * load * late.Seconds())
}

// latency is a figure that counts from the due time, with the same figure less our lateness.
func (r requests) latency(due, net, least time.Duration, timeoutsAllowed int64) measure {
	late, delay := r.bunching()
	least = max(least, net-delay)
	m := measure{
		value: float64(due), sure: interval{float64(net), float64(due)}, possible: interval{float64(least), float64(due)},
		doubt: inconclusive("it may be as low as %s without our own lateness of up to %s, which bunches requests", units.Duration(least), units.Duration(late)).advise(ourLateness),
	}
	if left := r.phase().Unended(r.request).Count; r.outcome == anyOutcome && left > timeoutsAllowed {
		return m.unboundedAbove(r.unended(units.Count(left)))
	}
	if r.eventless > timeoutsAllowed {
		return m.unboundedAbove(inconclusive("%s replies ended with no event", units.Count(r.eventless)).
			advise("Tell those apart with expect or rejected."))
	}
	return m
}

// unended is the doubt about so many requests that we hung up on.
func (r requests) unended(many string) Result {
	if r.tally(history.Abandoned).Count > 0 {
		return inconclusive("we hung up on %s requests, which might have taken any time", many).advise("Under abandon, judge the latency of ok in place of all.")
	}
	return inconclusive("%s requests timed out, and might have taken any time", many).advise("Raise the timeout above the threshold.")
}

func (r requests) tooFew(needed int64) Result {
	what := string(r.outcome) + " requests"
	if r.outcome == anyOutcome {
		what = "requests"
	}
	if r.wait != "" {
		what = strings.ReplaceAll(r.wait, "_", " ") + "s in " + what
	}
	if r.of.Latency.Count() == 0 {
		return inconclusive("there were no %s to measure", what).advise("Check their count or share as well, and send a load that brings them about.")
	}
	return tooFew(r.of.Latency.Count(), what, needed)
}

func (r requests) mean() measure {
	n := r.of.Latency.Count()
	if n < queueing.MinSamples {
		return absent(r.tooFew(queueing.MinSamples))
	}
	// The disturbed requests may account for the slowest end of the rest.
	net := r.of.Net.Mean()
	least := net - time.Duration(queueing.Ratio(r.of.Disturbed, n)*float64(r.of.Net.Max()-r.of.Net.Percentile(0)))
	return r.latency(r.of.Latency.Mean(), net, max(least, r.of.Net.Percentile(0)), 0)
}

// samplesFor is the fewest that have that percentile.
func samplesFor(p float64) int64 {
	if p == 100 {
		return 1
	}
	return max(queueing.MinSamples, int64(math.Round(100/(100-p))))
}

func (r requests) percentile(p float64) measure {
	n, needed := r.of.Latency.Count(), samplesFor(p)
	if n < min(needed, queueing.MinSamples) {
		return absent(r.tooFew(needed))
	}
	// The slowest may be the disturbed ones, and with too few samples the slowest one may be the only one.
	over := int64(float64(max(n, needed))*(100-p)/100 + 1e-6)
	least := r.of.Net.Percentile(100 * queueing.Ratio(max(n-over-r.of.Disturbed, 0), n))
	m := r.latency(r.of.Latency.Percentile(p), r.of.Net.Percentile(p), least, over)
	if n < needed {
		m = m.unboundedAbove(r.tooFew(needed))
		m.sure = anything
	}
	return m
}

func (s scope) callsTo(proxy string) measure {
	calls := s.only("").calls(proxy)
	m := s.atEdges(exactly(float64(calls.Calls)), "calls")
	if own := calls.OfItsOwn(); own > 0 && (own < m.possible.low || own > m.possible.high) {
		m.sure = interval{min(m.value, own), max(m.value, own)}
		m.possible = interval{min(m.possible.low, own), max(m.possible.high, own)}
	}
	return m
}

func (s scope) concurrentAt(proxy string) measure {
	t := s.calls(proxy)
	m := exactly(float64(t.Peak()))
	m.possible.low = max(float64(t.Lasting), math.Ceil(m.value/2))
	m.doubt = inconclusive("only for a moment").advise("A call that was given up may have overlapped the next. Add latency at the proxy, so that a real excess lasts.")
	return m
}

// bytesAt is what a proxy read from its callers.
func (s scope) bytesAt(proxy string) measure {
	m := s.atEdges(exactly(float64(s.calls(proxy).Bytes)), "bytes")
	if s.under(proxy, "reset") && !s.proxy(proxy).HTTP {
		return m.unboundedAbove(inconclusive("a connection that is reset may have sent more").advise("Judge proxy.%s.calls instead.", proxy))
	}
	return m
}

// spacingAt is the mean time from one of a phase's first calls to the next. With a lone request, that is its wait between attempts.
func (s scope) spacingAt(proxy string) measure {
	at := s.calls(proxy).Earliest
	if len(at) < 2 {
		return absent(tooFew(int64(len(at)), "calls to "+proxy, 2))
	}
	first, last, gaps := at[0], at[len(at)-1], float64(len(at)-1)
	stalled := s.stretch().StalledBetween(first, last)
	// A caller cannot try again until we have answered, so a pause of ours only lengthens a gap.
	m := exactly(float64(last-first) / gaps)
	m.sure.low = float64(last-first-stalled) / gaps
	m.possible.low = m.sure.low
	m.doubt = inconclusive("our own process was paused for %s of that time", units.Share(queueing.Ratio(stalled, last-first))).advise(ourLateness)
	return m
}

// atEdges widens a count that was taken by the clock, while requests belong to the phase in which they were due.
func (s scope) atEdges(m measure, what string) measure {
	if s.phase().Drain && (s.index == 0 || s.run.Phases[s.index-1].Drain) || m.value == 0 {
		return m
	}
	slack := 1 + math.Abs(m.value)*min(2/float64(s.stretch().Load().Size()), queueing.Outliers)
	m.possible = interval{m.value - slack, m.value + slack}
	m.doubt = inconclusive("some %s near the edges of the phase belong to its neighbours", what).advise("Set drain: true on this phase and the one before.")
	return m
}
