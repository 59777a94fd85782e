package sim

import "slices"

// Priority is a request that the first pool takes however full it is, past every part before it.
type Priority struct {
	Request string
	First   bool // it goes to the head of the queue
}

func (s *server) priority(priority Priority, next part) part {
	return func(j *job) {
		if j.request != priority.Request {
			next(j)
			return
		}
		p, w := s.pools[0], &waiter{job: j, arrived: s.now()}
		if p.running < p.Workers {
			p.serve(w)
			return
		}
		w.waiting = true
		if p.wait(w); priority.First && !p.NewestFirst {
			p.queue = slices.Insert(p.queue[:len(p.queue)-1], 0, w)
		}
	}
}
