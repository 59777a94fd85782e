package attack

import (
	"time"

	"github.com/overload/overload/internal/timer"
)

const (
	tick       = time.Millisecond
	leastStall = 2 * time.Millisecond
	mostGrace  = 100 * time.Millisecond
)

// clock knows how long our process has stood still. The watch reads it every
// tick, so a longer gap between any two readings is a stall.
type clock struct {
	seen    time.Time
	stalled time.Duration // in all
	grace   time.Time     // until then nothing times out: replies that came during a stall are still being read
}

// now is the one way to read the time, under the attacker's lock. Whichever
// goroutine wakes first after a stall thus records it before using the time.
func (a *Attacker) now() time.Time {
	now, c := time.Now(), &a.clock
	if gap := now.Sub(c.seen); gap > tick+leastStall && !c.seen.IsZero() && !a.closed {
		a.recorder.Stall(c.seen, now)
		c.stalled += gap
		c.grace = latest(c.grace, now.Add(min(gap/4, mostGrace)))
	}
	c.seen = now
	return now
}

// watch notices stalls and deadlines until Close.
func (a *Attacker) watch(sleep *timer.Timer) {
	defer sleep.Close()
	var held time.Time // since when grace has held timeouts back
	for {
		a.mu.Lock()
		now := a.now()
		// One stall after another must not put timeouts off for good.
		if now.After(a.clock.grace) || now.Sub(held) > mostGrace+time.Second {
			a.expire(now)
			held = now
		}
		resets := len(a.unflushed) > 0
		a.mu.Unlock()
		if resets {
			a.flush()
		}
		if sleep.Until(a.life, now.Add(tick)) != nil {
			return
		}
	}
}
