package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

const (
	stepSurge = "surge"
	unwell    = "it was not well even before the test"
)

const (
	overloadFactor = 3.0
	leastOverload  = 2.0 // under this, the checks on a queue cannot tell
	leastGoodput   = 0.8
	belowPeak      = 0.6 // of capacity
	capacityBack   = 0.85
	enoughSamples  = 40  // twice what most checks need
	enoughRejected = 150 // for a p99
	// Kubernetes kills a pod this long after SIGTERM, and breakers commonly stay open for as long.
	longestGrace = 30 * time.Second
	// A run goes on to its end even once the service has exited, so this is tried first. It outlasts the 5s for
	// which Node keeps an idle connection, and Go a new one.
	shortGrace = 7 * time.Second
	shortCalm  = 300 * time.Millisecond
	// A request that takes this long is seen to be served after a signal.
	slowEnough = 200 * time.Millisecond
	// A service whose capacity is not known is taken to have between these.
	fewWorkers, manyWorkers = 4, 32
)

func (k *knowledge) times(multiple float64) []rate {
	return []rate{{k.main, multiple * k.capacity, k.capacity}}
}

// lasting is long enough for some requests at a rate.
func lasting(least time.Duration, requests, perSecond float64) time.Duration {
	return max(least, seconds(requests/perSecond)).Round(100 * time.Millisecond)
}

// warm lets the service load its code and open its connections.
func warm(rates []rate) phase {
	lowest := slices.MinFunc(rates, func(a, b rate) int { return cmp.Compare(a.perSecond, b.perSecond) })
	return phase{name: "warm", rates: rates, duration: lasting(500*time.Millisecond, 1, lowest.perSecond), drain: true}
}

// calm opens a plan: the service warms up, and is then seen to be well.
func calm(rates []rate, duration time.Duration) []phase {
	return []phase{
		warm(rates),
		{name: "calm", rates: rates, duration: duration, drain: true, checks: []check{{text: "ok.share >= 90%", role: premise, means: unwell}}},
	}
}

// surge asks four questions of one overload.
func (k *knowledge) surge() *draft {
	const starved = "under overload it served less than 80% of its capacity"
	timeout, factor := k.timeouts[k.main], min(overloadFactor, k.maxRate/k.capacity)
	light := []rate{{request: k.main, perSecond: min(lightShare*k.capacity, 100)}}
	share := fmt.Sprintf("request.%s.ok.rate >= ", k.main)
	within := max(2*timeout, 4*time.Second)
	overloaded := func(question string) check {
		return check{question: question, text: "request." + k.main + ".ok.share <= 90%", role: proviso, means: "it kept up, so its capacity was measured too low"}
	}
	return &draft{step: stepSurge, request: k.main, phases: append(calm(light, lasting(2*time.Second, enoughSamples, light[0].perSecond)),
		// A queue with no limit goes on answering in time for one and a half timeouts.
		phase{name: "surge", rates: k.times(factor), duration: lasting(max(timeout*8/5, 5*time.Second), enoughRejected, (factor-1)*k.capacity), checks: []check{
			{question: bounded, text: "queue_bounded"}, {question: fastRejections, text: "rejections_fast"},
		}},
		phase{name: "sustained", rates: k.times(factor), duration: lasting(3*time.Second, enoughSamples, k.capacity), checks: []check{
			{question: goodput, text: share + perSecond(leastGoodput*k.capacity), saved: fmt.Sprint(share, leastGoodput, "x capacity"),
				means: starved},
			// A rate counts answers to earlier requests too, which a pause of ours may have saved from their timeout.
			{question: goodput, text: fmt.Sprintf("request.%s.ok.share >= %.3g%%", k.main, 100*leastGoodput/factor), means: starved},
			overloaded(goodput), overloaded(recovery),
		}},
		phase{name: "after", rates: light, duration: within + lasting(2*time.Second, enoughSamples, light[0].perSecond), checks: []check{
			{question: recovery, text: fmt.Sprintf("recovers: {within: %s, baseline: calm}", span(within))},
		}},
	)}
}

