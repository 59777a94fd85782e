package sim

import (
	"sort"
	"time"

	"github.com/overload/overload/history"
)

// process is the time of a program that now and then stands still.
type process struct {
	clock   *clock
	stops   []history.Span  // disjoint and in order
	stopped []time.Duration // in all, before each
}

func newProcess(c *clock, stops []history.Span) process {
	p := process{clock: c, stops: stops, stopped: []time.Duration{0}}
	for i, stop := range stops {
		p.stopped = append(p.stopped, p.stopped[i]+stop.To-stop.From)
	}
	return p
}

// ran is how long it has been running by a moment.
func (p process) ran(at time.Duration) time.Duration {
	i := sort.Search(len(p.stops), func(i int) bool { return p.stops[i].To > at })
	if i < len(p.stops) {
		at = min(at, p.stops[i].From)
	}
	return at - p.stopped[i]
}

// later is the moment at which it has run for d more than it had at from.
func (p process) later(from, d time.Duration) time.Duration {
	ran := p.ran(from) + d
	return ran + p.stopped[sort.Search(len(p.stops), func(i int) bool { return p.stops[i].From-p.stopped[i] > ran })]
}

func (p process) now() time.Duration { return p.ran(p.clock.now) }

func (p process) after(d time.Duration, run func()) { p.clock.at(p.later(p.clock.now, d), run) }

// Every is a stop of that length, once in each period, until the end.
func Every(period, length, end time.Duration) (stops []history.Span) {
	for at := period; length > 0 && at+length <= end; at += period {
		stops = append(stops, history.Span{From: at, To: at + length})
	}
	return stops
}
