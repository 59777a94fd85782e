package audit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/runner"
	"github.com/overload/overload/internal/units"
)

const (
	looseCapacity = 1.2 // a probe whose range goes this far over its figure has not found the peak
	luckyPeak     = 1.5 // standard deviations that the best of a climb's steps may owe to chance
	// A count strays by this share of its root even where every request takes as long, and by all of it where they vary most.
	leastSpread = 0.25
	// A climb in which our own process stood still for more than this share shows what the machine allowed, and not the peak.
	starvedClimb = 0.1
	keepingUp    = 0.9 // of what was sent
)

// measure finds the capacity for the main request, or why it is unknown.
func (a *auditor) measure(ctx context.Context) {
	a.Progress.Printf("measuring the capacity for %s, at up to %s (--max-rate)", a.main, units.Rate(a.maxRate))
	result, err := a.probe(ctx)
	a.capacity, a.keptUp = result.Capacity, result.KeptUpWith
	if result.ServiceMS > 0 { // the survey may have met a busy moment
		a.usual[a.main] = min(a.usual[a.main], seconds(result.ServiceMS/1000))
	}
	if err == nil && a.capacity > 0 && (loose(result) || a.isOpen(goodput)) {
		if err := a.findPeak(ctx, result); err != nil {
			for _, q := range a.open("", goodput) {
				q.Doubt = "the search for its peak, which goodput is held against, did not finish: " + a.explain(ctx, err)
			}
		}
	}
	switch {
	case err != nil:
		a.unknown = "its capacity could not be measured: " + a.explain(ctx, err)
	case result.Behaviour == probe.Unsaturated || leastOverload*a.capacity > a.maxRate:
		a.unknown = fmt.Sprintf("it is too fast to overload here: it served %s of %s, and --max-rate is %s. Raise that, or audit a heavier request",
			units.Rate(max(a.keptUp, a.capacity)), a.main, units.Rate(a.maxRate))
	case result.OwnLimit:
		a.unknown = "our own side gave out before the service did: it is too fast to overload here, or the machine is busy. Audit a heavier request, or run again"
	case a.capacity == 0:
		a.unknown = "its capacity could not be measured: see `overload probe`"
	}
}

// probe tries again if our own side gave out, which a busy moment can cause.
func (a *auditor) probe(ctx context.Context) (probe.Result, error) {
	source := a.subject.source
	source.Data, source.ForProbe = []byte(encode(a.subject.keys)), true
	for try := 1; ; try++ {
		p, err := plan.Read(source)
		if err != nil {
			return probe.Result{}, err
		}
		p.Config.Requests = slices.DeleteFunc(p.Config.Requests, func(r attack.Request) bool { return r.Name != a.main })
		run, err := runner.Probe(ctx, p, a.runnerOptions(), probe.Options{MaxRate: a.maxRate})
		if err != nil {
			return probe.Result{}, err
		}
		if result := probe.Estimate(run); !result.OwnLimit || try == mostTries {
			run.Audit = &history.Audit{Step: stepProbe}
			a.Runs = append(a.Runs, run)
			return result, nil
		}
	}
}

// findPeak climbs from the probe's capacity, and again from there if the service kept up or the machine was starved.
func (a *auditor) findPeak(ctx context.Context, result probe.Result) error {
	for before, try := len(a.Runs), 1; leastOverload*a.capacity <= a.maxRate; try++ {
		if err := a.awaitRest(ctx); err != nil {
			return err
		}
		runs, err := a.perform(ctx, a.climb(), nil)
		if err != nil {
			return err
		}
		from := a.capacity
		a.Runs, a.capacity = append(a.Runs[:before], runs...), max(from, climbed(result, runs[0], a.spread))
		stalled := stalledShare(runs[0])
		if a.possiblePeak = 0; stalled > busyShare && !result.LikeARate {
			a.possiblePeak = peak(runs[0], 0) / max(1-stalled, starvedClimb)
		}
		if rising := a.capacity >= looseCapacity*from && keptUpToTheTop(runs[0]); !rising && (stalled <= starvedClimb || try >= mostTries) {
			break
		}
	}
	return nil
}

// climb looks for the peak that a probe's long steps have missed. A probe can take what a service still
// serves in overload for its capacity, and goodput would then be held against itself.
func (k *knowledge) climb() *draft {
	d := &draft{step: stepClimb, phases: []phase{warm(k.times(0.5))}}
	for i, multiple := range []float64{1.2, 1.5, 2, 3} {
		rates := k.times(min(multiple, k.maxRate/k.capacity))
		d.phases = append(d.phases, phase{
			name: fmt.Sprint("step-", i+1), rates: rates,
			duration: lasting(max(1500*time.Millisecond, 10*k.usual[k.main]), enoughSamples, rates[0].perSecond), drain: true,
		})
	}
	return d
}

func keptUpToTheTop(climb *history.Run) bool {
	top := queueing.StretchOf(climb, len(climb.Phases)-1, "")
	return goodputOf(top.Phase, 0) >= keepingUp*top.Offered()
}

func loose(result probe.Result) bool {
	return result.CapacityRange != nil && result.CapacityRange[1] > result.Capacity*looseCapacity
}

// climbed is the capacity that a probe and a climb show together, given the spread of the service time.
func climbed(result probe.Result, climb *history.Run, spread float64) float64 {
	capacity := result.Capacity
	if loose(result) {
		capacity = max(capacity, min(peak(climb, 0), result.CapacityRange[1]))
	}
	if result.LikeARate { // its burst passes for a peak
		return capacity
	}
	return max(capacity, peak(climb, luckyPeak*min(leastSpread+2*spread, 1))) // a few samples may show half of the spread
}

// peak is the highest goodput of any step of a climb.
func peak(run *history.Run, deviations float64) (most float64) {
	for _, p := range run.Phases {
		if p.Began() && p.Duration > 0 {
			most = max(most, goodputOf(p, deviations))
		}
	}
	return most
}

// goodputOf is what a step served, less some standard deviations of its count. It is counted to the end of
// the load and to the end of the drain, and neither can be too high.
func goodputOf(p *history.Phase, deviations float64) float64 {
	over := func(done float64, d time.Duration) float64 { return (done - deviations*math.Sqrt(done)) / d.Seconds() }
	load, ok := queueing.Window{To: min(int(p.Duration/p.Width), p.Buckets())}, p.Tally("", history.OK)
	return max(over(load.Done(ok), p.Duration), over(float64(ok.Count), max(p.End-p.Start, p.Duration)))
}
