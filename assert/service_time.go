package assert

import (
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// serviceTime is s, the time that a request takes when it does not wait: given, or measured in a calm phase.
type serviceTime struct {
	given    time.Duration
	baseline int
}

// estimate is a service time with its spread. A given one has none.
type estimate struct {
	mean, spread time.Duration
	median       time.Duration
	samples      int64
	network      time.Duration // taken out of the mean, and paid once
}

func (e estimate) scaled(by float64) estimate {
	e.mean, e.spread = time.Duration(by*float64(e.mean)), time.Duration(by*float64(e.spread))
	return e
}

func (s *settings) serviceTime() serviceTime {
	t := serviceTime{s.duration("service_time", unset), s.baseline()}
	s.require(t.given == unset || t.baseline == unset, "give service_time or baseline, not both")
	return t
}

func (t serviceTime) known() bool { return t.given != unset || t.baseline != unset }

// measure gives the service time, or why the baseline cannot.
func (t serviceTime) measure(s scope) (estimate, *Result) {
	if t.baseline == unset {
		return estimate{mean: t.given}, nil
	}
	ok, why := s.calm(t.baseline)
	if why != nil {
		return estimate{}, why
	}
	// One pause in the baseline would inflate its spread, and with it every bound. So the spread is also
	// capped by what the percentiles allow: p90 - p10 is over two deviations for a tail as long as an exponential's.
	low, median, high := ok.Net.Percentile(10), ok.Net.Percentile(50), ok.Net.Percentile(90)
	spread := min(ok.Net.StdDev(), high-low)
	return estimate{mean: min(ok.Net.Mean(), median+spread), spread: spread, median: median, samples: ok.Count}, nil
}

// calm gives the answers of a baseline phase, or why it is no baseline.
func (s scope) calm(index int) (*history.Tally, *Result) {
	if gap := s.gapIn(index); gap != nil {
		return nil, gap
	}
	base := s.at(index)
	ok, name := base.tally(history.OK), base.phase().Name
	switch share := ratio(ok.Count, base.sent().Count); {
	case base.sent().Count < minSamples:
		return nil, new(tooFew(base.sent().Count, "requests in the baseline, phase "+name, minSamples).advise("Make phase %s longer.", name))
	case share < 0.9:
		return nil, new(inconclusive("the baseline, phase %s, was not calm: only %s was ok", name, units.Share(share)).
			advise("Lower its rate, and give it no faults."))
	case readQueue(base).climbing():
		return nil, new(inconclusive("the baseline, phase %s, was not calm: its queue grew", name).advise("Lower its rate."))
	}
	return ok, nil
}
