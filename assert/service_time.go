package assert

import (
	"time"

	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// serviceTime is s, the time that a request takes when it does not wait: given, or measured in a calm phase.
type serviceTime struct {
	given    time.Duration
	baseline int
}

func (s *settings) serviceTime() serviceTime {
	t := serviceTime{s.duration("service_time", unset), s.baseline()}
	s.require(t.given == unset || t.baseline == unset, "give service_time or baseline, not both")
	return t
}

func (t serviceTime) known() bool { return t.given != unset || t.baseline != unset }

// measure gives the service time, or why the baseline cannot. A given one has no spread.
func (t serviceTime) measure(s scope) (queueing.ServiceTime, *Result) {
	if t.baseline == unset {
		return queueing.ServiceTime{Mean: t.given}, nil
	}
	if why := s.notCalm(t.baseline); why != nil {
		return queueing.ServiceTime{}, why
	}
	return s.stretch().Remixed(s.at(t.baseline).stretch().WithoutFallbacks()), nil
}

// notCalm is why a phase is no baseline, or nil if it is one.
func (s scope) notCalm(index int) *Result {
	if gap := s.at(index).gap(false); gap != nil {
		return gap
	}
	base := s.at(index).queue()
	own, _ := base.Undisturbed()
	switch share, spoilt := base.OKIn(own), ranIntoNext(base.Stretch, own); {
	case base.Sent.Count < queueing.MinSamples:
		return new(tooFew(base.Sent.Count, "requests in the baseline, phase "+base.Name, queueing.MinSamples).advise("Make phase %s longer.", base.Name))
	case base.Inherited():
		return new(inconclusive("the baseline, phase %s, was not calm: it waited behind the backlog of the phase before", base.Name).advise("Put it first, or set drain: true on that phase."))
	case spoilt != nil:
		return spoilt
	case share < 1-queueing.Outliers:
		return new(inconclusive("the baseline, phase %s, was not calm: only %s was ok", base.Name, units.Share(share)).
			advise("Lower its rate, and give it no faults."))
	case base.Censored():
		return new(inconclusive("the baseline, phase %s, lacks its slower answers, whose callers had left", base.Name).advise("Leave abandon out of it."))
	case base.FallsBehind():
		return new(inconclusive("the baseline, phase %s, was not calm: its queue grew", base.Name).advise("Lower its rate."))
	}
	return nil
}
