package history

import "time"

// Events holds the times of the events in streamed replies.
type Events struct {
	First Waits `json:"first"`         // from when a request was due until its first event
	Gaps  Waits `json:"gaps,omitzero"` // from each event to the next
}

// Waits holds the same waits twice, as a [Tally] does its latencies.
type Waits struct {
	Seen Histogram `json:"seen,omitzero"`
	Net  Histogram `json:"net,omitzero"` // less our own lag and stalls
}

// Record adds one wait.
func (w *Waits) Record(seen, net time.Duration) {
	w.Seen.Record(seen)
	w.Net.Record(max(net, 0))
}

// Merge adds the other's events, if there are any.
func (e *Events) Merge(other *Events) {
	if other != nil {
		e.First.merge(other.First)
		e.Gaps.merge(other.Gaps)
	}
}

func (w *Waits) merge(other Waits) {
	w.Seen.Merge(other.Seen)
	w.Net.Merge(other.Net)
}

func (t *Tally) addEvents(events *Events) {
	if events == nil {
		return
	}
	if t.Events == nil {
		t.Events = new(Events)
	}
	t.Events.Merge(events)
}

// damaged takes the number of attempts that the events came from.
func (e *Events) damaged(attempts int64) bool {
	return e != nil && (e.First.Seen.Count() > attempts || e.First.damaged() || e.Gaps.damaged())
}

func (w Waits) damaged() bool {
	return w.Seen.Count() != w.Net.Count() || w.Net.Max() > w.Seen.Max() && !alike(w.Net.Max(), w.Seen.Max())
}
