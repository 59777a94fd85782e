// Package probe reads a service's queue from outside. [Run] sends a few short
// steps of load, each a phase of one history, and [Estimate] turns that history
// into figures and plain words.
package probe

// Behaviour is what a service does with more than it can serve.
type Behaviour string

// The behaviours.
const (
	Bounded     Behaviour = "bounded"     // it holds a fixed number, and the excess is rejected
	Deadline    Behaviour = "deadline"    // the excess is rejected only after waiting
	Errors      Behaviour = "errors"      // it holds a fixed number, and the excess ends in errors that are no listed rejection
	Unbounded   Behaviour = "unbounded"   // no push-back was seen
	Unsaturated Behaviour = "unsaturated" // it kept up with all that was sent
)

// The values of Result.Limit.
const (
	LimitConcurrency = "concurrency"
	LimitRate        = "rate"
)

// The values of Result.Order.
const (
	FirstIn     = "first_in"
	NewestFirst = "newest_first"
)

// Result is what a probe found, and marshals to the probe's JSON. What could not
// be measured is zero or nil, and is left out. Behaviour itself is empty if the
// probe ended before it knew, as when our own side was the limit; Explanation says why.
type Result struct {
	Format    int       `json:"format"`
	Target    string    `json:"target,omitempty"`
	Behaviour Behaviour `json:"behaviour,omitempty"`
	Limit     string    `json:"limit,omitempty"` // what a bounded service counts
	Order     string    `json:"order,omitempty"` // in which waiting requests are served

	Capacity      float64 `json:"capacity_rps,omitempty"`
	CapacityRange *Range  `json:"capacity_range,omitempty"`
	KeptUpWith    float64 `json:"kept_up_rps,omitempty"` // the highest rate served, where capacity was not reached
	ServiceMS     float64 `json:"service_ms,omitempty"`  // the mean answer when idle, network included
	Workers       int     `json:"workers,omitempty"`
	WorkersRange  *Range  `json:"workers_range,omitempty"`
	Queue         *int    `json:"queue,omitempty"` // slots to wait in, which may be 0
	QueueRange    *Range  `json:"queue_range,omitempty"`
	Held          int     `json:"held,omitempty"` // the most requests seen inside it, running or waiting

	Rejection    *Rejection `json:"rejection,omitempty"`
	GoodputShare *float64   `json:"goodput_share,omitempty"` // at twice capacity or more, over its peak
	RecoveryMS   *float64   `json:"recovery_ms,omitempty"`   // from the end of overload until answers were quick again
	Budget       *Budget    `json:"budget,omitempty"`

	MachineBusy bool `json:"machine_busy,omitempty"` // our own machine kept us waiting, so the figures may be far off
	OwnLimit    bool `json:"own_limit,omitempty"`    // our own side gave out before the service did

	FallbackShare float64 `json:"-"` // of its answers in overload, if they are more than a few
	LikeARate     bool    `json:"-"` // it keeps to no number of slots. Limit is set only if a rate explains it.

	Explanation []string `json:"explanation"`      // a few sentences, to be shown as one paragraph
	Advice      []string `json:"advice,omitempty"` // what to change, likewise
	Curve       []Point  `json:"curve,omitempty"`  // by rising offered load
}

// CapacityDoubt is by what share of itself the capacity may be off. It is 0 for a figure with no range.
func (r Result) CapacityDoubt() float64 {
	if r.CapacityRange == nil || r.CapacityRange[0] == 0 {
		return 0
	}
	return round(max(r.Capacity/r.CapacityRange[0], r.CapacityRange[1]/r.Capacity) - 1)
}

// Range is the least and the most that a loose estimate may be.
type Range [2]float64

// Rejection is how a service turned requests away.
type Rejection struct {
	How   string  `json:"how"` // the commonest way, such as "503" or "reset"
	P50MS float64 `json:"p50_ms"`
	P99MS float64 `json:"p99_ms"`
}

// Budget is the queue that a limit on waiting allows.
type Budget struct {
	MaxWaitMS float64 `json:"max_wait_ms"`
	Queue     int     `json:"queue"`
}

// Point is one step of steady load.
type Point struct {
	Offered  float64 `json:"offered_rps"`
	Goodput  float64 `json:"goodput_rps"`
	P99MS    float64 `json:"p99_ms,omitempty"` // of the ok answers; 0 if there is no goodput
	Rejected float64 `json:"rejected_share"`
}

// Figure is one row of a result's table, ready to show.
type Figure struct {
	Name  string // such as "capacity"
	Value string // such as "98/s (90/s to 106/s)"
}
