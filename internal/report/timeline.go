package report

import (
	"math"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
)

const (
	stepsPerRun = 120 // about; more would add weight to the page and nothing to the eye
	// Steps are widened until each holds this many requests, so long as a phase keeps fewestSteps.
	requestsPerStep = 20
	fewestSteps     = 12
)

// step is some neighbouring buckets of a phase, drawn as one.
type step struct {
	phase      *history.Phase
	first, end int     // buckets
	from, to   float64 // seconds into the run
}

func (s step) seconds() float64 { return s.to - s.from }

// dueSeconds leaves out a short drain that joined the step, which would show as a dip in the load.
func (s step) dueSeconds() float64 {
	if end := (s.phase.Start + s.phase.Duration).Seconds(); s.first < int(s.phase.Duration/s.phase.Width) && end < s.to {
		return end - s.from
	}
	return s.seconds()
}

// moment is a step as the JSON report gives it.
type moment struct {
	Start    float64 `json:"start_ms"`
	Duration float64 `json:"duration_ms"`
	Offered  float64 `json:"offered_rps"`
	Goodput  float64 `json:"goodput_rps"`
	Rejected float64 `json:"rejected_rps"`
	Held     float64 `json:"held"`
}

func (s step) moment() moment {
	if s.seconds() <= 0 {
		return moment{Start: rounded(s.from * 1000)}
	}
	ended := func(outcome history.Outcome) float64 {
		var n int64
		s.each(func(t *history.Tally) bool { return t.Outcome == outcome }, func(b *history.Bucket) { n += b.Done })
		return rounded(float64(n) / s.seconds())
	}
	offered := duePerSecond(func(t *history.Tally) bool { return !t.Retry })(s)
	held := meanInFlight(func(*history.Tally) bool { return true })(s)
	return moment{rounded(s.from * 1000), rounded(s.seconds() * 1000), rounded(offered), ended(history.OK), ended(history.Rejected), rounded(held)}
}

// timeline is a whole run, step by step.
type timeline []step

func newTimeline(r *run) timeline {
	var steps timeline
	for _, p := range r.history.Phases {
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
func (t timeline) cut(p *history.Phase, first, end, size int) timeline {
	edge := func(i int) time.Duration { return min(p.Start+time.Duration(i)*p.Width, p.End) }
	for first < end {
		next := min(first+size, end)
		if edge(end)-edge(next) < time.Duration(size)*p.Width/2 {
			next = end
		}
		t = append(t, step{p, first, next, edge(first).Seconds(), edge(next).Seconds()})
		first = next
	}
	return t
}

// within is the stored buckets of a step, which may be fewer than it spans.
func within[B history.Bucket | history.TrafficBucket | history.SeriesBucket](s step, buckets []B) []B {
	return buckets[min(s.first, len(buckets)):min(s.end, len(buckets))]
}

// each visits the step's buckets in every tally that is chosen.
func (s step) each(chosen func(*history.Tally) bool, visit func(*history.Bucket)) {
	for _, t := range s.phase.Tallies {
		if chosen(t) {
			buckets := within(s, t.Buckets)
			for i := range buckets {
				visit(&buckets[i])
			}
		}
	}
}

// stairs holds each step's value from its start to its end.
func (t timeline) stairs(value func(step) float64) []chart.Point {
	var points []chart.Point
	for _, s := range t {
		y := value(s)
		if n := len(points); n > 0 && points[n-1].Y == y {
			points[n-1].X = s.to
		} else {
			points = append(points, chart.Point{X: s.from, Y: y}, chart.Point{X: s.to, Y: y})
		}
	}
	return points
}

// line puts each step's value at its middle.
func (t timeline) line(value func(step) float64) []chart.Point {
	var points []chart.Point
	for _, s := range t {
		points = append(points, chart.Point{X: (s.from + s.to) / 2, Y: value(s)})
	}
	return points
}

// missing is the value of a step in which nothing could be measured. It leaves a gap, never a 0.
var missing = math.NaN()
