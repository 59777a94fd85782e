package probe

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// The names of the steps, which are how the estimator knows them in a history.
const (
	stepFirst    = "first"    // one request, which pays for the connection
	stepIdle     = "idle"     // one request at a time
	stepClimb    = "climb"    // a short stretch at one rate
	stepOverload = "overload" // more than it can serve, until the answer is known
	stepRecovery = "recovery" // one request at a time, until one is quick
	stepCreep    = "creep"    // a little faster each time, until one is rejected
	stepFew      = "few"      // from rest, fewer at once than it holds
	stepMany     = "many"     // from rest, more at once than it holds
)

const (
	sustainedShare = 0.03
	ownLag         = 20 * time.Millisecond // a median lag past this is not noise: we cannot send that fast
	longStall      = 10 * time.Millisecond
)

// Causes, as package attack records them.
const (
	causeConnect     = "connect"
	causeInterrupt   = "interrupt"
	causeStall       = "stall"
	causeMaxInFlight = "max_in_flight"
	causeDescriptors = "descriptors"
)

var (
	errorOutcomes = []history.Outcome{history.Failed, history.Refused, history.Reset}
	okOutcomes    = []history.Outcome{history.OK, history.Degraded}
)

// step is a phase of a probe, summed by what its requests came to. It is cheap
// enough to take while the step is still sending.
type step struct {
	*history.Phase
	run *history.Run

	ok, rejected, errors, timeouts, unsent timeline
	sent                                   timeline // only Count
}

// timeline is the buckets of some outcomes, without their histograms.
type timeline []history.Bucket

// window is the buckets from one index up to another.
type window struct{ from, to int }

func newStep(run *history.Run, p *history.Phase) step {
	sum := func(outcomes ...history.Outcome) timeline {
		line := make(timeline, p.Buckets())
		for _, t := range p.Tallies {
			if !slices.Contains(outcomes, t.Outcome) {
				continue
			}
			for i, b := range t.Buckets[:min(len(t.Buckets), len(line))] {
				line[i].Count += b.Count
				line[i].Done += b.Done
				line[i].Met += b.Met
				line[i].InFlight += b.InFlight
			}
		}
		return line
	}
	return step{
		Phase: p, run: run,
		ok: sum(okOutcomes...), rejected: sum(history.Rejected), errors: sum(errorOutcomes...),
		timeouts: sum(history.Timeout), unsent: sum(history.Unsent), sent: sum(history.Outcomes()...),
	}
}

// steps lists the steps of those names, in the order that they ran.
func steps(run *history.Run, names ...string) []step {
	var found []step
	for _, p := range run.Phases {
		if p.Began() && slices.Contains(names, p.Name) {
			found = append(found, newStep(run, p))
		}
	}
	return found
}

func (t timeline) due(w window) (n float64) {
	for _, b := range t[w.from:w.to] {
		n += float64(b.Count)
	}
	return n
}

func (t timeline) done(w window) (n float64) {
	for _, b := range t[w.from:w.to] {
		n += float64(b.Done)
	}
	return n
}

// met adds up the requests that each found in flight.
func (t timeline) met(w window) (n float64) {
	for _, b := range t[w.from:w.to] {
		n += float64(b.Met)
	}
	return n
}

func (t timeline) total() float64 { return t.due(window{0, len(t)}) }

func (w window) size() int { return w.to - w.from }

// sending is the whole buckets in which requests fell due.
func (s step) sending() window { return window{0, min(int(s.Duration/s.Width), len(s.ok))} }

// last is the end of the sending, about d long.
func (s step) last(d time.Duration) window {
	w := s.sending()
	w.from = max(w.to-s.bucketsIn(d), 0)
	return w
}

func (s step) bucketsIn(d time.Duration) int { return max(int((d+s.Width/2)/s.Width), 1) }

func (s step) seconds(w window) float64 { return float64(w.size()) * s.Width.Seconds() }

func (s step) offered() float64 { return ratio(s.sent.total(), s.Duration.Seconds()) }

