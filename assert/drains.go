package assert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

type drains struct {
	signal history.Signal
	within time.Duration
}

func readDrains(s *settings) check {
	service, c := s.name("service", "service", s.run.Services), drains{within: s.duration("within", unset)}
	signals := slices.DeleteFunc(s.signals(), func(signal history.Signal) bool { return service != "" && signal.Service != service })
	s.needs = 0 // the requests that count were sent before this phase
	s.require(c.within != unset && (service != "" || len(signals) < 2), "it needs service and within, as in {service: api, within: 5s}")
	s.require(len(signals) > 0, "it needs a signal in this phase: add signals: {%s: TERM}", cmp.Or(service, "SERVICE"))
	s.require(s.index > 0, "no request is in flight as the first phase begins: put a phase with load before it")
	if s.err != nil {
		return c
	}
	c.signal = signals[0]
	before := s.at(s.index - 1)
	s.require(c.signal.Name != "STOP", "STOP freezes a service, and does not ask it to end: send TERM, INT or QUIT")
	s.require(!before.phase().Drain, "phase %q drains, so no request is in flight at the signal: leave out its drain", before.phase().Name)
	s.require(!s.under(history.Target) && !before.under(history.Target), "a fault on target hides when the service answered: leave it out of this phase and the one before")
	s.leavesTime("within", c.within, s.scope)
	return c
}

// signals are those that begin the phase.
func (s scope) signals() []history.Signal {
	return slices.DeleteFunc(slices.Clone(s.run.Signals), func(signal history.Signal) bool { return signal.Phase != s.index })
}

func (c drains) judge(s scope) Result {
	if gap := s.at(s.index - 1).gap(false); gap != nil {
		return *gap
	}
	if !c.signal.Sent {
		return inconclusive("%s had ended before its signal", c.signal.Service).advise("Mend that first.")
	}
	result := all(c.answered(s.stretch().StopAt(c.signal), s.at(s.index-1).stretch(), s.stretch()), c.exited(s.stretch()))
	if failed := s.tally(history.Failed); result.Verdict == Pass && failed.Count > 0 {
		result.Message += fmt.Sprintf("; but %s got an error (mostly %s), which failed.count == 0 would forbid", units.Plural(failed.Count, "later request"), queueing.Commonest(failed))
	}
	return result
}

func (c drains) answered(stop queueing.Stop, before, after queueing.Stretch) Result {
	var lost int
	var how []string
	for _, o := range slices.Sorted(maps.Keys(stop.Lost)) {
		lost, how = lost+stop.Lost[o], append(how, fmt.Sprintf("%d %s", stop.Lost[o], o))
	}
	inFlight := stop.Answered + lost + stop.Doubtful
	var result Result
	switch {
	case lost > 0:
		result = fail("%s cut %d of the %d requests in flight (%s)", c.signal.Name, lost, inFlight, strings.Join(how, ", ")).
			advise("Every deploy will do the same. At the signal, stop listening, finish the requests in flight, and only then close what they use and exit.")
		if stop.Doubtful > 0 {
			result.Message += fmt.Sprintf(", and perhaps %d more", stop.Doubtful)
		}
	case stop.Doubtful > 0:
		result = inconclusive("%d of the %d requests in flight got no whole answer, but that may not be the doing of %s", stop.Doubtful, inFlight, c.signal.Name).
			advise("A pause may have kept the service from reading them, callers may have left, a fault began with it, a proxy in front may have answered in its place, or requests go wrong without the signal too, as at a deadline of its own. Run again, at a rate at which it answers many each second, and all of them ok.")
		if before.Timeouts.Count > before.Served.Count {
			result = result.advise("Most requests timed out before the signal too. Raise the timeout well above the time that an answer takes.")
		}
	case stop.CutLater > 0:
		result = inconclusive("it answered the requests in flight at %s, but cut %d that came later", c.signal.Name, stop.CutLater).
			advise("It took in more after the signal, on its port or on open connections. Stop listening, close each connection after its answer, and exit once nothing is in flight. A proxy in front that is slow to give up on it looks the same.")
	case after.Timeouts.Count > 0:
		result = inconclusive("it answered the requests in flight at %s, but %s that came later timed out", c.signal.Name, units.Count(after.Timeouts.Count)).
			advise("It may have kept its port open and answered no more: stop listening at the signal. A proxy in front that waits for it to come back looks the same: have that give up within our timeout.")
	case !stop.Drained:
		result = inconclusive("%d requests were in flight at %s, and %s was not seen to go on serving them", inFlight, c.signal.Name, c.signal.Service).
			advise("Quick answers were on their way anyway, and rejections finish no work. Several must be in flight: raise the rate, and send a request that it takes 200ms or more to serve, or put latency on its dependency.")
	default:
		result = pass("answered all %d requests in flight at %s", inFlight, c.signal.Name)
		if stop.Rejected > 0 {
			result.Message += fmt.Sprintf(", %d of them by a rejection", stop.Rejected)
		}
	}
	return result.with(evidence{"in_flight": float64(inFlight), "lost": float64(lost), "raced": float64(stop.Raced)})
}

func (c drains) exited(s queueing.Stretch) Result {
	exitSooner := "It would be killed at the end of its grace period. Close idle connections and stop timers at the signal, and check that the command under run passes signals on."
	if served := s.From(c.within / 2).Due(s.Served); served > 0 {
		exitSooner += " It still served " + counted(served, "new request") + " long after the signal: a caller that keeps its connection busy holds it open, unless each answer says Connection: close."
	}
	took := c.signal.Exited - c.signal.At
	if c.signal.Exited == 0 {
		if took = s.End - c.signal.At; took > c.within+s.LongestStall() {
			return fail("%s was still running %s after %s", c.signal.Service, units.Duration(took), c.signal.Name).advise("%s", exitSooner)
		}
		return inconclusive("%s was not seen to exit", c.signal.Service).advise(ourLateness)
	}
	found, figures := fmt.Sprintf("%s exited after %s", c.signal.Service, units.Duration(took)), evidence{"exit_ms": units.Milliseconds(took)}
	if c.signal.Status != "" {
		found += " (" + c.signal.Status + ")"
	}
	switch {
	case took <= c.within && c.signal.Relayed:
		return pass("%s; but its own process ended first, and it was we who signalled the rest: in a container, they would be killed", found).with(figures)
	case took <= c.within:
		return pass("%s", found).with(figures)
	case took-s.LongestStall() > queueing.Seconds((1+queueing.Alike)*c.within.Seconds()):
		return fail("%s, over %s", found, units.Duration(c.within)).advise("%s", exitSooner).with(figures)
	}
	return inconclusive("%s, a little over %s", found, units.Duration(c.within)).advise(pauseOrNot).with(figures)
}
