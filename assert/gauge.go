package assert

import (
	"cmp"
	"math"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// gauge is the readings of a gauge, or of a service's memory, in one phase.
type gauge struct {
	*history.Series
	label string
	load  queueing.Window
}

func (s scope) gauge(name string) gauge {
	return gauge{cmp.Or(s.phase().Gauges[name], &history.Series{}), "gauge " + name, s.stretch().Load()}
}

func (s scope) memory(service string) gauge {
	return gauge{cmp.Or(s.phase().Memory[service], &history.Series{}), "the memory of " + service, s.stretch().Load()}
}

// peak is NaN with no readings, so that no comparison holds.
func (g gauge) peak() float64 {
	if total := g.Total(); total.Readings > 0 {
		return total.Max
	}
	return math.NaN()
}

// values is the mean of each bucket that has a reading.
func (g gauge) values(w queueing.Window) (values queueing.Series) {
	for i := w.From; i < min(w.To, len(g.Buckets)); i++ {
		if b := g.Buckets[i]; b.Readings > 0 {
			values = append(values, b.Sum/float64(b.Readings))
		}
	}
	return values
}

// full reports that it mostly stood near its peak.
func (g gauge) full(w queueing.Window) bool {
	usual := g.values(w).Median()
	return usual > 0 && usual >= g.peak()/2
}

// patchy reports that the peak may have gone unseen. Readings fail or crawl just
// when a service is at its worst, so every quarter of the phase needs some.
func (g gauge) patchy() bool {
	for i := range 4 {
		if quarter := g.load.Part(i, 4); quarter.Size() >= 3 && len(g.values(quarter)) == 0 {
			return true
		}
	}
	return g.Infinite || g.Total().Readings == 0 || queueing.Ratio(g.Missed, g.Missed+g.Total().Readings) > queueing.Outliers
}

// frozen is why a gauge that the load did not move is no evidence, or nil if it moved or was full already.
func (s scope) frozen(name string) *Result {
	g := s.gauge(name)
	readings := g.values(g.load)
	if s.index > 0 {
		before := s.at(s.index - 1)
		if before.stretch().WithoutFallbacks().Shed.Count > 0 || before.queue().Saturated() {
			return nil
		}
		last := before.gauge(name).values(queueing.Window{To: before.phase().Buckets()})
		readings = append(readings, last[max(len(last)-queueing.LeastBuckets, 0):]...)
	}
	if g.Before == nil || *g.Before != g.peak() || readings.Quantile(0) != g.peak() {
		return nil
	}
	return new(inconclusive("%s stood at %s before the load, and never moved", g.label, units.Number(g.peak())).
		advise("It may be refreshed only now and then, or show a setting. Judge one that is computed each time it is read."))
}

// outlivesAnswers reports that a gauge has counted more than we had in flight, and so work that callers cannot see.
func (s scope) outlivesAnswers(name string) bool {
	g, all := s.gauge(name), s.only("").stretch()
	inFlight := all.InFlight(all.Sent)
	for i := 0; i+1 < len(inFlight) && all.Left.Buckets[i].Done == 0; i++ {
		if g.values(queueing.Window{From: i, To: i + 1}).Mean() > max(inFlight[i], inFlight[i+1])+1 {
			return true
		}
	}
	return s.queue().AnswersAtOnce() || s.index > 0 && s.at(s.index-1).outlivesAnswers(name)
}

func (g gauge) missing() Result {
	if g.Infinite {
		return inconclusive("%s read +Inf for a while", g.label).advise("Have it publish a finite number.")
	}
	return inconclusive("%s was read %s times and missed %s (%s)", g.label, units.Count(g.Total().Readings), units.Count(g.Missed), cmp.Or(g.Cause, "too slow")).
		advise("A missed reading is no evidence. Check its source, and that it answers under load without waiting for a worker.")
}

// figure is a value of the gauge. Where it is a counter that began again, more may have been counted.
func (g gauge) figure(value float64) measure {
	if !g.Fell {
		return exactly(value)
	}
	return exactly(value).unboundedAbove(inconclusive("%s is a counter, and fell, so its count is not known", g.label).
		advise("Its process began again, or several answer at its URL. Judge a phase with no restart, and publish one sum for all processes."))
}

func (g gauge) highest() measure {
	if g.Total().Readings == 0 {
		return absent(g.missing())
	}
	if g.patchy() {
		return exactly(g.peak()).unboundedAbove(g.missing())
	}
	return g.figure(g.peak())
}

func (g gauge) latest() measure {
	if g.Last == nil || len(g.values(queueing.Window{From: g.load.Part(3, 4).From, To: len(g.Buckets)})) == 0 {
		return absent(g.missing())
	}
	return g.figure(*g.Last)
}

func (s scope) increaseOf(g gauge) measure {
	last := g.latest()
	switch {
	case last.absent != nil:
		return last
	case g.Fell:
		return absent(last.doubt)
	case g.Before == nil:
		return absent(inconclusive("%s could not be read just before the phase", g.label).advise("Put a phase before this one in which the service is up, and have it publish a counter from 0, before its first count."))
	}
	return s.atEdges(exactly(last.value-*g.Before), "counts")
}
