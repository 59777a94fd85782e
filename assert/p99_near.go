package assert

import (
	"fmt"
	"math"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// However short a baseline is, chance is not taken to have moved it by more than this share.
const mostByChance = 0.3

// shape is the queue that a service is meant to have.
type shape struct {
	slots, workers int
	tolerance      float64
}

func p99Near(s *settings) func(scope) Result {
	want := shape{s.count("queue", unset), s.count("workers", 1), setting(s, "tolerance", 0.25, units.ParsePercent)}
	serviceTime := s.serviceTime()
	s.require(want.slots != unset, "it needs queue, the number of slots, as in {queue: 16, service_time: 10ms}")
	s.require(want.workers > 0, "workers must be 1 or more")
	s.require(serviceTime.known(), "it needs service_time, or baseline with the name of a calm phase")
	return func(s scope) Result {
		each, why := serviceTime.measure(s)
		if why != nil {
			return *why
		}
		return readQueue(s).near(want, each)
	}
}

// bound is the latency of the last request in a full queue: the turns of those
// ahead of it and its own, and so many deviations of their sum.
func (c shape) bound(each estimate, deviations float64) time.Duration {
	slots, workers := float64(c.slots), float64(c.workers)
	bound := (math.Ceil(slots/workers)+1)*float64(each.mean) + float64(each.network) + deviations*float64(each.spread)*math.Sqrt(1+slots/workers/workers)
	return time.Duration(min(bound, float64(math.MaxInt64/4)))
}

func (c shape) tolerated(bound time.Duration) time.Duration {
	return time.Duration(min(float64(bound)*(1+c.tolerance), float64(math.MaxInt64/4)))
}

// allRequests is the same phase with every request, since they share the workers.
func (q queue) allRequests() queue {
	all := q.scope
	all.request = ""
	return readQueue(all)
}

// turn is how long a request keeps one of so many busy workers, in nanoseconds.
func (q queue) turn(workers int) float64 {
	return float64(workers) / q.goodput() * float64(time.Second)
}

// lessNetwork takes a round trip out of the service time, where it would otherwise
// be paid for every turn. Rejections show it, and the goodput must bear it out.
func (q queue) lessNetwork(each estimate, turn float64) estimate {
	if network := min(float64(q.rejected.Net.Percentile(50)), float64(each.mean)-turn); network > float64(each.mean)/10 {
		each.network = time.Duration(network)
		each.mean -= each.network
	}
	return each
}

// firmedUp moves a baseline to the service time that goodput shows, from many more answers, but no further than
// two standard errors. Work that slows down under load looks like a baseline that was quick by chance, so it
// is raised only if that explains the whole difference, and the service is seen to hold no more than it should.
func (q queue) firmedUp(each estimate, want shape) estimate {
	if each.spread == 0 {
		return each
	}
	share := float64(each.mean) / q.turn(want.workers)
	chance := min(2*float64(each.spread)/float64(each.mean)/math.Sqrt(float64(each.samples)), mostByChance)
	switch {
	case share > 1:
		return each.scaled(1 / min(share, 1+chance))
	case share > 1-chance && q.holdsAtMost(float64(want.slots)+float64(want.workers)):
		return each.scaled(1 / share)
	}
	return each
}

// atGoodput is the bound with the queue moving as fast as the phase's own answers show. A baseline that
// pauses made slow would otherwise excuse a longer queue.
func (q queue) atGoodput(want shape, each estimate) time.Duration {
	rate := float64(q.half.total(q.tally(history.OK)).Done) / float64(q.length(q.half))
	quicker := each.scaled(min(float64(want.workers)/rate/float64(max(each.mean, 1)), 1))
	// Goodput does not show time spent outside a worker. Pauses hardly move the median, and six of it cover an exponential's tail.
	return want.bound(quicker, 3) + min(each.mean+3*each.spread, 6*each.median)
}

func (q queue) near(want shape, each estimate) Result {
	// Fallbacks and errors are left out: they may be quick, and would flatter the rest.
	admitted := tail{q.scope, q.tally(history.OK, history.Timeout), q.timeouts}
	if admitted.of.Count == 0 {
		return inconclusive("no request was ok: %s", q.mostly()).advise("Check the URL and the request.")
	}
	all := q.allRequests()
	measured := q.lessNetwork(each, all.turn(want.workers))
	each = all.firmedUp(measured, want)
	bound := want.bound(each, 3)
	limit := want.tolerated(bound)
	// To fail, the p99 must also be beyond what a baseline that was quick by chance would explain.
	doubtful := each
	doubtful.mean += time.Duration(3 * float64(each.spread) / math.Sqrt(float64(max(each.samples, 1))))
	failing := want.tolerated(want.bound(doubtful, 5))
	if !q.waited {
		failing += min(q.rejected.Net.Percentile(99), bound) // what the network and a busy machine add even to a rejection
	}

	p99 := admitted.of.Latency.Percentile(99)
	times := float64(p99) / float64(bound)
	implied := max(math.Round((float64(admitted.of.Net.Percentile(50)-each.network)/float64(each.mean)-1)*float64(want.workers)), 0)
	if each.spread < each.mean/4 {
		implied = max(math.Round((float64(admitted.of.Net.Percentile(90)-each.network)/float64(each.mean)-1)*float64(want.workers)), 0)
	}
	atLeast := ""
	if ratio(q.timeouts.Count, admitted.of.Count) > 0.01 {
		atLeast = "at least "
	}
	found := fmt.Sprintf("p99 %s%s is %s× the %s that %s allow, and implies %s%s slots", atLeast, units.Duration(p99),
		units.Number(math.Round(times*100)/100), units.Duration(bound), want, atLeast, whole(implied))
	figures := evidence{
		"p99_ms": units.Milliseconds(p99), "bound_ms": units.Milliseconds(bound), "limit_ms": units.Milliseconds(limit),
		"ratio": times, "implied_queue": implied, "service_ms": units.Milliseconds(each.mean),
	}

	if admitted.beyond(failing) && (q.drowned() || admitted.lastingly(failing) && q.saturated() && q.served.Count > 0) {
		return fail("%s", found).with(figures).
			advise("Requests wait longer than that queue explains. Look for a longer queue or a second one in front of it, or for work that slows down under load.")
	}
	var result Result
	switch why := q.unsteady(); {
	case why != nil:
		result = *why
	case admitted.of.Count < minP99Samples:
		result = tooFew(admitted.of.Count, "requests were admitted", minP99Samples)
	case admitted.within(limit) && each.samples > 0 && !admitted.within(want.tolerated(q.atGoodput(want, each))):
		result = inconclusive("the baseline took %s a request, yet the queue moved much faster than that allows", units.Duration(measured.mean)).
			advise("A pause in the baseline does that: make it longer. Check the number of workers too.")
	case admitted.within(limit):
		return pass("%s", found).with(figures)
	case admitted.beyond(limit) && !admitted.beyond(failing):
		result = inconclusive("the spread of service times may explain the excess").advise("Make the baseline and this phase longer, or raise tolerance.")
	default:
		result = admitted.undecided("the", limit)
	}
	result.Message += "; " + found
	return result.with(figures)
}

func (c shape) String() string {
	if c.workers == 1 {
		return fmt.Sprintf("%d slots", c.slots)
	}
	return fmt.Sprintf("%d slots on %d workers", c.slots, c.workers)
}
