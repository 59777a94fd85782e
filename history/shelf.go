package history

import (
	"slices"
	"time"
)

// shelf holds what was packed of ended phases.
type shelf struct {
	next   int                 // the first phase that has never been shelved
	packed map[*Phase][]func() // each puts one part back
}

// Shelve packs the phases that ended before a moment into a fraction of the memory. It loses nothing, but
// until Finish they have only their counts for [Recorder.Peek] to see. A late sample unpacks its phase again.
func (r *Recorder) Shelve(before time.Time) {
	for at := 0; r.shelveOne(before, &at); {
	}
}

// shelveOne takes a tally at a time, so that no request waits long to be recorded.
func (r *Recorder) shelveOne(before time.Time, at *int) (more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.shelf
	if !r.recording() || s.next >= r.current || r.run.Phases[s.next].End >= r.since(before) {
		return false
	}
	if s.packed == nil {
		s.packed = map[*Phase][]func(){}
	}
	p := r.run.Phases[s.next]
	if *at < len(p.Tallies) {
		s.packed[p] = append(s.packed[p], pack(p.Tallies[*at].code))
		*at++
		return true
	}
	s.packed[p] = append(s.packed[p], pack(p.Lag.codeFine))
	for _, t := range p.Traffic {
		t.Abandoned.shrink(fineDigits) // a call that is still hung may add to it
		s.packed[p] = append(s.packed[p], pack(t.code))
	}
	for _, group := range []map[string]*Series{p.Gauges, p.Memory} {
		for _, series := range group {
			s.packed[p] = append(s.packed[p], pack(series.code))
		}
	}
	s.next, *at = s.next+1, 0
	return true
}

// phase gives one that can be written to.
func (r *Recorder) phase(index int) *Phase {
	p := r.run.Phases[index]
	if index < r.current {
		r.shelf.restore(p)
	}
	return p
}

func (s *shelf) restore(p *Phase) {
	for _, unpack := range slices.Backward(s.packed[p]) {
		unpack()
	}
	delete(s.packed, p)
}
