package probe

import (
	"math"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

var orders = map[queueing.Order]string{queueing.FirstIn: FirstIn, queueing.NewestFirst: NewestFirst}

// findShape gives the capacity, and the workers and slots behind it.
func (e *estimate) findShape(loaded []step) {
	o, light := e.over, steps(e.run, stepIdle)
	if rejected := o.Of(history.Rejected); rejected.Count > 0 {
		e.Rejection = &Rejection{queueing.Commonest(rejected), milliseconds(o.Percentile(rejected, 50)), milliseconds(o.Percentile(rejected, 99))}
	}
	if inSpells(o) {
		// The spells make up an unknown share of a short overload, so the best step stands for it.
		for _, s := range loaded {
			e.Capacity = max(e.Capacity, round(withDrain(s)))
		}
		e.CapacityRange = &Range{min(round(o.Goodput.Value), e.Capacity), round(max(o.Goodput.Value, e.Capacity, loaded[max(len(loaded)-2, 0)].BriefGoodput(e.idle)))}
		return
	}
	// A service time that varies is firmed up with the steps in which a worker was nearly always free.
	for _, s := range loaded {
		if !e.idle.Fixed() && s.Offered() < o.Goodput.Value*min(1-1.3/math.Sqrt(o.Goodput.Value*e.idle.Mean.Seconds()), queueing.LightLoad) {
			light = append(light, s)
		}
	}
	e.shape = o.Shape(light...)
	limited := e.Behaviour == Bounded || e.Behaviour == Errors
	if s := e.shape; limited && (s.Idle || agree(e.run, stepFew, shedAny) || agree(e.run, stepMany, s.Overfills)) {
		e.findRate()
		return
	}
	e.idle, e.order = e.shape.Service, o.Order(e.shape)
	e.ServiceMS, e.Order = milliseconds(e.idle.Mean), orders[e.order]
	if limited {
		e.Limit, e.Held = LimitConcurrency, max(int(math.Round(e.shape.Held)), 1)
	} else if e.Behaviour != Deadline {
		e.Held = int(o.Outstanding())
	}
	if e.setCapacity(e.shape.Capacity); e.Capacity == 0 {
		return
	}
	count := func(workers float64) float64 {
		if limited {
			workers = min(workers, float64(e.Held))
		}
		return max(math.Round(workers), 1)
	}
	w := e.shape.Workers
	if e.Workers = int(count(w.Value)); limited {
		e.Queue = new(e.Held - e.Workers)
		// Workers whose times vary keep no pace, and a single one with a standing queue would never be idle.
		e.paced = !e.idle.Fixed() && o.Queued && o.ShedByBucket() || agree(e.run, stepFew, e.shape.Paces) || agree(e.run, stepMore, e.shape.Outruns) ||
			!e.shape.Shallow() && e.idle.Fixed() && !e.shape.Crowded && w.Value < queueing.LightLoad
	}
	if e.paced {
		e.Limit, w.Low = "", 1
	}
	e.setWorkersRange(count(w.Low), count(w.High))
}

// findRate gives the capacity of a limit on rate, or of what acts like one.
func (e *estimate) findRate() {
	o := e.over
	if e.shape.Quick > 0 {
		e.ServiceMS = milliseconds(e.shape.Service.Mean)
	}
	if e.LikeARate = true; o.MayBeByRate() {
		e.Limit = LimitRate
	}
	if e.shape.Queued {
		e.Held = int(math.Round(e.shape.Held))
	}
	switch {
	case e.shape.Quick > 0 && o.Cycles.Shut == 0 && e.shape.Capacity.High < o.RateIn(o.Steady, o.Served): // the quick ones get past it, however many come
		e.setCapacity(e.shape.Capacity)
	case o.Cycles.Whole() > 0:
		// Each opening is known only to its bucket.
		rate, buckets := o.Goodput.Value, float64(o.Cycles.Span().Size())
		e.Capacity, e.CapacityRange = round(rate), &Range{round(rate * buckets / (buckets + 1)), round(rate * buckets / (buckets - 1))}
	case o.Cycles.Shut >= min(o.Duration/3, shortMemory) && len(o.Cycles.Openings) > 0:
		e.longWindow = true
	case o.Steady.Due(o.Served) == 0:
		rate := creptTo(e.run)
		e.lockedOut = true
		e.setCapacity(queueing.Interval{Low: rate / creepFactor / creepFactor, Value: rate, High: rate * creepFactor * creepFactor})
	default:
		e.Capacity = round(o.RateIn(o.Steady, o.Served))
	}
}

func (e *estimate) setCapacity(c queueing.Interval) {
	if e.Capacity = round(c.Value); c.High > c.Value*(1+queueing.SustainedShare) || c.Low < c.Value*(1-2*queueing.SustainedShare) {
		e.CapacityRange = &Range{round(c.Low), round(c.High)}
	}
}

// setWorkersRange also gives the range of slots that it leaves.
func (e *estimate) setWorkersRange(least, most float64) {
	if least >= most {
		return
	}
	e.WorkersRange = &Range{least, most}
	if held := float64(e.Held); e.Queue != nil {
		e.QueueRange = &Range{held - most, held - least}
	}
}
