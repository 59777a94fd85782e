package probe

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

const (
	ms        = time.Millisecond
	unlimited = sim.Unlimited
)

// model is a service, the network in front of it and the machine that probes it.
type model struct {
	workers, slots int
	service        time.Duration
	distribution   string // "", "exponential" or "lognormal"
	newestFirst    bool
	deadline       time.Duration // after which a waiting request is rejected
	shed           float64
	rate, burst    float64       // a token bucket in front of the workers
	window         time.Duration // in place of the bucket: it counts every arrival in so long, rejected or not
	fixedWindow    time.Duration // in place of the bucket: it admits so many in a window, which the first of them opens
	sampled        time.Duration // it rejects what it takes up, for so long after it was busy for so long
	shedUntil      time.Duration
	paced          bool            // the bucket delays up to burst requests, and lets them through at its rate
	shedAs         history.Outcome // if not Rejected
	resend         time.Duration   // a worker waits so long for the request of a repeated attempt
	full           sim.Overflow
	change         func(*sim.Service) // for any other part
	thrash         float64            // each waiting request makes work this much slower

	roundTrip, jitter time.Duration
	stallEvery, stall time.Duration // of the prober
	stallsEnd         time.Duration // if they do
	timeout           time.Duration
	maxInFlight       int
	fastest           float64 // requests per second that the prober can send
}

func (m model) String() string {
	text := fmt.Sprintf("W%d C%d %s %s", m.workers, m.slots, m.service, m.distribution)
	if m.deadline > 0 {
		text += " deadline " + m.deadline.String()
	}
	if m.newestFirst {
		text += " newest first"
	}
	return text
}

func (m model) capacity() float64 { return float64(m.workers) / m.service.Seconds() }

// config is the model in the simulator's terms.
func (m model) config(seed uint64, run *history.Run) sim.Config {
	s := sim.Service{
		Workers: m.workers, Queue: m.slots, Time: m.service, NewestFirst: m.newestFirst, Deadline: m.deadline, Full: m.full,
		Spread: map[string]sim.Spread{"exponential": sim.Exponential, "lognormal": sim.Lognormal}[m.distribution],
		Thrash: m.thrash, Resend: m.resend, Sampled: m.sampled, Shedder: sim.Shedder{Share: m.shed, As: m.shedAs, Until: m.shedUntil},
		Limiter: sim.Limiter{Rate: m.rate, Burst: m.burst, Delays: m.paced, Window: m.window + m.fixedWindow, CountsAll: m.window > 0},
	}
	if m.change != nil {
		m.change(&s)
	}
	run.Timeout = cmp.Or(m.timeout, 5*time.Second)
	return sim.Config{
		Service: s, Seed: seed, Run: run, Timeout: run.Timeout, Network: m.roundTrip, Jitter: m.jitter, MaxInFlight: m.maxInFlight, Fastest: m.fastest,
		Stalls: sim.Every(m.stallEvery, m.stall, cmp.Or(m.stallsEnd, 2*time.Minute)),
	}
}

// simulation is a sender in simulated time.
type simulation struct {
	*sim.Sim
	began time.Time
}

func newSimulation(config sim.Config) simulation {
	s := sim.New(config)
	return simulation{s, s.Now()}
}

// simulate runs a probe of the model.
func simulate(ctx context.Context, m model, seed uint64, p *prober) (*history.Run, simulation, error) {
	run := &history.Run{Requests: []string{sim.Request}}
	s := newSimulation(m.config(seed, run))
	err := p.record(ctx, s, run, s.Recorder())
	return s.Finish(), s, err
}

func (s simulation) took() time.Duration { return s.Now().Sub(s.began) }

func (s simulation) now() time.Time { return s.Now() }

func (s simulation) send(ctx context.Context, phase int, start time.Time, n int, d time.Duration) error {
	s.Send(phase, start, n, d)
	return ctx.Err()
}

func (s simulation) drain(_ context.Context, deadline time.Time) { s.Drain(deadline) }

func (s simulation) sleep(_ context.Context, until time.Time) { s.Sleep(until) }
