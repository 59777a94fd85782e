package attack

import (
	"container/heap"
	"fmt"
	"slices"
	"time"
)

// schedule steps through a phase: when each request is due, and which it is. Every shard steps through all of it.
type schedule struct {
	mix   *mix
	seed  uint64
	lanes lanes
}

// lane is the arrivals of one request, or of the mix.
type lane struct {
	arrivals *arrivals
	request  int // or mixed
	due      time.Duration
	// Rates that divide each other fall due together. In a fixed order, one request would always get the free slot.
	tieBreak uint64
}

const mixed = -1

func newSchedule(l Load, m *mix, seed uint64, phase int) (*schedule, error) {
	s := &schedule{mix: m, seed: seed}
	for name := range l.rates() {
		if !slices.ContainsFunc(m.requests, func(r *request) bool { return r.Name == name }) {
			return nil, fmt.Errorf("there is a rate for %q, and no such request", name)
		}
	}
	add := func(request int, a *arrivals) {
		if next := (&lane{arrivals: a, request: request}); s.step(next) {
			heap.Push(&s.lanes, next)
		}
	}
	add(mixed, newArrivals(l, seed, phase))
	for i, r := range m.requests {
		if _, own := l.rates()[r.Name]; own {
			add(i, newArrivals(l.of(r.Name), scramble(seed)+uint64(i)+1, phase))
		}
	}
	return s, nil
}

func (s *schedule) step(l *lane) (more bool) {
	l.due, more = l.arrivals.next()
	l.tieBreak = values{seed: s.seed, seq: uint64(l.due)}.draw(uint64(l.request))
	return more
}

func (s *schedule) next() (j job, due time.Duration, ok bool) {
	if len(s.lanes) == 0 {
		return job{}, 0, false
	}
	first := s.lanes[0]
	j, due = s.mix.next(first.request), first.due
	if s.step(first) {
		heap.Fix(&s.lanes, 0)
	} else {
		heap.Pop(&s.lanes)
	}
	return j, due, true
}

// lanes is a heap, with the one that is due next on top.
type lanes []*lane

func (l lanes) Len() int      { return len(l) }
func (l lanes) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l *lanes) Push(x any)   { *l = append(*l, x.(*lane)) }

func (l lanes) Less(i, j int) bool {
	return l[i].due < l[j].due || l[i].due == l[j].due && l[i].tieBreak < l[j].tieBreak
}

func (l *lanes) Pop() any {
	last := (*l)[len(*l)-1]
	*l = (*l)[:len(*l)-1]
	return last
}
