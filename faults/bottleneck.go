package faults

import (
	"net/http"
	"sync"
	"time"
)

const (
	maxQueue          = 100_000
	bottleneckExample = "{bottleneck: {workers: 4, service_time: 50ms, queue: 100}, path: /search}"
)

// bottleneck is a saturated dependency. A request takes its turn at one of the
// workers, and then goes upstream; one that finds the queue full gets a 503.
var bottleneck = kind{
	name:     "bottleneck",
	example:  bottleneckExample,
	settings: []string{"bottleneck.workers", "bottleneck.service_time", "bottleneck.queue", "share", "path"},
	http:     true,
	read: func(s *settings) func() effect {
		workers, slots := 1, maxQueue
		if s.has("bottleneck.workers") {
			workers = s.count("bottleneck.workers")
		}
		if s.has("bottleneck.queue") {
			slots = s.count("bottleneck.queue")
		}
		service := s.duration("bottleneck.service_time")
		switch {
		case service == 0 || service > time.Hour || s.values["bottleneck"] != "":
			s.fail("bottleneck", "it needs a service_time above 0 and up to 1h, as in %s", bottleneckExample)
		case workers < 1 || workers > maxQueue:
			s.fail("bottleneck.workers", "%d is not allowed: use 1 to %d", workers, maxQueue)
		case slots > maxQueue:
			s.fail("bottleneck.queue", "%d is too many: the limit is %d", slots, maxQueue)
		}
		return func() effect {
			q := &queue{workers: workers, slots: slots, service: service}
			return effect{varies: true, serve: func(c *call) {
				if done, admitted := q.join(time.Now()); !admitted {
					c.answer = answerWith(http.StatusServiceUnavailable)
				} else if done.After(c.notBefore) {
					c.notBefore = done
				}
			}}
		}
	},
}

// queue is first come, first served. It is arithmetic, so a turn is used up
// whether or not its caller is still there, as on a real server.
type queue struct {
	workers, slots int
	service        time.Duration

	mu   sync.Mutex
	held []time.Time // when each running or waiting request will be done, in order
}

func (q *queue) join(now time.Time) (done time.Time, admitted bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.held) > 0 && !q.held[0].After(now) {
		q.held = q.held[1:]
	}
	if len(q.held) >= q.workers+q.slots {
		return time.Time{}, false
	}
	start := now
	if len(q.held) >= q.workers {
		start = q.held[len(q.held)-q.workers]
	}
	done = start.Add(q.service)
	q.held = append(q.held, done)
	return done, true
}
