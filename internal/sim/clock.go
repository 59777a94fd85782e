package sim

import (
	"container/heap"
	"time"
)

// clock runs events in order of time, and those at one time in the order that they were set.
type clock struct {
	now    time.Duration
	events agenda
	set    int
}

type event struct {
	at    time.Duration
	order int
	run   func()
}

func (c *clock) at(at time.Duration, run func()) {
	c.set++
	heap.Push(&c.events, event{max(at, c.now), c.set, run})
}

// step runs the next event, unless there is none by the limit.
func (c *clock) step(limit time.Duration) bool {
	if len(c.events) == 0 || c.events[0].at > limit {
		return false
	}
	e := heap.Pop(&c.events).(event)
	c.now = e.at
	e.run()
	return true
}

func (c *clock) runUntil(limit time.Duration) {
	for c.step(limit) {
	}
	c.now = max(c.now, limit)
}

type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}
func (a *agenda) Push(e any) { *a = append(*a, e.(event)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
