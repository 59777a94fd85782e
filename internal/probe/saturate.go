package probe

import (
	"context"
	"math"
	"time"

	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// finding is what the prober keeps of an overload.
type finding struct {
	queueing.Shape
	behaviour Behaviour
	rate      float64
	goodput   float64
	cycles    int           // whole ones seen
	spells    bool          // of rejecting everything
	recovered time.Duration // how long after the drain
	weak      bool          // the rate was too near the capacity, and may go higher
}

// saturate overloads the service until its behaviour shows, and sees it recover.
func (p *prober) saturate(ctx context.Context, goodput float64) (finding, error) {
	for {
		rate := overloadFactor * goodput
		if !p.brief {
			rate = max(rate, goodput+deepQueue(goodput)/max(fillTime, p.hold()).Seconds())
		}
		f, err := p.overload(ctx, min(rate, p.MaxRate))
		if err != nil || !f.weak {
			return f, err
		}
		goodput = max(f.goodput, f.rate/2)
	}
}

// overload is one step at one rate, for as long as it takes to learn something.
func (p *prober) overload(ctx context.Context, rate float64) (f finding, err error) {
	f.rate = rate
	start := p.begin(ctx, stepOverload, units.Rate(rate), 0)
	n := int(max(math.Round(rate*slice.Seconds()), 1))
	length := queueing.Seconds(float64(n) / rate)
	var slices []time.Duration // when each began
	for at, done := start, false; !done && err == nil; {
		slices = append(slices, at.Sub(start))
		err = p.send(ctx, p.phase, at, n, length)
		at = at.Add(length)
		p.look(func(s step) {
			s.Duration, s.Phase.Load = at.Sub(start), loadText(rate, at.Sub(start))
			// Sending waits for a reading, so one is taken only when it may end the step.
			soon := max(2*climbStep, 5*p.idle.Mean)
			early := s.Duration >= soon && s.Duration < 2*soon+length && rate < p.MaxRate
			if done = starved(s); !done && (early || s.Duration >= p.hold()/2 && len(slices)%2 == 0) {
				r := queueing.Read(s.WithPending(schedule(s, slices, n, length)))
				recent := r.From(r.Duration - soon/2)
				f.goodput = r.Goodput.Value
				f.weak = early && !lagging(s) && r.Cycles.Shut == 0 && recent.Done(r.Served) > recent.Due(r.Sent)/2
				done = f.weak || p.known(r)
			}
		})
		// Catching up on what we missed in a stall would pass the ceiling.
		if now := p.now(); now.Sub(at) > 2*queueing.OwnLag {
			at = now
		}
	}
	if err != nil {
		return f, err
	}

	deadline := p.now().Add(min(p.timeout, deepestWait) + p.idle.Longest() + time.Second)
	if end := p.start.Add(budget); end.After(deadline) {
		deadline = end
	}
	p.drain(ctx, deadline)
	p.look(func(s step) {
		r := queueing.Read(s)
		f.behaviour, f.Shape, f.goodput = behaviourOf(r), r.Shape(steps(s.Run, stepIdle)...), r.Goodput.Value
		f.cycles, f.spells = r.Cycles.Whole(), inSpells(r)
		// Only at the ceiling is keeping up an answer.
		f.weak = f.weak || f.behaviour == Unsaturated && rate < p.MaxRate
	})
	if f.weak || f.behaviour == Unsaturated || ctx.Err() != nil {
		return f, ctx.Err()
	}
	stopped := p.now()
	err = p.awaitRecovery(ctx, deadline)
	f.recovered = p.now().Sub(stopped)
	if f.spells && err == nil {
		// Its next sample of its load may still be of ours, and shut it again.
		p.sleep(ctx, p.now().Add(shortMemory))
		err = p.awaitRecovery(ctx, deadline)
	}
	return f, err
}

// schedule is how many requests fell due in each bucket, given when each slice of n began.
func schedule(s step, slices []time.Duration, n int, length time.Duration) queueing.Series {
	line := make(queueing.Series, s.Buckets())
	dueBy := func(d time.Duration) float64 {
		return math.Ceil(float64(n) * min(max(queueing.Ratio(d, length), 0), 1))
	}
	for _, began := range slices {
		for i := int(began / s.Width); i < len(line) && time.Duration(i)*s.Width < began+length; i++ {
			edge := time.Duration(i)*s.Width - began
			line[i] += dueBy(edge+s.Width) - dueBy(edge)
		}
	}
	return line
}

// known reports whether more of this overload would tell us nothing new.
func (p *prober) known(r queueing.Reading) bool {
	hold, cycles := p.hold(), wantCycles
	if p.brief {
		hold, cycles = hold*2/3, cycles-1
	}
	longest, tail, held := 2*hold, r.From(r.Duration-hold), r.Outstanding()
	shedding := tail.Done(r.Shed) > queueing.SustainedShare*tail.Due(r.Sent)
	justBegun := shedding && queueing.Window{To: tail.From}.Done(r.Shed) == 0
	if justBegun {
		longest += hold // or a queue that filled late would seem to grow still
	}
	deep := held >= r.Goodput.Value*p.idle.Mean.Seconds()+deepQueue(r.Goodput.Value)
	switch {
	case r.Duration >= max(longestLoad, longest):
		return true
	case r.Duration < hold+2*p.idle.Mean:
		return false
	case r.Stalled(tail) > queueing.Outliers && r.Duration < hold+2*time.Second && !deep:
		return false // go on until the stall is behind us
	case lagging(r.Stretch):
		return true
	case midCycle(r, cycles) && held < mostHeld, justBegun:
		return false
	case p.brief || behaviourOf(r) != "" && behaviourOf(r) != Unbounded || shedding && r.LateRejections && r.Level && r.Duration >= 2*hold:
		return true
	}
	// Past the wait that times callers out, a limit would be of no use to them.
	enough := min(1.25*r.Goodput.Value*min(p.timeout, deepestWait).Seconds(), mostHeld)
	return deep && (held >= enough || r.Duration >= deepestWait)
}

// midCycle reports whether the overload must go on, to see so many whole cycles.
func midCycle(r queueing.Reading, cycles int) bool {
	at := r.Cycles.Openings
	if len(at) == 0 {
		return r.Cycles.Shut > 0 && r.Cycles.Shut < shortMemory // it may yet open
	}
	stayedOpen := r.Length(queueing.Window{From: at[len(at)-1], To: r.Load().To}) > 2*r.Cycles.Shut+time.Second // that was a pause
	return r.Cycles.Shut > 0 && len(at) <= cycles && !stayedOpen
}

// awaitRecovery sends one request at a time until one is quick. The service may
// still be working on requests that we gave up on, and only that shows when it is done.
func (p *prober) awaitRecovery(ctx context.Context, deadline time.Time) (err error) {
	p.begin(ctx, stepRecovery, oneAtATime, 0)
	for done := false; !done && err == nil && p.now().Before(deadline); {
		err = p.single(ctx, slice, deadline, func(s step) { done = recovered(s, p.idle) })
	}
	return err
}

func recovered(s step, idle queueing.ServiceTime) bool {
	return s.Served.Count > 0 && s.Served.Net.Percentile(0) <= idle.Longest()
}
