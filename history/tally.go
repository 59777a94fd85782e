package history

import (
	"cmp"
	"slices"
	"time"
)

const (
	maxCauses   = 20
	otherCauses = "other"
	maxEarliest = 20
)

// Tally holds the attempts of one phase that share a request and an outcome.
type Tally struct {
	Request string  `json:"request"`
	Outcome Outcome `json:"outcome"`
	Retry   bool    `json:"retry,omitempty"` // attempts after the first
	// OwnDeadline marks timeouts that the service itself reported, well before ours. Nobody hung up on those.
	OwnDeadline bool `json:"own_deadline,omitempty"`

	Count     int64            `json:"count,omitempty"`
	Disturbed int64            `json:"disturbed,omitempty"` // sent late, or in the wake of a stall, so the outcome may be our doing
	Latency   Histogram        `json:"latency,omitzero"`    // from when they were due; empty for Unsent
	Net       Histogram        `json:"net,omitzero"`        // the same, less our own lag and stalls
	Causes    map[string]int64 `json:"causes,omitempty"`    // such as "503", or the stage of a timeout
	Earliest  []Early          `json:"earliest,omitempty"`  // the first few to fall due, which met the shortest queue
	Latest    []Span           `json:"latest,omitempty"`    // when the last to end were sent and ended, in no order; a sum of tallies has none
	Buckets   []Bucket         `json:"buckets,omitempty"`

	Resent int64   `json:"resent,omitempty"` // times that one went out again after a GOAWAY
	Events *Events `json:"events,omitempty"` // nil unless a reply was a stream
}

// Early is one of the first requests of a phase.
type Early struct {
	Due time.Duration `json:"due"`
	Net time.Duration `json:"net"`
	Met int           `json:"met,omitempty"` // the number that it found in flight
}

// Bucket is one step of a tally's timeline.
type Bucket struct {
	// These describe the attempts that fell due in the bucket.
	Count      int64         `json:"count,omitempty"`
	Disturbed  int64         `json:"disturbed,omitempty"`
	Latency    Histogram     `json:"latency,omitzero"`      // from when they were due, to within 7%
	Late       time.Duration `json:"late,omitempty"`        // our own share of that, summed
	Met        int64         `json:"met,omitempty"`         // the number that each found in flight, summed
	MetSquares float64       `json:"met_squares,omitempty"` // and its square, summed

	// These include attempts of earlier phases.
	Done     int64         `json:"done,omitempty"`      // attempts that ended in the bucket
	InFlight time.Duration `json:"in_flight,omitempty"` // time in flight, summed; over the width, it is the average number
}

func (b *Bucket) merge(other *Bucket) {
	b.Count += other.Count
	b.Disturbed += other.Disturbed
	b.Latency.Merge(other.Latency)
	b.Late += other.Late
	b.Met += other.Met
	b.MetSquares += other.MetSquares
	b.Done += other.Done
	b.InFlight += other.InFlight
}

// reported is the outcome that plans and reports name.
func (t *Tally) reported() Outcome { return t.Outcome }

// effect is what the attempts were to the service, whose own deadline is an error like any other.
func (t *Tally) effect() Outcome {
	if t.OwnDeadline {
		return Failed
	}
	return t.Outcome
}

func (t *Tally) is(retry bool, request string, outcomes []Outcome, outcomeOf func(*Tally) Outcome) bool {
	return t.Retry == retry && (request == "" || t.Request == request) && (len(outcomes) == 0 || slices.Contains(outcomes, outcomeOf(t)))
}

func (t *Tally) merge(other *Tally) {
	t.Count += other.Count
	t.Disturbed += other.Disturbed
	t.Latency.Merge(other.Latency)
	t.Net.Merge(other.Net)
	t.Resent += other.Resent
	t.addEvents(other.Events)
	for cause, n := range other.Causes {
		t.addCause(cause, n)
	}
	for _, e := range other.Earliest {
		t.addEarly(e)
	}
	for i := range other.Buckets {
		reach(&t.Buckets, i).merge(&other.Buckets[i])
	}
}

func (t *Tally) addCause(cause string, n int64) {
	if t.Causes == nil {
		t.Causes = map[string]int64{}
	}
	t.Causes[cause] += n
}

func (t *Tally) addEarly(e Early) {
	if len(t.Earliest) == maxEarliest && e.Due >= t.Earliest[maxEarliest-1].Due {
		return
	}
	at, _ := slices.BinarySearchFunc(t.Earliest, e, func(a, b Early) int { return cmp.Compare(a.Due, b.Due) })
	t.Earliest = slices.Insert(t.Earliest, at, e)
	t.Earliest = t.Earliest[:min(len(t.Earliest), maxEarliest)]
}
