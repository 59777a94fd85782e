package assert

import (
	"strings"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// ownRequests holds a verdict on ok.rate against the requests that fell due in each phase. Where answers are slow, those that
// finish in a phase are the last one's, and a first phase is short of them. Below saturation, a rate is also only what we sent.
func (t threshold) ownRequests(s scope, result Result, limit measure) Result {
	if t.left.unit != asRate || t.left.outcome != history.OK || s.phase().Burst {
		return result
	}
	s = s.only(t.left.request)
	left, slack, keptUp := s.rateOfItsOwn(history.OK), queueing.SustainedShare, false
	if t.right != nil && t.right.unit == asRate && !t.capacity && !t.in.phase().Burst && !t.in.queue().Saturated() {
		other := t.in.only(t.right.request)
		usual := other.rateOfItsOwn(t.right.outcome)
		if own, spoilt := other.stretch().Undisturbed(); spoilt && own.Size() > 0 && !t.bothIn(s) && t.right.outcome == history.OK {
			usual = exactly(other.stretch().OKIn(own) * other.stretch().Offered())
		}
		limit, slack = usual.scaled(t.times*s.stretch().LuckAgainst(other.stretch())), queueing.Stray
		lost := s.tally().Count > s.tally(history.OK).Count
		usually := other.tally().Net.Max()
		if s.index == 0 { // of a variant, which is as short of answers as they are slow
			usually = max(usually, s.tally().Net.Percentile(0))
		}
		keptUp = !t.bothIn(s) && (t.per == 0 || !lost) && s.tally().Net.Max() <= queueing.Slower(usually)
	}
	switch {
	case result.Verdict == Pass && strings.HasPrefix(t.op, ">") && !t.possibly(left, limit.scaled(1-slack)):
	case result.Verdict == Fail && keptUp && t.surely(left, limit):
	default:
		return result
	}
	return inconclusive("%s; but of the requests that fell due in it, %s were ok, against %s", result.Message, units.Rate(left.value), units.Rate(limit.value)).
		advise("Answers that take a good part of a phase move its rate, and so do arrivals at random. Make the phases longer, or judge ok.share.").with(result.Evidence)
}

func (s scope) rateOfItsOwn(outcome history.Outcome) measure {
	return s.requests(outcome).count().scaled(1 / s.phase().Duration.Seconds())
}
