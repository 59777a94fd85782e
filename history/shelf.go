package history

import (
	"slices"
	"time"
)

// shelf holds what was packed of ended phases.
type shelf struct {
	next   int // the first phase that has never been shelved
	packed map[*Phase][]*part
	spill  spill
}

// part is some fields of a phase, packed.
type part struct {
	code  func(*coder)
	bytes []byte // nil once they are in the spill
	where extent
}

// Shelve packs the phases that ended before a moment, and moves them to a temporary file if it can write one. It loses
// nothing, but until Finish they have only their counts for [Recorder.Peek] to see. A late sample unpacks its phase again.
func (r *Recorder) Shelve(before time.Time) {
	for at := 0; ; {
		part, packed := r.packNext(before, &at)
		if part == nil {
			return
		}
		if where, err := r.shelf.spill.write(packed); err == nil {
			r.mu.Lock()
			part.bytes, part.where = nil, where
			r.mu.Unlock()
		}
	}
}

// packNext takes a tally at a time, so that no request waits long to be recorded.
func (r *Recorder) packNext(before time.Time, at *int) (*part, []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.shelf
	if !r.recording() || s.next >= r.current || r.run.Phases[s.next].End >= r.since(before) {
		return nil, nil
	}
	p, next := r.run.Phases[s.next], new(part)
	if *at < len(p.Tallies) {
		next.code = p.Tallies[*at].code
		*at++
	} else {
		next.code = p.code
		for _, t := range p.Traffic {
			t.Abandoned.shrink(fineDigits) // and no more, since a call that is still hung may add to it
		}
		s.next, *at = s.next+1, 0
	}
	if s.packed == nil {
		s.packed = map[*Phase][]*part{}
	}
	next.bytes, s.packed[p] = pack(next.code), append(s.packed[p], next)
	return next, next.bytes
}

// phase gives one that can be written to.
func (r *Recorder) phase(index int) *Phase {
	p := r.run.Phases[index]
	if index < r.current {
		r.restore(p)
	}
	return p
}

func (r *Recorder) restore(p *Phase) {
	for _, part := range slices.Backward(r.shelf.packed[p]) {
		packed, err := part.bytes, error(nil)
		if packed == nil {
			packed, err = r.shelf.spill.read(part.where)
		}
		if err == nil {
			unpack(part.code, packed)
		} else if doubt := "part of the history was lost: " + err.Error(); !slices.Contains(r.run.Doubts, doubt) {
			r.run.Doubts = append(r.run.Doubts, doubt)
		}
	}
	delete(r.shelf.packed, p)
}
