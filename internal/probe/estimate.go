package probe

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

// estimate is a Result, and the facts behind it that only the explanation needs.
type estimate struct {
	Result
	run   *history.Run
	idle  queueing.ServiceTime
	last  step             // the last step of steady load, if there was one
	over  queueing.Reading // the last overload, if there was one
	shape queueing.Shape
	order queueing.Order

	lockedOut  bool          // in overload it rejected everything
	longWindow bool          // it opened once, so no whole window was seen
	paced      bool          // it starts requests one after another, so its workers may be none
	stillShut  bool          // it went on rejecting after the load, and was not slow
	watched    time.Duration // how long we waited for a recovery that did not come
}

// Estimate reads the history of a probe. It is a pure function of the run.
func Estimate(run *history.Run) Result { return newEstimate(run).Result }

func newEstimate(run *history.Run) *estimate {
	e := &estimate{Result: Result{Format: 1, Target: run.Target}, run: run}
	e.measure()
	e.explain()
	return e
}

func (e *estimate) measure() {
	if e.idle = queueing.ServiceTimeOf(steps(e.run, stepIdle)...); e.idle.Samples == 0 {
		return
	}
	e.ServiceMS = milliseconds(e.idle.Mean)
	loaded := slices.DeleteFunc(steps(e.run, stepClimb, stepOverload), func(s step) bool { return s.Offered() == 0 })
	if len(loaded) == 0 {
		return
	}
	e.last = loaded[len(loaded)-1]
	// An overload that was cut short looks like a queue that nothing bounds.
	if cut := e.run.Interrupted && e.last.Index == len(e.run.Phases)-1; e.last.Name == stepOverload && !cut {
		e.over = queueing.Read(e.last)
		e.Behaviour = behaviourOf(e.over)
		if share := queueing.Ratio(e.over.Steady.Due(e.over.Of(history.Degraded)), e.over.Steady.Due(e.over.Served)); share > queueing.SustainedShare {
			e.FallbackShare = share
		}
	}
	e.OwnLimit = e.Behaviour == "" && ownLimit(e.last)
	loaded = slices.DeleteFunc(loaded, ownLimit)
	e.drawCurve(loaded)
	if e.Behaviour == Unsaturated || e.OwnLimit || e.over.Phase == nil {
		for _, s := range loaded {
			if !s.Strained(e.idle) || e.Behaviour == Unsaturated {
				e.KeptUpWith = max(e.KeptUpWith, round(s.Offered()))
			}
		}
		return
	}
	e.findShape(loaded)
	e.findPeak(loaded)
	e.allowForCrowding()
	e.findRecovery()
	if e.run.MaxWait > 0 && e.Capacity > 0 {
		e.Budget = &Budget{milliseconds(e.run.MaxWait), e.slotsFor(e.run.MaxWait)}
	}
}

// drawCurve keeps the last step at each rate: an earlier one was spoiled, or shorter.
func (e *estimate) drawCurve(loaded []step) {
	for _, s := range loaded {
		goodput, w := s.BriefGoodput(e.idle), whole(s)
		if s.Name == stepOverload {
			r := queueing.Read(s)
			if goodput = r.LastingGoodput(); r.Cycles.Whole() > 0 {
				w = r.Cycles.Span()
			}
		}
		rejected := queueing.Ratio(w.Due(s.Of(history.Rejected)), w.Due(s.Of()))
		point := Point{Offered: round(s.Offered()), Goodput: round(min(goodput, s.Offered()*(1-rejected))), Rejected: round(rejected)}
		// With no lasting goodput, the answers were the first in the queue, and say nothing of this load.
		if point.Goodput > 0 {
			point.P99MS = milliseconds(s.Percentile(s.Served, 99))
		}
		e.Curve = append(slices.DeleteFunc(e.Curve, func(p Point) bool { return math.Abs(p.Offered/point.Offered-1) < queueing.SustainedShare }), point)
	}
	slices.SortFunc(e.Curve, func(a, b Point) int { return cmp.Compare(a.Offered, b.Offered) })
}

// withDrain is a step's goodput, counted so that it is never too high.
func withDrain(s step) float64 {
	return float64(s.Served.Count) / max(s.End-s.Start, s.Duration).Seconds()
}

// findPeak compares goodput in overload with the best seen, which is the true
// capacity of a service that slows down as requests pile up.
func (e *estimate) findPeak(loaded []step) {
	if e.longWindow || inSpells(e.over) || e.shape.Quick > 0 || e.shape.Stragglers.Share > 0 {
		return
	}
	peak := e.over.Goodput.Value
	for _, s := range loaded {
		n, served := float64(s.Served.Count), withDrain(s)
		if e.LikeARate || n < queueing.MinSamples || s.Strained(e.idle) || served <= e.Capacity*(1+queueing.MostSlowdown+2*e.idle.Doubt(n)) {
			continue
		}
		for _, again := range steps(e.run, stepLasting) {
			served = min(served, again.RateIn(again.Load().Part(1, 2), again.Served))
		}
		if served > e.Capacity*(1+queueing.Alike) {
			peak = max(peak, served)
			e.Capacity, e.CapacityRange = round(peak), nil
		}
	}
	if e.lockedOut {
		peak = e.Capacity
	}
	if peak > 0 && round(e.over.Offered()/e.Capacity) >= 2-queueing.SustainedShare {
		// A queue served in turn that still grows has yet to time its callers out, so a high share would not last.
		if share := e.over.LastingGoodput() / peak; share < queueing.Collapse || e.Behaviour != Unbounded || e.Order != FirstIn {
			e.GoodputShare = new(round(share))
		}
	}
}

func (e *estimate) findRecovery() {
	at := e.over.Index + 1
	if at == len(e.run.Phases) || e.run.Phases[at].Name != stepRecovery || !e.run.Phases[at].Began() {
		return
	}
	s, stopped := queueing.StretchOf(e.run, at, ""), e.over.Start+e.over.Duration
	if !recovered(s, queueing.ServiceTimeOf(steps(e.run, stepIdle)...)) {
		e.watched, e.stillShut = s.End-stopped, s.Shed.Count > 0 && s.Shed.Count == s.Sent.Count
		return
	}
	// The step ends with its first quick answer. Past the earliest few, only its bucket is known.
	back := s.Served.Earliest[len(s.Served.Earliest)-1].Due
	for i, b := range s.Served.Buckets {
		if b.Count > 0 {
			back = max(back, s.Start+time.Duration(i)*s.Width)
		}
	}
	e.RecoveryMS = new(milliseconds(back - stopped))
}

// slotsFor is the longest queue whose last request waits no longer than maxWait.
func (e *estimate) slotsFor(maxWait time.Duration) int {
	slots := e.Capacity * (1 - e.shape.Quick) * maxWait.Seconds()
	if e.Workers == 0 || !e.idle.Fixed() {
		return int(slots)
	}
	// Workers can finish together, so a queue moves in whole rounds. The 3% is our error in measuring one.
	return e.Workers * int(1.03*slots/float64(e.Workers))
}
