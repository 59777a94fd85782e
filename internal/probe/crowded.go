package probe

import (
	"math"
	"time"

	"github.com/overload/overload/internal/units"
)

// On real servers that shared our cores, figures were far off from about this share on.
const crowdedShare = 0.25

// usualStall is the share of a typical bucket for which we stood still. A few
// long stalls can be left out of the figures, and do not count here.
func (s step) usualStall() float64 {
	shares := make([]float64, s.sending().to)
	for i := range shares {
		from := s.Start + time.Duration(i)*s.Width
		shares[i] = float64(s.stalledBetween(from, from+s.Width, 0)) / float64(s.Width)
	}
	return quantile(shares, 0.5)
}

// idleStall is the share of the idle step for which we stood still, if that can have passed for
// service time. One that is long and plainly fixed shows through.
func (e *estimate) idleStall() float64 {
	s := steps(e.run, stepIdle)[0]
	if idle := newServiceTime(s); idle.fixed() && idle.mean > bridged {
		return 0
	}
	return s.stalledInAll()
}

// crowding is the share of a step for which the machine kept us waiting, and that step's name. A service
// on the same machine waited too, which passes for slower work, for a queue and for fewer workers.
func (e *estimate) crowding() (share float64, name string) {
	if idle := e.idleStall(); idle > e.over.usualStall() {
		return idle, "idle step"
	}
	return e.over.usualStall(), "overload"
}

func (e *estimate) crowded() bool {
	share, _ := e.crowding()
	return e.Capacity > 0 && share > crowdedShare
}

// allowForCrowding gives the ranges that are left on such a machine.
func (e *estimate) allowForCrowding() {
	share, _ := e.crowding()
	most := e.Capacity / max(1-share, 0.25)
	if e.Queue != nil {
		most = max(most, ratio(float64(e.Held), e.work.Seconds()))
		if e.Held > 1 {
			e.setWorkersRange(1, float64(e.Held))
		}
	} else if e.Workers > 0 {
		e.setWorkersRange(1, max(math.Ceil(most*e.work.Seconds()), float64(e.Workers+1)))
	}
	least := e.Capacity
	if e.over.goodput > 0 {
		least = min(least, round(e.over.goodput))
	}
	e.CapacityRange = &Range{least, round(most)}
}

func (e *estimate) crowdedWarning() string {
	share, name := e.crowding()
	return "This machine was too busy for a good reading: the probe itself stood still for " +
		units.Share(share) + " of the " + name + ", so what follows may be far off."
}
