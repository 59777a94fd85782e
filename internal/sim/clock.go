package sim

import (
	"slices"
	"sort"
	"time"
)

// clock runs events in order of time, and those at one time in the order that they were set.
type clock struct {
	now    time.Duration
	events []event // the next is last, as most that are set come soon
}

type event struct {
	at  time.Duration
	run func()
}

func (c *clock) at(at time.Duration, run func()) {
	at = max(at, c.now)
	c.events = slices.Insert(c.events, sort.Search(len(c.events), func(i int) bool { return c.events[i].at <= at }), event{at, run})
}

// step runs the next event, unless there is none by the limit.
func (c *clock) step(limit time.Duration) bool {
	last := len(c.events) - 1
	if last < 0 || c.events[last].at > limit {
		return false
	}
	e := c.events[last]
	c.now, c.events = e.at, c.events[:last]
	e.run()
	return true
}

func (c *clock) runUntil(limit time.Duration) {
	for c.step(limit) {
	}
	c.now = max(c.now, limit)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
