package figures

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// Millis is a duration that JSON gives in milliseconds.
type Millis time.Duration

// MarshalJSON writes a number.
func (m Millis) MarshalJSON() ([]byte, error) {
	return json.Marshal(units.Milliseconds(time.Duration(m)))
}

func (m Millis) String() string { return units.Duration(time.Duration(m)) }

// outcomes has an entry for every outcome.
type outcomes map[history.Outcome]*outcome

type outcome struct {
	Count int64   `json:"count"`
	Share float64 `json:"share"`
	*Latency
	Causes     map[string]int64 `json:"causes,omitempty"`
	Resent     int64            `json:"resent,omitempty"`
	FirstEvent *waits           `json:"first_event,omitempty"`
	Gap        *waits           `json:"gap,omitempty"`
}

// waits is how long callers waited for events.
type waits struct {
	Count int64 `json:"count"`
	*Latency
}

// Latency sums up a histogram.
type Latency struct {
	Mean Millis `json:"mean_ms"`
	P50  Millis `json:"p50_ms"`
	P90  Millis `json:"p90_ms"`
	P99  Millis `json:"p99_ms"`
	P999 Millis `json:"p999_ms"`
	Max  Millis `json:"max_ms"`
}

// NewLatency is nil for an empty histogram, as newWaits is.
func NewLatency(h history.Histogram) *Latency {
	if h.Count() == 0 {
		return nil
	}
	at := func(p float64) Millis { return Millis(h.Percentile(p)) }
	return &Latency{Millis(h.Mean()), at(50), at(90), at(99), at(99.9), at(100)}
}

func newWaits(h history.Histogram) *waits {
	if h.Count() == 0 {
		return nil
	}
	return &waits{h.Count(), NewLatency(h)}
}

// NewOutcomes adds up either the first attempts or the retries among the tallies.
func NewOutcomes(tallies []*history.Tally, retry bool) outcomes {
	all := outcomes{}
	for _, name := range history.Outcomes() {
		o := &outcome{Causes: map[string]int64{}}
		var h history.Histogram
		var events history.Events
		for _, t := range tallies {
			if t.Outcome == name && t.Retry == retry {
				o.Count += t.Count
				o.Resent += t.Resent
				h.Merge(t.Latency)
				events.Merge(t.Events)
				for cause, n := range t.Causes {
					o.Causes[cause] += n
				}
			}
		}
		o.Latency, o.FirstEvent, o.Gap = NewLatency(h), newWaits(events.First.Seen), newWaits(events.Gaps.Seen)
		all[name] = o
	}
	if total := all.total(); total > 0 {
		for _, o := range all {
			o.Share = float64(o.Count) / float64(total)
		}
	}
	return all
}

func (all outcomes) total() int64 {
	var n int64
	for _, o := range all {
		n += o.Count
	}
	return n
}

func (all outcomes) resent() int64 {
	var n int64
	for _, o := range all {
		n += o.Resent
	}
	return n
}

// GaveUp reports whether we ended the attempt, so that its latency is only our own limit.
func GaveUp(o history.Outcome) bool { return o == history.Timeout || o == history.Abandoned }

// seen lists the outcomes that some request had.
func (all outcomes) seen() []history.Outcome {
	return slices.DeleteFunc(history.Outcomes(), func(name history.Outcome) bool { return all[name] == nil || all[name].Count == 0 })
}

// CauseWords reads "503 × 120, 429 × 3", the commonest first.
func (o *outcome) CauseWords() string {
	const shown = 4
	names := slices.SortedFunc(maps.Keys(o.Causes), func(a, b string) int {
		return cmp.Or(cmp.Compare(o.Causes[b], o.Causes[a]), cmp.Compare(a, b))
	})
	if len(names) == 1 && o.Causes[names[0]] == o.Count {
		return names[0]
	}
	var parts []string
	for _, name := range names[:min(len(names), shown)] {
		parts = append(parts, name+" × "+units.Count(o.Causes[name]))
	}
	if len(names) > shown {
		parts = append(parts, "and "+units.Plural(len(names)-shown, "other"))
	}
	return strings.Join(parts, ", ")
}

// Rounded keeps two decimals.
func Rounded(x float64) float64 { return math.Round(x*100) / 100 }
