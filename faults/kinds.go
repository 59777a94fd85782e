package faults

import (
	"slices"
	"time"
)

// kinds lists every fault. A new one is a file that declares a kind, and a line here.
var kinds = []*kind{
	&latency,
	&refuse,
	&blackhole,
	&hang,
	&reset,
	&bandwidth,
	&status,
	&bottleneck,
	&slowClose,
	&slice,
	&truncate,
	&discard,
}

// kind is one sort of fault.
type kind struct {
	name     string
	example  string
	settings []string // a dotted one goes inside the fault's own value
	http     bool     // it needs an http proxy
	door     door
	// read takes the settings. What it returns is called once for each proxy
	// that the fault is put on, so state that calls share belongs in there.
	read func(*settings) func() effect
}

// effect is what a fault does. Every part is optional, and no hook may block.
type effect struct {
	streams  streams // where arrive, delay, limit, pace, sent and linger apply
	evicts   bool    // open connections are reset
	releases bool    // lifting the fault ends the delays in progress
	varies   bool    // it holds one call for longer than another

	retryAfter time.Duration // that its replies ask for

	begin  func(*meeting)                 // a call has come under the fault
	lift   func(*meeting)                 // the fault was lifted from an open call
	serve  func(*call)                    // an http request is about to be passed on
	arrive func(*meeting, *passage)       // bytes have come in
	delay  func(*flow) time.Duration      // how long to hold them
	limit  func(*flow) int64              // the most to write at once
	pace   func(f *flow, n int) time.Time // when a piece of n bytes may go out
	sent   func(*meeting, *flow)          // a piece has gone out
	linger time.Duration                  // how long to hold back a close
}

// Names lists the faults, by their keys in a plan.
func Names() []string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// Settings lists the keys that may stand beside the named fault. Those that go
// inside its own value are dotted, as in "bottleneck.workers".
func Settings(name string) []string {
	if k := kindNamed(name); k != nil {
		return slices.Clone(k.settings)
	}
	return nil
}

func kindNamed(name string) *kind {
	for _, k := range kinds {
		if k.name == name {
			return k
		}
	}
	return nil
}

// stateless is the result of read for a fault whose calls share nothing.
func stateless(e effect) func() effect { return func() effect { return e } }
