package attack

import (
	"time"

	"google.golang.org/grpc/codes"

	"github.com/overload/overload/history"
)

// job is an attempt that is due.
type job struct {
	*message
	seq      uint64
	rows     rows
	deadline *deadline
	done     chan<- result // for a [Caller], which waits for the last attempt
	phase    int
	due      time.Time
	retries  int // the attempts that came before it

	size int // of the body, where it takes encoding to know

	order uint64 // see [Attempt]
	at    time.Time
}

// flight is an attempt in flight. A connection holds one and uses it again, so a
// request allocates nothing. The reply, the timeout and Close race to end it, and
// the first to take the attacker's lock does.
type flight struct {
	job
	prev, next *flight // nil unless it is in flight
	sent       time.Time
	stalled    time.Duration // the clock's total when it was sent
	connect    time.Duration // what its connect took, if it made one
	met        int
	stage      string
	carrier    carrier
	resent     int
	timeline
}

// carrier is the connection or stream that a flight is on.
type carrier interface {
	// drop makes it give up. It is called under the attacker's lock, and does not block.
	drop()
}

// result is what came of an attempt.
type result struct {
	outcome history.Outcome
	cause   string
	status  int
	bytes   int64
	reply   *Reply // if the request keeps it
}

// Everything below runs under the attacker's lock.

func (f *flight) active() bool { return f.next != nil }

func (a *Attacker) values(j job) values { return values{a.config.Seed, j.seq, j.rows} }

// number gives an attempt its place in the order, as it begins or is given up.
func (a *Attacker) number(j job) job {
	a.lastAt = latest(a.lastAt, j.due)
	j.order, j.at = a.numbered, a.lastAt
	a.numbered++
	return j
}

func (a *Attacker) begin(f *flight, j job, now time.Time, stage string) {
	f.job, f.sent, f.stalled, f.stage, f.connect = j, now, a.clock.stalled, stage, 0
	f.resent, f.timeline = 0, timeline{}
	f.met = int(a.inFlight.Add(1)) - 1
	f.prev, f.next = j.deadline.flights.prev, &j.deadline.flights
	f.prev.next, f.next.prev = f, f
}

func (a *Attacker) unlink(f *flight) {
	f.prev.next, f.next.prev = f.next, f.prev
	f.prev, f.next = nil, nil
	a.inFlight.Add(-1)
}

// finish ends a flight unless something else has, and returns the time.
func (a *Attacker) finish(f *flight, r result) time.Time {
	now := a.now()
	if !f.active() {
		return now
	}
	a.unlink(f)
	if f.endedByDeadline(r.outcome, now) {
		r.outcome, r.cause = history.Timeout, f.stage
	}
	if f.endedInSilence(r.outcome, now) {
		a.noteGap(f, now) // or a stream that stalls would have no long one
	}
	if f.streams && f.events == nil {
		f.events = new(history.Events) // only this tells an empty stream from a unary call
	}
	listed := a.config.Rejections
	if r.outcome == history.Refused && listed.Refused || r.outcome == history.Reset && listed.Reset {
		r.outcome, r.cause = history.Rejected, string(r.outcome)
	}
	a.record(f.job, history.Sample{
		Sent: f.sent, End: now, Stalled: a.clock.stalled - f.stalled, Connect: f.connect, Met: f.met, Resent: f.resent, Events: f.events,
		OwnDeadline: f.endedByOwnDeadline(r, now),
	}, r)
	if !a.retry(f.job, r.outcome, now) {
		f.tell(r)
	}
	a.signalQuiet()
	return now
}

// endedByDeadline reports whether a gRPC server ended the call at the deadline that we gave it.
// Each does that in its own way, and may be quicker about it than we are.
func (f *flight) endedByDeadline(outcome history.Outcome, now time.Time) bool {
	return f.rpc != nil && now.Sub(f.sent) >= f.request.timeout.after &&
		(outcome == history.Reset || outcome == history.Failed || outcome == history.Timeout)
}

// endedByOwnDeadline reports that a gRPC server ran out of time too soon for it to have been ours, less a margin for its reply.
func (f *flight) endedByOwnDeadline(r result, now time.Time) bool {
	return r.outcome == history.Timeout && r.cause == codeNames[codes.DeadlineExceeded] && now.Sub(f.sent) < f.request.timeout.after*4/5
}

// tell hands the last attempt's result to whoever waits for it.
func (j *job) tell(r result) {
	if j.done != nil {
		j.done <- r
	}
}

func (a *Attacker) abort(f *flight, r result) {
	a.finish(f, r)
	f.carrier.drop()
}

// record completes a sample, which comes with its timing filled in.
func (a *Attacker) record(j job, s history.Sample, r result) {
	s.Phase, s.Request, s.Due, s.Retry = j.phase, j.request.Name, j.due, j.retries > 0
	s.Outcome, s.Cause = r.outcome, r.cause
	if len(a.config.Correlate) > 0 {
		s.ID = string(idBlank.appendTo(nil, a.values(j)))
	}
	a.recorder.Request(s)
	if a.config.Observe == nil {
		return
	}
	v := a.values(j)
	attempt := Attempt{Sample: s, Seq: j.seq, Order: j.order, At: j.at, Method: j.method, URL: j.url.fill(v), Status: r.status, BytesIn: r.bytes}
	if r.outcome != history.Unsent && j.rpc != nil {
		attempt.BytesOut = int64(j.size)
	} else if r.outcome != history.Unsent {
		j.lockData()
		attempt.BytesOut = int64(j.body.size(v))
		j.unlockData()
	}
	a.config.Observe(attempt)
}
