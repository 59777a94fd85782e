package assert

import (
	"cmp"
	"fmt"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

const giveItRoom = "It shares a queue, a limit or a processor with the load. Answer it before the limiter, or give it slots of its own."

type protects struct {
	least float64
	p99   time.Duration
}

func readProtects(s *settings) check {
	c := protects{setting(s, "min", 0.99, units.ParseShare), s.duration("p99", unset)}
	s.require(s.request != "", "it needs the request to protect, as in {request: health}")
	s.require(len(s.run.Requests) > 1, "it needs another request to overload the service with: list both under requests, each with its rate")
	s.require(c.least > 0, "min must be more than 0%%")
	if c.p99 != unset {
		s.needs = p99Samples
	}
	return c
}

func (c protects) judge(s scope) Result {
	own := s.queue()
	rival, overloaded := own.Rival()
	switch {
	case own.Sent.Count < queueing.MinSamples:
		return tooFew(own.Sent.Count, s.request+" requests", queueing.MinSamples)
	case s.standsIn():
		return inconclusive("our own proxy stood in for the service, so its overload is not the service's").advise("Judge it in a phase without that fault on target.")
	case own.Of(history.Abandoned).Count > 0:
		return inconclusive("we hung up on some %s requests", s.request).advise("Judge it in a phase without abandon.")
	case !overloaded:
		why := cmp.Or(queue{rival}.noPushBack(), new(inconclusive("it rejected some from the start, as it may at any load").advise("Put a calm phase first.")))
		return inconclusive("no overload was seen beside %s: %s", s.request, why.Message).advise("%s", why.Advice)
	}
	load := cmp.Or(rival.Request, "the load")
	result := all(c.stayedOK(s, load), c.stayedQuick(own))
	if result.Verdict != Pass {
		return result
	}
	switch own.Beside(rival) {
	case queueing.Queued:
		return inconclusive("%s was ok so far, but waited in a backlog that grew", s.request).
			advise("It seems to share the queue of %s. Give it a p99, or the timeout that its real callers have, or make the phase longer.", load).with(result.Evidence)
	case queueing.Lucky:
		return inconclusive("%s was ok, but so was enough of %s that this may be chance", s.request, load).
			advise("The overload was slight, or short. Raise the rate of both, or make the phase longer.").with(result.Evidence)
	case queueing.InTime:
		return inconclusive("%s was ok, but always came just when there was room", s.request).
			advise("Evenly spaced requests can fall into step with the workers, or with the window of a limit on rate. Set arrivals: poisson.").with(result.Evidence)
	}
	return result
}

func (c protects) stayedOK(s scope, load string) Result {
	t, share := s.stretch(), s.requests(history.OK).share()
	found := fmt.Sprintf("%s of %s was ok while %s overloaded the service", units.Share(share.value), s.request, load)
	figures := evidence{"ok_share": share.value, "requests": float64(s.tally().Count)}
	lost := append([]history.Outcome{history.Degraded, history.Rejected, history.Timeout}, queueing.Errors...)
	lostIn := t.Load().DueEach(s.tally(lost...))
	switch {
	case share.sure.low >= c.least-rounding:
		return pass("%s", found).with(figures)
	case share.possible.high >= c.least-rounding:
		return inconclusive("%s, but %s", found, share.doubt.Message).advise(ourLateness).with(figures)
	case lostIn.LastinglyOver(0) || queueing.Seconds((1-share.possible.high)*t.Duration.Seconds()) > min(2*queueing.LongestPause, t.Duration/3):
		return fail("only %s, under the min of %s (mostly %s)", found, units.Share(c.least), t.Mostly(lost...)).advise(giveItRoom).with(figures)
	}
	return inconclusive("%s, but it failed only for part of the phase", found).advise(pauseOrNot).with(figures)
}

func (c protects) stayedQuick(q queue) Result {
	answers := tail{q.Stretch, q.Of(history.OK, history.Timeout), q.Timeouts}
	p99 := answers.of.Latency.Percentile(99)
	var result Result
	switch {
	case c.p99 == unset:
		result = pass("its p99 was %s", units.Duration(p99))
	case answers.beyond(c.p99) && answers.lastingly(c.p99):
		result = fail("%s took %s at p99, over %s", q.Request, units.Duration(p99), units.Duration(c.p99)).advise(giveItRoom)
	case answers.of.Count < p99Samples && answers.of.Count < q.Sent.Count && q.Sent.Count >= p99Samples && answers.within(c.p99):
		result = pass("its answers took up to %s", units.Duration(p99)) // min has judged the rest
	case answers.of.Count < p99Samples:
		result = tooFew(answers.of.Count, q.Request+" answers", p99Samples)
	case !answers.within(c.p99):
		result = answers.undecided(q.Request, c.p99)
	default:
		result = pass("its p99 was %s, within %s", units.Duration(p99), units.Duration(c.p99))
	}
	return result.with(evidence{"p99_ms": units.Milliseconds(p99)})
}
