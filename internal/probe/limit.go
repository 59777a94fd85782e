package probe

import (
	"math"
	"time"

	"github.com/overload/overload/history"
)

const (
	leastBusy = 0.3                   // one worker with no queue is busy at least half of the time in overload
	bridged   = 25 * time.Millisecond // a queue with this much work in it keeps workers busy through a machine's usual pauses
)

// limit is the shape of a bounded service.
type limit struct {
	overhead time.Duration // the way there and back, which is all that a rejection takes
	held     float64       // running plus waiting
	busy     float64       // running
	goodput  float64
	service  serviceTime
	vacant   bool // it rejected requests while it held none, or had room
	queued   bool // some of those held were waiting
	noisy    bool // busy is a guess, since pauses left workers idle
}

func newLimit(o overload) limit {
	rejections, answers := o.latency(history.Rejected), o.latency(okOutcomes...)
	l := limit{overhead: min(rejections.Percentile(5), o.idle.mean), goodput: o.goodput, service: o.idle, vacant: o.rejectedWhenEmpty() || o.rejectsWithRoom()}
	l.held = o.heldWhenFull(o.net(history.Rejected).Percentile(50))
	l.busy = o.goodput * (o.idle.mean - l.overhead).Seconds()

	// With no queue, a worker is free until the next request comes, so fewer are busy than held.
	spare := l.held - l.busy
	l.queued = spare > min(ratio(o.goodput, o.offered())+0.35, 0.8)+l.busy*o.idle.doubt()/2 && o.waiting(spare) > 0.3*spare
	if l.queued && o.disturbed() > 0.1 && spare < o.goodput*bridged.Seconds() && l.busy >= leastBusy {
		// Pauses emptied the queue and left workers idle, so goodput says too little. The
		// share of an answer's time that is work still holds, and rejections show what the pauses added.
		work := o.idle.mean - l.overhead
		inside := max(trimmedMean(answers)-trimmedMean(rejections), work)
		working := l.held * work.Seconds() / inside.Seconds()
		l.busy, l.noisy = max(l.busy, working), working > 1.05*l.busy
		l.queued = l.held-l.busy >= 0.5
	} else if !l.queued && answers.Count() > 0 {
		// Many more samples, and none of them waited.
		if loaded := newServiceTime(o.step); !o.idle.fixed() || loaded.mean < o.idle.mean {
			l.service = loaded
		}
		l.busy = o.goodput * max(l.service.mean-l.overhead, 0).Seconds()
	}
	return l
}

// waiting is how many requests were waiting on average, given about how many could be.
func (o overload) waiting(room float64) float64 {
	if room < 2.5 {
		return o.goodput * (trimmedMean(o.latency(okOutcomes...)) - o.idle.mean).Seconds()
	}
	var inFlight time.Duration
	for i := o.tail.from; i < o.tail.to; i++ {
		inFlight += o.ok[i].InFlight + o.timeouts[i].InFlight + o.unsent[i].InFlight
		// Those that we gave up on may wait there still, as the oldest do in a newest-first queue.
		inFlight += time.Duration(o.timeouts.done(window{0, i})) * o.Width
	}
	return ratio(inFlight.Seconds(), o.seconds(o.tail)) - o.busy()
}

// trimmedMean leaves out the slowest few, or one pause would pass for a short queue.
func trimmedMean(h history.Histogram) time.Duration {
	const points = 48
	var sum time.Duration
	for i := range points {
		sum += h.Percentile(float64(2*i + 1))
	}
	return sum / points
}

// heldWhenFull is how many requests were inside whenever one was rejected: those
// that it found in flight, less those that were only on their way.
func (o overload) heldWhenFull(roundTrip time.Duration) float64 {
	var met []float64
	var abandoned float64
	for i := range o.tail.to {
		abandoned += float64(o.timeouts[i].Done)
		// Once we give up on requests, the service holds more than we have in flight.
		if abandoned > 2 && len(met) > 0 {
			break
		}
		if b := o.rejected[i]; b.Count > 0 && (i >= o.tail.from || o.timeouts.done(o.sending()) > 2) {
			met = append(met, float64(b.Met)/float64(b.Count))
		}
	}
	// Pauses on either side only ever add to what is in flight.
	return max(quantile(met, 0.25)-math.Floor(o.offered()*roundTrip.Seconds()), 0)
}

// rejectedWhenEmpty reports whether rejected requests often found none of ours in flight.
func (o overload) rejectedWhenEmpty() bool {
	rejected := o.rejected.due(o.tail)
	return rejected >= 10 && o.timeouts.total() == 0 && o.rejected.met(o.tail) < 0.8*rejected
}

// idling reports whether it rejected with room to spare, which no limit on concurrency does.
func (l limit) idling() bool { return l.vacant || l.busy < leastBusy || l.held < 0.5*l.busy }

// few is a number of requests that a limit on concurrency lets in together.
// It rests on goodput alone, which pauses can only lower.
func (l limit) few() float64 {
	return min(math.Ceil(0.85*l.goodput*(l.service.mean-l.overhead).Seconds()), math.Round(l.held))
}

// shallow reports whether its queue, if any, is so short that pauses could have made it up.
func (l limit) shallow() bool {
	return !l.queued || l.held-l.busy < max(2.5, l.goodput*bridged.Seconds())
}

// pacedFew reports whether requests that had a worker each were yet answered one
// after another, about as far apart as in overload.
func (l limit) pacedFew(s step) bool {
	gap := ratio(1, l.goodput) - ratio(1, s.offered())
	answers := s.net(okOutcomes...)
	wait, first := answers.Mean()-l.service.mean, answers.Percentile(0)-l.service.mean
	// A pause of the service would hold up the first as well.
	return l.queued && l.service.fixed() && first < wait/2 && wait > max(duration(0.6*gap*(s.sent.total()-1)/2), leastWait/2)
}

// rejectedFew reports whether a step shows a limit on rate with a small burst.
func rejectedFew(s step) bool { return s.rejected.total() > 0 }

// admittedMany reports whether a step shows a limit on rate with a large burst:
// more got in than there is room for, before any could have left.
func (l limit) admittedMany(s step) bool {
	room := 1.2*l.held + 1
	if !l.service.fixed() {
		room = 2*l.held + 3*math.Sqrt(l.held)
	}
	return s.ok.total() > room
}

// A pause of the service can make one spike mislead, so it takes this many in agreement.
const spikes = 3

// onRate reports whether the limit counts requests in a stretch of time, and not requests inside.
func (l limit) onRate(run *history.Run) bool {
	return l.idling() || agree(run, stepFew, rejectedFew) || agree(run, stepMany, l.admittedMany)
}

// paced reports whether something other than workers lets its queue out one at a
// time. A single worker with a standing queue would never be idle.
func (l limit) paced(run *history.Run) bool {
	if math.Round(l.busy) >= 2 {
		return agree(run, stepFew, l.pacedFew)
	}
	return !l.shallow() && l.service.fixed() && l.busy < 0.7
}

// agree reports whether enough of the spikes of that name show something.
func agree(run *history.Run, name string, shows func(step) bool) bool {
	n := 0
	for _, s := range steps(run, name) {
		if shows(s) {
			n++
		}
	}
	return n >= spikes
}
