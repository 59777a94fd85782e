package probe

import (
	"context"
	"math"
	"time"

	"github.com/overload/overload/internal/units"
)

const (
	overloadFactor = 3
	slice          = 100 * time.Millisecond // of an overload, between looks at it

	fillTime    = 3 * time.Second // in which an overload aims to make a deep queue
	deepestWait = 5 * time.Second
	mostHeld    = 4000 // each takes a connection
)

// finding is what the prober keeps of an overload.
type finding struct {
	behaviour Behaviour
	rate      float64
	goodput   float64
	limit     limit         // if bounded
	windows   int           // whole ones seen, if it admits in cycles
	recovered time.Duration // how long after the drain
	weak      bool          // the rate was too near the capacity, and may go higher
}

// saturate overloads the service until its behaviour shows, and sees it recover.
func (p *prober) saturate(ctx context.Context, goodput float64) (finding, error) {
	for {
		rate := overloadFactor * goodput
		if !p.brief {
			rate = max(rate, goodput+deepQueue(goodput)/max(fillTime, p.idle.hold()).Seconds())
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
	length := duration(float64(n) / rate)
	var slices []time.Duration // when each began
	for at, done := start, false; !done && err == nil; {
		slices = append(slices, at.Sub(start))
		err = p.send(ctx, p.phase, at, n, length)
		at = at.Add(length)
		p.look(func(s step) {
			s.Duration, s.Load = at.Sub(start), loadText(rate, at.Sub(start))
			// The history has only the requests that have ended.
			s.sent = schedule(s, slices, n, length)
			o := newOverload(s, p.idle)
			f.goodput, f.weak = o.goodput, p.tooWeak(o, rate)
			done = f.weak || p.known(o)
		})
		// Catching up on what we missed in a stall would pass the ceiling.
		if now := p.now(); now.Sub(at) > 2*ownLag {
			at = now
		}
	}
	if err != nil {
		return f, err
	}

	deadline := p.now().Add(min(p.timeout, deepestWait) + p.idle.quick() + time.Second)
	if end := p.start.Add(budget); end.After(deadline) {
		deadline = end
	}
	p.drain(ctx, deadline)
	var spells bool
	p.look(func(s step) {
		o := newOverload(s, p.idle)
		if f.behaviour = o.behaviour(); f.behaviour == Bounded {
			f.limit = newLimit(o)
		}
		_, f.windows = o.wholeWindows(p.idle)
		spells = o.inSpells()
		// Only at the ceiling is keeping up an answer.
		f.weak = f.weak || f.behaviour == Unsaturated && rate < p.MaxRate
	})
	if f.weak || f.behaviour == Unsaturated || ctx.Err() != nil {
		return f, ctx.Err()
	}
	stopped := p.now()
	err = p.awaitRecovery(ctx, deadline)
	f.recovered = p.now().Sub(stopped)
	if spells && err == nil {
		// Its next sample of its load may still be of ours, and shut it again.
		p.sleep(ctx, p.now().Add(shortMemory))
		err = p.awaitRecovery(ctx, deadline)
	}
	return f, err
}

// schedule is how many requests fell due in each bucket, given when each slice of n began.
func schedule(s step, slices []time.Duration, n int, length time.Duration) timeline {
	line := make(timeline, len(s.ok))
	dueBy := func(d time.Duration) int64 {
		return int64(math.Ceil(float64(n) * min(max(float64(d)/float64(length), 0), 1)))
	}
	for _, began := range slices {
		for i := int(began / s.Width); i < len(line) && time.Duration(i)*s.Width < began+length; i++ {
			edge := time.Duration(i)*s.Width - began
			line[i].Count += dueBy(edge+s.Width) - dueBy(edge)
		}
	}
	return line
}

// tooWeak reports, early in an overload, that the service takes over half of it.
func (p *prober) tooWeak(o overload, rate float64) bool {
	soon := max(600*time.Millisecond, 5*p.idle.mean)
	return rate < p.MaxRate && o.Duration >= soon && o.Duration < 2*soon+duration(1/rate) && !o.starved() && !o.lagging() &&
		!o.shuts(p.idle) && o.meanGoodput(o.last(soon/2)) > rate/2
}

// known reports whether more of this overload would tell us nothing new.
func (p *prober) known(o overload) bool {
	hold, windows := p.idle.hold(), wantWindows
	if p.brief {
		hold, windows = hold*2/3, windows-1
	}
	began := min(o.firstDone(o.rejected), o.firstDone(o.errors))
	pushesBack, longest := began < o.tail.to, 2*hold
	justBegun := pushesBack && o.tail.to-began <= o.bucketsIn(hold)
	if justBegun {
		longest += hold // or a queue that filled late would seem to grow still
	}
	switch {
	case o.starved() || o.Duration >= max(8*time.Second, longest):
		return true
	case o.Duration < hold+2*p.idle.mean:
		return false
	case o.stalled(o.tail) > 0.1 && o.Duration < hold+2*time.Second && o.outstanding() < o.deep():
		return false // go on until the stall is behind us
	case o.midCycle(windows) && !o.lagging() && o.outstanding() < mostHeld:
		return false
	case o.keptUp() || o.lagging() || p.brief && !o.rejecting():
		return true
	}
	if justBegun {
		return false
	}
	if pushesBack && (o.levelled() && (o.rejecting() && (o.rise() < hintOfRise || o.rejectionsWaited()) || o.failing()) || p.brief) {
		return true
	}
	// Past the wait that times callers out, a limit would be of no use to them.
	enough := min(1.25*o.goodput*min(p.timeout, deepestWait).Seconds(), mostHeld)
	held := o.outstanding()
	return held >= o.deep() && (held >= enough || o.Duration >= 5*time.Second)
}

// awaitRecovery sends one request at a time until one is quick. The service may
// still be working on requests that we gave up on, and only that shows when it is done.
func (p *prober) awaitRecovery(ctx context.Context, deadline time.Time) (err error) {
	p.begin(ctx, stepRecovery, oneAtATime, 0)
	for recovered := false; !recovered && err == nil && p.now().Before(deadline); {
		err = p.single(ctx, slice, deadline, func(s step) {
			answers := s.net(okOutcomes...)
			recovered = answers.Count() > 0 && answers.Percentile(0) <= p.idle.quick()
		})
	}
	return err
}
