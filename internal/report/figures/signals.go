package figures

import (
	"time"

	"github.com/overload/overload/history"
)

// signal is one that began a phase. Its times count from the start of the run.
type signal struct {
	Service string  `json:"service"`
	Signal  string  `json:"signal"`
	At      *Millis `json:"at_ms,omitempty"`
	Exited  *Millis `json:"exited_ms,omitempty"`
	Status  string  `json:"status,omitempty"`
	Back    *Millis `json:"back_ms,omitempty"`
}

func newSignals(run *history.Run, phase *history.Phase) (signals []signal) {
	when := func(at time.Duration, happened bool) *Millis {
		if !happened {
			return nil
		}
		return new(Millis(at))
	}
	for _, s := range run.Signals {
		if run.Phases[s.Phase] == phase {
			signals = append(signals, signal{s.Service, s.Name, when(s.At, s.Sent), when(s.Exited, s.Exited > 0), s.Status, when(s.Back, s.Back > 0)})
		}
	}
	return signals
}
