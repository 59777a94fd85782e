package figures

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/internal/units"
)

// LimitDrop adds checks that capacity and goodput have fallen no further than maxDrop since old.
// A run that only old has, or having nothing to compare, is inconclusive.
func LimitDrop(old, runs []*Run, maxDrop float64) {
	var unpaired []string
	compared := len(ChecksOf(runs))
	pairRuns(old, runs, func(before, now *Run) {
		if now == nil {
			unpaired = append(unpaired, before.Title())
		} else if before != nil {
			now.add(drops(before, now, maxDrop))
		}
	})
	why := "there is no capacity, and no phase with goodput, to compare with the older run"
	if len(unpaired) > 0 {
		why = fmt.Sprintf("only the older history has %s", text.List(unpaired))
	} else if len(ChecksOf(runs)) > compared || len(runs) == 0 {
		return
	}
	runs[0].add(assert.Judgement{Run: []assert.Result{{
		Check: "max_drop", Verdict: assert.Inconclusive, Message: why,
		Advice: "Compare runs of the same plans, with a rate that is a multiple of capacity or a phase that is mostly served.",
	}}})
}

// drops compares a probe by its capacity alone, since its steps were chosen as it went.
func drops(before, now *Run, maxDrop float64) assert.Judgement {
	if before.Probe == nil && now.Probe == nil {
		return assert.Drops(before.History, now.History, maxDrop)
	}
	j := assert.Drops(before.served(), now.served(), maxDrop)
	if p := now.Probe; j.Verdict != assert.Pass && p != nil && (p.Capacity == 0 || p.MachineBusy) {
		j.Run[0].Verdict, j.Run[0].Advice = assert.Inconclusive, "The probe did not find the service's own limit. Run it again, with the same --max-rate, on a quiet machine."
	}
	return j
}

// served has, as its capacity, the most that the service was seen to serve.
func (r *Run) served() *history.Run {
	if r.Probe != nil {
		return &history.Run{Capacity: cmp.Or(r.Probe.Capacity, r.Probe.KeptUpWith), CapacityDoubts: map[string]float64{"": r.Probe.CapacityDoubt()}}
	}
	return &history.Run{Capacity: r.Capacity, CapacityDoubts: r.History.CapacityDoubts}
}

func (r *Run) add(j assert.Judgement) {
	r.Checks = append(r.Checks, r.place("", j.Run)...)
	for i, results := range j.Phases {
		r.Phases[i].Checks = append(r.Phases[i].Checks, r.place(r.Phases[i].Name, results)...)
	}
	for _, c := range r.AllChecks() {
		if r.Verdict == None {
			r.Verdict = assert.Pass
		}
		r.Verdict = assert.Worst(r.Verdict, c.Verdict)
	}
}

// rates lists the capacities or goodputs that moved, from the evidence that a limit on them would be judged by.
func (note noter) rates(results []assert.Result) {
	for _, result := range results {
		before, now := result.Evidence["before_rps"], result.Evidence["now_rps"]
		if by, moved := ratio(before, now, 0); moved {
			what, _, _ := strings.Cut(result.Text, " falls by")
			note(what, units.Rate(before), units.Rate(now), by)
		}
	}
}
