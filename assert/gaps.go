package assert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// A shard that begins later than a bucket no longer lines up with the others.
const maxShardLate = 100 * time.Millisecond

// judgeRun gives the results that no check asks for.
func judgeRun(run *history.Run) []Result {
	var results []Result
	for _, exit := range run.Exits {
		results = append(results, called("service", fail("%s exited %s into the run: %s", exit.Service, units.Duration(exit.At), exit.Status).
			advise("A service must outlive its overload. Look at its last output, and at its memory.")))
	}
	results = append(results, runGaps(run)...)
	if !run.Interrupted && !slices.ContainsFunc(run.Phases, func(p *history.Phase) bool { return len(p.Tallies)+len(p.Traffic)+len(p.Gauges)+len(p.Memory) > 0 }) {
		results = append(results, called("run", inconclusive("the run is empty: nothing was sent, and nothing was read").advise("Give it a phase with some load.")))
	}
	if run.Interrupted {
		results = append(results, called("interrupted", inconclusive("the run was interrupted").advise("Let it run to its end for a verdict.")))
	}
	return results
}

func called(name string, r Result) Result {
	r.Check, r.Text = name, name
	return r
}

// runGaps are the reasons to trust no check of a run.
func runGaps(run *history.Run) []Result {
	var gaps []Result
	for _, doubt := range run.Doubts {
		gaps = append(gaps, called("run", inconclusive("%s", doubt).advise("Mend that, and run the plan again.")))
	}
	if run.Shards == nil {
		return gaps
	}
	if missing := run.Shards.Missing(); len(missing) > 0 {
		gaps = append(gaps, called("shards", inconclusive("%d of %d shards missing, the first being %d/%d", len(missing), run.Shards.Of, missing[0], run.Shards.Of).
			advise("Give the history of every shard to overload report, all with the same --start-at.")))
	}
	if run.Shards.Late > maxShardLate {
		gaps = append(gaps, called("shards", inconclusive("a shard began %s late", units.Duration(run.Shards.Late)).
			advise("Set --start-at far enough ahead for every shard to be ready.")))
	}
	return gaps
}

// gap is the reason that the phase is no evidence for any check, if there is one.
func (s scope) gap(aboutUnsent bool) *Result {
	p := s.phase()
	if gaps := runGaps(s.run); len(gaps) > 0 {
		return &gaps[0]
	}
	last := s.index == len(s.run.Phases)-1 || !s.run.Phases[s.index+1].Began()
	switch {
	case !p.Began():
		return new(inconclusive("the run ended before phase %q", p.Name).advise("Let it run to its end for a verdict."))
	case p.End == p.Start && (!p.Burst || p.Scheduled() == 0) || p.End-p.Start < p.Duration-p.Width || s.run.Interrupted && last:
		return new(inconclusive("phase %q was cut short", p.Name).advise("Let it run to its end for a verdict."))
	}
	// Requests of every name count: together they were to be the load.
	unsent := p.Tally("", history.Unsent)
	if share := queueing.Ratio(unsent.Count, p.Scheduled()); share > queueing.Stray && !aboutUnsent {
		cause := queueing.Commonest(unsent)
		return new(inconclusive("%s of the load in phase %q was unsent (%s)", units.Share(share), p.Name, s.unsentCause(cause)).
			advise("%s", unsentAdvice(cause)).with(evidence{"unsent_share": share}))
	}
	return cmp.Or(s.unlevel(), s.unreached())
}

// unlevel is the gap left by a variant that did not start as the first did, as when a cache has outlived it.
func (s scope) unlevel() *Result {
	at := slices.IndexFunc(s.earlier, func(run *history.Run) bool { return run.Plan == s.run.Plan && run.Variant != "" })
	if at < 0 || s.run.Variant == "" || len(s.earlier[at].Phases) == 0 || len(s.run.Phases[0].Faults)+len(s.earlier[at].Phases[0].Faults) > 0 {
		return nil
	}
	for _, proxy := range s.run.Proxies {
		use := func(run *history.Run) float64 {
			t := cmp.Or(run.Phases[0].Traffic[proxy.Name], &history.Traffic{})
			if proxy.HTTP {
				return queueing.Ratio(t.Calls, run.Phases[0].Scheduled())
			}
			return queueing.Ratio(t.Bytes, run.Phases[0].Scheduled())
		}
		if first := use(s.earlier[at]); use(s.run) < first/2 && first*float64(s.run.Phases[0].Scheduled()) >= queueing.MinSamples {
			return new(inconclusive("in phase %q, %s got only %s of the traffic that it got in variant %s", s.run.Phases[0].Name, proxy.Name, units.Share(use(s.run)/first), s.earlier[at].Variant).
				advise("Something, such as a cache, has outlived that variant. Put ${random} in the request, or list the cache under services to have it restarted."))
		}
	}
	return nil
}

func (s scope) unsentCause(cause string) string {
	if cause == "max_in_flight" && s.run.MaxInFlight > 0 {
		return fmt.Sprintf("max_in_flight is %s", units.Count(int64(s.run.MaxInFlight)))
	}
	return cause
}

