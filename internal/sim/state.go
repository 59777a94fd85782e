package sim

import (
	"slices"
	"time"
)

const lookEvery = 20 * time.Millisecond

// State is the inside of the service at one moment, which no caller can see. The truth is taken from it.
type State struct {
	At          time.Duration
	Held        int
	Open        int // calls
	BreakerOpen bool
	Sampled     time.Duration // the work that a shedder which samples its load has yet to act on
	Pools       []PoolState

	// These count from the start.
	TurnedAway         int // by a limit, because of the load
	TurnedAwayWithRoom int // of those, while fewer were running than ever had
	MostRunning        int
	Ignored            int // for want of room, without an answer
	TimedOut           int
	Calls              int
	HeldBack           int // by an open breaker
	KeptFromCalling    int // by a full bulkhead
	MostHeld           int
	MostOpen           int
	MostAttempts       int
	Callers            int // requests that needed the dependency
	EarlyRetries       int // before a reply allowed them
	MostTrials         int // calls at once that began while the breaker was open
	PermitsKept        int
	LongestForNobody   time.Duration // that a call was open, or began, after its caller had left
}

// PoolState is that of one set of workers.
type PoolState struct {
	Backlog, Running, Arrivals int
}

// State is the present one.
func (s *Sim) State() State {
	state := s.server.state
	state.At = s.clock.now
	for _, p := range s.server.pools {
		state.Pools = append(state.Pools, PoolState{p.backlog(), p.running, p.arrivals})
		if p.Sampled > 0 {
			state.Sampled += p.worked[p.now()/p.Sampled] + p.worked[p.now()/p.Sampled-1]
		}
		state.BreakerOpen = state.BreakerOpen || p.client != nil && p.client.open
	}
	return state
}

// look notes the state, now and from now on.
func (s *Sim) look() {
	s.states = append(s.states, s.State())
	s.clock.at(s.clock.now+lookEvery, s.look)
}

// between is the states from one moment to another, and at least one.
func (s *Sim) between(from, to time.Duration) []State {
	last := min(int(to/lookEvery), len(s.states)-1)
	return s.states[min(int(from/lookEvery), last) : last+1]
}

// median is that of one figure of the states.
func median(states []State, figure func(State) int) int {
	values := make([]int, len(states))
	for i, state := range states {
		values[i] = figure(state)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// grew is by how much a count went up.
func grew(states []State, count func(State) int) int {
	return count(states[len(states)-1]) - count(states[0])
}
