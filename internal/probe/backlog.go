package probe

import (
	"time"

	"github.com/overload/overload/history"
)

// TCP repeats a connection attempt that got no answer after this long.
const synRetry = time.Second

// overflowed reports whether requests waited to connect, as they do once the
// listen backlog is full: they time out there, or take a whole retry longer than the rest.
func (o overload) overflowed() bool {
	answers := o.latency(okOutcomes...)
	inside := func(from, to time.Duration) int64 { return answers.Over(from) - answers.Over(to) }
	const reach = 300 * time.Millisecond
	before := inside(synRetry-reach, synRetry)
	retried := max(inside(synRetry, synRetry+reach), inside(synRetry+reach, synRetry+2*reach))
	gap := o.idle.slow < synRetry-reach && retried >= 10 && retried > 10*before
	// Many time out later than the connect: a full backlog also drops the end of a handshake that we take for done.
	return gap || o.count(history.Timeout, causeConnect) >= max(10, o.timeouts.total()/10)
}

// beforeOverflow is how many requests got in at the first attempt, running or
// in the backlog, judged by how long those took. It is 0 if they cannot be told from the rest.
func (o overload) beforeOverflow() float64 {
	answers := o.latency(okOutcomes...)
	early := answers.Count() - answers.Over(synRetry)
	if early < 20 {
		return 0
	}
	full := answers.Percentile(75 * float64(early) / float64(answers.Count()))
	if full > synRetry*2/3 {
		return 0
	}
	return o.goodput * full.Seconds()
}

// goodputBeforeRetries is 0 if too few rounds of answers came by then. Later, the service accepts connections whose
// handshake was dropped halfway, and a worker may sit idle on each until its caller's TCP sends the request again.
func (o overload) goodputBeforeRetries() float64 {
	w := o.busyWindow(o.idle)
	w.to = min(w.to, o.bucketsIn(synRetry+o.idle.mean))
	if !o.idle.fixed() || w.size() < max(o.bucketsIn(6*o.idle.mean), 3) {
		return 0
	}
	return o.step.goodput(w, o.idle)
}
