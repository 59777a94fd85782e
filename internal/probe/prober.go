package probe

import (
	"context"
	"fmt"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// sender is the clock and the load, so that tests can simulate both.
type sender interface {
	now() time.Time
	// send spaces n requests evenly over d, and returns once d is over.
	send(ctx context.Context, phase int, start time.Time, n int, d time.Duration) error
	// drain returns once nothing is in flight, or at the deadline if that is not zero.
	drain(ctx context.Context, deadline time.Time)
	sleep(ctx context.Context, until time.Time)
}

// prober takes the steps of one probe.
type prober struct {
	sender
	Options
	recorder *history.Recorder
	brief    bool // only the capacity is wanted

	start      time.Time
	next       time.Time // the earliest that a request may follow a single one
	timeout    time.Duration
	phase      int
	idle       queueing.ServiceTime
	strainedAt float64 // the last rate of the climb
}

func (p *prober) run(ctx context.Context) error {
	o, err := p.measure(ctx)
	if err == nil && o.behaviour != Unsaturated {
		var warmed bool
		if warmed, err = p.warmedUp(ctx); warmed {
			o, err = p.measure(ctx)
		}
	}
	switch {
	case err == nil && p.brief && o.goodput > 0 && o.behaviour != Unbounded && !o.spells:
		return p.seeIfItLasts(ctx, o.goodput)
	case err != nil || o.behaviour != Bounded && o.behaviour != Errors:
		return err
	case o.goodput == 0 && o.recovered < shortMemory:
		return p.creep(ctx)
	case o.goodput == 0:
		return nil
	}
	return p.findLimit(ctx, o)
}

// measure takes the service from idle to overload, and back.
func (p *prober) measure(ctx context.Context) (finding, error) {
	p.start = p.now()
	if err := p.measureIdle(ctx); err != nil {
		return finding{}, err
	}
	goodput, ok, err := p.climb(ctx)
	if !ok {
		return finding{}, err
	}
	return p.saturate(ctx, goodput)
}

// begin starts a step.
func (p *prober) begin(ctx context.Context, name, load string, d time.Duration) time.Time {
	p.sleep(ctx, p.next)
	phase := &history.Phase{Name: name, Load: load, Duration: d, Drain: true}
	if p.Progress != nil {
		p.Progress(name, load)
	}
	start := p.now()
	p.phase = p.recorder.Begin(start, phase)
	return start
}

// look shows the step in progress. It must keep no reference to it.
func (p *prober) look(see func(step)) {
	p.recorder.Peek(p.now(), func(run *history.Run) { see(queueing.StretchOf(run, p.phase, "")) })
}

// steady is a whole step of n requests at one rate.
func (p *prober) steady(ctx context.Context, name string, n int, rate float64) error {
	d := queueing.Seconds(float64(n) / rate)
	start := p.begin(ctx, name, loadText(rate, d), d)
	err := p.send(ctx, p.phase, start, n, d)
	p.drain(ctx, time.Time{})
	if err != nil {
		return err
	}
	return ctx.Err()
}

// single sends one request and waits for it. The next one goes no sooner than gap after it.
func (p *prober) single(ctx context.Context, gap time.Duration, deadline time.Time, see func(step)) error {
	p.sleep(ctx, p.next)
	start := p.now()
	p.next = start.Add(max(gap, queueing.Seconds(1/p.MaxRate)))
	if err := p.send(ctx, p.phase, start, 1, 0); err != nil {
		return err
	}
	p.drain(ctx, deadline)
	p.look(see)
	return ctx.Err()
}

func loadText(rate float64, d time.Duration) string {
	return fmt.Sprintf("%s for %s", units.Rate(rate), units.Duration(d))
}
