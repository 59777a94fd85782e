// Package queueing is the one reader of a history: it turns a stretch of load into
// facts about a queue. Checks and the probe both ask it, and so cannot contradict each other.
//
// Start at [Read]. The numbers that were tuned are in tuning.go.
package queueing

import "github.com/overload/overload/history"

// Reading is a service's queue as its callers saw it.
type Reading struct {
	Stretch
	Steady Window // the part of the load in which the queue has had time to fill

	Unloaded ServiceTime
	Goodput  Interval // answers in a second, while every worker was busy
	Inside   Series   // the number in flight in each bucket, and those that we gave up on. The trend is its.
	Held     Interval // that less those on the network, so running plus waiting: it lastingly held Low, and was not seen over High
	Trend
	Cycles Cycles

	Backlog        bool // admitted requests seem to have waited to the end, which is enough to withhold a pass
	Queued         bool // they surely did, as it takes to grant one
	LateRejections bool
	ShedsAtAnyLoad bool           // lighter phases had as large a share shed
	Starves        bool           // its queue is bounded, yet a few in it time out
	Overrun        bool           // requests waited until our own timeout ended them
	PassedOn       *history.Fault // of ours on a dependency, that may explain what it shed
	PushBack       PushBack
	Finding        Finding
	seen           signs
}

// Read takes each fact from those before it.
func Read(s Stretch) Reading {
	r := Reading{Stretch: s, Steady: s.Load(), Unloaded: s.unloaded(), LateRejections: s.lateRejections()}
	if r.Steady.Size() == 0 {
		return r
	}
	r.Cycles = cyclesOf(s, r.Unloaded)
	busy := r.busy()
	r.Goodput = around(r.GoodputIn(busy), r.Unloaded.Doubt(busy.Done(s.Served)))
	r.Inside = r.admittedHeld().plus(s.InFlight(s.Shed), 1)
	lasted := !s.Burst && s.Load().Size() >= LeastBuckets
	if lasted {
		r.Steady = r.steady()
		r.Trend = r.trend()
		r.Backlog = r.backlog()
		r.Queued = r.queued()
		_, r.ShedsAtAnyLoad = r.sparedLightLoad(shedOf)
		if r.Sustained(r.Shed, r.Steady) && !r.shedByNext() {
			r.seen, r.PassedOn = r.signs(), r.passedOn()
			r.PushBack = r.pushBack()
			r.Starves = r.starves()
		}
	}
	if r.Held = r.held(); lasted {
		r.Overrun, r.Finding = r.overrun(), r.finding()
	}
	return r
}

// steady begins once the first rejections have had time to come back, and the first to time out have done so, within the middle half of the load.
func (r Reading) steady() Window {
	load := r.Load()
	full := load.To / 2
	if r.Shed.Count > 0 {
		full = r.BucketsIn(r.Shed.Earliest[0].Due-r.Start+r.Shed.Net.Percentile(100-100*Stray)+r.Unloaded.Slow) + 1
	}
	if r.first(r.Timeouts) < load.To {
		full = max(full, r.first(r.Timeouts)+r.BucketsIn(r.Timeout()))
	}
	latest := max(min(load.To*3/4, load.To-LeastBuckets), 0)
	return Window{min(max(full, load.To/4), latest), load.To}
}

// Saturated reports any lasting sign that the service could not keep up.
func (r Reading) Saturated() bool {
	return r.Overrun || r.Finding > KeptUp && (r.Queued || r.PushBack.DependsOnLoad())
}

// PilesUp reports a queue that grows, and not just more in flight.
func (r Reading) PilesUp() bool { return r.Growing && r.Queued }

// FallsBehind is the same all through the load. In a short, light one, chance alone can raise the steady part.
func (r Reading) FallsBehind() bool { return r.PilesUp() && TrendOf(r.Inside).Growing }

// Fading reports that both the number held and the goodput fell all through, as they do when slots leak.
func (r Reading) Fading() bool {
	first, last := r.Steady.Part(0, 3), r.Steady.Part(2, 3)
	return r.Growth.High < -leastGrowth && last.DoneEach(r.Served).Median() < (1-Unlike)*first.DoneEach(r.Served).Quantile(0.25)
}

// ServedNoMore reports that it answered nothing in the last half of the steady load, though no caller ran out of time.
func (r Reading) ServedNoMore() bool {
	return r.Steady.Part(1, 2).Done(r.Served) == 0 && r.Timeouts.Count == 0
}

// ShedShare is the part of the steady load that was shed.
func (r Reading) ShedShare() float64 { return Ratio(r.Steady.Due(r.Shed), r.Steady.Due(r.Sent)) }

// ByErrors reports that errors, and not rejections, are much of what it shed.
func (r Reading) ByErrors() bool {
	errors := r.Of(Errors...)
	return r.Sustained(errors, r.Steady) || r.Steady.Due(errors) > max(SustainedShare*r.Steady.Due(r.Admitted), Few)
}
