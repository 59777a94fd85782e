package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/overload/overload/history"
)

// Unlimited is a queue with no limit, or workers without number.
const Unlimited = math.MaxInt32

// Service is made of parts, which a request meets in the order of these fields. A zero part is left out.
type Service struct {
	Routes map[string]Service // by request; the others go on

	Before   time.Duration // that every request takes, with no worker
	RunQueue time.Duration // the mean wait for a processor before anything else, once all workers are busy
	Shedder  Shedder
	Limiter  Limiter
	Cache    float64 // the share answered at once

	Patience time.Duration // it rejects a request that has no answer by then, and leaves its work to go on

	SlowRejections float64 // the share of those below that are answered only after RejectionTime
	RejectionTime  time.Duration

	Replicas []Service // taken in turn, in place of the workers below

	Queue       int      // slots
	Full        Overflow // what one more gets
	NewestFirst bool
	Cancels     bool          // it drops a waiting request whose caller has left
	Deadline    time.Duration // it rejects a request that has waited this long
	CoDel       time.Duration // the deadline once the queue has stood for 100ms
	Adaptive    time.Duration // it raises and cuts a limit on what it holds, aiming at this latency

	Workers    int
	Cores      int // that the running workers share
	Time       time.Duration
	Spread     Spread
	Stragglers Stragglers
	Cold       Cold
	Thrash     float64       // each waiting request makes work this much slower
	Resend     time.Duration // a worker waits so long for a request that TCP had to repeat
	Sampled    time.Duration // it rejects what it takes up, for so long after it was busy for so long

	Client *Client // what a worker then does with the dependency
}

// Capacity is the most that the workers can serve in a second.
func (s Service) Capacity() (capacity float64) {
	for _, replica := range s.Replicas {
		capacity += replica.Capacity()
	}
	if s.Cores > 0 {
		s.Workers = min(s.Workers, s.Cores)
	}
	if s.Replicas == nil {
		capacity = float64(s.Workers) / s.Time.Seconds()
	}
	return capacity / (1 - s.Cache)
}

// job is a request inside the service.
type job struct {
	id, request string
	reply       func(history.Outcome)
	callerLeft  func() // set by a part that cares
	gone        bool   // its caller has left
	connecting  bool   // a full listen backlog has kept it out so far
	repeated    bool
}

// part takes a job, and answers it or passes it on.
type part func(*job)

// server is what all parts share.
type server struct {
	process
	random     *rand.Rand
	dependency *dependency
	pools      []*pool
	state      State
}

// compose puts a service together, from the inside out.
func (s *server) compose(service Service) part {
	var next part
	var workers *pool
	if service.Replicas != nil {
		next = s.balancer(service.Replicas)
	} else {
		workers = s.newPool(service)
		next = workers.arrive
	}
	next = s.slowRejections(service.SlowRejections, service.RejectionTime, next)
	next = s.patience(service.Patience, next)
	next = s.cache(service.Cache, next)
	next = s.limiter(service.Limiter, next)
	next = s.shedder(service.Shedder, next)
	next = s.runQueue(service.RunQueue, workers, next)
	next = s.delay(service.Before, next)
	return s.router(service.Routes, next)
}

func (s *server) router(routes map[string]Service, rest part) part {
	parts := map[string]part{}
	return func(j *job) {
		route, own := routes[j.request]
		if !own {
			rest(j)
			return
		}
		if parts[j.request] == nil {
			parts[j.request] = s.compose(route)
		}
		parts[j.request](j)
	}
}

func (s *server) balancer(replicas []Service) part {
	var parts []part
	for _, replica := range replicas {
		parts = append(parts, s.compose(replica))
	}
	turn := 0
	return func(j *job) {
		turn++
		parts[turn%len(parts)](j)
	}
}

func (s *server) cache(hits float64, next part) part {
	return func(j *job) {
		if hits > 0 && s.random.Float64() < hits {
			j.reply(history.OK)
			return
		}
		next(j)
	}
}

func (s *server) patience(most time.Duration, next part) part {
	if most == 0 {
		return next
	}
	return func(j *job) {
		reply := j.reply
		j.reply = func(outcome history.Outcome) {
			reply(outcome)
			reply = func(history.Outcome) {}
		}
		s.after(most, func() { j.reply(history.Rejected) })
		next(j)
	}
}

func (s *server) delay(d time.Duration, next part) part {
	if d == 0 {
		return next
	}
	return func(j *job) { s.after(d, func() { next(j) }) }
}

func (s *server) runQueue(mean time.Duration, workers *pool, next part) part {
	return func(j *job) {
		if mean == 0 || workers.running < workers.Workers {
			next(j)
			return
		}
		s.after(seconds(mean.Seconds()*s.random.ExpFloat64()), func() { next(j) })
	}
}

func (s *server) slowRejections(share float64, d time.Duration, next part) part {
	if share == 0 {
		return next
	}
	return func(j *job) {
		reply := j.reply
		j.reply = func(outcome history.Outcome) {
			if outcome == history.Rejected && s.random.Float64() < share {
				s.after(d, func() { reply(outcome) })
				return
			}
			reply(outcome)
		}
		next(j)
	}
}

// turnAway is a defence at work.
func (s *server) turnAway(j *job, as history.Outcome) {
	if s.state.TurnedAway++; s.pools[0].running < s.state.MostRunning {
		s.state.TurnedAwayWithRoom++
	}
	j.reply(as)
}
