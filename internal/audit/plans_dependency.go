package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

const (
	// An answer quicker than this waited for no timeout.
	leastTimeout = 20 * time.Millisecond

	// Phases and variants that the facts are read from.
	phaseOutage = "outage"
	dead        = "dead"
	slow        = "slow"
	hung        = "hung"
)

// LeastIsolated is the share of ok that a request must keep while a dependency that it never calls is down.
const LeastIsolated = 0.95

// about begins a plan that sends the request which calls a dependency most.
func (k *knowledge) about(step string, d *dependency) *draft {
	request := d.callers[0]
	pace := k.alone(request)
	return &draft{step: step, dependency: d.name, request: request, phases: calm([]rate{{request: request, perSecond: pace}}, lasting(shortCalm, 3, pace))}
}

func givesUp(d *dependency, within time.Duration) check {
	return check{text: fmt.Sprintf("gives_up: {proxy: %q, request: %q, within: %s}", d.name, d.callers[0], span(within))}
}

// laterCalls says what a fault on every call does not reach, or is "".
func (d *dependency) laterCalls() string {
	if d.fanOut < 2 {
		return ""
	}
	return fmt.Sprintf("the request makes %d calls, and any that waits for another to succeed was not tested", d.fanOut)
}

// patience is a little under what the callers of a dependency's request wait.
func (k *knowledge) patience(d *dependency) time.Duration { return k.timeouts[d.callers[0]] * 9 / 10 }

// responseTimeout sends one request, so that no queue adds to its wait. The run ends with the answer,
// unless it is to linger for a call that the service leaves open behind it.
func (k *knowledge) responseTimeout(d *dependency, withBody, linger bool) *draft {
	if d.shared {
		return k.unanswered(responseTimeout, d, "blackhole", k.patience(d), 1)
	}
	plan, length := k.about(responseTimeout, d), time.Second
	if linger {
		length = k.timeouts[plan.request] + 300*time.Millisecond
	}
	stuck := single("stuck", plan.request, length).under("hang", givesUp(d, k.patience(d)),
		check{text: "timeout.count == 0", means: "with its calls hung, the request outlasted its callers, as one does whose attempts add up"})
	if withBody {
		stuck.fault, stuck.variants = "", []variant{{name: "no_reply", fault: "hang"}, {name: "no_body", fault: "{hang: body}"}}
	}
	plan.phases, plan.untilFailure, plan.untested = append(plan.phases, stuck), true, d.laterCalls()
	plan.review = func(runs []*history.Run, found Finding) (*draft, string) {
		var hung, open int64 // in the last variant, and in any
		for _, run := range runs {
			t := cmp.Or(run.Phases[len(plan.phases)-1].Traffic[d.name], &history.Traffic{})
			hung, open = t.Abandoned.Count()+t.Stuck.Count(), open+t.Stuck.Count()
		}
		switch {
		case found.Verdict == assert.Fail:
		case withBody && hung == 0:
			return k.responseTimeout(d, false, linger), "" // the replies have no body to hold back
		case !linger && (open > 0 || found.Verdict == assert.Inconclusive):
			return k.responseTimeout(d, withBody, true), ""
		}
		return nil, ""
	}
	return plan
}

func (k *knowledge) connectTimeout(d *dependency) *draft {
	return k.unanswered(connectTimeout, d, "{blackhole: connect}", k.patience(d), 1)
}

// unanswered times the service's answers under a black hole. The check passes only on a wait that is
// near its limit, so a short timeout takes a second run; and so do stale connections, which fail at once.
func (k *knowledge) unanswered(step string, d *dependency, fault string, within time.Duration, requests int) *draft {
	const gap, severalRequests = 500 * time.Millisecond, 5
	plan := k.about(step, d)
	gone := single("gone", plan.request, gap).under(fault, givesUp(d, within))
	if requests > 1 {
		gone.rates[0].perSecond, gone.duration = 1/gap.Seconds(), time.Duration(requests)*gap
	}
	plan.phases = append(plan.phases, phase{name: "going", duration: 200 * time.Millisecond, fault: fault}, gone)
	plan.review = func(_ []*history.Run, found Finding) (*draft, string) {
		switch waited := seconds(found.Evidence["longest_ms"] / 1000); {
		case found.Verdict != assert.Inconclusive || within < k.patience(d):
		case waited > 2*k.usual[plan.request]+leastTimeout && 5*waited < within:
			return k.unanswered(step, d, fault, 5*waited, requests), ""
		case requests == 1:
			return k.unanswered(step, d, fault, within, severalRequests), ""
		case found.Evidence["requests"] > 0 && 5*waited < within:
			return nil, "no request waited for it, as with a client that connects in the background or has an open breaker, so there was no timeout to see"
		}
		return nil, ""
	}
	return plan
}

// bystanders are the requests that never call a dependency.
func (k *knowledge) bystanders(d *dependency) []string {
	return slices.DeleteFunc(slices.Clone(k.requests), func(name string) bool { return slices.Contains(d.callers, name) })
}

// isolation sends as much as the service takes with ease, so that calls which wait fill whatever they share.
func (k *knowledge) isolation(d *dependency, fresh bool) *draft {
	const mostCalls, mostChecks = 300.0, 10.0 // a second
	plan := k.about(isolation, d)
	timeout, least := k.timeouts[plan.request], mostChecks
	rates := []rate{{request: plan.request, perSecond: min(mostCalls, k.maxRate/2, cmp.Or(0.6*k.served(), k.gentle(plan.request)))}}
	// Only the main request's capacity is known, so some of this one may be turned away. That does the question no harm.
	premises := []check{{text: "request." + plan.request + ".ok.share >= 50%", role: premise, means: unwell}}
	var checks []check
	for _, name := range k.bystanders(d) {
		rates, least = append(rates, rate{request: name, perSecond: min(k.gentle(name), mostChecks)}), min(least, k.gentle(name))
		checks = append(checks, check{text: fmt.Sprintf("request.%s.ok.share >= %.0f%%", name, 100*LeastIsolated), means: name + ", which never calls it, failed too"})
		premises = append(premises, check{text: "request." + name + ".ok.share >= 90%", role: premise, means: unwell})
		if fresh {
			plan.fresh = append(plan.fresh, name)
		}
	}
	plan.phases = calm(rates, lasting(500*time.Millisecond, 3, least))
	plan.phases[1].checks = premises
	plan.phases = append(plan.phases, phase{
		name: phaseOutage, rates: rates, duration: lasting(max(timeout*4/5, 3*time.Second), enoughSamples*3/4, least), checks: checks,
		variants: []variant{{name: slow, fault: k.slowness(d)}, byHang.variant},
	})
	plan.review = func(_ []*history.Run, found Finding) (*draft, string) {
		if found.Verdict == assert.Pass && k.served() == 0 {
			return nil, "the load may have been too light to fill what its requests share, as " + k.unknown
		}
		return nil, ""
	}
	return plan
}

// slowness is a fault that is longer than most timeouts on a call, and that its callers can wait out.
func (k *knowledge) slowness(d *dependency) string {
	return "{latency: " + span(k.timeouts[d.callers[0]]*2/5) + "}"
}
