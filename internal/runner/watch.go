package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/gauge"
)

const (
	readInterval = 100 * time.Millisecond
	// A dying process loses its connections before its parent hears of it. Without
	// this wait, a service that the last request killed would go unnoticed.
	lastBreath = 200 * time.Millisecond
)

// watcher reads gauges and memory beside the load, and notices services that exit.
type watcher struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	workers  sync.WaitGroup
	exits    sync.WaitGroup
	recorder *history.Recorder
	services []*instance // as they were at first
	gauges   []*gauge.Gauge
	meters   []*meter
}

// meter is one series of readings.
type meter struct {
	mu     sync.Mutex // or a slow reading could be recorded after a later one
	name   string
	read   func(context.Context) (float64, error)
	record func(name string, reading history.Reading)
	err    error // of the latest reading
}

func (m *meter) take(ctx context.Context) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var reading history.Reading
	if reading.Value, m.err = m.read(ctx); m.err != nil {
		reading.Cause, reading.Infinite = m.err.Error(), errors.Is(m.err, gauge.ErrInfinite)
	}
	if reading.At = time.Now(); ctx.Err() == nil {
		m.record(m.name, reading)
	}
}

// watch takes the readings from before the first phase.
func (s *stage) watch(ctx context.Context) *watcher {
	w := &watcher{recorder: s.recorder, services: s.running()}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	for _, config := range s.plan.Gauges {
		g := gauge.New(config)
		w.gauges = append(w.gauges, g)
		w.meters = append(w.meters, &meter{name: config.Name, read: g.Read, record: func(name string, reading history.Reading) {
			reading.Fell = g.Fell()
			s.recorder.Gauge(name, reading)
		}})
	}
	for _, slot := range s.services {
		w.meters = append(w.meters, &meter{name: slot.Load().Name, record: s.recorder.Memory, read: func(context.Context) (float64, error) {
			bytes, err := slot.Load().Memory()
			return float64(bytes), err
		}})
	}
	w.readAll()
	// Only a warning: a series with labels often appears with its first use.
	for _, m := range w.meters[:len(w.gauges)] {
		if m.err != nil && ctx.Err() == nil {
			s.say("warning: the gauge %s cannot be read yet: %v", m.name, m.err)
		}
	}
	return w
}

func (w *watcher) readAll() {
	var all sync.WaitGroup
	for _, m := range w.meters {
		all.Go(func() { m.take(w.ctx) })
	}
	all.Wait()
}

// begin keeps reading until stop. Each meter has a goroutine, so a slow one delays no other.
func (w *watcher) begin() {
	for _, m := range w.meters {
		w.workers.Go(func() {
			// The first falls in the middle of a bucket, so that jitter leaves none of them empty.
			ticker := time.NewTicker(readInterval / 2)
			defer ticker.Stop()
			for first := true; ; first = false {
				select {
				case <-w.ctx.Done():
					return
				case <-ticker.C:
				}
				if first {
					ticker.Reset(readInterval)
				}
				m.take(w.ctx)
			}
		})
	}
	for _, started := range w.services {
		w.follow(started)
	}
}

func (w *watcher) follow(started *instance) { w.exits.Go(func() { w.awaitExit(started) }) }

func (w *watcher) awaitExit(started *instance) {
	select {
	case <-started.Done():
	case <-w.ctx.Done():
	}
	at := time.Now()
	// The signal that interrupted us may have been sent to the service too.
	if errors.Is(context.Cause(w.ctx), errRunOver) {
		select {
		case <-started.Done():
		case <-time.After(lastBreath):
		}
	}
	if exited(started) && started.signalled.Load() == nil {
		w.recorder.Exit(started.Name, at, started.Status())
	}
}

var errRunOver = errors.New("the run is over")

// stop gives the time at which the readings ended.
func (w *watcher) stop() time.Time {
	w.cancel(errRunOver)
	w.workers.Wait()
	end := time.Now()
	w.exits.Wait()
	for _, g := range w.gauges {
		g.Close()
	}
	return end
}
