package attack

import (
	"math"
	"time"

	"github.com/overload/overload/history"
)

// Doubling stops here, unless the first wait is longer already.
const longestBackoff = 30 * time.Second

// retry schedules the next attempt, if the request is to have one. It runs under the attacker's lock.
func (a *Attacker) retry(j job, outcome history.Outcome, now time.Time) bool {
	policy := j.request.Retry
	if j.retries+1 >= policy.Attempts || a.interrupted ||
		outcome == history.OK || outcome == history.Degraded || outcome == history.Abandoned || outcome == history.Unsent {
		return false
	}
	wait := policy.wait(j.retries, a.values(j))
	j.retries++
	j.due = now.Add(wait)
	a.launchAfter(wait, j)
	return true
}

func (a *Attacker) launchAfter(wait time.Duration, j job) {
	var pending *time.Timer
	pending = time.AfterFunc(wait, func() {
		a.mu.Lock()
		_, wanted := a.retries[pending]
		if wanted {
			a.workers.Add(1)
			defer a.workers.Done()
		}
		a.mu.Unlock()
		if !wanted {
			return
		}
		a.launchAlone(j)
		// Only now, or Drain could find a moment with nothing pending and nothing in flight.
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.retries, pending)
		a.signalQuiet()
	})
	a.retries[pending] = struct{}{}
}

func (r Retry) wait(retries int, v values) time.Duration {
	wait := min(math.Ldexp(float64(r.Backoff), retries), float64(max(r.Backoff, longestBackoff)))
	if r.Jitter {
		wait *= float64(v.draw(forJitter+uint64(retries))) / math.MaxUint64
	}
	return time.Duration(wait)
}

// interrupt calls off the retries that have not begun. It runs under the attacker's lock.
func (a *Attacker) interrupt() {
	a.interrupted = true
	for pending := range a.retries {
		pending.Stop()
	}
	clear(a.retries)
	a.signalQuiet()
}
