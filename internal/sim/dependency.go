package sim

import (
	"time"

	"github.com/overload/overload/history"
)

// Proxy is the name of the http proxy before the one dependency.
const Proxy = "db"

// dependency is what a client calls, with the proxy before it.
type dependency struct {
	clock      *clock
	recorder   *history.ProxyRecorder
	fault      string // the kind that is on
	retryAfter time.Duration
	callers    map[string]*flight // by id
}

const hangBody = "hang: body"

// call reaches the dependency, which answers in that time unless a fault is on. It returns how to hang up.
func (s *server) call(id string, caller *flight, takes time.Duration, answered func(ok bool, retryAfter time.Duration)) (hangUp func()) {
	d := s.dependency
	if d.fault == "blackhole" {
		return func() {}
	}
	record, open := d.recorder.Call(origin.Add(d.clock.now), id), true
	s.state.Calls++
	s.state.Open++
	s.state.MostOpen = max(s.state.MostOpen, s.state.Open)
	end := func() {
		if open {
			open = false
			s.state.Open--
			record.End(origin.Add(d.clock.now))
			if caller != nil && caller.gone {
				s.state.LongestForNobody = max(s.state.LongestForNobody, d.clock.now-caller.left)
			}
		}
	}
	hangUp = func() {
		if open {
			record.HungUp()
		}
		end()
	}
	ok, retryAfter := d.fault == "", d.retryAfter
	record.AskedToWait(retryAfter)
	if !ok {
		record.Faulted()
		takes = 200 * time.Microsecond
	}
	if d.fault == "hang" || d.fault == hangBody {
		record.Hung(origin.Add(d.clock.now))
		return hangUp
	}
	d.clock.at(d.clock.now+takes, func() {
		end()
		s.after(100*time.Microsecond, func() { answered(ok, retryAfter) })
	})
	return hangUp
}
