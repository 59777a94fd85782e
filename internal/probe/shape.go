package probe

import (
	"math"

	"github.com/overload/overload/history"
)

// findShape gives the capacity, and the workers and slots behind it.
func (e *estimate) findShape(loaded []step) {
	o := e.over
	capacity, busy := o.goodput, o.busy()
	doubt := 2 * ratio(e.idle.spread, math.Sqrt(o.ok.done(o.busyWindow(e.idle))))
	e.work = e.idle.mean
	if o.rejected.total() > 0 {
		e.Rejection = &Rejection{o.cause(history.Rejected), milliseconds(o.percentile(50, history.Rejected)), milliseconds(o.percentile(99, history.Rejected))}
	}

	if o.inSpells() {
		e.findSpellCapacity(loaded)
		return
	}

	switch e.Behaviour {
	case Bounded:
		l := newLimit(o)
		if l.onRate(e.run) {
			e.Limit = LimitRate
			e.findRate()
			e.ServiceMS = milliseconds(e.idle.mean)
			if l.queued {
				e.Held = int(math.Round(l.held))
			}
			return
		}
		e.Limit, e.Held = LimitConcurrency, max(int(math.Round(l.held)), 1)
		e.idle, e.work, busy = l.service, l.service.mean-l.overhead, l.busy
		if !l.queued {
			busy = float64(e.Held)
			capacity = max(capacity, ratio(busy, e.work.Seconds()))
		}
		if l.noisy {
			e.noisy, capacity = true, max(capacity, ratio(math.Round(busy), e.work.Seconds()))
		}
		e.Order = o.order(duration(ratio(l.held-busy, capacity)))
		e.paced = l.paced(e.run)
	case Deadline:
		e.Order = o.order(o.percentile(50, history.Rejected))
	default:
		e.Held = int(o.outstanding())
		if e.overflowed = o.overflowed(); e.overflowed {
			capacity = max(capacity, o.goodputBeforeRetries())
			busy = capacity * o.idle.mean.Seconds()
		} else {
			e.Order = o.order(duration(ratio(o.outstanding()-busy, capacity) * 2 / 3))
		}
	}
	e.ServiceMS = milliseconds(e.idle.mean)
	e.setCapacity(capacity, doubt)
	e.setWorkers(busy, math.Hypot(doubt, e.idle.doubt()))
	switch {
	case e.paced:
		e.Limit = ""
		if e.Workers > 1 {
			e.setWorkersRange(1, float64(e.Workers))
		}
	case e.noisy:
		e.widen()
	case e.Order == FirstIn && e.idle.fixed() && o.offered() >= 2*capacity:
		e.allowForSlowdown()
	}
}

// allowForSlowdown gives ranges where more workers began the overload than its
// goodput accounts for, as when the service shares busy cores.
func (e *estimate) allowForSlowdown() {
	workers := float64(e.Workers)
	if seen := e.over.unqueued(0); e.WorkersRange == nil && seen > 1.1*workers && seen <= 1.5*workers+1 && (e.Queue == nil || seen <= float64(e.Held)) {
		e.setWorkersRange(workers, seen)
		e.CapacityRange = &Range{e.Capacity, max(round(ratio(seen, e.work.Seconds())), e.Capacity)}
	}
}

// setWorkersRange also gives the range of slots that it leaves.
func (e *estimate) setWorkersRange(least, most float64) {
	e.WorkersRange = &Range{least, most}
	if held := float64(e.Held); e.Queue != nil {
		e.QueueRange = &Range{held - most, held - least}
	}
}

// widen gives ranges for workers that pauses left idle. There are no fewer than
// were busy, and our correction may be as far off the other way.
func (e *estimate) widen() {
	held, workers := float64(e.Held), float64(e.Workers)
	least := min(max(math.Floor(e.over.goodput*e.work.Seconds()), 1), workers)
	if most := min(2*workers-least, held); least < most {
		e.setWorkersRange(least, most)
		e.CapacityRange = &Range{round(min(e.over.goodput, e.Capacity)), round(max(ratio(most, e.work.Seconds()), e.Capacity))}
	}
}

func (e *estimate) setCapacity(capacity, doubt float64) {
	e.Capacity = round(capacity)
	if doubt > 0.05 && capacity > 0 {
		e.CapacityRange = &Range{round(capacity / (1 + doubt)), round(capacity * (1 + doubt))}
	}
}

func (e *estimate) setWorkers(busy, doubt float64) {
	if e.Capacity == 0 {
		return
	}
	most := math.Inf(1)
	if e.Behaviour == Bounded {
		most = float64(e.Held)
	}
	whole := func(workers float64) float64 { return min(max(math.Round(workers), 1), most) }
	workers, loose := whole(busy), Range{whole(busy / (1 + doubt)), whole(busy * (1 + doubt))}
	// With no quick rejections to measure the network by, its time passes for more workers.
	if seen := e.over.unqueued(0); e.Behaviour != Bounded && e.idle.fixed() && seen >= 1 && seen < 0.9*workers-1 {
		loose[0] = seen
	}
	e.Workers = int(workers)
	if e.Behaviour == Bounded {
		e.Queue = new(e.Held - e.Workers)
	}
	if loose[1] > loose[0] {
		e.setWorkersRange(loose[0], loose[1])
	}
}
