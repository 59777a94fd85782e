package assert

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// Drops judges whether a run's capacity, and the goodput of each phase, stayed within maxDrop (from 0 to 1) of an older
// run's. Phases are paired by name. There is no result for a burst, or where the older run has next to nothing to lose.
func Drops(old, run *history.Run, maxDrop float64) Judgement {
	j := Judgement{Verdict: Pass, Phases: make([][]Result, len(run.Phases))}
	add := func(to *[]Result, check, what string, r Result) {
		if r.Verdict == Fail {
			r = unlessStarved(r, run)
		}
		r.Check, r.Text = check, fmt.Sprintf("%s falls by at most %s", what, units.Share(maxDrop))
		*to, j.Verdict = append(*to, r), Worst(j.Verdict, r.Verdict)
	}
	doubt := func(request string) float64 {
		return math.Hypot(old.CapacityDoubts[request], run.CapacityDoubts[request])
	}
	if old.Capacity > 0 && !slices.Contains(slices.Collect(maps.Values(old.Capacities)), old.Capacity) { // or it is one request's, as below
		add(&j.Run, "capacity_drop", "capacity", capacityDrop("capacity", old.Capacity, run.Capacity, doubt(""), maxDrop))
	}
	for _, request := range slices.Sorted(maps.Keys(old.Capacities)) {
		what := "capacity"
		if len(old.Requests) > 1 {
			what += " for " + request
		}
		add(&j.Run, "capacity_drop", what, capacityDrop(what, old.Capacities[request], run.Capacities[request], doubt(request), maxDrop))
	}
	for i, phase := range old.Phases {
		before := scope{run: old, index: i, readings: map[view]queueing.Reading{}}
		if phase.Burst || before.gap(false) == nil && before.stretch().Load().Done(before.tally(history.OK)) < queueing.MinSamples {
			continue
		}
		if at := slices.IndexFunc(run.Phases, func(p *history.Phase) bool { return p.Name == phase.Name && !p.Burst }); at >= 0 {
			add(&j.Phases[at], "goodput_drop", "goodput", goodputDrop(before, scope{run: run, index: at, readings: map[view]queueing.Reading{}}, maxDrop))
		} else {
			add(&j.Run, "goodput_drop", "goodput in "+phase.Name, inconclusive("only the older run has a phase %q with a rate", phase.Name).advise(samePlan))
		}
	}
	return j
}

const (
	samePlan  = "Compare runs of one plan. If the plan has changed, keep this run as the one to compare with."
	regressed = "Look at what changed in the service, or in the machine, between the two runs."
)

func moved(what string, before, now float64) (string, evidence) {
	how := fmt.Sprintf("fell by %s, from %s to %s", units.Share(1-now/before), units.Rate(before), units.Rate(now))
	if now >= before || units.Rate(before) == units.Rate(now) {
		how = fmt.Sprintf("was %s, and is %s", units.Rate(before), units.Rate(now))
	}
	return what + " " + how, evidence{"before_rps": before, "now_rps": now}
}

func capacityDrop(what string, before, now, doubt, maxDrop float64) Result {
	if now <= 0 {
		return inconclusive("%s was %s, and was not measured this time", what, units.Rate(before)).advise(samePlan)
	}
	found, figures := moved(what, before, now)
	if doubt > 0 {
		found += ", which chance can move by " + units.Share(doubt)
	}
	switch least := (1-maxDrop)*before - rounding; {
	case now*(1+doubt) < least:
		return fail("%s", found).advise(regressed).with(figures)
	case now < least:
		return inconclusive("%s", found).advise(looseCapacity).with(figures)
	}
	return pass("%s", found).with(figures)
}

