package probe

import (
	"math"

	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// crowding is the share of a step for which the machine kept us waiting, and that step's name. A service
// on the same machine waited too, which passes for slower work, for a queue and for fewer workers.
func (e *estimate) crowding() (share float64, name string) {
	// A few long stalls can be left out of the figures, and do not count here.
	var stalled queueing.Series
	for i := range e.over.Load().To {
		stalled = append(stalled, e.over.Stalled(queueing.Window{From: i, To: i + 1}))
	}
	// A service time that is long and plainly fixed shows through.
	idle := steps(e.run, stepIdle)[0]
	if t := queueing.ServiceTimeOf(idle); idle.Stalled(whole(idle)) > stalled.Median() && (!t.Fixed() || t.Mean <= queueing.OwnLag) {
		return idle.Stalled(whole(idle)), "idle step"
	}
	return stalled.Median(), "overload"
}

// allowForCrowding gives the ranges that are left on such a machine.
func (e *estimate) allowForCrowding() {
	share, _ := e.crowding()
	if e.MachineBusy = e.Capacity > 0 && share > queueing.CrowdedShare; !e.MachineBusy {
		return
	}
	most := e.Capacity / max(1-share, queueing.CrowdedShare)
	if e.Queue != nil {
		most = max(most, queueing.Ratio(float64(e.Held), e.shape.Work.Seconds()))
		e.setWorkersRange(1, float64(e.Held))
	} else if e.Workers > 0 {
		e.setWorkersRange(1, max(math.Ceil(most*e.shape.Work.Seconds()), float64(e.Workers+1)))
	}
	e.CapacityRange = &Range{min(e.Capacity, round(e.over.Goodput.Value)), round(most)}
}

func (e *estimate) crowdedWarning() string {
	share, name := e.crowding()
	return "This machine was too busy for a good reading: the probe itself stood still for " +
		units.Share(share) + " of the " + name + ", so what follows may be far off."
}