func unsentAdvice(cause string) string {
	const ours = "The limit was on our side, not the service's. "
	switch cause {
	case "max_in_flight":
		return ours + "Raise max_in_flight to rate × timeout, or lower either of those."
	case "descriptors":
		return ours + "Raise the limit on open files (ulimit -n), or lower the rate or the timeout."
	case "ports":
		return ours + "Keep connections alive, lower the rate or the timeout, or shard the load."
	case "interrupt":
		return "Let the run go to its end for a verdict."
	}
	return ours + "Run again on a quieter machine, lower the rate, or shard the load."
}

// unreached is the gap left by a fault that no traffic met, if there is one.
func (s scope) unreached() *Result {
	for _, f := range s.phase().Faults {
		t := cmp.Or(s.phase().Traffic[f.Proxy], &history.Traffic{})
		switch {
		case f.Share == 0:
		case t.TLS > 0 && t.Faulted == 0:
			return new(inconclusive("the service speaks TLS to proxy %s, which reads plain HTTP", f.Proxy).
				advise("Give the proxy tls: true and upstream_tls: true, and have the service trust ${ca_file}. Or use protocol: tcp."))
		case s.hidden(f.Proxy) != nil:
			if f.Proxy != history.Target && !s.usedBy(f.Proxy, s.index) {
				return new(inconclusive("proxy %s saw no traffic before its %s, which hides its callers", f.Proxy, f.Kind).
					advise("Put a calm phase first. If there is one, the service is wired past the proxy: point it at ${proxy.%s}.", f.Proxy))
			}
		case t.Calls == 0 && t.Faulted == 0 && (t.Bytes == 0 || s.proxy(f.Proxy).HTTP):
			return new(s.noTraffic(f.Proxy))
		case t.Faulted == 0 && (s.proxy(f.Proxy).HTTP || f.Share < 1), t.Met != nil && !slices.Contains(t.Met, f.Text):
			return new(inconclusive("no call to proxy %s met its fault (%s)", f.Proxy, f.Text).
				advise("Check the fault's path and share. On a tcp proxy, share applies to each connection."))
		}
	}
	return nil
}

// usedBy reports whether a proxy saw traffic up to and including a phase.
func (s scope) usedBy(proxy string, index int) bool {
	return slices.ContainsFunc(s.run.Phases[:index+1], func(p *history.Phase) bool {
		t := p.Traffic[proxy]
		return t != nil && (t.Calls > 0 || t.Bytes > 0)
	})
}

func (s scope) noTraffic(proxy string) Result {
	if s.usedBy(proxy, s.index) {
		found := inconclusive("proxy %s saw no traffic in phase %q", proxy, s.phase().Name)
		if cause := s.stretch().OtherCause(proxy); cause != "" {
			return found.advise("Requests may have got no further than %s. Give each a phase of its own.", cause)
		}
		return found.advise("A cache may have spared it, or an earlier fault may have left a breaker open or its workers stuck. Put a calm phase before this one, and send a request that calls it.")
	}
	return inconclusive("proxy %s saw no traffic", proxy).
		advise("The service seems to be wired past the proxy. Point it at ${proxy.%s}, and send a request that calls it.", proxy)
}

// unlessExplained withholds a verdict that something other than the fault on that proxy may have brought about.
func unlessExplained(result Result, s queueing.Stretch, proxy string) Result {
	if cause := s.OtherCause(proxy); cause != "" {
		return explainedBy(cause, result)
	}
	return result
}

// passUnless is the same for a cause that can only flatter, if there is one.
func passUnless(cause string, result Result) Result {
	if cause != "" && result.Verdict == Pass {
		return explainedBy(cause, result)
	}
	return result
}

func explainedBy(cause string, result Result) Result {
	return inconclusive("%s; but %s may be why", result.Message, cause).advise("Judge it in a phase with no signal, and no fault on another dependency or path.").with(result.Evidence)
}

// orAbandon names our own hang-ups, where they may be why a result is inconclusive.
func orAbandon(result Result, s queueing.Stretch) Result {
	if result.Verdict == Inconclusive && s.ManyAbandoned() {
		result.Advice = "Callers who left may be the cause, so judge it without abandon. " + result.Advice
	}
	return result
}

func unlessStarved(result Result, run *history.Run) Result {
	if !queueing.MachineStarved(run) {
		return result
	}
	return inconclusive("%s; but the machine kept us waiting for %s, and its services for longer", result.Message, units.Duration(run.Stalled)).
		advise("A service that gets no processor can seem to lack a defence, or to have one. Run again on a quieter machine.").with(result.Evidence)
}

// ranIntoNext is why the undisturbed part of a phase is too little to compare with, or nil if it is enough.
func ranIntoNext(s queueing.Stretch, own queueing.Window) *Result {
	if own.Due(s.Sent) >= min(queueing.MinSamples, float64(s.Sent.Count)/2) {
		return nil
	}
	return new(inconclusive("most requests of phase %s ran into the next, so they do not show what is usual", s.Name).advise("Set drain: true on it, or make it longer."))
}

func tooFew(n int64, what string, needed int64) Result {
	return inconclusive("only %s %s, and it takes %s to tell", units.Count(n), what, units.Count(needed)).
		advise("Make the phase longer.").with(evidence{"samples": float64(n)})
}

const (
	ourLateness = "Our own process ran late, so this is not held against the service. Run again on a quieter machine."
	pauseOrNot  = "A pause of the service or of the machine does that. Run again."
)
