package probe

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

const (
	// A saved plan allows answers this much longer, which a busy CI machine adds now and then.
	busyMachine = 100 * time.Millisecond
	// A p99 needs 100 samples, and the queue takes part of the phase to fill.
	surgeSamples = 200
)

// Plan writes the plan that guards what a probe found, or for an unhealthy
// service the plan that it ought to pass. request is the plan's keys that say
// what to send and where, as YAML.
func Plan(run *history.Run, request string) (string, error) {
	e := newEstimate(run)
	switch {
	case e.Behaviour == Unsaturated:
		return "", errors.New("the service was never saturated, so there is no behaviour to guard")
	case e.Behaviour == "" || e.Capacity == 0:
		return "", errors.New("the probe did not find what a plan needs")
	}
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }

	if e.MachineBusy {
		line("# %s", e.crowdedWarning())
	}
	slots, fault := e.rightQueue()
	switch {
	case fault != "":
		line("# Saved by `overload probe`. This is the plan that the service ought to pass: today %s.", fault)
		if !e.LikeARate {
			line("# It should let at most %s wait, serve them in turn, and reject the rest at once.", units.Plural(slots, "request"))
		}
	case e.LikeARate:
		line("# Saved by `overload probe`, which found a limit of about %s.", units.Rate(e.Capacity))
	default:
		line("# Saved by `overload probe`, which found %s, %s and a capacity of %s.", units.Plural(e.Workers, "worker"), units.Plural(slots, "slot"), units.Rate(e.Capacity))
	}
	line("name: pushes back under overload")
	line("%s", strings.TrimRight(request, "\n"))
	line("phases:")
	if !e.LikeARate {
		rate := min(e.Capacity/5, firstRate)
		line("  - name: calm # measures the service time")
		line("    rate: %s", planRate(rate))
		line("    duration: %s", planSeconds(max(3, 30/rate, min(100/rate, 10))))
	}

	// The margin is well short of a queue twice as long.
	maxHeld := e.Workers + slots + max(2, slots/2, e.Workers/16)
	if e.overBudget() {
		maxHeld = e.Workers + slots + 1 // the user drew this line, and a margin would bless what is over it
	}
	answer := float64(slots+e.Workers) / e.Capacity
	// At a whole multiple of the capacity, each admitted request would arrive just as an answer leaves, which hides the limit.
	rate := min((overloadFactor-0.13)*e.Capacity, e.over.Offered())
	excess := max(rate-e.over.Goodput.Value, rate/10)
	line("  - name: surge")
	line("    rate: %s # or 3x capacity, to measure it on each run", planRate(rate))
	line("    duration: %s", planSeconds(max(5, 7*answer+e.shape.Stragglers.Typical().Seconds()*queueing.Few, surgeSamples/e.Capacity, (3*float64(maxHeld)+surgeSamples)/excess)))
	line("    assert:")
	if e.LikeARate {
		line("      - queue_bounded")
	} else {
		line("      - queue_bounded: {max_held: %d} # workers and slots, with a margin", maxHeld)
	}
	line("      - rejections_fast: {p99: %s}", e.rejectionLimit())
	// The p99 would be that of the stragglers, which a short baseline may miss. It leaves out fallbacks, which the figures count.
	if !e.LikeARate && e.shape.Stragglers.Share == 0 && e.FallbackShare == 0 {
		tolerance := max(0.5+min(e.idle.Spread, 1)/2, busyMachine.Seconds()/answer)
		line("      - p99_near: {queue: %d, workers: %d, baseline: calm, tolerance: %.0f%%} # allows for a busy machine", slots, e.Workers, 10*math.Ceil(10*tolerance))
	}
	if e.Order == NewestFirst {
		// The few that starve at the bottom of a short queue do not reach a p99.
		line("      - ok.max <= %s # none starves", planSeconds(3*answer+1))
		line("      - timeout.count == 0")
	}
	if ok := 1 - e.FallbackShare; ok > queueing.Outliers {
		line("      - ok.rate >= %s # it keeps serving meanwhile", planRate(ok*e.leastGoodput(fault != "")))
	}
	return text.String(), nil
}

// rightQueue is the slots that the service ought to have, and what is wrong with it now, if anything.
func (e *estimate) rightQueue() (slots int, fault string) {
	slots = e.slotsFor(e.waitBudget())
	switch {
	case e.Behaviour == Errors:
		return slots, "it gives errors in place of rejections"
	case e.Behaviour == Unbounded:
		return min(slots, e.Held/4), "it does not push back"
	case e.Behaviour == Deadline:
		return slots, "it rejects only after a wait"
	case e.lockedOut:
		return 0, "it rejects everything in overload"
	case e.LikeARate:
		return 0, ""
	case e.overBudget():
		return slots, "its queue makes requests wait longer than " + millis(e.Budget.MaxWaitMS)
	case e.fullWait()+e.idle.Mean > e.run.Timeout:
		return slots, "its queue makes requests wait past the timeout"
	case e.Order == NewestFirst:
		return *e.Queue, "its oldest requests starve"
	case e.GoodputShare != nil && *e.GoodputShare < queueing.Collapse:
		return *e.Queue / 4, "it slows down as its queue fills"
	}
	return *e.Queue, ""
}

func (e *estimate) rejectionLimit() time.Duration {
	if e.Rejection == nil {
		return busyMachine
	}
	if e.Behaviour == Deadline {
		return max(min(busyMachine, e.deadline()/2).Round(time.Millisecond), time.Millisecond)
	}
	return busyMachine + queueing.Seconds(2*e.Rejection.P50MS/1000).Truncate(10*time.Millisecond)
}

// leastGoodput is half of what we saw, or of what a mended service would give.
func (e *estimate) leastGoodput(mended bool) float64 {
	goodput := e.Capacity
	if e.CapacityRange != nil {
		goodput = e.CapacityRange[0]
	}
	if !mended {
		goodput = min(goodput, e.over.Goodput.Value)
	}
	return goodput / 2
}

func planRate(perSecond float64) string {
	if perSecond >= 10 {
		perSecond = math.Floor(perSecond + 1e-6)
	}
	return strconv.FormatFloat(round(perSecond), 'f', -1, 64) + "/s"
}

func planSeconds(seconds float64) string { return fmt.Sprintf("%.0fs", math.Ceil(seconds)) }
