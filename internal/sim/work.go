package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Spread is how service times vary.
type Spread int

// The spreads. Lognormal has a standard deviation of 0.8 times its mean, and Narrow of 0.1.
const (
	Fixed Spread = iota
	Exponential
	Lognormal
	Narrow
)

// draw gives seconds.
func (s Spread) draw(mean time.Duration, random *rand.Rand) float64 {
	lognormal := func(sigma float64) float64 { return math.Exp(sigma*random.NormFloat64() - sigma*sigma/2) }
	switch s {
	case Exponential:
		return mean.Seconds() * random.ExpFloat64()
	case Lognormal:
		return mean.Seconds() * lognormal(0.7)
	case Narrow:
		return mean.Seconds() * lognormal(0.1)
	}
	return mean.Seconds()
}

// Stragglers are a share of requests that take so many times as long as the rest, as the misses of a cache do. The mean stays the same.
type Stragglers struct{ Share, Times float64 }

func (s Stragglers) draw(random *rand.Rand) float64 {
	quick := 1 / (1 + s.Share*(s.Times-1))
	if s.Share > 0 && random.Float64() < s.Share {
		return quick * s.Times
	}
	return quick
}

// Cold is work that takes so many times as long until the service has warmed up.
type Cold struct {
	Until time.Duration
	Times float64
}

// processor shares its cores evenly among the tasks. With none, work is a wait that slows no other.
type processor struct {
	time  process
	cores int

	tasks     []task  // by rising end
	progress  float64 // the seconds of work that a task running from the start would have had
	updated   time.Duration
	schedules int
}

type task struct {
	end  float64 // in progress
	done func()
}

func (p *processor) compute(work float64, done func()) {
	if p.cores == 0 {
		p.time.after(seconds(work), done)
		return
	}
	p.update()
	t := task{p.progress + work, done}
	at, _ := slices.BinarySearchFunc(p.tasks, t, func(a, b task) int { return cmp.Compare(a.end, b.end) })
	p.tasks = slices.Insert(p.tasks, at, t)
	p.schedule()
}

func (p *processor) speed() float64 { return min(1, float64(p.cores)/float64(len(p.tasks))) }

func (p *processor) update() {
	p.progress += (p.time.now() - p.updated).Seconds() * p.speed()
	p.updated = p.time.now()
}

// schedule waits for the next task to end, in place of any earlier wait.
func (p *processor) schedule() {
	p.schedules++
	if len(p.tasks) == 0 {
		return
	}
	mine := p.schedules
	p.time.after(seconds(max(p.tasks[0].end-p.progress, 0)/p.speed()), func() {
		if mine == p.schedules {
			p.update()
			done := p.tasks[0].done
			p.tasks = p.tasks[1:]
			p.schedule()
			done()
		}
	})
}