// leaks compares what it serves at a share of its capacity, before and after callers hang up. It never
// overloads the service, so what another question would find does not show here.
func (k *knowledge) leaks(load float64, hangUpAfter time.Duration) *draft {
	const before, hangUps, leastHungUp = 1, 2, 20 // the first two are phases
	served, full := fmt.Sprintf("request.%s.ok.rate >= ", k.main), lasting(max(3*time.Second, 10*k.usual[k.main]), enoughSamples, load*k.capacity)
	least := 0.7 * load
	d := &draft{step: leaks, request: k.main, phases: []phase{
		warm(k.times(lightShare)),
		{name: "before", rates: k.times(load), duration: full, drain: true, checks: []check{
			{text: served + perSecond(least*k.capacity), saved: fmt.Sprintf("%s%.3gx capacity", served, least), role: premise, means: "it was short of its capacity before any caller hung up"},
		}},
		// Random arrivals make some hang up in the queue, and others at work.
		{name: "hang-ups", rates: k.times(0.9 * load), duration: full, keys: fmt.Sprintf("arrivals: poisson\nabandon: {after: %s}", span(hangUpAfter)), checks: []check{
			{text: fmt.Sprint("abandoned.count >= ", leastHungUp), role: proviso, means: "it answered before callers could hang up"},
		}},
		{name: "rest", duration: max(k.timeouts[k.main]/2, 2*time.Second)},
		{name: "after", rates: k.times(load), duration: full, checks: []check{
			{text: fmt.Sprint(served, capacityBack, "x phase.before"), means: "its capacity did not come back after callers hung up"},
		}},
	}}
	d.review = func(runs []*history.Run, found Finding) (*draft, string) {
		// The service time that we went by may be from a cold service, or a busy moment.
		sooner := runs[0].Phases[before].Tally(k.main, history.OK).Latency.Percentile(0) / 2
		if runs[0].Phases[hangUps].Tally(k.main, history.Abandoned).Count < leastHungUp && sooner >= time.Millisecond && sooner < hangUpAfter*2/3 {
			return k.leaks(load, sooner), ""
		}
		// One that collapses in overload cannot be held at its very peak.
		if load == 1 && goodputOf(runs[0].Phases[before], 0) < keepingUp*k.capacity && found.Verdict == assert.Inconclusive {
			return k.leaks(belowPeak, hangUpAfter), ""
		}
		return nil, ""
	}
	return d
}

// gracefulStop needs requests that stay in flight for a while. It slows a dependency to get them,
// and with none, or if that fails them, it fills the queue.
func (k *knowledge) gracefulStop(slowed *dependency, within time.Duration) *draft {
	d := &draft{step: gracefulStop, request: k.main}
	usual := k.usual[k.main]
	busy := phase{name: "busy", duration: max(1500*time.Millisecond, 3*usual)}
	workers := max(k.capacity*usual.Seconds(), 1)
	if k.capacity == 0 {
		workers = min(max(k.keptUp*usual.Seconds(), fewWorkers), manyWorkers)
	}
	pace := 0.7 * workers / usual.Seconds()
	switch {
	case usual >= slowEnough:
	case slowed != nil:
		d.dependency, busy.fault = slowed.name, "{latency: "+span(slowEnough)+"}"
		// Twice what the slowed workers serve, for a moment: with one or two of them, too few would be in flight.
		pace, busy.duration = leastOverload*max(workers, fewWorkers)/(usual+slowEnough*time.Duration(slowed.fanOut)).Seconds(), 700*time.Millisecond
	case k.capacity > 0:
		pace, busy.duration = leastOverload*k.capacity, 600*time.Millisecond
	}
	busy.rates = []rate{{request: k.main, perSecond: min(pace, k.maxRate)}}
	light := []rate{{request: k.main, perSecond: min(k.alone(k.main), pace)}}
	// The latency is lifted at the signal, and the calls that it holds stay held. A service that died
	// at once would make no further call, and a fault that nothing meets leaves no verdict.
	d.phases = append(calm(light, lasting(shortCalm, 3, light[0].perSecond)), busy, phase{
		name: "stop", rates: light, duration: within + 1500*time.Millisecond, keys: fmt.Sprintf("signals: {%q: TERM}", k.service),
		checks: []check{{text: fmt.Sprintf("drains: {service: %q, within: %s}", k.service, span(within))}},
	})
	d.review = func(runs []*history.Run, found Finding) (*draft, string) {
		busy := queueing.StretchOf(runs[0], len(d.phases)-2, "")
		lost, counted := found.Evidence["lost"]
		switch {
		case found.Verdict == assert.Fail && counted && lost == 0 && within < longestGrace:
			return k.gracefulStop(slowed, longestGrace), "" // it is only slow to exit
		case found.Verdict == assert.Inconclusive && d.dependency != "" && counted && (found.Evidence["in_flight"] < fewWorkers || busy.Of(history.Failed, history.Degraded).Count > 0):
			return k.gracefulStop(nil, within), "" // it does not wait for so slow a dependency
		}
		return nil, ""
	}
	return d
}
