package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

// The plans that ask no question.
const (
	stepFirst  = "first"
	stepSurvey = "survey"
	stepProbe  = "probe"
	stepClimb  = "climb"
)

const (
	gentlest      = 20.0 // requests a second, at most, where the load is not the point
	lightShare    = 0.3  // of capacity
	surveySamples = 10
	farewellBytes = 15 // what a pool sends as it closes a few idle connections, which is no call
)

// knowledge is what the audit has learnt of the service, and writes its plans from.
type knowledge struct {
	requests []string
	timeouts map[string]time.Duration
	usual    map[string]time.Duration // each request's answer, when idle
	service  string
	maxRate  float64

	main     string  // the request that overloads it
	spread   float64 // of its service time
	capacity float64 // for that one; 0 if it is not known
	unknown  string  // why not
	keptUp   float64 // the most that it was then seen to serve

	possiblePeak float64 // what its capacity may be, if a busy machine held it down
}

func (k *knowledge) each(perSecond float64) (rates []rate) {
	for _, name := range k.requests {
		rates = append(rates, rate{request: name, perSecond: perSecond})
	}
	return rates
}

// alone is a rate for one request that leaves its workers half idle. Only those of the main request
// were measured, so any other is taken to have one.
func (k *knowledge) alone(name string) float64 {
	pace := 0.5 / k.usual[name].Seconds()
	if name == k.main {
		pace = max(pace, lightShare*k.served())
	}
	if k.capacity > 0 { // a limit on rate may be lower
		pace = min(pace, 0.5*k.capacity)
	}
	return min(pace, gentlest)
}

// gentle is a request's rate beside all the others, with which it may share its workers.
func (k *knowledge) gentle(name string) float64 {
	var busy, all float64
	for _, other := range k.requests {
		busy, all = busy+k.alone(other)*k.usual[other].Seconds(), all+k.alone(other)
	}
	scale := min(0.5*max(k.served()*k.usual[k.main].Seconds(), 1)/busy, 1)
	if k.capacity > 0 {
		scale = min(scale, 0.8*k.capacity/all)
	}
	return scale * k.alone(name)
}

// served is the most that the service was seen to serve of the main request, or 0.
func (k *knowledge) served() float64 { return cmp.Or(k.capacity, k.keptUp) }

// first sends each request twice, since the very first may find the service still starting.
func (k *knowledge) first() *draft {
	once := phase{name: "first", rates: k.each(2), duration: 500 * time.Millisecond, drain: true}
	again := once
	again.name = "again"
	return &draft{step: stepFirst, phases: []phase{once, again}}
}

// readFirst stops the audit at a request that does not work.
func (k *knowledge) readFirst(run *history.Run, urls []string) error {
	again := run.Phases[1]
	for i, name := range k.requests {
		for _, p := range run.Phases {
			if ok := p.Tally(name, history.OK); ok.Count > 0 {
				k.usual[name] = min(ok.Latency.Max(), cmp.Or(k.usual[name], ok.Latency.Max()))
			}
		}
		if _, answered := k.usual[name]; answered {
			continue
		}
		all := again.Tally(name)
		cause, advice := queueing.Commonest(all), "Mend that first. If it is the right answer, list it with --expect."
		switch {
		case slices.Contains([]string{"401", "403", "UNAUTHENTICATED", "PERMISSION_DENIED"}, cause):
			advice = "To log in, add -H 'Authorization: Bearer TOKEN' or -b 'COOKIE', or audit a plan that has a login under setup."
		case cause == "404":
			advice = "Check the path. If it shows only after a login, add -H 'Authorization: Bearer TOKEN', or audit a plan with a login under setup."
		case again.Attempts(name, history.Timeout).Count > 0:
			cause, advice = "nothing in "+units.Duration(k.timeouts[name]), "Check the URL, or raise --timeout."
		}
		return fmt.Errorf("%s answered %s when idle, so no load was sent. %s", urls[i], cmp.Or(cause, "with a fallback"), advice)
	}
	return nil
}

// rested reports that a run of the first plan went as it did at first.
func (k *knowledge) rested(run *history.Run) bool {
	return !slices.ContainsFunc(k.requests, func(name string) bool {
		ok := run.Phases[1].Tally(name, history.OK)
		return ok.Count == 0 || ok.Net.Percentile(0) > queueing.DownFactor*k.usual[name]+queueing.DownMargin
	})
}

// survey sends each request alone, after a pause that shows what the service does unasked.
func (k *knowledge) survey() *draft {
	d := &draft{step: stepSurvey, phases: []phase{
		{name: "warm", rates: k.each(2), duration: 500 * time.Millisecond, drain: true},
		{name: "quiet", duration: time.Second},
	}}
	for i, name := range k.requests {
		pace := k.alone(name)
		d.phases = append(d.phases, phase{name: fmt.Sprint("alone-", i+1), rates: []rate{{request: name, perSecond: pace}}, duration: seconds(surveySamples / pace), drain: true})
	}
	return d
}

const surveyQuiet, surveyAlone = 1, 2 // its phases

// readSurvey takes the slowest request for the main one, unless an earlier one is nearly as slow.
func (k *knowledge) readSurvey(run *history.Run) {
	for i, name := range k.requests {
		if ok := run.Phases[surveyAlone+i].Tally(name, history.OK); ok.Count > 0 {
			k.usual[name] = ok.Latency.Percentile(25) // pauses only add to it, and taking ours out can take too much
		}
		if k.main == "" || k.usual[name] > k.usual[k.main]*3/2+time.Millisecond {
			k.main, k.spread = name, queueing.ServiceTimeOf(queueing.StretchOf(run, surveyAlone+i, name)).Spread
		}
	}
}

// use is what a proxy saw: requests, or on a tcp one, bytes.
func (d *dependency) use(p *history.Phase) float64 {
	t := cmp.Or(p.Traffic[d.name], &history.Traffic{})
	if d.http {
		return float64(t.Calls)
	}
	return max(float64(t.Bytes)-farewellBytes, 0)
}

// readSurvey finds the requests that call the dependency, and reports whether anything did.
func (d *dependency) readSurvey(run *history.Run) (used bool) {
	quiet, each := run.Phases[surveyQuiet], map[string]float64{}
	for i, name := range run.Requests {
		p := run.Phases[surveyAlone+i]
		t := cmp.Or(p.Traffic[d.name], &history.Traffic{})
		if t.Calls > 1 && 2*t.Calls > p.Scheduled() {
			d.shared = false // this client connects anew for each request
		}
		d.http2 = d.http2 || t.HTTP2
		unasked := d.use(quiet) * max(queueing.Ratio(p.End-p.Start, quiet.End-quiet.Start), 1)
		if d.use(p) > 2*unasked {
			d.callers, each[name] = append(d.callers, name), (d.use(p)-unasked)/float64(p.Scheduled())
		}
	}
	slices.SortStableFunc(d.callers, func(a, b string) int { return cmp.Compare(each[b], each[a]) })
	if d.fanOut = 1; d.http && len(d.callers) > 0 {
		d.fanOut = max(int(math.Round(each[d.callers[0]])), 1)
	}
	return slices.ContainsFunc(run.Phases, func(p *history.Phase) bool { return d.use(p) > 0 })
}
