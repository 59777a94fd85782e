package history

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"time"
)

// shelf holds the timelines of ended phases, packed.
type shelf struct {
	next   int // the first phase that has never been shelved
	packed map[*Phase]map[*Tally][]byte
}

// Shelve packs the phases that ended before a moment into a quarter of the memory. It loses nothing, but
// until Finish their tallies have no buckets for [Recorder.Peek] to see. A late sample unpacks its phase again.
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
	p := r.run.Phases[s.next]
	if *at >= len(p.Tallies) {
		p.Lag.shrink(fineDigits)
		s.next, *at = s.next+1, 0
		return true
	}
	if s.packed == nil {
		s.packed = map[*Phase]map[*Tally][]byte{}
	}
	if s.packed[p] == nil {
		s.packed[p] = map[*Tally][]byte{}
	}
	if t := p.Tallies[*at]; t.Buckets != nil {
		t.Latency.shrink(fineDigits)
		t.Net.shrink(fineDigits)
		s.packed[p][t], t.Buckets = pack(t.Buckets), nil
	}
	*at++
	return true
}

// phase gives one that can be written to.
func (r *Recorder) phase(index int) *Phase {
	p := r.run.Phases[index]
	if index < r.current && r.shelf.packed[p] != nil {
		r.shelf.restore(p)
	}
	return p
}

func (s *shelf) restore(p *Phase) {
	p.Lag = Histogram{hdr: p.Lag.expand()}
	for t, packed := range s.packed[p] {
		t.Latency, t.Net, t.Buckets = Histogram{hdr: t.Latency.expand()}, Histogram{hdr: t.Net.expand()}, unpack(packed)
	}
	delete(s.packed, p)
}

func pack(buckets []Bucket) []byte {
	out := binary.AppendUvarint(nil, uint64(len(buckets)))
	for _, b := range buckets {
		b.Latency.shrink(coarseDigits)
		squares := int64(bits.ReverseBytes64(math.Float64bits(b.MetSquares))) // whose low bytes are mostly 0
		for _, n := range [...]int64{b.Count, b.Disturbed, int64(b.Late), b.Met, squares, b.Done, int64(b.InFlight), int64(len(b.Latency.compact))} {
			out = binary.AppendUvarint(out, uint64(n))
		}
		out = append(out, b.Latency.compact...)
	}
	return bytes.Clone(out) // without the room that growing left
}

func unpack(in varints) []Bucket {
	next := func() int64 { return int64(in.next()) }
	buckets := make([]Bucket, next())
	for i := range buckets {
		buckets[i] = Bucket{
			Count: next(), Disturbed: next(), Late: time.Duration(next()), Met: next(),
			MetSquares: math.Float64frombits(bits.ReverseBytes64(uint64(next()))), Done: next(), InFlight: time.Duration(next()),
		}
		size := next()
		buckets[i].Latency.compact, in = string(in[:size]), in[size:]
	}
	return buckets
}
