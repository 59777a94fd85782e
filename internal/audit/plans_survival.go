package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

const (
	// A service has the first of these to work again once its dependency is back, and in further runs the others.
	soonBack, laterBack, latestBack = 3 * time.Second, 12 * time.Second, longestGrace + 5*time.Second

	// So many requests, sent at this rate, open all the connections of most pools.
	largestPool, fillingRate = 24, 2000.0
)

// survival takes the dependency away and brings it back. A service that is slow to return gets longer runs.
func (k *knowledge) survival(d *dependency, within time.Duration) *draft {
	var rates []rate
	for _, name := range k.requests {
		rates = append(rates, rate{request: name, perSecond: k.gentle(name)})
	}
	pace := k.gentle(d.callers[0])
	enough := lasting(time.Second, enoughSamples*3/4, pace)
	used := ".calls >= 1"
	if !d.http {
		used = ".bytes > 0B" // it may still have its connections
	}
	plan := &draft{step: survival, dependency: d.name, request: d.callers[0], untilFailure: true, phases: append(calm(rates, enough),
		phase{name: phaseOutage, rates: rates, duration: lasting(1500*time.Millisecond, 10, pace), drain: true},
		phase{name: "back", rates: rates, duration: within + enough, checks: []check{
			{text: fmt.Sprintf("recovers: {within: %s, baseline: calm}", span(within))},
			{text: "proxy." + d.name + used, means: "it never called the dependency again"},
		}},
	)}
	// Each way to fail has its own path in a service, on which a slot can leak.
	// The latency outlasts any timeout that would pass, and unlike a hang it lets go of a service that has none.
	refused := variant{name: dead, fault: "refuse"}
	at, late := len(plan.phases)-2, variant{name: slow, fault: "{latency: " + span(k.patience(d)) + ", when_lifted: release}"}
	if outage := &plan.phases[at]; d.http {
		outage.variants = []variant{refused, byStatus.variant, byReset.variant, byCut.variant, late}
	} else {
		// Only a connection that has logged in can be cut in a call. So a spike first fills the pool, and the outage is longer, to reach more of it.
		spike := min(fillingRate, k.maxRate)
		outage.variants, outage.duration = []variant{refused, {name: "cut", fault: "{reset: true, after: 20ms}"}, late}, max(outage.duration, min(seconds(largestPool/pace), soonBack))
		plan.phases = slices.Insert(plan.phases, at, phase{name: "filling", rates: []rate{{request: plan.request, perSecond: spike}}, duration: seconds(largestPool / spike), drain: true})
	}
	plan.review = func(runs []*history.Run, found Finding) (*draft, string) {
		switch {
		case found.Verdict == assert.Inconclusive && within == soonBack: // it may have come back just then
			return k.survival(d, 2*soonBack).after(runs), ""
		case found.Verdict == assert.Inconclusive && busy(runs): // the same again costs less
		case found.Verdict != assert.Pass && within < laterBack: // a pass costs that time for each fault
			return k.survival(d, laterBack).after(runs), ""
		case found.Verdict != assert.Pass && within < latestBack:
			return k.survival(d, latestBack).after(runs), ""
		}
		return nil, ""
	}
	return plan
}

// after spares the variants that have passed in less time.
func (d *draft) after(runs []*history.Run) *draft {
	for i, judgement := range assert.Judge(runs) {
		if judgement.Verdict == assert.Pass {
			d.passed = append(d.passed, runs[i])
		}
	}
	return d
}
