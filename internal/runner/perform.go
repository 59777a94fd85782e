package runner

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/timer"
	"github.com/overload/overload/internal/units"
)

const (
	// Later than this, a phase starts now: its first requests would otherwise arrive as a bunch.
	behind = 5 * time.Millisecond
	// After an interrupt, requests in flight have this long to end.
	interruptDrain = 2 * time.Second
	shelveEvery    = 5 * time.Second
)

// perform sends the phases. The run is nil if none of them began.
func (s *stage) perform(ctx context.Context) (*history.Run, error) {
	attacker, err := attack.New(ctx, s.attackConfig(), s.recorder)
	if err != nil {
		return nil, err
	}
	defer attacker.Close()
	watch := s.watch(ctx)
	defer watch.stop()
	runtime.GC() // or the collection that setting up has earned would fall on the first requests
	if err := s.awaitStart(ctx); err != nil {
		return nil, err
	}

	stopProgress := s.Progress.Watch(s.recorder, attacker.InFlight)
	watch.workers.Go(func() { s.shelve(watch.ctx) })
	err = s.sendPhases(ctx, attacker, watch)
	interrupted := ctx.Err() != nil
	if err != nil {
		if n := attacker.InFlight(); n > 0 && interrupted {
			s.say("stopping: %s in flight have up to %s to end; a second signal quits at once", units.Count(int64(n)), interruptDrain)
		}
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptDrain)
		attacker.Drain(bounded)
		cancel()
	}
	stopProgress()
	attacker.Close()
	run := s.recorder.Finish(watch.stop())
	if !run.Phases[0].Began() {
		return nil, err
	}
	if run.Interrupted = err != nil && interrupted; err != nil && !interrupted {
		run.Doubts = append(run.Doubts, s.plan.Redact("the run was cut short: "+err.Error()))
	}
	return run, err
}

// shelve keeps a plan of many phases small, by packing each once its requests have ended.
func (s *stage) shelve(ctx context.Context) {
	for settled := s.run.TimeoutOf("") + shelveEvery; pause(ctx, shelveEvery); {
		s.recorder.Shelve(time.Now().Add(-settled))
	}
}

// attackConfig also gives the warnings that go with the configuration.
func (s *stage) attackConfig() attack.Config {
	config := s.direct
	config.Shard = s.Shard
	if proxy := s.proxies[history.Target]; proxy != nil {
		config.ConnectTo = proxy.Addr()
	}
	if s.Observer != nil {
		config.Observe = s.Observer(s.plan, s.run)
	}
	s.noteCapacities()
	var loads []attack.Load
	mix := s.capacities[plan.Mix]
	for i, phase := range s.phases() {
		loads = append(loads, phase.Load(mix))
		s.run.Phases[i].Load, s.run.Planned[i] = phase.Describe(mix), s.plan.Planned(phase, mix)
	}
	if s.variant.Name == s.variants[0].Name {
		for _, warning := range attack.Warnings(config, loads...) {
			s.say("warning: %s", warning)
		}
	}
	return config
}

func (s *stage) sharded() bool { return s.Shard != attack.Shard{} }

func (s *stage) awaitStart(ctx context.Context) error {
	if s.StartAt.IsZero() {
		return ctx.Err()
	}
	if wait := time.Until(s.StartAt); wait > time.Second {
		s.say("waiting %s for the start", units.Duration(wait))
	}
	precise := timer.New()
	defer precise.Close()
	err := precise.Until(ctx, s.StartAt)
	if s.sharded() {
		s.run.Shards = &history.Shards{Of: s.Shard.Of, Have: []int{s.Shard.Index}, StartAt: s.StartAt, Late: time.Since(s.StartAt)}
	}
	return err
}

func (s *stage) sendPhases(ctx context.Context, attacker *attack.Attacker, watch *watcher) error {
	// The same moment as StartAt, but on the monotonic clock, which no adjustment moves.
	now := time.Now()
	start := now.Add(s.StartAt.Sub(now))
	for i, phase := range s.phases() {
		if err := s.applyFaults(phase); err != nil {
			return err
		}
		// Shards keep to the schedule however late they are, or they would drift apart.
		afresh := i == 0 || s.variant.Phases[i-1].Drain
		if now = time.Now(); !s.sharded() && (afresh || now.Sub(start) > behind) {
			start = now
		}
		s.recorder.Begin(start)
		if i == 0 {
			watch.begin()
		}
		s.signal(i)
		if err := attacker.Send(ctx, i, start, phase.Load(s.capacities[plan.Mix])); err != nil {
			return err
		}
		start = start.Add(phase.Duration)
		if phase.Drain {
			attacker.Drain(ctx)
			if err := ctx.Err(); err != nil {
				return err
			}
			watch.readAll()
		}
		if i < len(s.variant.Phases)-1 {
			if err := s.restore(ctx, watch); err != nil {
				return fmt.Errorf("after phase %s: %w", phase.Name, err)
			}
		}
	}
	return nil
}

// applyFaults also lifts those of the phase before: a proxy that this one does not name gets the empty set.
func (s *stage) applyFaults(phase plan.Phase) error {
	for name, proxy := range s.proxies {
		if err := proxy.Apply(phase.Faults[name]); err != nil {
			return fmt.Errorf("phase %s: proxy %s: %w", phase.Name, name, err)
		}
	}
	return nil
}
