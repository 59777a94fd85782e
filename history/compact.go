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
		slot.tally.Buckets[slot.index].Latency.shrink()
	}
	slot.tally, slot.index, e.next = t, index, (e.next+1)%maxExpanded
}

// shrink is for a histogram of coarseDigits. It loses nothing.
func (h *Histogram) shrink() {
	if h.hdr == nil {
		return
	}
	pairs := make([]byte, 0, 256)
	h.hdr.ForEachBucket(func(us, n int64) bool {
		pairs = binary.AppendUvarint(binary.AppendUvarint(pairs, uint64(us)), uint64(n))
		return true
	})
	*h = Histogram{compact: string(pairs)}
}

// expand gives the library's form, or nil for an empty histogram.
func (h Histogram) expand() *hdrhistogram.PackedHistogram {
	if h.compact == "" {
		return h.hdr
	}
	hdr := newHDR(coarseDigits)
	for pairs := []byte(h.compact); len(pairs) > 0; {
		us, first := binary.Uvarint(pairs)
		n, second := binary.Uvarint(pairs[first:])
		_ = hdr.RecordValues(int64(us), int64(n)) // it came out of the same range
		pairs = pairs[first+second:]
	}
	return hdr
}
