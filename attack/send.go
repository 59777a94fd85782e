package attack

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/timer"
)

// The dispatcher works in turns, and sleeps between them. Only a real sleep makes
// the runtime poll the network, and so lets replies free their connections.
const (
	turnGap     = 250 * time.Microsecond // from the start of one turn to the next; requests closer than this share a turn
	longestTurn = 500 * time.Microsecond
	leastSleep  = 20 * time.Microsecond

	// The requests of a turn share the waking of both sides, and streams their system calls too.
	// At a rate that puts this many in a wide turn, they are sent that way.
	wideTurnGap      = time.Millisecond
	wideTurnRequests = 16
	// After such a turn HTTP/1.1 replies may gather, as far as that leaves the time to read them.
	gatherReplies = 200 * time.Microsecond
	readingReply  = 4 * time.Microsecond

	// A connect costs as much as ten requests. Were every late request to open
	// one, lateness would feed on itself. One that waits a turn shows it as lag.
	dialsPerTurn      = 8
	burstDialsPerTurn = 64

	tooLate = 500 * time.Millisecond
	// Catching up may run this far ahead of twice the planned rate, so that turns can batch.
	catchUpSlack = time.Millisecond
)

var errClosed = errors.New("the attacker is closed")

// Send sends one phase, whose first request is due at start. The caller has begun
// that phase in the recorder. It returns once every request is on its way and the
// duration is over, without waiting for replies.
//
// If the context ends first, Send returns its error. Requests that were not yet
// due are then not scheduled at all, and no further retries are made.
func (a *Attacker) Send(ctx context.Context, phase int, start time.Time, load Load) error {
	if err := load.Validate(); err != nil {
		return err
	}
	schedule, err := newSchedule(load, a.mix, a.config.Seed, phase)
	if err != nil {
		return err
	}
	if err := a.open(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.life, func() { cancel(errClosed) })()
	sleep := a.newTimer()
	defer sleep.Close()

	d := dispatcher{a: a, phase: phase, start: start, schedule: schedule, abandon: load.Abandon, dials: dialsPerTurn}
	if load.Abandon.After > 0 {
		a.mu.Lock()
		d.hangUp = a.deadline(load.Abandon.After, history.Abandoned)
		a.mu.Unlock()
	}
	if load.Burst > 0 {
		d.dials = burstDialsPerTurn
	}
	d.advance()
	for wake := d.release; d.more; wake = d.turn() {
		if sleep.Until(ctx, wake) != nil {
			break
		}
	}
	a.relieve(false)
	if !d.more && sleep.Until(ctx, start.Add(load.Duration)) == nil {
		return nil
	}
	d.cutShort()
	if a.life.Err() != nil {
		return errClosed
	}
	return ctx.Err()
}

// open starts the watch, on the first call.
func (a *Attacker) open() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.closed:
		return errClosed
	case a.recorder == nil:
		return errors.New("the attacker has no recorder")
	case a.clock.seen.IsZero():
		a.clock.seen = time.Now()
		sleep := a.newTimer()
		a.workers.Go(func() { a.watch(sleep) })
	}
	a.interrupted = false
	return nil
}

// dispatcher walks the schedule of one phase.
type dispatcher struct {
	a        *Attacker
	phase    int
	start    time.Time
	schedule *schedule
	abandon  Abandon
	hangUp   *deadline // nil if no caller abandons
	dials    int       // the most in one turn

	more    bool
	next    job
	last    time.Time // when the turn before began
	release time.Time // when next may go: its due time, or later while we catch up
}

// advance moves on to the next request of our shard.
func (d *dispatcher) advance() {
	shard := d.a.config.Shard
	for {
		j, offset, more := d.schedule.next()
		if d.more = more; !more {
			return
		}
		if j.seq%uint64(shard.Of) != uint64(shard.Index-1) {
			continue
		}
		due := d.start.Add(offset)
		if d.release.IsZero() {
			d.release = due
		} else {
			d.release = latest(due, d.release.Add(due.Sub(d.next.due)/2))
		}
		j.phase, j.due, j.deadline = d.phase, due, j.request.timeout
		if d.hangUp != nil && d.hangUp.after < j.deadline.after && d.abandon.picks(d.a.config.Seed, j.seq) {
			j.deadline = d.hangUp
		}
		d.next = j
		return
	}
}

// turn sends what is ready, and returns the time of the next turn.
func (d *dispatcher) turn() time.Time {
	a := d.a
	began := time.Now()
	dials, sent, reuses, yielded := 0, 0, 0, false
	for now := began; d.more && !d.release.After(now) && now.Sub(began) < longestTurn && dials < d.dials; {
		var how launched
		switch now, how = d.next.origin.launch(d.next, yielded); how {
		case needsDial:
			// Readers that woke with us may be about to free a connection.
			a.flush()
			runtime.Gosched()
			began, yielded = time.Now(), true
			continue
		case missed:
			d.release = time.Time{} // it takes no share of the catch-up
			d.advance()
			continue
		case batched:
			sent++
		case reused:
			sent, reuses = sent+1, reuses+1
		case dialed:
			dials++
		}
		d.release = latest(d.release, now.Add(-catchUpSlack))
		d.advance()
	}
	a.flush()
	gap := turnGap
	if sent > 1 && d.release.After(began) && began.Sub(d.last)*wideTurnRequests <= time.Duration(sent)*wideTurnGap {
		if gap = wideTurnGap; reuses > 0 {
			timer.Doze(min(gatherReplies, gap-time.Since(began)-time.Duration(reuses)*readingReply))
		}
	}
	d.last = began
	wake := latest(latest(d.release, began.Add(gap)), a.tend().Add(leastSleep))
	a.relieve(wake.Sub(began) <= tick)
	return wake
}

// cutShort accounts for the requests that were due, but not yet sent, when the phase was cut short.
func (d *dispatcher) cutShort() {
	a := d.a
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interrupt()
	for now := a.now(); d.more && !d.next.due.After(now); d.advance() {
		a.unsent(d.next, causeInterrupt)
	}
}

func (a *Attacker) unsent(j job, cause string) {
	r := result{outcome: history.Unsent, cause: cause}
	a.record(a.number(j), history.Sample{}, r)
	j.tell(r)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
