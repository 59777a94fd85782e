package history

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	// longest is the top of every histogram. Longer values count as this long,
	// because the library would drop them.
	longest = 24 * time.Hour

	fineDigits   = 3 // within 0.1%
	coarseDigits = 1 // within 7%, for the many histograms of a timeline
)

// Histogram is a distribution of durations, kept in microseconds to three
// significant digits. The zero value is empty and ready for use. Every figure of
// an empty histogram is 0, so look at Count first.
type Histogram struct {
	hdr     *hdrhistogram.PackedHistogram
	compact string // in its place: see shrink
}

func newHDR(digits int) *hdrhistogram.PackedHistogram {
	return hdrhistogram.NewPacked(1, longest.Microseconds(), digits)
}

// Record adds one duration.
func (h *Histogram) Record(d time.Duration) { h.record(d, fineDigits) }

func (h *Histogram) record(d time.Duration, digits int) {
	if h.hdr == nil {
		if *h = (Histogram{hdr: h.expand()}); h.hdr == nil {
			h.hdr = newHDR(digits)
		}
	}
	_ = h.hdr.RecordValue(min(max(d, 0), longest).Microseconds()) // fails only out of range
}

// Merge adds every duration of other, and keeps no reference to it.
func (h *Histogram) Merge(other Histogram) {
	switch {
	case other == Histogram{}:
	case *h != Histogram{}:
		*h = Histogram{hdr: h.expand()}
		h.hdr.Merge(other.expand())
	case other.hdr != nil:
		h.hdr = other.hdr.Clone()
	default:
		*h = Histogram{hdr: other.expand()}
	}
}

// Count is the number of durations.
func (h Histogram) Count() int64 {
	if hdr := h.expand(); hdr != nil {
		return hdr.TotalCount()
	}
	return 0
}

// Percentile is the least duration that p percent are at or under, for p from 0 to 100.
func (h Histogram) Percentile(p float64) time.Duration {
	// The library rounds the rank to the nearest, which reads low: p99 of 149 would skip the two slowest.
	rank := int64(math.Ceil(p/100*float64(h.Count()) - 1e-9))
	var at time.Duration
	h.each(func(d time.Duration, n int64) bool {
		at, rank = d, rank-n
		return rank > 0
	})
	return at
}

// Over is the number of durations longer than limit.
func (h Histogram) Over(limit time.Duration) int64 {
	over := h.Count()
	h.each(func(d time.Duration, n int64) bool {
		if d <= limit {
			over -= n
		}
		return d <= limit
	})
	return over
}

// Max is the longest duration.
func (h Histogram) Max() time.Duration { return h.Percentile(100) }

// Mean is the average duration.
func (h Histogram) Mean() time.Duration {
	if h.Count() == 0 {
		return 0
	}
	return time.Duration(h.expand().Mean() * float64(time.Microsecond))
}

// StdDev is the standard deviation.
func (h Histogram) StdDev() time.Duration {
	if h.Count() == 0 {
		return 0
	}
	return time.Duration(h.expand().StdDev() * float64(time.Microsecond))
}

func (h Histogram) each(visit func(d time.Duration, n int64) bool) {
	if hdr := h.expand(); hdr != nil {
		hdr.ForEachBucket(func(us, n int64) bool { return visit(time.Duration(us)*time.Microsecond, n) })
	}
}

// MarshalText gives HdrHistogram's compressed V2 encoding.
func (h Histogram) MarshalText() ([]byte, error) {
	if h == (Histogram{}) {
		return nil, nil
	}
	return h.expand().Encode()
}

// UnmarshalText reads what MarshalText wrote.
func (h *Histogram) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	hdr, err := hdrhistogram.DecodePacked(text)
	if err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	if hdr.HighestTrackableValue() != longest.Microseconds() || hdr.LowestTrackableValue() != 1 {
		return errors.New("histogram: its range is not the one that overload writes")
	}
	*h = Histogram{hdr: hdr}
	return nil
}
