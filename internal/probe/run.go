package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// DefaultMaxRate is the ceiling, in requests per second, unless the user sets another.
const DefaultMaxRate = 2000

// Options are the settings of a probe.
type Options struct {
	MaxRate  float64                 // no step is faster; 0 means DefaultMaxRate
	MaxWait  time.Duration           // if set, the result says how many slots so long a wait allows
	Progress func(step, load string) // if set, it is called as each step begins
}

// Run probes a service and fills in run, which has no phases yet. If the context
// ends first, run is marked as interrupted and the error is the context's. After
// any other error, such as a target that does not answer when idle, run is of no use.
func Run(ctx context.Context, config attack.Config, run *history.Run, options Options) error {
	return runAttack(ctx, config, run, &prober{Options: options})
}

// Capacity measures the requests per second that a service can serve, with only
// the steps that this needs. It waits for the service to recover before it returns.
func Capacity(ctx context.Context, config attack.Config, maxRate float64) (Result, error) {
	run := &history.Run{}
	if err := runAttack(ctx, config, run, &prober{Options: Options{MaxRate: maxRate}, brief: true}); err != nil {
		return Result{}, err
	}
	return capacityOf(run)
}

func capacityOf(run *history.Run) (Result, error) {
	switch e := newEstimate(run); {
	case e.Capacity > 0:
		return e.Result, nil
	case e.Behaviour == Unsaturated && e.last.Sustained(e.last.Of(history.Degraded), e.last.Load()):
		return Result{}, fmt.Errorf("the service kept up with %s, partly with a fallback: if that is how it sheds load, describe the fallback under rejected in place of degraded", units.Rate(e.KeptUpWith))
	case e.Behaviour == Unsaturated:
		return Result{}, fmt.Errorf("the service kept up with %s, the most that we send to measure its capacity: give the rate in requests per second", units.Rate(e.KeptUpWith))
	case e.longWindow:
		return Result{}, errors.New("the service has a quota whose window is too long to measure: give the rate in requests per second")
	case e.OwnLimit:
		return Result{}, fmt.Errorf("our own side was the limit before the service was: %s", e.ownCause())
	}
	return Result{}, errors.New("the service gave no answers under load, so it has no capacity to measure: see `overload probe`")
}

func runAttack(ctx context.Context, config attack.Config, run *history.Run, p *prober) error {
	// A retry would add load of its own, and pass the ceiling.
	config.Requests = append([]attack.Request(nil), config.Requests...)
	for i := range config.Requests {
		config.Requests[i].Retry = attack.Retry{}
	}
	config.Shard = attack.Shard{}
	config.Describe(run)

	recorder := history.NewRecorder(run)
	attacker, err := attack.New(ctx, config, recorder)
	if err != nil {
		return err
	}
	if err = attacker.Reach(ctx); err == nil {
		err = p.record(ctx, attackSender{attacker}, run, recorder)
	}
	attacker.Close()
	recorder.Finish(time.Now())
	return err
}

// record takes the probe's steps, and leaves the recorder for the caller to finish.
func (p *prober) record(ctx context.Context, load sender, run *history.Run, recorder *history.Recorder) error {
	run.Plan, run.Probe, run.MaxWait = "probe", true, p.MaxWait
	p.sender, p.recorder, p.timeout = load, recorder, run.TimeoutOf("")
	p.MaxRate = cmp.Or(p.MaxRate, DefaultMaxRate)
	err := p.run(ctx)
	run.Interrupted = err != nil && ctx.Err() != nil
	return err
}

// attackSender sends real requests, in real time.
type attackSender struct{ attacker *attack.Attacker }

func (attackSender) now() time.Time { return time.Now() }

func (s attackSender) send(ctx context.Context, phase int, start time.Time, n int, d time.Duration) error {
	load := attack.Load{Burst: n}
	if d > 0 {
		load = attack.Load{Rate: float64(n) / d.Seconds(), Duration: d}
	}
	return s.attacker.Send(ctx, phase, start, load)
}

func (s attackSender) drain(ctx context.Context, deadline time.Time) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	s.attacker.Drain(ctx)
}

func (attackSender) sleep(ctx context.Context, until time.Time) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(until)):
	}
}
