package audit

import (
	"fmt"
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

	// A request's calls are watched for the first of these, and for the second at least if they outlast it.
	shortWatch, longWatch = 3 * time.Second, 12 * time.Second

	phaseFailing = "failing"

	closeAttempts = "its attempts came close together on a busy machine, where a pause cannot be told from a wait: ask again on a quieter one"
)

// watch is how the calls of a lone request are counted.
type watch struct {
	length time.Duration
	whole  bool // it is meant to see the last of them, and as long a quiet comes first to show calls that no request makes
	timed  bool // their spacing is judged too
}

// retries counts the calls of one request while all fail, in each way that the proxy has to fail them.
func (k *knowledge) retries(d *dependency) *draft {
	plan := k.countedRetries(d, d.failures()[0], watch{length: shortWatch})
	for _, how := range d.failures()[1:] {
		plan.further = append(plan.further, k.countedRetries(d, how, watch{length: shortWatch}))
	}
	return plan
}

// timedRetries is for attempts that are enough to need waits. The run before has seen that no call follows the answer.
func (k *knowledge) timedRetries(d *dependency, how failure) *draft {
	return k.countedRetries(d, how, watch{length: min(k.timeouts[d.callers[0]], time.Second), timed: true})
}

// aboutRetries begins such a plan, up to the phase that it counts in.
func (k *knowledge) aboutRetries(d *dependency, how failure) *draft {
	plan := k.about(retries, d)
	plan.failure, plan.untested = how, d.laterCalls()
	if !d.failsFirst(how) {
		plan.suffix = "." + how.name
	}
	plan.phases = append(plan.phases, d.closing(how, "")...)
	return plan
}

// closing comes before calls are reset. An HTTP/1 client sends a call again, with no wait, for each kept connection
// that turns out to be broken, and those are no attempts.
func (d *dependency) closing(how failure, suffix string) []phase {
	if !d.http || d.http2 || how.name != byReset.name {
		return nil
	}
	return []phase{{name: "closing" + suffix, duration: 200 * time.Millisecond, fault: "refuse"}}
}

// provoked is the provisos of a count: calls failed, and their requests came to an end.
func (d *dependency) provoked(how failure) []check {
	checks := []check{{text: "proxy." + d.name + ".calls >= 1", role: proviso, means: "no call was made that could fail"}}
	if how.holds {
		return checks
	}
	return append(checks, check{text: "timeout.count == 0", role: proviso, means: "a request timed out, so its attempts were not seen to end"})
}

