package sim

import (
	"time"

	"github.com/overload/overload/history"
)

// Overflow is what becomes of a request that finds the queue full.
type Overflow int

// The overflows.
const (
	Reject  Overflow = iota
	Error            // a 500
	Reset            // of the connection
	Silence          // it is neither served nor answered
	Backlog          // its connect is dropped, and TCP repeats it each second
)

// pool is workers behind a queue.
type pool struct {
	Service
	*server
	client *client

	running, waiting int
	queue            []*waiter // may still hold those that have left
	lastEmpty        time.Duration
	limit            float64 // the adaptive one
	cut              time.Duration
	arrivals         int

	processor
	worked map[time.Duration]time.Duration // in each sample of its own load
}

type waiter struct {
	*job
	arrived time.Duration
	waiting bool
}

func (s *server) newPool(service Service) *pool {
	p := &pool{Service: service, server: s, limit: 2 * float64(service.Workers), worked: map[time.Duration]time.Duration{}}
	p.processor = processor{time: s.process, cores: service.Cores}
	if service.Client != nil {
		p.client = &client{Client: *service.Client, server: s}
	}
	s.pools = append(s.pools, p)
	return p
}

// limited reports whether anything stops its backlog from growing.
func (p *pool) limited() bool {
	return p.Workers+p.Queue < Unlimited && p.Full != Silence && p.Full != Backlog || p.Deadline > 0 || p.Adaptive > 0
}

// backlog is the requests that are not making full speed.
func (p *pool) backlog() int {
	if p.Cores > 0 {
		return p.waiting + max(p.running-p.Cores, 0)
	}
	return p.waiting
}

func (p *pool) arrive(j *job) {
	p.arrivals++
	j.connecting = false
	switch held := p.running + p.waiting; {
	case held >= p.Workers+p.Queue || p.Adaptive > 0 && float64(held) >= p.limit:
		p.overflow(j)
	case p.running < p.Workers:
		p.serve(&waiter{job: j, arrived: p.now()})
	default:
		p.wait(&waiter{job: j, arrived: p.now(), waiting: true})
	}
}

func (p *pool) overflow(j *job) {
	switch p.Full {
	case Reject:
		p.turnAway(j, history.Rejected)
	case Error:
		p.turnAway(j, history.Failed)
	case Reset:
		p.turnAway(j, history.Reset)
	case Silence:
		p.state.Ignored++
	case Backlog:
		p.state.Ignored++
		if j.connecting, j.repeated = true, true; !j.gone {
			p.after(time.Second+seconds(0.03*p.random.Float64()), func() { p.arrive(j) })
		}
	}
}

func (p *pool) wait(w *waiter) {
	if p.waiting == 0 {
		p.lastEmpty = p.now()
	}
	p.waiting++
	p.queue = append(p.queue, w)
	if p.Cancels {
		w.callerLeft = func() {
			if p.leave(w) {
				w.reply(history.Failed) // to nobody
			}
		}
	}
	deadline := p.Deadline
	if p.CoDel > 0 && p.now()-p.lastEmpty > 100*time.Millisecond {
		deadline = p.CoDel
	}
	if deadline > 0 {
		p.after(deadline, func() {
			if p.leave(w) {
				p.turnAway(w.job, history.Rejected)
			}
		})
	}
}

func (p *pool) leave(w *waiter) bool {
	was := w.waiting
	if was {
		w.waiting = false
		p.waiting--
	}
	return was
}

func (p *pool) serve(w *waiter) {
	p.running++
	p.state.MostRunning = max(p.state.MostRunning, p.running)
	work := p.Spread.draw(p.Time, p.random) * p.Stragglers.draw(p.random) * (1 + p.Thrash*float64(p.waiting))
	if p.now() < p.Cold.Until {
		work *= p.Cold.Times
	}
	if w.repeated {
		work += p.Resend.Seconds()
	}
	if p.Sampled > 0 {
		sample := p.now() / p.Sampled
		if p.worked[sample-1] > p.Sampled*9/10 {
			p.compute(work/100, func() { p.finish(w, history.Rejected) })
			return
		}
		p.worked[sample] += p.Time
	}
	p.compute(work, func() {
		if p.client == nil {
			p.finish(w, history.OK)
			return
		}
		p.client.handle(w.id, func(outcome history.Outcome) { p.finish(w, outcome) })
	})
}

func (p *pool) finish(w *waiter, outcome history.Outcome) {
	p.running--
	w.reply(outcome)
	switch {
	case p.Adaptive == 0:
	case p.now()-w.arrived <= p.Adaptive:
		p.limit += 1 / p.limit
	case w.arrived > p.cut:
		p.limit, p.cut = max(p.limit*0.9, float64(p.Workers)), p.now()
	}
	for len(p.queue) > 0 && p.running < p.Workers {
		var next *waiter
		if last := len(p.queue) - 1; p.NewestFirst {
			next, p.queue = p.queue[last], p.queue[:last]
		} else {
			next, p.queue = p.queue[0], p.queue[1:]
		}
		if p.leave(next) {
			p.serve(next)
		}
	}
}
