package queueing

import (
	"time"

	"github.com/overload/overload/history"
)

// Order is that in which waiting requests are served.
type Order int

// The orders.
const (
	UnknownOrder Order = iota // the queue was too short to tell
	FirstIn
	NewestFirst
	Split // some are served promptly, while others stand in a queue of their own that grows
)

// Order compares what the last requests waited with the wait that their turn would have meant.
func (r Reading) Order(s Shape) Order {
	turn := Seconds(Ratio(s.Held-s.Workers.Value, r.Goodput.Value))
	if r.PushBack == Deadline {
		turn = r.Percentile(r.Shed, 50)
	} else if s.Held == 0 || r.Growing && r.Timeouts.Count == 0 {
		turn = Seconds(Ratio(r.Inside[len(r.Inside)/2]-s.Workers.Value, r.Goodput.Value))
	}
	if turn < 2*s.Service.Slow+Hiccup || s.Quick > 0 || r.Overflowed() {
		return UnknownOrder
	}
	late := r.Load().Part(2, 3)
	answers, _ := late.Latency(r.Served)
	// Newest first, it is the oldest that wait longest.
	first, _ := r.Load().Part(0, LeastBuckets).Latency(r.Admitted)
	switch quick := Ratio(float64(answers.Count()-answers.Over(s.Service.Mean+turn/3)), r.Goodput.Value*r.Length(late).Seconds()); {
	case quick < strainedShare:
		return FirstIn
	case r.Growing && first.Max() < r.Admitted.Latency.Max()/2:
		return Split
	case quick > 0.5:
		return NewestFirst
	}
	return UnknownOrder
}

// TCP repeats a connection attempt that got no answer after this long.
const synRetry = time.Second

// Overflowed reports whether requests waited to connect, as they do once the
// listen backlog is full: they time out there, or take a whole retry longer than the rest.
func (r Reading) Overflowed() bool {
	const reach = synRetry / 3
	between := func(from time.Duration) int64 { return r.Served.Latency.Over(from) - r.Served.Latency.Over(from+reach) }
	retried := max(between(synRetry), between(synRetry+reach))
	gap := r.Unloaded.Slow < synRetry-reach && retried >= 2*Few && Ratio(between(synRetry-reach), retried) < Outliers
	// Many time out later than the connect: a full backlog also drops the end of a handshake that we take for done.
	connects := r.Of(history.Timeout).Causes["connect"]
	return r.PushBack == None && (gap || connects >= 2*Few && Ratio(connects, r.Timeouts.Count) >= Outliers)
}

// BeforeOverflow is how many requests got in at the first attempt, running or
// in the backlog, judged by how long those took. It is 0 if they cannot be told from the rest.
func (r Reading) BeforeOverflow() float64 {
	early := r.Served.Count - r.Served.Latency.Over(synRetry)
	if full := r.Served.Latency.Percentile(75 * Ratio(early, r.Served.Count)); early >= MinSamples && full <= synRetry*2/3 {
		return r.Goodput.Value * full.Seconds()
	}
	return 0
}

// goodputBeforeRetries is 0 if too few rounds of answers came by then. Later, the service accepts connections whose
// handshake was dropped halfway, and a worker may sit idle on each until its caller's TCP sends the request again.
func (r Reading) goodputBeforeRetries() float64 {
	w := r.busy()
	if w.To = min(w.To, r.BucketsIn(synRetry+r.Unloaded.Mean)); !r.Unloaded.Fixed() || w.Size() < max(r.BucketsIn(Few*r.Unloaded.Mean), firstFew) {
		return 0
	}
	return r.GoodputIn(w)
}
