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
)

// measure finds the capacity for the main request, or why it is unknown.
func (a *auditor) measure(ctx context.Context) {
	a.Progress.Printf("measuring the capacity for %s, at up to %s (--max-rate)", a.main, units.Rate(a.maxRate))
	result, err := a.probe(ctx)
	a.capacity, a.keptUp = result.Capacity, result.KeptUpWith
	if result.ServiceMS > 0 { // the survey may have met a busy moment
		a.usual[a.main] = min(a.usual[a.main], seconds(result.ServiceMS/1000))
	}
	if err == nil && a.capacity > 0 && leastOverload*a.capacity <= a.maxRate && (loose(result) || a.isOpen(goodput)) {
		var runs []*history.Run
		if err = a.awaitRest(ctx); err == nil {
			runs, err = a.perform(ctx, a.climb(), nil)
		}
		if err == nil {
			a.Runs, a.capacity = append(a.Runs, runs...), climbed(result, runs[0])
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

// climb looks for the peak that a probe's long steps have missed. A probe can take what a service still
// serves in overload for its capacity, and goodput would then be held against itself.
func (k *knowledge) climb() *draft {
	d := &draft{step: stepClimb, phases: []phase{warm(k.times(0.5))}}
	for i, multiple := range []float64{1.2, 1.5, 2, 3} {
		d.phases = append(d.phases, phase{
			name: fmt.Sprint("step-", i+1), rates: k.times(min(multiple, k.maxRate/k.capacity)),
			duration: lasting(max(1500*time.Millisecond, 10*k.usual[k.main]), enoughSamples, k.capacity), drain: true,
		})
	}
	return d
}

func loose(result probe.Result) bool {
	return result.CapacityRange != nil && result.CapacityRange[1] > result.Capacity*looseCapacity
}

// climbed is the capacity that a probe and a climb show together.
func climbed(result probe.Result, climb *history.Run) float64 {
	capacity := result.Capacity
	if loose(result) {
		capacity = max(capacity, min(peak(climb, 0), result.CapacityRange[1]))
	}
	if result.Limit == probe.LimitRate { // its burst passes for a peak
		return capacity
	}
	return max(capacity, peak(climb, luckyPeak))
}

// peak is the highest goodput of any step of a climb, less some standard deviations of its count.
func peak(run *history.Run, deviations float64) (most float64) {
	for _, p := range run.Phases {
		if p.Began() && p.Duration > 0 {
			load := queueing.Window{To: min(int(p.Duration/p.Width), p.Buckets())}
			done := load.Done(p.Tally("", history.OK))
			most = max(most, (done-deviations*math.Sqrt(done))/p.Duration.Seconds())
		}
	}
	return most
}
