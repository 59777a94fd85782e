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
	expired time.Time     // when grace last let timeouts through
}

// now is the one way to read the time, under the attacker's lock. Whichever
// goroutine wakes first after a stall thus records it before using the time.
func (a *Attacker) now() time.Time {
	c := &a.clock
	if c.seen.IsZero() {
		c.seen = time.Now()
	}
	gap := time.Since(c.seen) // which reads one of the system's clocks, where Now reads two
	now := c.seen.Add(gap)
	if gap > tick+leastStall && !a.closed {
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
	for sleep.Until(a.life, a.tend().Add(tick)) == nil {
		for a.relieved.Load() && a.life.Err() == nil {
			select {
			case <-a.resume:
			case <-a.life.Done():
			}
		}
	}
}

// relieve lets the watch rest while the dispatcher wakes every tick anyway, and tends
// in its place. Waking costs more than all else that either of them does.
func (a *Attacker) relieve(relieved bool) {
	if a.relieved.Swap(relieved) && !relieved {
		select {
		case a.resume <- struct{}{}:
		default:
		}
	}
}

// tend reads the clock, ends the flights whose time is up, and returns the time.
func (a *Attacker) tend() time.Time {
	a.mu.Lock()
	now, c := a.now(), &a.clock
	// One stall after another must not put timeouts off for good.
	if now.After(c.grace) || now.Sub(c.expired) > mostGrace+time.Second {
		a.expire(now)
		c.expired = now
	}
	resets := len(a.unflushed) > 0
	a.mu.Unlock()
	if resets {
		a.flush()
	}
	return now
}
