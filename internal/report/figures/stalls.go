package figures

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// Any shared machine stalls a process for a few milliseconds, many times a second.
const (
	notableStall        = 50 * time.Millisecond
	notableStalledShare = 0.15
	maxStallsShaded     = 50
)

// stallNote tells of our own stalls where they could matter: one was long enough to
// show in the figures, they took much of the run, or they may be why a check is inconclusive.
func (r *Run) stallNote() string {
	if len(r.History.Stalls) == 0 || r.History.Stalled < notableStall {
		return ""
	}
	longest := slices.MaxFunc(r.History.Stalls, byLength)
	who, processes := "overload itself", 1
	if r.Shards != nil && len(r.Shards.Have) > 1 {
		who, processes = "One shard or another", len(r.Shards.Have)
	}
	much := float64(r.Stalled)/float64(processes) >= notableStalledShare*float64(r.Duration)
	unsure := len(r.Checks) == 0 && len(Having(r.AllChecks(), assert.Inconclusive)) > 0 // the run's own checks name another cause
	if length(longest) < notableStall && !much && !unsure {
		return ""
	}
	return fmt.Sprintf("%s stood still for %s in all, the longest for %s at %s into the run. That is not held against the service.",
		who, r.Stalled, units.Duration(length(longest)), units.Duration(longest.From))
}

// ShadedStalls are those that the charts show, so each has the note to explain it.
func (r *Run) ShadedStalls() []history.Span {
	stalls := slices.DeleteFunc(slices.Clone(r.History.Stalls), func(s history.Span) bool {
		return length(s) < notableStall || s.From < 0 || s.To > time.Duration(r.Duration)
	})
	slices.SortStableFunc(stalls, byLength)
	return stalls[max(len(stalls)-maxStallsShaded, 0):]
}

func length(s history.Span) time.Duration { return s.To - s.From }

func byLength(a, b history.Span) int { return cmp.Compare(length(a), length(b)) }
