package audit

import (
	"cmp"
	"fmt"
	"math"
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

	// A request's calls are watched for the first of these, and for the second if one came after its answer.
	shortWatch, longWatch = 3 * time.Second, 12 * time.Second

	// The faults that fail a call. Many clients retry only one of the two.
	byStatus, byReset = "{status: 503}", "reset"

	phaseFailing = "failing"

	closeAttempts = "its attempts came close together on a busy machine, where a pause cannot be told from a wait: ask again on a quieter one"
)

var failingBy = map[string]string{byStatus: "with every call answered 503", byReset: "with every call reset"}

// retries counts the calls of one request while all fail, in each way that the proxy has to fail them.
func (k *knowledge) retries(d *dependency) *draft {
	reset := k.countedRetries(d, byReset, shortWatch, false)
	if !d.http {
		return reset
	}
	plan := k.countedRetries(d, byStatus, shortWatch, false)
	plan.further = reset
	return plan
}

// comesSecond reports that retries has been asked under another fault before this one.
func (d *dependency) comesSecond(fault string) bool { return d.http && fault == byReset }

// timedRetries is for attempts that are enough to need waits. The run before has seen that no call follows the answer.
func (k *knowledge) timedRetries(d *dependency, fault string) *draft {
	return k.countedRetries(d, fault, min(k.timeouts[d.callers[0]], time.Second), true)
}

// aboutRetries names an HTTP dependency's second plan apart from its first.
func (k *knowledge) aboutRetries(d *dependency, fault string) *draft {
	plan := k.about(retries, d)
	if d.comesSecond(fault) {
		plan.suffix = ".reset"
	}
	return plan
}

// closing comes before calls are reset. An HTTP/1 client sends a call again, with no wait, for each kept connection
// that turns out to be broken, and those are no attempts.
func (d *dependency) closing(fault, suffix string) []phase {
	if !d.http || d.http2 || fault != byReset {
		return nil
	}
	return []phase{{name: "closing" + suffix, duration: 200 * time.Millisecond, fault: "refuse"}}
}

func (k *knowledge) countedRetries(d *dependency, fault string, watched time.Duration, timed bool) *draft {
	plan, calls := k.aboutRetries(d, fault), "proxy."+d.name+".calls"
	calm := len(plan.phases) - 1
	plan.phases = append(plan.phases, d.closing(fault, "")...)
	quiet := len(plan.phases)
	counted := single(phaseFailing, plan.request, watched).under(fault,
		check{text: fmt.Sprint(calls, " <= ", mostAttempts*d.fanOut), means: failingBy[fault] + ", one request made over four attempts"},
		check{text: calls + " >= 1", role: proviso, means: "the request made no call that could fail"},
		check{text: "timeout.count == 0", role: proviso, means: "the request timed out, so its attempts were not seen to end"})
	if d.fanOut > 1 {
		counted.checks = append(counted.checks, check{text: fmt.Sprint(calls, " <= ", max(hastyAttempts-1, d.fanOut)), role: proviso,
			means: "the request makes several calls, which cannot be told from attempts"})
	}
	plan.phases = append(plan.phases, phase{name: "quiet", duration: 500 * time.Millisecond, drain: true, fault: fault}, counted)
	if timed {
		// A pause can pass for a wait, but hardly three times. The calls in between keep a breaker closed.
		waits := check{text: "proxy." + d.name + ".spacing >= " + span(leastWait), means: failingBy[fault] + ", one request made three attempts or more with no wait between them"}
		plan.phases[quiet+1].checks = append(plan.phases[quiet+1].checks, waits)
		for _, n := range []string{"-2", "-3"} {
			plan.phases = append(plan.phases, phase{name: "healed" + n, rates: plan.phases[0].rates, duration: lasting(time.Second, 3, k.alone(plan.request)), drain: true})
			plan.phases = append(append(plan.phases, d.closing(fault, n)...), single(phaseFailing+n, plan.request, 200*time.Millisecond).under(fault, waits))
		}
	}
	if !d.comesSecond(fault) { // the facts need only one outage
		plan.phases = append(plan.phases, phase{name: phaseOutage, rates: plan.phases[0].rates, duration: lasting(1500*time.Millisecond, 3, k.alone(plan.request)), fault: fault,
			keys: "abandon: {after: " + span(min(k.timeouts[plan.request]/2, 1500*time.Millisecond)) + "}"}) // an open breaker answers sooner
	}
	plan.review = func(runs []*history.Run, found Finding) (*draft, string) {
		before, p := runs[0].Phases[quiet].Traffic[d.name], runs[0].Phases[quiet+1]
		t := p.Traffic[d.name]
		switch {
		case before != nil && before.Calls > 0 && p.Attempts(plan.request, history.Timeout).Count > 0:
			return nil, "it reconnects in the background while its request waits until it times out, so there are no attempts to count"
		case before != nil && before.Calls > 0:
			return k.retriesOfMany(d, fault), ""
		case found.Verdict == assert.Fail:
			return nil, notAttempts(d, runs[0].Phases[calm], p, timed)
		case found.Verdict == assert.Pass && d.fanOut > 1 && t.Repeats+1 >= hastyAttempts:
			return nil, fmt.Sprintf("the request made %d calls to one path, and its several calls cannot be told from attempts", t.Repeats+1)
		case found.Verdict == assert.Pass && timed && busy(runs) && leastSpacing(runs[0], d.name) < leastBusyWait:
			return nil, closeAttempts
		case found.Verdict != assert.Pass || timed || d.fanOut > 1 || len(t.Earliest) < 2:
		case calledAfterAnswer(p, t) && watched < longWatch:
			return k.countedRetries(d, fault, longWatch, false), ""
		case calledAfterAnswer(p, t) && (len(t.Earliest) >= hastyAttempts || t.Earliest[len(t.Earliest)-1]-p.Start > watched/4):
			return nil, "it went on calling after it had answered, and was not seen to stop"
		case len(t.Earliest) >= hastyAttempts:
			return k.timedRetries(d, fault), ""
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
	plan, calls := k.aboutRetries(d, fault), "proxy."+d.name+".calls"
	rates := plan.phases[0].rates
	plan.phases = append(append(plan.phases, d.closing(fault, "")...), phase{name: phaseFailing, rates: rates, duration: lasting(2*time.Second, 10, rates[0].perSecond), drain: true}.under(fault,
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
