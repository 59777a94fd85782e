package history

import (
	"encoding/binary"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// A plan of many phases has a timeline for each, and their histograms would be
// most of a long run's memory. All but the latest are kept in a tenth of the room.
const maxExpanded = 1024

// expanded lists the buckets whose histograms were last begun or expanded.
type expanded struct {
	ring [maxExpanded]struct {
		tally *Tally
		index int
	}
	next int
}

// add compacts the oldest. If buckets have been joined since, that is another or none, which does no harm.
func (e *expanded) add(t *Tally, index int) {
	slot := &e.ring[e.next]
	if slot.tally != nil && slot.index < len(slot.tally.Buckets) {
		slot.tally.Buckets[slot.index].Latency.shrink(coarseDigits)
	}
	slot.tally, slot.index, e.next = t, index, (e.next+1)%maxExpanded
}

// shrink loses nothing. Each value is written as its step from the one before, and its count only if that is over 1.
func (h *Histogram) shrink(digits byte) {
	if h.hdr == nil {
		return
	}
	out, last := append(make([]byte, 0, 256), digits), int64(0)
	h.hdr.ForEachBucket(func(us, n int64) bool {
		if n == 1 {
			out = binary.AppendUvarint(out, uint64(us-last)<<1)
		} else {
			out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(us-last)<<1|1), uint64(n))
		}
		last = us
		return true
	})
	*h = Histogram{compact: string(out)}
}

// expand gives the library's form, or nil for an empty histogram.
func (h Histogram) expand() *hdrhistogram.PackedHistogram {
	if h.compact == "" {
		return h.hdr
	}
	hdr := newHDR(int(h.compact[0]))
	for in, us := varints(h.compact[1:]), uint64(0); len(in) > 0; {
		step, n := in.next(), uint64(1)
		if us += step >> 1; step&1 == 1 {
			n = in.next()
		}
		_ = hdr.RecordValues(int64(us), int64(n)) // it came out of the same range
	}
	return hdr
}

// varints reads numbers that we wrote ourselves.
type varints []byte

func (v *varints) next() uint64 {
	n, size := binary.Uvarint(*v)
	*v = (*v)[size:]
	return n
}