// net is the latency of those outcomes, less our own lateness.
func (s step) net(outcomes ...history.Outcome) (h history.Histogram) {
	for _, t := range s.Tallies {
		if slices.Contains(outcomes, t.Outcome) {
			h.Merge(t.Net)
		}
	}
	return h
}

// latency is from when they were due. Net takes out a stall even if the service
// worked on through it, so the truth lies between the two.
func (s step) latency(outcomes ...history.Outcome) (h history.Histogram) {
	for _, t := range s.Tallies {
		if slices.Contains(outcomes, t.Outcome) {
			h.Merge(t.Latency)
		}
	}
	return h
}

// percentile is our best guess at what the service took.
func (s step) percentile(p float64, outcomes ...history.Outcome) time.Duration {
	return between(s.net(outcomes...).Percentile(p), s.latency(outcomes...).Percentile(p), s.stalledInAll())
}

// between gives net back the share of the time that we were stalled and the service worked on.
func between(net, latency time.Duration, stalled float64) time.Duration {
	return min(latency, duration(net.Seconds()/max(1-stalled, 0.25)))
}

// disturbed is the share of its requests that went out late, or in the wake of a stall.
func (s step) disturbed() float64 {
	var n int64
	for _, t := range s.Tallies {
		n += t.Disturbed
	}
	return ratio(float64(n), s.sent.total())
}

// cause is the commonest cause among those outcomes, such as "503".
func (s step) cause(outcomes ...history.Outcome) string {
	counts, commonest := map[string]int64{}, ""
	for _, t := range s.Tallies {
		if !slices.Contains(outcomes, t.Outcome) || t.Count == 0 {
			continue
		}
		if len(t.Causes) == 0 {
			counts[string(t.Outcome)] += t.Count
		}
		for cause, n := range t.Causes {
			counts[cause] += n
		}
	}
	for cause, n := range counts {
		if n > counts[commonest] || n == counts[commonest] && cause < commonest {
			commonest = cause
		}
	}
	return commonest
}

// count is how many of an outcome had that cause.
func (s step) count(outcome history.Outcome, cause string) float64 {
	return float64(s.Tally("", outcome).Causes[cause])
}

// sustained reports whether an outcome kept coming through the window. A pause
// of the service, or of ours, leaves its mark in a few buckets only.
func (s step) sustained(t timeline, w window) bool {
	var marked float64
	for _, b := range t[w.from:w.to] {
		if b.Done > 0 {
			marked++
		}
	}
	n := t.done(w)
	return n >= 3 && n >= sustainedShare*s.sent.due(w) && marked >= min(0.4*float64(w.size()), n/2)
}

// stalled is the share of the window for which our own process stood still.
func (s step) stalled(w window) float64 {
	from, to := s.Start+time.Duration(w.from)*s.Width, s.Start+time.Duration(w.to)*s.Width
	return ratio(float64(s.stalledBetween(from, to, longStall)), float64(to-from))
}

// stalledInAll is that share of the whole step, with the shortest stalls too.
func (s step) stalledInAll() float64 {
	return ratio(float64(s.stalledBetween(s.Start, s.End, 0)), float64(s.End-s.Start))
}

// stalledBetween adds up the stalls of at least that length between two moments.
func (s step) stalledBetween(from, to, least time.Duration) (sum time.Duration) {
	for _, stall := range s.run.Stalls {
		if stall.To-stall.From >= least {
			sum += max(min(stall.To, to)-max(stall.From, from), 0)
		}
	}
	return sum
}

// lagging reports whether we could not send as fast as the step asked.
func (s step) lagging() bool { return s.Lag.Percentile(50) > ownLag }

// starved reports whether our side ran out of something. A stall passes, and an
// interrupt is also how the probe leaves a long backlog behind.
func (s step) starved() bool {
	var n int64
	for _, t := range s.Tallies {
		if t.Outcome == history.Unsent {
			n += t.Count - t.Causes[causeInterrupt] - t.Causes[causeStall]
		}
	}
	return n >= 3 && float64(n) > 0.01*s.sent.total()
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// quantile sorts its values. With none it gives 0.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	at := q * float64(len(values)-1)
	below := int(at)
	above := min(below+1, len(values)-1)
	return values[below] + (values[above]-values[below])*(at-float64(below))
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
