// Package lab is a small HTTP and gRPC service whose queue and defences are chosen
// by its user, so that what a run ought to find is known beforehand.
package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
)

const outageAt = 2 * time.Second

// Service serves /healthz and /metrics at once, and everything else through its
// workers: /call calls the dependency, /stream sends events, and any
// other path only takes its service time.
type Service struct {
	config  Config
	pool    *pool
	dice    *dice
	caller  *caller // nil with no dependency
	metrics *metrics
	grpc    func() *grpc.Server // made on the first call
	first   func() time.Time    // when its first request came
	leaked  atomic.Int64

	open  context.Context
	close context.CancelFunc
}

// New returns a service, which holds descriptors until Close.
func New(config Config) (*Service, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	config.Workers = max(config.Workers, 1)
	s := &Service{config: config, dice: newDice(config.Seed), first: sync.OnceValue(time.Now)}
	s.config.Events = cmp.Or(config.Events, defaultEvents)
	s.grpc = sync.OnceValue(func() *grpc.Server { return s.GRPC() })
	s.pool = &pool{config: &s.config, tenants: map[string]int{}}
	s.metrics = newMetrics(s.pool)
	if config.Dependency.URL != "" {
		s.caller = newCaller(config.Dependency, s.metrics.calls)
	}
	s.open, s.close = context.WithCancel(context.Background())
	return s, nil
}

// Close rejects what the service still holds. Call it before closing a server
// that waits for its handlers, or that waits for the whole backlog.
func (s *Service) Close() {
	s.close()
	s.pool.close()
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case isGRPC(r):
		s.grpc().ServeHTTP(w, r)
	case r.URL.Path == "/healthz" && !s.config.QueueHealth:
		done.write(w)
	case r.URL.Path == "/metrics":
		s.metrics.handler.ServeHTTP(w, r)
	default:
		// Until the body is read, net/http does not notice a caller leaving.
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/stream" {
			s.serveStream(w, r)
			return
		}
		s.answer(r.Context(), task{
			calls: r.URL.Path == "/call", id: r.Header.Get(s.config.Dependency.Correlate),
			urgent: r.Header.Get(s.config.Priority) != "", tenant: r.Header.Get(s.config.Tenant),
		}).write(w)
	}
}

// task is what a request asks for, in any protocol.
type task struct {
	calls  bool
	urgent bool
	tenant string
	caller context.Context
	id     string            // to pass on to the dependency
	emit   func(text string) // nil unless the reply is a stream
}

// answer takes a context that ends when the caller leaves.
func (s *Service) answer(caller context.Context, t task) (answer reply) {
	if t.calls && s.caller == nil {
		return reply{http.StatusNotFound, "this service has no dependency to call"}
	}
	defer func() {
		if answer.status == http.StatusServiceUnavailable {
			s.metrics.rejected.Inc()
		}
	}()
	if s.dice.chance(s.config.Shed) {
		return shed
	}
	if since := time.Since(s.first()) - outageAt; since > 0 && since < s.config.Outage {
		return down
	}
	t.caller = caller
	wanted := s.open
	if s.config.SkipAbandoned {
		var cancel context.CancelFunc
		wanted, cancel = context.WithCancel(s.open)
		defer cancel()
		defer context.AfterFunc(caller, cancel)()
	}
	j := s.pool.admit(wanted, t)
	if j == nil {
		return full
	}
	if s.config.Async {
		t.emit = nil // the reply is over by then
		go s.work(wanted, j, t)
		return accepted
	}
	return s.work(wanted, j, t)
}

// work frees the worker before it returns: a caller that has its reply must find the slot empty.
func (s *Service) work(wanted context.Context, j *job, t task) reply {
	defer s.pool.uncount(j)
	w := s.pool.await(wanted, j)
	if w == nil {
		return dropped
	}
	defer func() {
		if s.config.Leaks > 0 && t.caller.Err() != nil && s.leaked.Add(1) <= int64(s.config.Leaks) {
			w.timer.Close()
			return
		}
		s.pool.release(w)
	}()

	// The job starts when the last one was meant to end, however late that one's
	// timer woke. Otherwise the lateness would add up, and lower the capacity.
	start := j.arrived
	if w.free.After(start) {
		start = w.free
	}
	w.free = start.Add(s.dice.serviceTime(s.config.ServiceTime, s.config.Distribution))
	for i := 1; t.emit != nil && i <= s.config.Events; i++ {
		if w.timer.Until(s.open, start.Add(w.free.Sub(start)*time.Duration(i)/time.Duration(s.config.Events))) != nil {
			return dropped
		}
		t.emit(strconv.Itoa(i))
	}
	if w.timer.Until(s.open, w.free) != nil {
		return dropped
	}
	answer := done
	if t.calls {
		calling, cancel := context.WithCancel(s.open)
		defer cancel()
		if s.config.Dependency.Cancels {
			defer context.AfterFunc(t.caller, cancel)()
		}
		answer = s.caller.call(calling, t.id)
		w.free = time.Now()
	}
	s.metrics.served.Inc()
	return answer
}

type reply struct {
	status int
	text   string
}

var (
	done     = reply{http.StatusOK, "ok"}
	fallback = reply{http.StatusOK, "fallback"}
	accepted = reply{http.StatusAccepted, "accepted"}
	full     = reply{http.StatusServiceUnavailable, "the queue is full"}
	shed     = reply{http.StatusServiceUnavailable, "shed at random"}
	down     = reply{http.StatusServiceUnavailable, "down for a moment"}
	dropped  = reply{http.StatusServiceUnavailable, "dropped"}
)

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(r.status)
	fmt.Fprintln(w, r.text)
}
