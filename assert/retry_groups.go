package assert

import (
	"math"
	"slices"

	"github.com/overload/overload/internal/queueing"
)

// throughout holds a pass, which rests on the usual request, against each part of the phase and against the requests that all waited alike.
func (g gaps) throughout(judge func(gaps) Result) Result {
	result := judge(g)
	if result.Verdict != Pass {
		return result
	}
	parts := g.alike()
	for i, n := 0, min(len(g.attempts)/queueing.MinSamples, queueing.Few); i < n; i++ {
		parts = append(parts, g.of(g.attempts[len(g.attempts)*i/n:len(g.attempts)*(i+1)/n]))
	}
	for _, part := range parts {
		if then := judge(part); then.Verdict == Fail {
			return inconclusive("%s, but for %d of the %d requests, %s", result.Message, len(part.attempts), len(g.attempts), then.Message).
				advise("Look for a second retry loop, a replica with other settings, or waits that change as an outage goes on.").with(result.Evidence)
		}
	}
	return result
}

func (g gaps) of(attempts []queueing.Series) gaps {
	g.attempts = attempts
	return g
}

// alike is each group of requests that had one and the same mean wait: far more than waited a little more or less, or many that waited so every time.
func (g gaps) alike() (groups []gaps) {
	var waits, flat queueing.Series
	for _, at := range g.attempts {
		steps := at.Steps()
		if waits = append(waits, steps.Mean()); len(steps) > 1 && steps[0] > queueing.Few*immediate && slices.Max(steps)-slices.Min(steps) < 2*immediate {
			flat = append(flat, steps.Mean())
		}
	}
	slices.Sort(waits)
	count := func(in queueing.Series, from float64) float64 {
		return float64(in.Over(from-1) - in.Over(from-1+immediate))
	}
	least := max(2*queueing.Few, queueing.Outliers*float64(len(waits)))
	for i := 0; i < len(waits); i++ {
		from := waits[i]
		n, beside := count(waits, from), max(count(waits, from-immediate), count(waits, from+immediate))
		if n >= least && n-beside >= queueing.TailDeviations*math.Sqrt(n+beside) || count(flat, from) >= least {
			apart := func(at queueing.Series) bool { wait := at.Steps().Mean(); return wait < from || wait >= from+immediate }
			groups, i = append(groups, g.of(slices.DeleteFunc(slices.Clone(g.attempts), apart))), i+int(n)-1
		}
	}
	return groups
}
