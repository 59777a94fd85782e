package sim

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/overload/overload/history"
)

// How the attacker behaves when it is behind.
const (
	catchUp = 2
	tooLate = 500 * time.Millisecond
)

// sender stands in for package attack.
type sender struct {
	ours     process
	shards   []*shard
	flights  map[*flight]bool
	awaited  []*flight // in the order sent, from the oldest that may be in flight
	nextSend time.Duration

	Dues []time.Duration // of every request so far
}

type shard struct {
	run                 *history.Run
	recorder            *history.Recorder
	inFlight, connected int
}

type flight struct {
	job
	sample history.Sample
	shard  *shard
	sent   time.Duration
	left   time.Duration // when we hung up, if we did
	held   bool          // by the service
}

func (s *Sim) startSender() {
	s.ours, s.flights = newProcess(&s.clock, s.config.Stalls), map[*flight]bool{}
	for i := range max(s.config.Shards, 1) {
		run := s.config.Run
		if run == nil {
			run = &history.Run{Plan: "simulation", Seed: s.config.Seed, Timeout: s.config.Timeout}
			run.Requests = slices.Compact(slices.Sorted(slices.Values(s.config.Mix)))
		}
		if s.config.Shards > 1 {
			run.Shards = &history.Shards{Of: s.config.Shards, Have: []int{i + 1}, StartAt: origin}
		}
		s.shards = append(s.shards, &shard{run: run, recorder: history.NewRecorder(run)})
	}
	s.recordStalls(s.config.Stalls)
}

func (s *Sim) recordStalls(stalls []history.Span) {
	if len(stalls) == 0 {
		return
	}
	s.clock.at(stalls[0].To, func() {
		for _, sh := range s.shards {
			sh.recorder.Stall(origin.Add(stalls[0].From), origin.Add(stalls[0].To))
		}
		s.recordStalls(stalls[1:])
	})
}

// Recorder is for a caller that begins the phases itself.
func (s *Sim) Recorder() *history.Recorder { return s.shards[0].recorder }

// Send spaces n requests evenly over d, and returns once d is over.
func (s *Sim) Send(phase int, start time.Time, n int, d time.Duration) {
	for i := range time.Duration(n) {
		s.dispatch(phase, start.Sub(origin)+d*i/time.Duration(n), d/time.Duration(n))
	}
	s.Sleep(start.Add(d))
}

// Sleep returns at that time, or when we next run after it.
func (s *Sim) Sleep(until time.Time) {
	s.clock.runUntil(s.ours.later(max(until.Sub(origin), s.clock.now), 0))
}

// Drain returns once nothing is in flight, or at the deadline if that is not zero.
func (s *Sim) Drain(deadline time.Time) {
	limit := time.Duration(math.MaxInt64)
	if !deadline.IsZero() {
		limit = deadline.Sub(origin)
	}
	for len(s.flights) > 0 && s.clock.step(limit) {
	}
}

// dispatch sends one request. If we are behind, it follows the last sooner than the planned gap, but not at once.
func (s *Sim) dispatch(phase int, due, gap time.Duration) {
	n := len(s.Dues)
	s.Dues = append(s.Dues, due)
	f := &flight{shard: s.shards[n%len(s.shards)], job: job{request: s.config.Mix[n%len(s.config.Mix)]}}
	if s.config.Correlate {
		f.id = strconv.Itoa(n)
	}
	f.sample = history.Sample{Phase: phase, Request: f.request, Due: origin.Add(due), ID: f.id}
	unsent := func(cause string) {
		f.sample.Outcome, f.sample.Cause = history.Unsent, cause
		f.shard.recorder.Request(f.sample)
	}
	sent := s.ours.later(max(due, s.nextSend), 0)
	if sent-due > tooLate {
		unsent("stall")
		return
	}
	if sent > due {
		s.nextSend = sent + gap/catchUp
	}
	if s.config.Fastest > 0 {
		s.nextSend = max(s.nextSend, sent+seconds(1/s.config.Fastest))
	}
	if s.clock.runUntil(sent); s.config.MaxInFlight > 0 && len(s.flights) >= s.config.MaxInFlight {
		unsent("max_in_flight")
		return
	}
	s.launch(f)
}

func (s *Sim) launch(f *flight) {
	f.sent, f.sample.Sent, f.sample.Met = s.clock.now, s.Now(), f.shard.inFlight
	if f.shard.inFlight++; f.shard.inFlight > f.shard.connected {
		f.shard.connected++
		f.sample.Connect = s.hop() + s.hop()
	}
	s.flights[f] = true
	s.clock.at(s.server.later(f.sent+s.hop(), 0), func() { s.arrive(f) })
	if p := s.current; p.Abandon > 0 && s.random.Float64() >= p.Staying {
		s.ours.after(p.Abandon, func() {
			if s.flights[f] {
				s.hangUp(f, history.Abandoned, "response")
			}
		})
	}
	if s.awaited = append(s.awaited, f); len(s.awaited) == 1 {
		s.watchOldest()
	}
}

// watchOldest sets one timer for all that are in flight, as they time out in the order that they were sent.
func (s *Sim) watchOldest() {
	f := s.awaited[0]
	s.clock.at(s.ours.later(f.sent, s.config.Timeout), func() {
		if s.flights[f] {
			s.server.state.TimedOut++
			stage := "response"
			if f.connecting {
				stage = "connect"
			}
			s.hangUp(f, history.Timeout, stage)
		}
		for len(s.awaited) > 0 && !s.flights[s.awaited[0]] {
			s.awaited = s.awaited[1:]
		}
		if len(s.awaited) > 0 {
			s.watchOldest()
		}
	})
}

func (s *Sim) hangUp(f *flight, outcome history.Outcome, stage string) {
	s.end(f, outcome, stage)
	if f.gone, f.left = true, s.clock.now; f.callerLeft != nil {
		f.callerLeft()
	}
}

func (s *Sim) end(f *flight, outcome history.Outcome, cause string) {
	if !s.flights[f] {
		return
	}
	delete(s.flights, f)
	f.shard.inFlight--
	f.sample.Outcome, f.sample.Cause, f.sample.End = outcome, cause, s.Now()
	f.sample.Stalled = s.clock.now - f.sent - (s.ours.now() - s.ours.ran(f.sent))
	f.shard.recorder.Request(f.sample)
}
