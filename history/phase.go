package history

import "time"

const (
	firstWidth = 100 * time.Millisecond
	maxBuckets = 600 // for each phase; past it, neighbours are joined
)

// Phase is one stretch of load. The fields above Start are set by the caller; a
// [Recorder] fills in the rest.
type Phase struct {
	Name     string        `json:"name"`
	Load     string        `json:"load"`               // for display, such as "300/s for 10s"
	Duration time.Duration `json:"duration,omitempty"` // over which requests fall due
	Burst    bool          `json:"burst,omitempty"`    // its requests were all due at once
	Drain    bool          `json:"drain,omitempty"`    // it lasted until its requests had ended
	Abandons bool          `json:"abandons,omitempty"` // some of its callers hang up on purpose
	Faults   []Fault       `json:"faults,omitempty"`
	Checks   []string      `json:"checks,omitempty"`

	Start   time.Duration       `json:"start"`
	End     time.Duration       `json:"end"`               // after any drain
	Width   time.Duration       `json:"width,omitempty"`   // of every bucket in it, counted from Start
	Lag     Histogram           `json:"lag,omitzero"`      // from when requests were due until we sent them
	Connect time.Duration       `json:"connect,omitempty"` // the quickest that we made, which is the network's round trip
	Tallies []*Tally            `json:"tallies,omitempty"`
	Traffic map[string]*Traffic `json:"traffic,omitempty"` // by proxy
	Gauges  map[string]*Series  `json:"gauges,omitempty"`
	Memory  map[string]*Series  `json:"memory,omitempty"` // resident bytes, by service
}

// Began reports whether the run got as far as this phase.
func (p *Phase) Began() bool { return p.Width > 0 }

// WidthFor is that of the buckets of a phase that lasts so long.
func WidthFor(length time.Duration) time.Duration {
	p := Phase{Width: firstWidth}
	p.index(length)
	return p.Width
}

// Buckets is the number of buckets from Start to End. A stored timeline may have
// fewer, where nothing happened toward the end.
func (p *Phase) Buckets() int {
	if !p.Began() {
		return 0
	}
	return int((p.End - p.Start + p.Width - 1) / p.Width)
}

// Scheduled is the number of requests that fell due in the phase.
func (p *Phase) Scheduled() int64 { return p.Count("") }

// Tally adds up the first attempts of one request, or of all if request is "",
// that had one of the outcomes, or any if none is given. The result is the
// caller's own and has exactly [Phase.Buckets] buckets.
func (p *Phase) Tally(request string, outcomes ...Outcome) *Tally {
	return p.sum(false, request, outcomes, (*Tally).reported)
}

// Count is that of [Phase.Tally], without the cost of adding up the histograms.
func (p *Phase) Count(request string, outcomes ...Outcome) int64 {
	var n int64
	for _, t := range p.Tallies {
		if t.is(false, request, outcomes, (*Tally).reported) {
			n += t.Count
		}
	}
	return n
}

// Retries is like [Phase.Tally], for the attempts after the first.
func (p *Phase) Retries(request string, outcomes ...Outcome) *Tally {
	return p.sum(true, request, outcomes, (*Tally).reported)
}

// Attempts is like [Phase.Tally], for first attempts and retries together. It counts a [Tally.OwnDeadline] as Failed.
func (p *Phase) Attempts(request string, outcomes ...Outcome) *Tally {
	sum := p.sum(false, request, outcomes, (*Tally).effect)
	sum.merge(p.sum(true, request, outcomes, (*Tally).effect))
	return sum
}

// Unended is like [Phase.Tally], for the first attempts that we hung up on, at our timeout or on purpose.
func (p *Phase) Unended(request string) *Tally {
	return p.sum(false, request, []Outcome{Timeout, Abandoned}, (*Tally).effect)
}

func (p *Phase) sum(retry bool, request string, outcomes []Outcome, outcomeOf func(*Tally) Outcome) *Tally {
	sum := &Tally{Request: request, Retry: retry, Buckets: make([]Bucket, p.Buckets())}
	if len(outcomes) == 1 {
		sum.Outcome = outcomes[0]
	}
	for _, t := range p.Tallies {
		if t.is(retry, request, outcomes, outcomeOf) {
			sum.merge(t)
		}
	}
	sum.Buckets = sum.Buckets[:p.Buckets()]
	return sum
}

// connected keeps the quickest connect. One of no length did not happen.
func (p *Phase) connected(took time.Duration) {
	if took > 0 && (p.Connect == 0 || took < p.Connect) {
		p.Connect = took
	}
}

// index is the bucket that holds a moment. It widens the buckets if there would
// be too many, so an index taken earlier is void afterwards.
func (p *Phase) index(at time.Duration) int {
	i := max(at-p.Start, 0) / p.Width
	for ; i >= maxBuckets; i /= 2 {
		p.coarsen()
	}
	return int(i)
}

// spread calls add for each bucket that the span overlaps, with the overlap.
func (p *Phase) spread(from, to time.Duration, add func(index int, overlap time.Duration)) {
	from = max(from, p.Start)
	if to <= from {
		return
	}
	for i := p.index(to - 1); to > from; i-- {
		edge := max(p.Start+time.Duration(i)*p.Width, from)
		add(i, to-edge)
		to = edge
	}
}

func (p *Phase) coarsen() {
	p.Width *= 2
	for _, t := range p.Tallies {
		t.Buckets = pair(t.Buckets, (*Bucket).merge)
	}
	for _, t := range p.Traffic {
		t.Buckets = pair(t.Buckets, (*TrafficBucket).merge)
	}
	for _, group := range []map[string]*Series{p.Gauges, p.Memory} {
		for _, s := range group {
			s.Buckets = pair(s.Buckets, (*SeriesBucket).merge)
		}
	}
}

type bucket interface {
	Bucket | TrafficBucket | SeriesBucket
}

// pair joins each two neighbours.
func pair[B bucket](buckets []B, merge func(into, from *B)) []B {
	joined := make([]B, (len(buckets)+1)/2)
	for i := range buckets {
		merge(&joined[i/2], &buckets[i])
	}
	return joined
}

// reach grows a timeline as far as index, and returns that bucket.
func reach[B bucket](buckets *[]B, index int) *B {
	if missing := index + 1 - len(*buckets); missing > 0 {
		*buckets = append(*buckets, make([]B, missing)...)
	}
	return &(*buckets)[index]
}