func (k *knowledge) countedRetries(d *dependency, how failure, w watch) *draft {
	plan, calls := k.aboutRetries(d, how), "proxy."+d.name+".calls"
	checks := append([]check{{text: fmt.Sprint(calls, " <= ", mostAttempts*d.fanOut), means: how.ofEveryCall() + "one request made over four attempts"}}, d.provoked(how)...)
	if d.fanOut > 1 {
		checks = append(checks, check{text: fmt.Sprint(calls, " <= ", max(hastyAttempts-1, d.fanOut)), role: proviso,
			means: "the request makes several calls, which cannot be told from attempts"})
	}
	waits := check{text: "proxy." + d.name + ".spacing >= " + span(leastWait), means: how.ofEveryCall() + "one request made three attempts or more with no wait between them"}
	if w.timed {
		checks = append(checks, waits)
	}
	quiet := phase{name: "quiet", duration: 500 * time.Millisecond, drain: true, fault: how.fault}
	if w.whole {
		quiet.duration = w.length
	}
	plan.phases = append(plan.phases, quiet, single(phaseFailing, plan.request, w.length).under(how.fault, checks...))
	if w.timed {
		// A pause can pass for a wait, but hardly three times. The calls in between keep a breaker closed.
		for _, n := range []string{"-2", "-3"} {
			plan.phases = append(plan.phases, phase{name: "healed" + n, rates: plan.phases[0].rates, duration: lasting(time.Second, 3, k.alone(plan.request)), drain: true})
			plan.phases = append(append(plan.phases, d.closing(how, n)...), single(phaseFailing+n, plan.request, 200*time.Millisecond).under(how.fault, waits))
		}
	}
	if d.failsFirst(how) { // the facts need only one outage
		plan.phases = append(plan.phases, phase{name: phaseOutage, rates: plan.phases[0].rates, duration: lasting(1500*time.Millisecond, 3, k.alone(plan.request)), fault: how.fault,
			keys: "abandon: {after: " + span(min(k.timeouts[plan.request]/2, 1500*time.Millisecond)) + "}"}) // an open breaker answers sooner
	}
	plan.review = func(runs []*history.Run, found Finding) (*draft, string) {
		phases := runs[0].Phases
		lone := attemptsIn(phases[plan.at(phaseFailing)], d.name)
		if t := phases[plan.at("quiet")].Traffic[d.name]; t != nil && t.Calls > 0 {
			d.polled = true
		}
		switch {
		case d.polled && lone.timedOut && !how.holds:
			return nil, "it reconnects in the background while its request waits until it times out, so there are no attempts to count"
		case d.polled:
			return k.retriesOfMany(d, how), ""
		case found.Verdict == assert.Fail && !w.whole && lone.passedAfterAnswer(mostAttempts*d.fanOut):
			return k.countedRetries(d, how, lone.toTheEnd()), ""
		case found.Verdict == assert.Fail:
			return nil, lone.notAttempts(d, phases[plan.at("calm")], w.timed)
		case found.Verdict != assert.Pass:
			return nil, ""
		case w.timed && busy(runs) && leastSpacing(runs[0], d.name) < leastBusyWait:
			return nil, closeAttempts
		}
		return k.afterFewAttempts(d, how, w, lone)
	}
	return plan
}

// afterFewAttempts reviews a pass: more may have been to come, or there may be waits to time.
func (k *knowledge) afterFewAttempts(d *dependency, how failure, w watch, lone attempts) (*draft, string) {
	n, pastTimeout := len(lone.Earliest), k.timeouts[d.callers[0]]+shortWatch
	outlasted := n > 1 && (lone.timedOut || lone.passedAfterAnswer(n-1))
	needsWaits := n >= hastyAttempts && how.name != byHang.name // a timeout is a wait
	switch {
	case d.fanOut > 1 && lone.Repeats+1 >= hastyAttempts:
		return nil, fmt.Sprintf("the request made %d calls to one path, and its several calls cannot be told from attempts", lone.Repeats+1)
	case w.timed || d.fanOut > 1:
	case outlasted && !w.whole:
		return k.countedRetries(d, how, lone.toTheEnd()), ""
	case outlasted && (needsWaits || !lone.stoppedWithin(w.length)):
		return nil, "its calls outlasted the request, and were not seen to stop"
	case lone.hungOnAfterAnswer() && w.length < pastTimeout: // a retry can come only once that call has timed out
		return k.countedRetries(d, how, watch{length: pastTimeout, whole: w.whole}), ""
	case needsWaits:
		return k.timedRetries(d, how), ""
	}
	return nil, ""
}

// retriesOfMany is for a service that also calls or reconnects unasked. All its calls together
// can show that its attempts are few, but never that they are many.
func (k *knowledge) retriesOfMany(d *dependency, how failure) *draft {
	plan := k.aboutRetries(d, how)
	rates, few := plan.phases[0].rates, check{text: fmt.Sprint("proxy.", d.name, ".calls <= ", (hastyAttempts-1)*d.fanOut, "x all.count")}
	plan.phases = append(plan.phases, phase{name: phaseFailing, rates: rates, duration: lasting(2*time.Second, 10, rates[0].perSecond), drain: true}.
		under(how.fault, append([]check{few}, d.provoked(how)...)...))
	plan.review = func(_ []*history.Run, found Finding) (*draft, string) {
		if found.Verdict == assert.Fail {
			return nil, "it calls or reconnects with no request to serve, so its calls cannot be counted as attempts"
		}
		return nil, ""
	}
	return plan
}
