package history

import "time"

// MaxCaught is how many requests a signal lists of each outcome.
const MaxCaught = 1000

// Signal is one that a started service gets as a phase begins. The fields above
// At are set by the caller; a [Recorder] fills in the rest.
type Signal struct {
	Phase   int    `json:"phase"` // its index
	Service string `json:"service"`
	Name    string `json:"name"` // such as "TERM"

	At     time.Duration `json:"at,omitempty"`
	Sent   bool          `json:"sent,omitempty"`
	Heard  time.Duration `json:"heard,omitempty"`  // when the last reply before it came
	Exited time.Duration `json:"exited,omitempty"` // 0 if the service did not
	Status string        `json:"status,omitempty"`
	Back   time.Duration `json:"back,omitempty"` // when it was continued, or was ready again

	Relayed bool `json:"relayed,omitempty"` // its own process ended first, and we signalled those that it left

	// Caught has the requests that were in flight at the signal, and those sent before
	// the exit that were reset, but not at once.
	Caught map[Outcome][]Caught `json:"caught,omitempty"`
}

// Caught is a request that a signal may have cut short.
type Caught struct {
	Request string        `json:"request"`
	Sent    time.Duration `json:"sent"`
	End     time.Duration `json:"end"`
	Stalled time.Duration `json:"stalled,omitempty"`
	Begun   bool          `json:"begun,omitempty"` // its stream had sent an event before the signal
}

// Signal records that the run's signal of that index is being sent.
func (r *Recorder) Signal(index int, at time.Time) {
	r.signal(index, func(s *Signal) { s.Sent, s.At, s.Heard = true, r.since(at), r.heard })
}

// SignalExit records that the service ended after that signal, which is no [Exit].
func (r *Recorder) SignalExit(index int, at time.Time, status string, relayed bool) {
	r.signal(index, func(s *Signal) { s.Exited, s.Status, s.Relayed = r.since(at), status, relayed })
}

// SignalBack records that the service was continued after that signal, or is ready again.
func (r *Recorder) SignalBack(index int, at time.Time) {
	r.signal(index, func(s *Signal) { s.Back = r.since(at) })
}

func (r *Recorder) signal(index int, change func(*Signal)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording() {
		change(&r.run.Signals[index])
	}
}

// BadGateway is the cause with which a proxy in front says that the service gave it no answer.
const BadGateway = "502"

// catch lists a finished attempt under the signals that it met.
func (r *Recorder) catch(s Sample, sent, end time.Duration) {
	outcome := s.Outcome
	switch {
	case outcome == Rejected && (s.Cause == string(Reset) || s.Cause == string(Refused)):
		outcome = Outcome(s.Cause) // a plan may list it as push-back, but it is no answer
	case outcome == Rejected && s.Cause == BadGateway:
		outcome = Failed
	case outcome == OK || outcome == Degraded || outcome == Rejected:
		r.heard = end
	}
	for i := range r.run.Signals {
		signal := &r.run.Signals[i]
		cutLater := outcome == Reset && end-sent > lasting && s.Phase == signal.Phase && (signal.Exited == 0 || sent < signal.Exited)
		if !signal.Sent || end <= signal.At || sent >= signal.At && !cutLater || len(signal.Caught[outcome]) == MaxCaught {
			continue
		}
		if signal.Caught == nil {
			signal.Caught = map[Outcome][]Caught{}
		}
		begun := s.Events != nil && s.Events.First.Seen.Count() > 0 && r.since(s.Due)+s.Events.First.Seen.Max() < signal.At
		signal.Caught[outcome] = append(signal.Caught[outcome], Caught{s.Request, sent, end, s.Stalled, begun})
	}
}
