package history

import (
	"cmp"
	"slices"
	"time"
)

const (
	maxLatest = 1000 // for each tally
	maxListed = 256  // tallies of a run, or these would be most of the history of a plan with many phases
)

// Attempt is one that a history holds by itself, from when it was sent until it ended.
type Attempt struct {
	Span
	Request string
	Outcome Outcome // as [Phase.Attempts] counts it
}

// Latest is the last attempts of one request, or of all if request is "", in the order in which they were sent.
// Every one that ended after since is among them. The late phases of a long plan have none, nor has an older history.
func (p *Phase) Latest(request string) (attempts []Attempt, since time.Duration) {
	for _, t := range p.Tallies {
		if !t.is(t.Retry, request, nil, nil) {
			continue
		}
		for _, s := range t.Latest {
			attempts = append(attempts, Attempt{s, t.Request, t.effect()})
		}
		if len(t.Latest) > 0 && int64(len(t.Latest)) < t.Count {
			since = max(since, slices.MinFunc(t.Latest, func(a, b Span) int { return cmp.Compare(a.To, b.To) }).To)
		}
	}
	slices.SortFunc(attempts, func(a, b Attempt) int { return cmp.Compare(a.From, b.From) })
	return attempts, since
}

// addLatest takes the attempt that the tally counted last.
func (r *Recorder) addLatest(t *Tally, s Span) {
	switch n := len(t.Latest); {
	case n == maxLatest:
		t.Latest[(t.Count-1)%maxLatest] = s
	case n > 0 || len(r.tallies) <= maxListed:
		t.Latest = append(t.Latest, s)
	}
}