// goodputDrop is the threshold ok.rate >= (1 - maxDrop)× the older run's, which also allows for chance.
func goodputDrop(before, now scope, maxDrop float64) Result {
	if gap := before.gap(false); gap != nil {
		return inconclusive("in the older run, %s", gap.Message).advise("Compare with a run that went to its end.")
	}
	if gap := now.gap(false); gap != nil {
		return *gap
	}
	was, is := withLuck(before, before.requests(history.OK).rate()), withLuck(now, now.requests(history.OK).rate())
	if is.absent != nil || was.absent != nil {
		return inconclusive("phase %q has no rate in one of the runs", now.phase().Name).advise(samePlan)
	}
	found, figures := moved("goodput", was.value, is.value)
	atLeast, limit := threshold{op: ">="}, was.scaled(1-maxDrop)
	if offered := now.stretch().Offered(); offered < was.value && atLeast.verdict(is, limit) != Pass {
		// Arrivals at random, or a multiple of a capacity that is judged itself, may offer less with no change to the plan.
		if now.phase().Load != before.phase().Load && (now.run.Capacity == 0 || before.run.Capacity == 0) && is.value >= (1-maxDrop)*offered {
			return inconclusive("%s, but the phase offered only %s", found, units.Rate(offered)).advise(samePlan).with(figures)
		}
		found, limit = found+" of the "+units.Rate(offered)+" offered", limit.scaled(offered/was.value)
	}
	switch atLeast.verdict(is, limit) {
	case Pass:
		if part := hiddenDrop(before, now, limit.value/was.value); part != "" {
			return inconclusive("%s; but %s", found, part).advise("An average hides that. Make the phase longer, and judge each request's ok.share.").with(figures)
		}
		return pass("%s", found).with(figures)
	case Fail:
		return fail("%s", found).advise(regressed).with(figures)
	}
	return inconclusive("%s, but chance or our own lateness may account for that", found).advise("Make the phase longer, or run again on a quieter machine.").with(figures)
}

// hiddenDrop names a part of the phase that plainly kept less than that share of its goodput, if there is one.
func hiddenDrop(before, now scope, least float64) string {
	// A slow service is short of answers at first, which lowers its ok.rate.
	if was, is := before.rateOfItsOwn(history.OK), withLuck(now, exactly(now.rateOfItsOwn(history.OK).value)); is.possible.high < least*was.value && !before.queue().PilesUp() {
		return fmt.Sprintf("of the requests that fell due in it, %s were ok, against %s", units.Rate(is.value), units.Rate(was.value))
	}
	lastly := func(q queue) float64 { return q.OKIn(q.Load().Part(2, 3)) * q.Offered() }
	if q := now.queue(); q.Load().Part(2, 3).Due(q.Sent) >= queueing.MinSamples && q.Cycles.Whole() == 0 && lastly(q) < (1-queueing.Unlike)*least*lastly(before.queue()) {
		return fmt.Sprintf("in its last third it fell from %s to %s", units.Rate(lastly(before.queue())), units.Rate(lastly(q)))
	}
	if before.queue().Saturated() { // chance and timing then decide which request gets a free slot
		return ""
	}
	for _, name := range before.stretch().Mixed() {
		was, is := before.only(name), now.only(name)
		if was.tally(history.OK).Count < queueing.MinSamples || is.tally().Count < queueing.MinSamples {
			continue
		}
		if then, ok := was.requests(history.OK).share().value, is.requests(history.OK).share().value; ok < least*then/2 {
			return fmt.Sprintf("%s of request %s was ok, against %s", units.Share(ok), name, units.Share(then))
		}
	}
	return ""
}

// withLuck widens a rate of ok by the luck of which requests were served, and by one at the edge of the phase. Our lateness does not raise one.
func withLuck(s scope, m measure) measure {
	if m.absent == nil {
		ok := s.tally(history.OK).Count
		luck := (1 + queueing.Likely*math.Sqrt(float64(ok)*(1-queueing.Ratio(ok, s.tally().Count)))) / s.phase().Duration.Seconds()
		m.possible = interval{m.sure.low - luck, m.possible.high + luck}
	}
	return m
}
