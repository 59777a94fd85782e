package attack

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// blank is a value that differs from one request to the next.
type blank struct {
	kind    blankKind
	purpose uint64 // of its random number

	low  int64 // a range
	size uint64

	column *column
	slot   int // where in [values] the column's row is
	escape escape
}

type blankKind uint8

const (
	seqKind blankKind = iota
	hexKind
	rangeKind
	columnKind
)

// The purposes of a request's random numbers. A seed gives the same run only while they stay as they are.
const (
	forRandom = 2
	forID     = 3
	forJitter = 4 // and one more for each retry
)

var (
	seqBlank    = &blank{kind: seqKind}
	randomBlank = &blank{kind: hexKind, purpose: forRandom}
	idBlank     = &blank{kind: hexKind, purpose: forID}
)

// maxTables is the most tables of several rows that one target reads.
const maxTables = 8

// rows has the row of each table that a request reads.
type rows [maxTables]uint32

// values fills the blanks of one request. They follow from the seed and the
// request's place in the schedule alone, so shards and retries agree without sharing anything.
type values struct {
	seed, seq uint64
	rows      rows
}

// parse reads a part of the message, and notes the tables that it reads.
func (m *message) parse(text []byte, how escape) (template, error) {
	return parseTemplate(text, func(name string) (*blank, error) {
		ends, isRange := strings.CutPrefix(name, "random:")
		switch {
		case name == "seq":
			return seqBlank, nil
		case name == "random":
			return randomBlank, nil
		case isRange:
			return rangeBlank(ends)
		case m.request.data == nil:
			return nil, nil
		}
		return m.columnBlank(name, how)
	})
}

func rangeBlank(ends string) (*blank, error) {
	const digits = 60 // in binary: any 18 decimal ones, and far from overflow
	from, to, _ := strings.Cut(ends, "..")
	low, lowErr := strconv.ParseInt(from, 10, digits+1)
	high, highErr := strconv.ParseInt(to, 10, digits+1)
	switch {
	case lowErr != nil || highErr != nil:
		return nil, fmt.Errorf("${random:%.100s} is too large: use numbers of up to 18 digits", ends)
	case low > high:
		return nil, fmt.Errorf("${random:%s} runs backward: write ${random:%s..%s}", ends, to, from)
	}
	return &blank{kind: rangeKind, purpose: scramble(scramble(uint64(low)) + uint64(high)), low: low, size: uint64(high-low) + 1}, nil
}

func (m *message) columnBlank(name string, how escape) (*blank, error) {
	c, err := m.request.data.use(name, how == inHeader)
	if err != nil {
		return nil, err
	}
	m.reads = true
	b := &blank{kind: columnKind, column: c, slot: -1, escape: how}
	if c.table.length > 1 {
		if !slices.Contains(m.tables, c.table) {
			m.tables = append(m.tables, c.table)
		}
		if b.slot = slices.Index(m.tables, c.table); b.slot >= maxTables {
			return nil, fmt.Errorf("it reads more than %d data files, the limit for a request: join some of them", maxTables)
		}
	}
	return b, nil
}

func (b *blank) appendTo(out []byte, v values) []byte {
	switch b.kind {
	case seqKind:
		return strconv.AppendUint(out, v.seq, 10)
	case rangeKind:
		n, _ := bits.Mul64(v.draw(b.purpose), b.size)
		return strconv.AppendInt(out, b.low+int64(n), 10)
	case columnKind:
		return b.escape.appendTo(out, b.cell(v))
	}
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], v.draw(b.purpose))
	return hex.AppendEncode(out, raw[:])
}

func (b *blank) cell(v values) string {
	if b.slot < 0 {
		return b.column.value(0)
	}
	return b.column.value(int(v.rows[b.slot]))
}

// awaitsSetup reports whether the blank, if there is one, is a variable that has not been set.
func (b *blank) awaitsSetup(v values) bool {
	return b != nil && b.column != nil && b.column.set != nil && b.cell(v) == ""
}

// draw gives the request's random number for one purpose. No two requests get the same.
func (v values) draw(purpose uint64) uint64 {
	return scramble(scramble(scramble(v.seed)+purpose) + v.seq)
}

// scramble is SplitMix64's output function, which is one-to-one.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
