package queueing

import (
	"github.com/overload/overload/history"
)

// Trials is the calls that a breaker made once it had opened.
type Trials struct {
	Window          // empty if it was not seen to open
	Calls   float64 // that began
	Peak    int     // open at once
	Lasting float64 // the same, on average through a bucket
	Before  int     // the peak before it opened
	Early   float64 // the most that began in a bucket once it had first held calls back, but before all earlier ones had ended
	Wanted  float64 // how many would have been open at once, had every request made its call
}

// Trials takes the breaker to be open once the service has failed several requests in a row without a call, and has none open.
// A request usually makes so many calls.
func (c Calls) Trials(usual float64) (t Trials) {
	s := c.Stretch
	load, usual := s.Load(), min(usual, 1)
	failed := s.Of(append([]history.Outcome{history.Degraded, history.Rejected}, Errors...)...)
	answered, enough := failed, float64(Few)
	if failed.Count == 0 { // its fallback passes for ok, as do the hits of a cache
		answered, enough = s.Served, MinSamples/usual
	}
	spared, sent := load.DoneEach(answered), load.DueEach(answered)
	peaks := c.of(load, func(b history.TrafficBucket) float64 { return float64(b.Peak) })
	turnedAway := s.Sent.Net.Percentile(25)
	waiting, begun := c.waiting(turnedAway), c.Begun(load)
	var quiet float64
	var opened, eased bool
	standing := c.Open(load)
	for t.To = load.To; t.From < t.To && !opened; t.From++ {
		if quiet += spared[t.From]; begun[t.From] > 0 {
			quiet = 0
		}
		if eased {
			t.Early = max(t.Early, begun[t.From])
		}
		eased = eased || quiet >= enough && standing[t.From] < standing[:t.From].Quantile(1)/2
		// A full pool whose workers all wait to retry has no call open either, and turns the rest away at once.
		pool := turnedAway < s.QuickAnswer() && waiting[t.From] > 0.5
		opened = quiet >= enough && peaks[t.From] == 0 && min(spared[t.From], sent[t.From]) > 0 && !pool // either alone may have called across the bucket's edge
	}
	open := c.Open(t.Window)
	t.Calls, t.Lasting = c.Begun(t.Window).Sum(), open.Quantile(1)
	t.Peak, t.Before = int(peaks.In(t.Window).Quantile(1)), int(peaks[:t.From].Quantile(1))
	callers := usual * t.Due(s.Sent)
	if failed.Count > 0 {
		callers = min(callers, t.Due(failed))
	}
	// A request that a pause held up, ours or the service's, may have come only after the trial.
	var tested float64
	for i := t.From; i < t.To; i++ {
		answers, _ := Window{i, i + 1}.Latency(s.Sent)
		tested += standing[i] * (1 - Ratio(max(float64(answers.Over(2*turnedAway+OwnLag))-begun[i], 0), float64(answers.Count())))
	}
	t.Wanted = Ratio(callers, float64(t.Size())) * Ratio(tested, t.Calls)
	return t
}
