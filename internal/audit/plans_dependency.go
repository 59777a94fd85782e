package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

const (
	mostAttempts = 4
	// This many attempts need a wait between them, and one under leastWait is none.
	hastyAttempts = 3
	leastWait     = 8 * time.Millisecond
	// A service that waits for a core was seen to take 9ms and more over attempts with no wait.
	leastBusyWait = 25 * time.Millisecond
	// An answer quicker than this waited for no timeout.
	leastTimeout = 20 * time.Millisecond

	// A service has the first of these to work again once its dependency is back, and in a further run the second.
	soonBack, latestBack = 3 * time.Second, longestGrace + 5*time.Second

	// So many requests, sent at this rate, open all the connections of most pools.
	largestPool, fillingRate = 24, 2000.0

	// A request's calls are watched for the first of these, and for the second if one came after its answer.
	shortWatch, longWatch = 3 * time.Second, 12 * time.Second

	closeAttempts = "its attempts came close together on a busy machine, where a pause cannot be told from a wait: ask again on a quieter one"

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
	stuck := single("stuck", plan.request, length).under("hang", givesUp(d, k.patience(d)))
	if withBody {
		stuck.fault, stuck.variants = "", []variant{{"no_reply", "hang"}, {"no_body", "{hang: body}"}}
	}
	plan.phases, plan.untilFailure = append(plan.phases, stuck), true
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

// retries counts the calls of one request while all fail. If there are enough to need waits, a second
// run times them.
func (k *knowledge) retries(d *dependency, timed bool) *draft {
	if timed { // the first run has seen that no call follows the answer
		return k.watchedRetries(d, min(k.timeouts[d.callers[0]], time.Second), true)
	}
	return k.watchedRetries(d, shortWatch, false)
}

func (k *knowledge) watchedRetries(d *dependency, watched time.Duration, timed bool) *draft {
	plan, fault := k.about(retries, d), "reset"
	if d.http {
		fault = "{status: 503}"
	}
	calls := "proxy." + d.name + ".calls"
	quiet := len(plan.phases)
	counted := single("failing", plan.request, watched).under(fault,
		check{text: fmt.Sprint(calls, " <= ", mostAttempts*d.fanOut), means: "one request made over four attempts"},
		check{text: calls + " >= 1", role: proviso, means: "the request made no call that could fail"},
		check{text: "timeout.count == 0", role: proviso, means: "the request timed out, so its attempts were not seen to end"})
	if d.fanOut > 1 {
		counted.checks = append(counted.checks, check{text: fmt.Sprint(calls, " <= ", max(hastyAttempts-1, d.fanOut)), role: proviso,
			means: "the request makes several calls, which cannot be told from attempts"})
	}
	plan.phases = append(plan.phases, phase{name: "quiet", duration: 500 * time.Millisecond, drain: true, fault: fault}, counted)
	if timed {
		// A pause can pass for a wait, but hardly three times. The calls in between keep a breaker closed.
		waits := check{text: "proxy." + d.name + ".spacing >= " + span(leastWait), means: "one request made three attempts or more with no wait between them"}
		plan.phases[quiet+1].checks = append(plan.phases[quiet+1].checks, waits)
		for _, n := range []string{"2", "3"} {
			plan.phases = append(plan.phases, phase{name: "healed-" + n, rates: plan.phases[0].rates, duration: lasting(time.Second, 3, k.alone(plan.request)), drain: true},
				single("failing-"+n, plan.request, 200*time.Millisecond).under(fault, waits))
		}
	}
	plan.phases = append(plan.phases, phase{name: phaseOutage, rates: plan.phases[0].rates, duration: lasting(1500*time.Millisecond, 3, k.alone(plan.request)), fault: fault,
		keys: "abandon: {after: " + span(min(k.timeouts[plan.request]/2, 1500*time.Millisecond)) + "}"}) // an open breaker answers sooner
	plan.review = func(runs []*history.Run, found Finding) (*draft, string) {
		before, p := runs[0].Phases[quiet].Traffic[d.name], runs[0].Phases[quiet+1]
		t := p.Traffic[d.name]
		switch {
		case before != nil && before.Calls > 0 && p.Attempts(plan.request, history.Timeout).Count > 0:
			return nil, "it reconnects in the background while its request waits until it times out, so there are no attempts to count"
		case before != nil && before.Calls > 0:
			return k.retriesOfMany(d, fault), ""
		case found.Verdict == assert.Fail:
			return nil, notAttempts(d, runs[0].Phases[quiet-1], p, timed)
		case found.Verdict == assert.Pass && d.fanOut > 1 && t.Repeats+1 >= hastyAttempts:
			return nil, fmt.Sprintf("the request made %d calls to one path, and its several calls cannot be told from attempts", t.Repeats+1)
		case found.Verdict == assert.Pass && timed && busy(runs) && leastSpacing(runs[0], d.name) < leastBusyWait:
			return nil, closeAttempts
		case found.Verdict != assert.Pass || timed || d.fanOut > 1 || len(t.Earliest) < 2:
		case calledAfterAnswer(p, t) && watched < longWatch:
			return k.watchedRetries(d, longWatch, false), ""
		case calledAfterAnswer(p, t) && (len(t.Earliest) >= hastyAttempts || t.Earliest[len(t.Earliest)-1]-p.Start > watched/4):
			return nil, "it went on calling after it had answered, and was not seen to stop"
		case len(t.Earliest) >= hastyAttempts:
			return k.retries(d, true), ""
		}
		return nil, ""
	}
	return plan
}

// notAttempts is why the many calls of a lone request may not be its attempts, or "".
func notAttempts(d *dependency, calm, failing *history.Phase, timed bool) string {
	t, pool, most := failing.Traffic[d.name], cmp.Or(calm.Traffic[d.name], &history.Traffic{}).Peak(), mostAttempts
	if timed {
		most = hastyAttempts - 1
	}
	switch {
	case t == nil:
	case d.http && d.fanOut == 1 && t.Again+1 < hastyAttempts && calledAfterAnswer(failing, t):
		return "its later calls went to another path and outlasted the request, as the health checks of an open breaker do: in a plan, list that path under uncounted"
	case !d.http && pool > 1 && int(t.Calls)-pool <= most:
		return fmt.Sprintf("it made %d connections, which may only be refilling its pool of %d", t.Calls, pool)
	}
	return ""
}

// calledAfterAnswer reports that the last call of a phase's lone request came only once it had been answered.
func calledAfterAnswer(p *history.Phase, t *history.Traffic) bool {
	return p.Start+p.Tally("").Latency.Max()*11/10 < t.Earliest[len(t.Earliest)-1]
}

// retriesOfMany is for a service that also calls or reconnects unasked. All its calls together
// can show that its attempts are few, but never that they are many.
func (k *knowledge) retriesOfMany(d *dependency, fault string) *draft {
	plan, calls := k.about(retries, d), "proxy."+d.name+".calls"
	rates := plan.phases[0].rates
	plan.phases = append(plan.phases, phase{name: "failing", rates: rates, duration: lasting(2*time.Second, 10, rates[0].perSecond), drain: true}.under(fault,
		check{text: fmt.Sprint(calls, " <= ", (hastyAttempts-1)*d.fanOut, "x all.count")},
		check{text: calls + " >= 1", role: proviso, means: "the requests made no call that could fail"},
		check{text: "timeout.count == 0", role: proviso, means: "requests timed out, so their attempts were not seen to end"}))
	plan.review = func(_ []*history.Run, found Finding) (*draft, string) {
		if found.Verdict == assert.Fail {
			return nil, "it calls or reconnects with no request to serve, so its calls cannot be counted as attempts"
		}
		return nil, ""
	}
	return plan
}

// leastSpacing is the least mean time between the attempts of any lone request.
func leastSpacing(run *history.Run, proxy string) time.Duration {
	least := time.Duration(math.MaxInt64)
	for _, p := range run.Phases {
		if t := p.Traffic[proxy]; p.Scheduled() == 1 && t != nil && len(t.Earliest) >= hastyAttempts {
			gaps := len(t.Earliest) - 1
			least = min(least, (t.Earliest[gaps]-t.Earliest[0])/time.Duration(gaps))
		}
	}
	return least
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
		variants: []variant{{slow, k.slowness(d)}, {hung, "hang"}},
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

// survival takes the dependency away and brings it back. A service that is slow to return gets a second, longer run.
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
	at, late := len(plan.phases)-2, variant{slow, "{latency: " + span(k.patience(d)) + ", when_lifted: release}"}
	if outage := &plan.phases[at]; d.http {
		outage.variants = []variant{{dead, "refuse"}, {"failing", "{status: 503}"}, late}
	} else {
		// Only a connection that has logged in can be cut in a call. So a spike first fills the pool, and the outage is longer, to reach more of it.
		spike := min(fillingRate, k.maxRate)
		outage.variants, outage.duration = []variant{{dead, "refuse"}, {"cut", "{reset: true, after: 20ms}"}, late}, max(outage.duration, min(seconds(largestPool/pace), soonBack))
		plan.phases = slices.Insert(plan.phases, at, phase{name: "filling", rates: []rate{{request: plan.request, perSecond: spike}}, duration: seconds(largestPool / spike), drain: true})
	}
	plan.review = func(runs []*history.Run, found Finding) (*draft, string) {
		switch {
		case found.Verdict == assert.Inconclusive && within == soonBack: // it may have come back just then
			return k.survival(d, 2*soonBack), ""
		case found.Verdict == assert.Inconclusive && busy(runs): // the same again costs less
		case found.Verdict != assert.Pass && within < latestBack:
			return k.survival(d, latestBack).early(runs[len(runs)-1].Variant), ""
		}
		return nil, ""
	}
	return plan
}

// early moves the variant that failed ahead of the others, whose long runs may then be spared. The facts need the first.
func (d *draft) early(name string) *draft {
	for _, p := range d.phases {
		if at := slices.IndexFunc(p.variants, func(v variant) bool { return v.name == name }); at > 1 {
			p.variants[1], p.variants[at] = p.variants[at], p.variants[1]
		}
	}
	return d
}
