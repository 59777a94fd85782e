// Package timer waits precisely. The runtime's own timers wake about a
// millisecond late, which is more than the gap between requests at 1,000/s.
package timer

import (
	"context"
	"time"
)

// Timer serves one goroutine at a time. The zero value uses the runtime's timers,
// which is what simulated time (testing/synctest) needs.
type Timer struct {
	precise *precise
}

// New returns a timer that is precise where the system allows. It holds a descriptor until Close.
func New() *Timer { return &Timer{newPrecise()} }

// Until returns at the deadline, or with the context's error once that ends.
func (t *Timer) Until(ctx context.Context, deadline time.Time) error {
	// The precise wait cannot be cancelled, so it is kept for the last stretch.
	const lastStretch = 5 * time.Millisecond
	wait := time.Until(deadline)
	if t.precise != nil {
		wait -= lastStretch
	}
	if wait > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
	if t.precise == nil || t.precise.sleep(deadline) != nil {
		time.Sleep(time.Until(deadline))
	}
	return ctx.Err()
}

// Close releases the timer.
func (t *Timer) Close() {
	if t.precise != nil {
		t.precise.close()
	}
}
