package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Shards says which shares of a schedule a run holds. A run that lacks one, or
// in which one began late, was not the load that its plan describes.
type Shards struct {
	Of      int           `json:"of"`
	Have    []int         `json:"have"` // counted from 1
	StartAt time.Time     `json:"start_at"`
	Late    time.Duration `json:"late,omitempty"` // the most that one of them began after StartAt
}

// Missing lists the shards that the run does not hold.
func (s *Shards) Missing() []int {
	var missing []int
	for i := 1; i <= s.Of; i++ {
		if !slices.Contains(s.Have, i) {
			missing = append(missing, i)
		}
	}
	return missing
}

// Merge joins the shards of each run, and leaves other runs as they are. Shards
// belong together when they share a plan and a start. It reuses its argument.
func Merge(runs []*Run) ([]*Run, error) {
	var merged []*Run
	for _, run := range runs {
		at := slices.IndexFunc(merged, run.shardOf)
		if at < 0 {
			merged = append(merged, run)
		} else if err := merged[at].merge(run); err != nil {
			return nil, fmt.Errorf("plan %q: %w", run.Plan, err)
		}
	}
	return merged, nil
}

func (r *Run) shardOf(other *Run) bool {
	return r.Shards != nil && other.Shards != nil && r.Plan == other.Plan && r.Variant == other.Variant &&
		r.Shards.StartAt.Equal(other.Shards.StartAt)
}

func (r *Run) merge(other *Run) error {
	if r.Shards.Of != other.Shards.Of {
		return fmt.Errorf("one shard is of %d and another of %d", r.Shards.Of, other.Shards.Of)
	}
	for _, i := range other.Shards.Have {
		if slices.Contains(r.Shards.Have, i) {
			return fmt.Errorf("shard %d/%d is given twice", i, r.Shards.Of)
		}
	}
	if r.Seed != other.Seed || r.Timeout != other.Timeout || !maps.Equal(r.Timeouts, other.Timeouts) || !slices.Equal(r.Requests, other.Requests) ||
		!slices.EqualFunc(r.Phases, other.Phases, (*Phase).sameAs) {
		return errors.New("its shards differ in their seed, timeouts, requests, phases or checks: run the same plan and flags on each")
	}
	r.Shards.Have = slices.Sorted(slices.Values(append(r.Shards.Have, other.Shards.Have...)))
	r.Shards.Late = max(r.Shards.Late, other.Shards.Late)
	r.Interrupted = r.Interrupted || other.Interrupted
	r.Doubts = append(r.Doubts, other.Doubts...)
	for i, p := range other.Phases {
		if !r.Phases[i].Began() {
			r.Phases[i] = p
		} else if p.Began() {
			r.Phases[i].merge(p)
		}
	}
	r.mergeStalls(other)
	return nil
}

// mergeStalls keeps the times at which one shard or another stood still, and counts each once.
func (r *Run) mergeStalls(other *Run) {
	all := slices.SortedFunc(slices.Values(slices.Concat(r.Stalls, other.Stalls)), func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	var joined []Span
	r.Stalled += other.Stalled // with the short ones that are not listed, which may overlap too
	for _, stall := range all {
		if last := len(joined) - 1; last >= 0 && stall.From <= joined[last].To {
			r.Stalled -= min(stall.To, joined[last].To) - stall.From
			joined[last].To = max(joined[last].To, stall.To)
		} else {
			joined = append(joined, stall)
		}
	}
	r.Stalls = nil
	for _, stall := range joined {
		r.addStall(stall)
	}
	var length time.Duration
	for _, p := range r.Phases {
		length = max(length, p.End)
	}
	r.Stalled = min(r.Stalled, length)
}

func (p *Phase) sameAs(other *Phase) bool {
	return p.Name == other.Name && p.Load == other.Load && p.Duration == other.Duration && slices.Equal(p.Checks, other.Checks)
}

// merge lines the two timelines up at the start of the phase. Shards have no proxies, so there is no traffic to join.
func (p *Phase) merge(other *Phase) {
	p.End = p.Start + max(p.End-p.Start, other.End-other.Start)
	for p.Width < other.Width {
		p.coarsen()
	}
	for other.Width < p.Width {
		other.coarsen()
	}
	p.Lag.Merge(other.Lag)
	p.connected(other.Connect)
	for _, t := range other.Tallies {
		at := slices.IndexFunc(p.Tallies, func(own *Tally) bool {
			return own.Request == t.Request && own.Outcome == t.Outcome && own.Retry == t.Retry && own.OwnDeadline == t.OwnDeadline
		})
		if at < 0 {
			t.Latest = nil // only the first shard's are kept, as no two clocks agree that closely
			p.Tallies = append(p.Tallies, t)
		} else {
			p.Tallies[at].merge(t)
		}
	}
	// Every shard reads the same gauges, so one shard's readings stand for all.
}
