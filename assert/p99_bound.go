package assert

import (
	"math"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

// passage is what the last request in a full queue goes through, in seconds.
type passage struct {
	front     float64 // a wait before the limiter
	turn      float64 // for which each request ahead keeps a worker
	own       float64
	deviation float64 // of each of those
	straggle  float64 // what stragglers add to their own
}

// bound adds a passage up, with so many deviations of the sum.
func (c p99Near) bound(p passage, deviations float64) float64 {
	chance := math.Hypot(max(deviations*p.deviation, p.straggle), deviations*p.deviation*math.Sqrt(c.slots)/c.workers)
	return p.front + math.Ceil(c.slots/c.workers)*p.turn + p.own + chance
}

func (c p99Near) tolerated(bound float64) time.Duration {
	return queueing.Seconds(bound * (1 + c.tolerance))
}

// turnSeen is for how many seconds an ok answer kept a worker, going by the goodput.
func (c p99Near) turnSeen(all queue) float64 {
	return c.workers / all.Goodput.Value * queueing.Ratio(all.Served.Count, all.Of(history.OK).Count-all.Bypassing())
}

// passage corrects the service time by the turn that goodput shows, from many more answers than a baseline has.
func (c p99Near) passage(q, all queue, each queueing.ServiceTime) passage {
	s, rejections := each.Mean.Seconds(), q.Of(history.Rejected).Net
	p := passage{turn: s, own: s, deviation: s * each.Spread, straggle: each.Stragglers.Typical().Seconds()}
	turn := c.turnSeen(all)

	// Where the processor is the limit, work slows as more of it runs, and requests may wait for it even to be rejected.
	// A longer queue would delay every answer, but that wait varies, and spares some.
	crowded := q.Crowded() && !all.holdsMoreThan(c.slots+c.workers)
	switch {
	case turn < s && (each.Samples > 0 || c.workers == 1 && !c.fits(all)):
		p.turn, p.deviation = turn, p.deviation*max(turn/s, 1/(1+each.Doubt(each.Samples))) // so neither a slow baseline nor the default of one worker excuses a longer queue
	case turn < s:
		p.turn = max(turn, s-rejections.Percentile(50).Seconds()) // the network is paid once
	case crowded || turn <= s*(1+queueing.MostSlowdown) && c.fits(all):
		turn = min(turn, s*(1+queueing.MostSlowdown))
		p.turn, p.own, p.deviation = turn, turn, turn*each.Spread
	}
	if queued := c.bound(p, queueing.TailDeviations); crowded && q.Served.Net.Percentile(100*queueing.Outliers) <= c.tolerated(queued) {
		p.front = min(rejections.Percentile(99).Seconds(), queueing.MostFront*queued)
	}
	return p
}

// fits reports that the service was seen to hold no more than the plan says.
func (c p99Near) fits(all queue) bool {
	return max(all.Held.Value, all.InWaves()) <= (c.slots+c.workers)*(1+queueing.SustainedShare)+0.5
}

// slowdown is by how many times the load has slowed a lone worker, as sharing its core does, or 0. Of several workers, some may be missing instead.
func (c p99Near) slowdown(all queue) float64 {
	if times := queueing.Ratio(c.turnSeen(all), all.Unloaded.Mean.Seconds()); c.workers == 1 && c.fits(all) && times > 1+queueing.Alike {
		return min(times, queueing.SharedCore)
	}
	return 0
}

// failing is a p99 that nothing explains but the service: not a baseline that was quick by chance, nor a busy machine.
func (c p99Near) failing(q, all queue, each queueing.ServiceTime, p passage) time.Duration {
	var front time.Duration // what such a machine adds even to a rejection
	if q.PushBack != queueing.Deadline {
		front = min(q.Shed.Net.Percentile(99), queueing.Seconds(c.bound(p, queueing.TailDeviations)))
	}
	slowest := each.Mean.Seconds() * (1 + 2*each.Doubt(each.Samples))
	if p.turn < each.Mean.Seconds() {
		slowest -= q.Shed.Net.Percentile(50).Seconds() // the network is paid once
	}
	slowest = max(slowest, p.turn, each.Mean.Seconds()*c.slowdown(all))
	if excess := (each.Most - each.Slow).Seconds(); excess > 0 && c.fits(all) { // answers like the baseline's slowest may be commoner than it showed
		slowest, p.straggle = slowest+excess*queueing.Ratio(queueing.Sure, each.Samples), max(p.straggle, excess)
	}
	p.turn, p.own = slowest, max(slowest, p.own)
	return front + c.tolerated(c.bound(p, queueing.TailDeviations+queueing.Likely))
}

// skipped is the share of answers that took far less than any passage, as the hits of a cache do.
func (t tail) skipped(p passage) float64 {
	return 1 - queueing.Ratio(t.of.Net.Over(queueing.Seconds(queueing.Outliers*p.own)), t.of.Count)
}

func (t tail) mostlySkipped(p passage) bool { return t.skipped(p) > 0.5 }

// usualWait is the median time of the others.
func (t tail) usualWait(p passage) time.Duration { return t.of.Net.Percentile(50 + 50*t.skipped(p)) }
