package queueing_test

import (
	"testing"
	"time"

	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/sim"
)

const ms = time.Millisecond

func TestNamesThePushBack(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*sim.Service)
		pushBack queueing.PushBack
		finding  queueing.Finding
	}{
		"room to spare":  {func(s *sim.Service) { s.Workers = 100 }, queueing.None, queueing.KeptUp},
		"no limit":       {func(*sim.Service) {}, queueing.None, queueing.Piling},
		"slots":          {func(s *sim.Service) { s.Queue = 20 }, queueing.Slots, queueing.Limited},
		"a deadline":     {func(s *sim.Service) { s.Deadline = 200 * ms }, queueing.Deadline, queueing.Limited},
		"adaptive":       {func(s *sim.Service) { s.Workers, s.Time, s.Adaptive = 1, 5*ms, 100*ms }, queueing.Adaptive, queueing.Limited},
		"a rate":         {func(s *sim.Service) { s.Limiter = sim.Limiter{Rate: 100, Burst: 10} }, queueing.Rate, queueing.Limited},
		"a rate, higher": {func(s *sim.Service) { s.Limiter = sim.Limiter{Rate: 260, Burst: 10} }, queueing.Rate, queueing.Piling},
		"chance":         {func(s *sim.Service) { s.Shedder.Share = 0.8 }, queueing.Unrelated, queueing.KeptUp},
	} {
		s := sim.Service{Workers: 4, Queue: sim.Unlimited, Time: 20 * ms, Spread: sim.Exponential}
		c.change(&s)
		// With most seeds the adaptive limit moves too little to be told from slots.
		run := sim.Run(sim.Config{Seed: 2, Service: s, Timeout: time.Minute}, sim.Phase{Rate: 40, Duration: 3 * time.Second}, sim.Phase{Rate: 600, Duration: 8 * time.Second})
		if r := queueing.Read(queueing.StretchOf(run, 1, "")); r.PushBack != c.pushBack || r.Finding != c.finding {
			t.Errorf("%s: push-back %d and finding %d, want %d and %d", name, r.PushBack, r.Finding, c.pushBack, c.finding)
		}
	}
}

func TestIntervalsHoldTheTruth(t *testing.T) {
	for seed := range uint64(10) {
		service := sim.Service{Workers: 4, Queue: 20, Time: 20 * ms, Spread: sim.Spread(seed % 4)}
		run := sim.Run(sim.Config{Seed: seed, Service: service, Network: 2 * ms}, sim.Phase{Rate: 40, Duration: 3 * time.Second}, sim.Phase{Rate: 600, Duration: 5 * time.Second})
		r := queueing.Read(queueing.StretchOf(run, 1, ""))
		if r.Held.Low > 24 || r.Held.High < 23.5 || r.Held.High > 26 || r.Goodput.Low > 202 || r.Goodput.High < 198 || r.Growth.Low > 0.5 || r.Growth.High < -0.5 {
			t.Errorf("seed %d: held %v, goodput %v, growth %v", seed, r.Held, r.Goodput, r.Growth)
		}
	}
}

func TestAShortStepIsStrainedByWhatItLoses(t *testing.T) {
	for share, want := range map[float64]bool{0.1: false, 0.25: true} {
		service := sim.Service{Workers: 100, Time: 10 * ms, Shedder: sim.Shedder{Share: share, InTurn: true}}
		s := queueing.StretchOf(sim.Run(sim.Config{Service: service}, sim.Phase{Rate: 200, Duration: 300 * ms}), 0, "")
		if got := s.Strained(queueing.ServiceTimeOf(s)); got != want {
			t.Errorf("losing %v: strained is %t", share, got)
		}
	}
}

// With a cache before it and service times that vary, a deadline keeps nothing steady. Only single requests show it.
func TestADeadlineIsToldFromSlowSheddingByWhatWasAhead(t *testing.T) {
	for seed := range uint64(5) {
		read := func(s sim.Service) queueing.PushBack {
			s.Workers, s.Queue, s.Time, s.Spread, s.Cache = 1, sim.Unlimited, 20*ms, sim.Exponential, 0.5
			run := sim.Run(sim.Config{Seed: seed, Service: s}, sim.Phase{Rate: 20, Duration: 4 * time.Second}, sim.Phase{Rate: 300, Duration: 6 * time.Second, Poisson: true})
			return queueing.Read(queueing.StretchOf(run, 1, "")).PushBack
		}
		deadline, chance := read(sim.Service{Deadline: 100 * ms}), read(sim.Service{Shedder: sim.Shedder{Share: 0.75, From: 4200 * ms, Takes: 100 * ms}})
		if !deadline.DependsOnLoad() || chance != queueing.Unrelated {
			t.Errorf("seed %d: push-back %d for the deadline, and %d for chance", seed, deadline, chance)
		}
	}
}

// Requests that wait for a processor reach the limiter in any order, so what was ahead of them shows nothing. A few never wait.
func TestSlotsBehindALongRunQueue(t *testing.T) {
	s := sim.Service{Workers: 2, Queue: 20, Time: 12 * ms, RunQueue: 50 * ms, Cache: 0.03}
	run := sim.Run(sim.Config{Service: s}, sim.Phase{Rate: 50, Duration: time.Second}, sim.Phase{Rate: 600, Duration: 5 * time.Second})
	if r := queueing.Read(queueing.StretchOf(run, 1, "")); r.Finding != queueing.Limited {
		t.Errorf("push-back %d and finding %d", r.PushBack, r.Finding)
	}
}
