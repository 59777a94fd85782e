package assert

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

const (
	capacity      = "capacity"
	looseCapacity = "Its service times vary, so a short probe measures it loosely. Allow for that, or compare the ok.rate of a long overload with a rate that you know."
)

// ofCapacity makes the value what was measured before the first phase: for the metric's request alone, if it names one.
func (t *threshold) ofCapacity() error {
	if t.left.unit != asRate {
		return fmt.Errorf("capacity is a rate and %s is %s: write ok.rate >= 0.9x capacity", t.left.text, t.left.unit)
	}
	request := t.left.request
	t.capacity, t.right = true, &metric{text: capacity, unit: asRate, outcome: t.left.outcome, measure: func(s scope) measure {
		measured, doubt := s.run.Capacity, s.run.CapacityDoubts[""]
		if request != "" && len(s.run.Requests) > 1 {
			measured, doubt = s.run.Capacities[request], s.run.CapacityDoubts[request]
		}
		if measured <= 0 {
			return absent(inconclusive("it was not measured for %s", cmp.Or(request, "this run")).advise("Run the plan with this check in it."))
		}
		m := exactly(measured)
		m.possible, m.pressing = interval{measured / (1 + doubt), measured * (1 + doubt)}, doubt > 0
		m.doubt = inconclusive("that is known only to within %s", units.Share(doubt)).advise(looseCapacity)
		return m
	}}
	return nil
}

// underOffered is the result for a phase that sent less than the service is asked to serve, which is no fault of the service.
func (t threshold) underOffered(s scope, limit measure) *Result {
	if offered := s.only(t.left.request).stretch().Offered(); t.capacity && strings.HasPrefix(t.op, ">") && offered < limit.value {
		return new(inconclusive("the phase offered only %s, and %s× capacity is %s", units.Rate(offered), units.Number(t.times), units.Rate(limit.value)).
			advise("Send more than that, as with rate: 2x capacity."))
	}
	return nil
}

// ofGoodput reads again the result of a threshold that asks for a share of the capacity.
func (t threshold) ofGoodput(s scope, result Result, limit measure) Result {
	if !t.capacity || !strings.HasPrefix(t.op, ">") || t.left.outcome != history.OK {
		return result
	}
	switch q := s.only(t.left.request).queue(); {
	case result.Verdict == Fail && s.run.CapacityFallbacks && q.RateIn(q.Load(), q.Served) >= limit.value:
		return inconclusive("%s, which counts fallbacks too", result.Message).
			advise("Describe the fallback under rejected in place of degraded, or compare ok.rate with a rate that you know.").with(result.Evidence)
	case result.Verdict == Pass && q.Finding != queueing.TooShort:
		return q.lasting(result, limit)
	}
	return result
}

// lasting holds a pass against the end of the phase. A backlog from before it, or a good start, can make up an average that the service no longer serves.
func (q queue) lasting(result Result, limit measure) Result {
	// Chance may explain a small shortfall, but not one with timeouts beside it.
	last := q.FinalGoodput()
	if last.High < limit.value || last.Value < limit.value && q.Load().Part(2, 3).Due(q.Timeouts) >= queueing.Few {
		return inconclusive("%s, but only %s in the last third of the phase", result.Message, units.Rate(last.Value)).
			advise("It seems to fade. Make the phase longer, and set drain: true on the one before.").with(result.Evidence)
	}
	if last.Value < limit.value {
		result.Message += "; but " + units.Rate(last.Value) + " in the last third, which only a longer phase can tell from chance"
	}
	if q.PilesUp() {
		result.Message += "; but its queue grew, and goodput falls once the wait passes the timeout"
	}
	return result
}

// Capacities lists, for each phase of each run, the requests whose capacity a threshold
// compares with, so that it can be measured first. "" stands for all of them together.
func Capacities(runs []*history.Run) [][][]string {
	needed := make([][][]string, len(runs))
	for r, run := range runs {
		needed[r] = make([][]string, len(run.Phases))
	}
	each(runs, func(at Problem, _ scope, c parsed) {
		if t, is := c.check.(threshold); is && t.capacity {
			needed[at.Run][at.Phase] = append(needed[at.Run][at.Phase], c.request)
		}
	})
	return needed
}
