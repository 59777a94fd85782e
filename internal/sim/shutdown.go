package sim

import (
	"time"

	"github.com/overload/overload/history"
)

// Name is that of the simulated service.
const Name = "api"

// Shutdown is what the service does at a signal. At its zero value it exits at once.
type Shutdown struct {
	Waits   bool          // for the requests that it holds
	Grace   time.Duration // but no longer than this; or if it does not wait, just this long
	Listens bool          // it takes new requests meanwhile
	Then    time.Duration // that it takes to exit afterwards
}

// stopping is a shutdown in progress. The truth is taken from it.
type stopping struct {
	at, exited time.Duration
	cut        int // requests that it held at the signal, and never answered
	finishing  bool
}

// signal comes as a phase begins, or when we next run.
func (s *Sim) signal(phase int) {
	s.Sleep(s.Now())
	run, shutdown := s.shards[0].run, s.config.Shutdown
	run.Services, run.Signals = []string{Name}, []history.Signal{{Phase: phase, Service: Name, Name: "TERM"}}
	s.Recorder().Signal(0, s.Now())
	s.stop = &stopping{at: s.clock.now}
	if !shutdown.Waits || shutdown.Grace > 0 {
		s.server.after(shutdown.Grace, s.exit)
	}
	s.exitIfDrained()
}

func (s *Sim) exitIfDrained() {
	if s.stop != nil && s.config.Shutdown.Waits && s.server.state.Held == 0 && !s.stop.finishing {
		s.stop.finishing = true
		s.server.after(s.config.Shutdown.Then, s.exit)
	}
}

func (s *Sim) exit() {
	if s.stop.exited > 0 {
		return
	}
	s.stop.exited = s.clock.now
	for f := range s.flights {
		if f.held {
			if f.held = false; f.sent < s.stop.at {
				s.stop.cut++
			}
			s.clock.at(s.ours.later(s.clock.now+s.config.Network/2, 0), func() { s.end(f, history.Reset, "closed") })
		}
	}
	s.clock.at(s.ours.later(s.clock.now, 0), func() { s.Recorder().SignalExit(0, s.Now(), "exit status 0", false) })
}

// closed turns a request away once the service has stopped listening. One that was on its way meets the close of its connection.
func (s *Sim) closed(f *flight) bool {
	if s.stop == nil || s.config.Shutdown.Listens && s.stop.exited == 0 {
		return false
	}
	outcome := history.Refused
	if f.sent <= s.server.later(s.stop.at, 0) {
		outcome = history.Reset
	}
	s.clock.at(s.ours.later(s.clock.now+s.hop(), 0), func() { s.end(f, outcome, "closed") })
	return true
}
