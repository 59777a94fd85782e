package report

import (
	"image/color"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
)

var signalInk = color.RGBA{0xb4, 0x53, 0x09, 0xff}

// signal is one that began a phase. Its times count from the start of the run.
type signal struct {
	Service string  `json:"service"`
	Signal  string  `json:"signal"`
	At      *millis `json:"at_ms,omitempty"`
	Exited  *millis `json:"exited_ms,omitempty"`
	Status  string  `json:"status,omitempty"`
	Back    *millis `json:"back_ms,omitempty"`
}

func newSignals(run *history.Run, phase *history.Phase) (signals []signal) {
	when := func(at time.Duration, happened bool) *millis {
		if !happened {
			return nil
		}
		return new(millis(at))
	}
	for _, s := range run.Signals {
		if run.Phases[s.Phase] == phase {
			signals = append(signals, signal{s.Service, s.Name, when(s.At, s.Sent), when(s.Exited, s.Exited > 0), s.Status, when(s.Back, s.Back > 0)})
		}
	}
	return signals
}

// signalMarks show each signal, and the service's exit and return after it.
func (r *run) signalMarks() (marks []chart.Mark) {
	mark := func(at *millis, label string) {
		if at != nil {
			marks = append(marks, chart.Mark{X: time.Duration(*at).Seconds(), Label: label, Colour: signalInk})
		}
	}
	for _, p := range r.Phases {
		for _, s := range p.Signals {
			mark(s.At, s.Signal+" "+s.Service)
			if mark(s.Exited, s.Service+" exited"); s.Exited != nil {
				mark(s.Back, s.Service+" restarted")
			} else {
				mark(s.Back, s.Service+" continued")
			}
		}
	}
	return marks
}
