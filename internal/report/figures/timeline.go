package figures

import (
	"time"

	"github.com/overload/overload/history"
)

const (
	stepsPerRun = 120 // about; more would add weight to the page and nothing to the eye
	// Steps are widened until each holds this many requests, so long as a phase keeps fewestSteps.
	requestsPerStep = 20
	fewestSteps     = 12
)

// Step is some neighbouring buckets of a phase, drawn as one.
type Step struct {
	Phase      *history.Phase
	first, end int     // buckets
	From, To   float64 // seconds into the run
}

// Seconds is the step's length.
func (s Step) Seconds() float64 { return s.To - s.From }

// dueSeconds leaves out a short drain that joined the step, which would show as a dip in the load.
func (s Step) dueSeconds() float64 {
	if end := (s.Phase.Start + s.Phase.Duration).Seconds(); s.first < int(s.Phase.Duration/s.Phase.Width) && end < s.To {
		return end - s.From
	}
	return s.Seconds()
}

// Choice picks the tallies that a figure counts.
type Choice func(*history.Tally) bool

// moment is a step as the JSON report gives it.
type moment struct {
	Start    float64 `json:"start_ms"`
	Duration float64 `json:"duration_ms"`
	Offered  float64 `json:"offered_rps"`
	Goodput  float64 `json:"goodput_rps"`
	Rejected float64 `json:"rejected_rps"`
	Held     float64 `json:"held"`
}

func (s Step) moment() moment {
	if s.Seconds() <= 0 {
		return moment{Start: Rounded(s.From * 1000)}
	}
	ended := func(outcome history.Outcome) float64 {
		var n int64
		s.Each(func(t *history.Tally) bool { return t.Outcome == outcome }, func(b *history.Bucket) { n += b.Done })
		return Rounded(float64(n) / s.Seconds())
	}
	offered := DuePerSecond(func(t *history.Tally) bool { return !t.Retry })(s)
	held := MeanInFlight(func(*history.Tally) bool { return true })(s)
	return moment{Rounded(s.From * 1000), Rounded(s.Seconds() * 1000), Rounded(offered), ended(history.OK), ended(history.Rejected), Rounded(held)}
}

// Timeline is a whole run, step by step.
type Timeline []Step

// NewTimeline cuts a run into steps, none of which spans two phases.
func NewTimeline(r *Run) Timeline {
	var steps Timeline
	for _, p := range r.History.Phases {
		n := p.Buckets()
		if n == 0 {
			continue
		}
		// The time in which requests fall due is cut apart from the drain, so that no step shows half the load.
		due := min(max(int((p.Duration+p.Width-1)/p.Width), 1), n)
		if p.End-p.Start-time.Duration(due)*p.Width < p.Width/2 {
			due = n
		}
		size := max(1, int(time.Duration(r.Duration)/stepsPerRun/p.Width),
			min(int(requestsPerStep*int64(due)/max(p.Scheduled(), 1)), due/fewestSteps))
		steps = steps.cut(p, 0, due, size).cut(p, due, n, size)
	}
	return steps
}

// cut adds buckets from first to end in steps of size. A short remainder joins the last step.
func (t Timeline) cut(p *history.Phase, first, end, size int) Timeline {
	edge := func(i int) time.Duration { return min(p.Start+time.Duration(i)*p.Width, p.End) }
	for first < end {
		next := min(first+size, end)
		if edge(end)-edge(next) < time.Duration(size)*p.Width/2 {
			next = end
		}
		t = append(t, Step{p, first, next, edge(first).Seconds(), edge(next).Seconds()})
		first = next
	}
	return t
}

// Within is the stored buckets of a step, which may be fewer than it spans.
func Within[B history.Bucket | history.TrafficBucket | history.SeriesBucket](s Step, buckets []B) []B {
	return buckets[min(s.first, len(buckets)):min(s.end, len(buckets))]
}

// Each visits the step's buckets in every tally that is chosen.
func (s Step) Each(chosen func(*history.Tally) bool, visit func(*history.Bucket)) {
	for _, t := range s.Phase.Tallies {
		if chosen(t) {
			buckets := Within(s, t.Buckets)
			for i := range buckets {
				visit(&buckets[i])
			}
		}
	}
}

// DuePerSecond is the rate at which the chosen requests fell due.
func DuePerSecond(chosen Choice) func(Step) float64 {
	return func(s Step) float64 {
		var n int64
		s.Each(chosen, func(b *history.Bucket) { n += b.Count })
		return float64(n) / s.dueSeconds()
	}
}

// MeanInFlight is how many of the chosen requests were held, on average.
func MeanInFlight(chosen Choice) func(Step) float64 {
	return func(s Step) float64 {
		var sum time.Duration
		s.Each(chosen, func(b *history.Bucket) { sum += b.InFlight })
		return sum.Seconds() / s.Seconds()
	}
}
