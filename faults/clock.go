package faults

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/overload/overload/internal/timer"
)

const (
	// The runtime's timers wake up to a millisecond late, so this much of a wait is left to a precise one.
	preciseStretch = 2 * time.Millisecond
	// Each holds a descriptor. With more waits than this ending at once the scheduler is never asleep, and its own timers are on time.
	maxTimers = 32
	// Idle ones are closed this often, or a proxy would keep for ever as many as its busiest moment needed.
	keepIdle = time.Second
	// Even a precise timer has to wake an idle core, so the very end is spent awake. Spacing keeps that to a tenth of one core.
	awakeStretch = 200 * time.Microsecond
	awakeSpacing = 10 * awakeStretch
)

// clock lends a few precise timers to any number of waits.
type clock struct {
	mu     sync.Mutex
	idle   []*timer.Timer
	made   int
	sweeps bool      // closeIdle is due
	awake  time.Time // the last deadline that was waited for awake
	closed bool
}

// wait returns at the deadline, or sooner if the context ends or stop is closed.
func (c *clock) wait(ctx context.Context, deadline time.Time, stop <-chan struct{}) {
	if coarse := time.Until(deadline); coarse > preciseStretch {
		select {
		case <-time.After(coarse - preciseStretch):
		case <-ctx.Done():
			return
		case <-stop:
			return
		}
	}
	if time.Until(deadline) <= 0 || ctx.Err() != nil {
		return
	}
	t := c.borrow()
	if t == nil {
		time.Sleep(time.Until(deadline))
		return
	}
	defer c.giveBack(t)
	if !c.mayStayAwake(deadline) {
		_ = t.Until(ctx, deadline)
		return
	}
	_ = t.Until(ctx, deadline.Add(-awakeStretch))
	for ctx.Err() == nil && time.Now().Before(deadline) {
		runtime.Gosched()
	}
}

func (c *clock) mayStayAwake(deadline time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if deadline.Sub(c.awake) < awakeSpacing {
		return false
	}
	c.awake = deadline
	return true
}

func (c *clock) borrow() (t *timer.Timer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		t, c.idle = c.idle[last], c.idle[:last]
	} else if c.made < maxTimers {
		t = timer.New()
		c.made++
	}
	return t
}

func (c *clock) giveBack(t *timer.Timer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		t.Close()
		return
	}
	c.idle = append(c.idle, t)
	if !c.sweeps {
		c.sweeps = true
		time.AfterFunc(keepIdle, c.closeIdle)
	}
}

func (c *clock) closeIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.idle {
		t.Close()
	}
	c.idle, c.made, c.sweeps = nil, c.made-len(c.idle), false
}

func (c *clock) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.closeIdle()
}
