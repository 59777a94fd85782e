package history

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"
)

// coder moves fields into bytes, or back. One list of fields serves both ways, so the two cannot disagree.
type coder struct {
	unpacks bool
	bytes   varints
}

// pack empties the fields that code lists, and unpack fills them again.
func pack(code func(*coder)) []byte {
	var c coder
	code(&c)
	return bytes.Clone(c.bytes) // without the room that growing left
}

func unpack(code func(*coder), packed []byte) { code(&coder{unpacks: true, bytes: packed}) }

// code leaves out the tallies.
func (p *Phase) code(c *coder) {
	p.Lag.codeFine(c)
	for _, name := range slices.Sorted(maps.Keys(p.Traffic)) {
		p.Traffic[name].code(c)
	}
	for _, group := range []map[string]*Series{p.Gauges, p.Memory} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			group[name].code(c)
		}
	}
}

func (t *Tally) code(c *coder) {
	t.Latency.codeFine(c)
	t.Net.codeFine(c)
	if e := t.Events; e != nil {
		for _, h := range []*Histogram{&e.First.Seen, &e.First.Net, &e.Gaps.Seen, &e.Gaps.Net} {
			h.codeFine(c)
		}
	}
	causes := slices.Collect(maps.Keys(t.Causes))
	codeList(c, &causes, func(cause *string) {
		n := t.Causes[*cause]
		c.text(cause)
		codeNumbers(c, &n)
		if c.unpacks {
			t.addCause(*cause, n)
		}
	})
	if !c.unpacks {
		t.Causes = nil
	}
	codeList(c, &t.Earliest, func(e *Early) {
		codeNumbers(c, &e.Due, &e.Net)
		codeNumbers(c, &e.Met)
	})
	codeList(c, &t.Latest, func(s *Span) { codeNumbers(c, &s.From, &s.To) })
	codeList(c, &t.Buckets, func(b *Bucket) {
		codeNumbers(c, &b.Count, &b.Disturbed, &b.Met, &b.Done)
		codeNumbers(c, &b.Late, &b.InFlight)
		c.float(&b.MetSquares)
		c.histogram(&b.Latency, coarseDigits)
	})
}

func (t *Traffic) code(c *coder) {
	codeList(c, &t.Earliest, func(at *time.Duration) { codeNumbers(c, at) })
	codeList(c, &t.Buckets, func(b *TrafficBucket) {
		codeNumbers(c, &b.Calls)
		codeNumbers(c, &b.Peak)
		codeNumbers(c, &b.Open)
	})
}

func (s *Series) code(c *coder) {
	codeList(c, &s.Buckets, func(b *SeriesBucket) {
		codeNumbers(c, &b.Readings)
		c.float(&b.Sum)
		c.float(&b.Max)
	})
}

// codeFine gives back the library's form, since checks read these often.
func (h *Histogram) codeFine(c *coder) {
	c.histogram(h, fineDigits)
	*h = Histogram{hdr: h.expand()}
}

func (c *coder) histogram(h *Histogram, digits byte) {
	h.shrink(digits)
	c.text(&h.compact)
}

func (c *coder) text(s *string) {
	size := len(*s)
	if codeNumbers(c, &size); c.unpacks {
		*s, c.bytes = string(c.bytes[:size]), c.bytes[size:]
	} else {
		*s, c.bytes = "", append(c.bytes, *s...)
	}
}

func (c *coder) float(f *float64) {
	n := bits.ReverseBytes64(math.Float64bits(*f)) // whose low bytes are mostly 0
	codeNumbers(c, &n)
	*f = math.Float64frombits(bits.ReverseBytes64(n))
}

func codeNumbers[N ~int | ~int64 | ~uint64](c *coder, numbers ...*N) {
	for _, n := range numbers {
		if c.unpacks {
			*n = N(c.bytes.next())
		} else {
			c.bytes = binary.AppendUvarint(c.bytes, uint64(*n))
		}
	}
}

func codeList[T any](c *coder, list *[]T, code func(*T)) {
	length := len(*list)
	if codeNumbers(c, &length); c.unpacks && length > 0 {
		*list = make([]T, length)
	}
	for i := range *list {
		code(&(*list)[i])
	}
	if !c.unpacks {
		*list = nil
	}
}
