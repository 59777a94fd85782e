package assert

import (
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// immediate is a gap, or a difference between gaps, that scheduling alone makes.
const immediate = float64(queueing.Immediate)

// gaps is the attempts of one call of each retried request of one name, in nanoseconds.
type gaps struct {
	queueing.Stretch
	attempts  []queueing.Series
	wakeDelay float64
	heldUp    float64 // by the work of other requests
}

// judgeGaps takes each name and each call of it apart, or two fixed waits would pass for a spread.
func (s scope) judgeGaps(proxy string, traces []*history.Trace, judge func(gaps) Result) Result {
	type call struct {
		request string
		number  int
	}
	byCall, usual := map[call][]queueing.Series{}, s.usual(proxy)
	var calls []call
	var most int
	var closest queueing.Series
	faulted := func(t *history.Trace) bool { return t.Faulted > 0 }
	known := slices.ContainsFunc(traces, faulted) // an older history does not say
	for _, trace := range traces {
		if known && !faulted(trace) {
			continue
		}
		for i, at := range usual.Attempts(trace) {
			key := call{trace.Request, i}
			if byCall[key] = append(byCall[key], at); len(byCall[key]) == queueing.MinSamples {
				calls = append(calls, key)
			}
			most, closest = max(most, len(byCall[key])), append(closest, at.Steps().Quantile(0))
		}
	}
	switch {
	case s.sharesIDs():
		return ourRetries()
	case most < queueing.MinSamples:
		return tooFew(int64(most), "requests were retried", queueing.MinSamples).advise("Fail every call, as with status: 503, and make the phase longer. If a breaker opens first, raise its threshold for this run.")
	case usual.Together && closest.Quantile(queueing.Outliers) < immediate:
		return inconclusive("a request makes several calls to one path of %s at once, so its retries cannot be told from those", proxy).advise("Send a request that makes a single call.")
	}
	slices.SortStableFunc(calls, func(a, b call) int { return strings.Compare(a.request, b.request) })
	var parts []Result
	seen := s.calls(proxy)
	wakeDelay, heldUp := seen.WakeDelay(), seen.HeldUp()
	for _, key := range calls {
		g := gaps{s.stretch(), byCall[key], float64(wakeDelay), float64(heldUp)}
		result := g.throughout(judge)
		if first, _ := g.nth(0); result.Verdict != Pass && first.Median() < queueing.Few*g.heldUp {
			result = inconclusive("%s; but its retries went out with the first calls of other requests", result.Message).with(result.Evidence).
				advise("It works for %s before each of those, which may hold up its timers. Lower the rate, and set arrivals: poisson.", units.Duration(heldUp))
		}
		if calls[0].request != calls[len(calls)-1].request && key.request != "" {
			result.Message = key.request + ": " + result.Message
		}
		// One call speaks for those of its request that fared as well.
		if key.number == 0 || result.Verdict != Pass {
			parts = append(parts, result)
		}
	}
	if result := all(parts...); result.Verdict != Pass || seen.Untraced()-seen.OwnCalls(usual) <= queueing.Outliers*float64(seen.Calls) {
		return result
	}
	return s.withoutID(proxy)
}

// nth is the gap after that attempt, counted from 0, of each request that has one, and when it ended.
func (g gaps) nth(i int) (gap, to queueing.Series) {
	for _, at := range g.attempts {
		if i+1 < len(at) {
			gap, to = append(gap, at[i+1]-at[i]), append(to, at[i+1])
		}
	}
	return gap, to
}

// last is the latest gap that enough requests had, with those of them that had the time for any length of it.
func (g gaps) last() (int, gaps) {
	last := 0
	for next, _ := g.nth(1); len(next) >= max(min(queueing.MinSamples, len(g.attempts)), len(g.attempts)/2); next, _ = g.nth(last + 1) {
		last++
	}
	return last, g.of(slices.DeleteFunc(slices.Clone(g.attempts), func(at queueing.Series) bool { return len(at) < last+2 }))
}

func (g gaps) grow() Result {
	last, g := g.last()
	first, retried := g.nth(0)
	latest, _ := g.nth(last)
	ticks, _ := onOneTick(retried, first)
	if second, _ := g.nth(1); last > 1 && queueing.Few*first.Median() < second.Median() {
		first = second // one retry at once, and then a fixed wait, is no backoff
	}
	from, to, n := first.Median(), latest.Median(), float64(len(first))
	var grew float64
	for i := range first {
		if latest[i] > first[i] {
			grew++
		}
	}
	// With no backoff a later gap is the longer one half the time; doubling with full jitter makes it three quarters.
	sign := func(share float64) float64 { return (grew/n - share) * 2 * math.Sqrt(n) }
	figures := evidence{"first_gap_ms": from / 1e6, "last_gap_ms": to / 1e6}
	const backOff = "Wait before a retry, and about twice as long before each further one."
	dip, peak := from, 0.0
	for i := 1; i < last; i++ {
		between, _ := g.nth(i)
		dip, peak = min(dip, between.Quantile(1-queueing.Outliers)), max(peak, between.Quantile(queueing.Outliers))
	}
	// Among many gaps, a pause is likely to lengthen one.
	grown := to-from > max(immediate, float64(min(max(last, 2), queueing.Few))*queueing.Alike*from, g.wakeDelay, g.heldUp) && sign(0.5) > queueing.Sure
	switch {
	case dip < from/2-immediate:
		return fail("gaps fell from %s to %s", gap(from), gap(dip)).advise(backOff).with(figures)
	case to < immediate:
		return fail("retries came at once, %s apart", gap(to)).advise(backOff).with(figures)
	case last == 0:
		return inconclusive("most requests were retried once, after %s, and one gap cannot grow", gap(from)).advise("Fail every call, and allow three attempts. Or leave out backoff.").with(figures)
	case !grown && peak > 2*max(from, to):
		return inconclusive("gaps went from %s to over %s, and back to %s", gap(from), gap(peak), gap(to)).
			advise("Retries at two layers do that, and their attempts multiply. Retry at one layer only.").with(figures)
	case sign(0.75) < -queueing.Sure || to-from < max(immediate, queueing.Stray*from) && latest.IQR() < queueing.Alike*to:
		return fail("gaps did not grow: %s, then %s", gap(from), gap(to)).advise(backOff).with(figures)
	case ticks && first.IQR() > max(2*latest.IQR(), queueing.Alike*to):
		return inconclusive("first gaps were of many lengths and ended together, and the last were nearly all %s", gap(to)).
			advise("Retries that wait for the next tick of a timer do that, and never slow down. %s", backOff).with(figures)
	case grown:
		return pass("gaps grew from %s to %s", gap(from), gap(to)).with(figures)
	}
	return inconclusive("gaps went from %s to %s, which %s requests cannot tell from chance", gap(from), gap(to), whole(n)).advise("Make the phase longer, or double the wait each time if it does not.").with(figures)
}

func (g gaps) spread() Result {
	// The longest gap has the most jitter, and the least of it is the machine's.
	last, g := g.last()
	longest, retried := g.nth(last)
	// A few fixed waits are no spread, and nor is one random wait that all requests of a moment share.
	typical, spread := longest.Median(), min(scatter(longest), 2*longest.Steps().Median())
	figures := evidence{"gap_spread_ms": spread / 1e6}
	together, sure := onOneTick(retried, longest)
	together = together || g.inHerds(retried)
	const atRandom = "Callers that failed together will retry together. Draw each wait at random."
	for i := range last {
		// The first retries are the largest herd. One that comes at once is left to backoff.
		if early, _ := g.nth(i); early.Median() > float64(queueing.QuickAnswer) && scatter(early) < max(immediate, queueing.LeastJitter/2*early.Median(), g.wakeDelay) {
			typical, spread = early.Median(), scatter(early)
		}
	}
	switch noisy := g.Stalled(g.Load()) > queueing.Outliers; {
	case sure && spread > immediate:
		return fail("gaps of about %s differed, but the retries came together, on a shared tick", gap(typical)).advise(atRandom).with(figures)
	case spread > max(queueing.LeastJitter*typical, queueing.JitterOverNoise*max(immediate, g.wakeDelay), g.heldUp) && !together && (!noisy || spread > float64(g.LongestStall())):
		return pass("gaps of about %s were spread over %s", gap(typical), gap(spread)).with(figures)
	case spread < max(immediate, 2*queueing.Stray*typical) && spread < queueing.LeastJitter*typical || typical < immediate:
		return fail("gaps of %s were all alike, or in a few groups that were, to within %s", gap(typical), gap(spread)).advise(atRandom).with(figures)
	case spread <= queueing.LeastJitter*typical:
		return inconclusive("gaps of about %s were spread over only %s, and jitter takes %s of them", gap(typical), gap(spread), units.Share(queueing.LeastJitter)).
			advise("So little hardly breaks up a herd. Draw a share of each wait at random, not a fixed few milliseconds.").with(figures)
	}
	return inconclusive("gaps of about %s were spread over %s, which a busy machine can do as well as jitter", gap(typical), gap(spread)).
		advise("Use longer waits or more jitter, or run again on a quieter machine.").with(figures)
}

// scatter is the range of the middle half, for values that are spread evenly. It is taken from
// how far each is from its near neighbours, so the distance between tight groups does not count.
func scatter(values queueing.Series) float64 {
	values = slices.Sorted(slices.Values(values))
	near := max(len(values)/queueing.MinSamples, 2)
	var spans queueing.Series
	for i := near; i < len(values); i++ {
		spans = append(spans, values[i]-values[i-near])
	}
	return min(spans.Median()*float64(len(values))/float64(near)/2, values.IQR())
}

// onOneTick looks for a period on which all retries fall: waiting for a shared tick makes gaps of every length
// up to that period, and a herd all the same. It is Rayleigh's test, tried at each period near the range of the gaps.
// A pause can shift the tick, and then it is not sure; but each retry still falls in step with the one before.
func onOneTick(times, gaps queueing.Series) (together, sure bool) {
	times = times[:min(len(times), p99Samples)]
	// Gaps fill a period evenly, so their middle half spans half of it. A pause lengthens a few far more.
	period := max(min(gaps.Quantile(1-queueing.SustainedShare)-gaps.Quantile(queueing.SustainedShare), 2*(1+queueing.Unlike)*gaps.IQR()), immediate)
	span := slices.Max(times) - slices.Min(times)
	var best, inStep, tried float64
	for turns := 0.5 / period; turns < 1.5/period; turns += max(0.1/span, 1e-5/period) {
		var sum, steps, before complex128
		for _, t := range times {
			at := cmplx.Rect(1, 2*math.Pi*turns*(t-times[0]))
			sum, steps, before = sum+at, steps+at*cmplx.Conj(before), at
		}
		best, inStep, tried = max(best, cmplx.Abs(sum)), max(inStep, real(steps)), tried+1
	}
	n := float64(len(times))
	return inStep/(n-1) > queueing.InStep*queueing.InStep, best/n > queueing.InStep && best*best/n > math.Log(tried)+queueing.Sure*queueing.Sure/2
}

// inHerds reports that retries came right after one another far more often than their rate explains.
func (g gaps) inHerds(times queueing.Series) bool {
	var first queueing.Series
	for _, at := range g.attempts {
		first = append(first, at[0])
	}
	steps := queueing.Series(slices.Sorted(slices.Values(times))).Steps()
	n := float64(len(steps))
	atOnce, byChance := n-float64(steps.Over(immediate)), n*(1-math.Exp(-immediate/first.Steps().Median()))
	return atOnce > max(queueing.OverloadShare*n, 2*byChance+queueing.Sure*math.Sqrt(byChance))
}

func gap(nanoseconds float64) string { return units.Duration(time.Duration(nanoseconds)) }
