package runner

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/overload/overload/internal/service"
)

// instance is one start of a service.
type instance struct {
	*service.Service
	signalled atomic.Pointer[signalled] // while its exit would be no failure
	frozenBy  *int
}

// signalled is a signal that a service may end at.
type signalled struct {
	index    int // among the run's
	recorded chan struct{}
}

// signal sends those that begin a phase.
func (s *stage) signal(phase int) {
	for i, signal := range s.run.Signals {
		if signal.Phase != phase {
			continue
		}
		to := s.services[slices.Index(s.run.Services, signal.Service)].Load()
		if exited(to) && to.signalled.Load() == nil {
			continue // by itself, which fails the run
		}
		sending := func(at time.Time) { s.recorder.Signal(i, at) }
		if signal.Name == service.Freeze {
			to.Signal(signal.Name, sending)
			to.frozenBy = &i
			continue
		}
		sent := &signalled{i, make(chan struct{})}
		to.signalled.Store(sent)
		gone := to.Signal(signal.Name, sending)
		go func() {
			defer close(sent.recorded)
			relayed := <-gone
			s.recorder.SignalExit(i, time.Now(), to.Status(), relayed)
		}()
	}
}

// restore ends a phase: it continues the services that were stopped, and starts again those that ended at a signal.
// It waits until they are ready, as a load balancer would.
func (s *stage) restore(ctx context.Context, watch *watcher) error {
	for at, slot := range s.services {
		old := slot.Load()
		if old.frozenBy != nil {
			old.Continue()
			s.recorder.SignalBack(*old.frozenBy, time.Now())
			old.frozenBy = nil
		}
		sent := old.signalled.Load()
		if sent == nil {
			continue
		}
		if name := s.run.Signals[sent.index].Name; name != service.Kill && !closed(sent.recorded) {
			if name == service.Reload && !exited(old) {
				old.signalled.Store(nil) // it has reloaded, and must now stay up
			}
			continue
		}
		<-sent.recorded
		old.Stop()
		started, err := service.Start(ctx, routeReady(s.plan.Services[at], s.direct))
		if err != nil {
			return err
		}
		slot.Store(&instance{Service: started})
		s.recorder.SignalBack(sent.index, time.Now())
		watch.follow(slot.Load())
	}
	return nil
}

// running is the latest instance of each service.
func (s *stage) running() (latest []*instance) {
	for _, slot := range s.services {
		latest = append(latest, slot.Load())
	}
	return latest
}

func exited(s *instance) bool { return closed(s.Done()) }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
