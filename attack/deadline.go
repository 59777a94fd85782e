package attack

import (
	"math"
	"time"

	"github.com/overload/overload/history"
)

// deadline holds the flights that we give up in the same way after the same time.
// They run out in the order sent, and so need no timers of their own.
type deadline struct {
	flights flight // the head of a ring, oldest first
	after   time.Duration
	outcome history.Outcome
}

// deadline runs under the attacker's lock, or before the attacker is shared.
func (a *Attacker) deadline(after time.Duration, outcome history.Outcome) *deadline {
	for _, d := range a.deadlines {
		if d.after == after && d.outcome == outcome {
			return d
		}
	}
	d := &deadline{after: after, outcome: outcome}
	d.flights.prev, d.flights.next = &d.flights, &d.flights
	a.deadlines = append(a.deadlines, d)
	return d
}

// oldest is nil if there is no flight.
func (d *deadline) oldest() *flight {
	if d.flights.next == &d.flights {
		return nil
	}
	return d.flights.next
}

func (a *Attacker) expire(now time.Time) {
	for _, d := range a.deadlines {
		for f := d.oldest(); f != nil && now.Sub(f.sent)-(a.clock.stalled-f.stalled) >= d.after; f = d.oldest() {
			a.abort(f, result{outcome: d.outcome, cause: f.stage})
		}
	}
}

// picks reports whether the caller of that request hangs up. Steps of the golden ratio
// come within a few requests of the share, and have no period for a service to fall into step with.
func (a Abandon) picks(seed, seq uint64) bool {
	const golden = 0x9e3779b97f4a7c15
	return a.Share == 0 || float64(scramble(seed)+seq*golden)/math.MaxUint64 <= a.Share
}
