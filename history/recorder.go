package history

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const (
	maxStalls = 1000

	// Lag past this bunches requests enough to change how a service answers them.
	disturbingLag = 5 * time.Millisecond
	// WakeFactor is how many times the length of a stall it takes us, and then the service, to catch up.
	WakeFactor = 4
)

// Recorder writes a [Run]. It reads no clock: every method is told the time. It
// is safe for concurrent use, and the run must not be read until Finish.
type Recorder struct {
	mu       sync.Mutex
	run      *Run
	current  int // the phase in progress, or -1 before the first
	finished bool
	tallies  map[tallyKey]*Tally
	lastKey  tallyKey
	last     *Tally // most samples go where the one before did
	wakes    []Span // disjoint and in order
	proxies  []*ProxyRecorder
	latest   map[seriesKey]*float64
	expanded expanded
	shelf    shelf
	heard    time.Duration // when the latest reply came

	recent, older map[string]answer // by correlation id
}

type tallyKey struct {
	phase   int
	request string
	outcome Outcome
	retry   bool

	ownDeadline bool
}

// Sample is one finished attempt.
type Sample struct {
	Phase   int // the index of the phase in which its request was due
	Request string
	Outcome Outcome
	Cause   string // a few words from a small set: no addresses, and nothing that the service wrote
	Retry   bool
	ID      string // its correlation id, if it had one; the run does not keep it

	Due, Sent, End time.Time     // Sent is before any connect; it is zero if the attempt never began
	Stalled        time.Duration // how long our process stood still between Sent and End
	Connect        time.Duration // how long it took to connect, if it did
	Met            int           // attempts already in flight at Sent

	Resent int     // how often it went out again, because a GOAWAY said that it had not been processed
	Events *Events // nil unless the reply was read as a stream

	OwnDeadline bool // as in [Tally]
}

// NewRecorder returns a recorder that fills in run.
func NewRecorder(run *Run) *Recorder {
	return &Recorder{run: run, current: -1, tallies: map[tallyKey]*Tally{}, latest: map[seriesKey]*float64{}}
}

// Begin ends the phase in progress, starts the next of the run's phases and
// returns its index. The first call starts the run's clock. A phase that is not
// known in advance, such as the next step of a probe, is given as extra.
func (r *Recorder) Begin(at time.Time, extra ...*Phase) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Phases = append(r.run.Phases, extra...)
	if r.current < 0 {
		r.run.Start = at
	}
	r.endPhase(at)
	r.current++
	p := r.run.Phases[r.current]
	p.Start, p.Width = r.since(at), firstWidth
	r.beginSeries(p)
	return r.current
}

// Finish ends the run. Whatever is recorded afterwards is dropped, so call it
// before stopping services: the calls that they close on the way out are no evidence.
func (r *Recorder) Finish(at time.Time) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording() {
		r.endPhase(at)
		for _, proxy := range r.proxies {
			proxy.finish(r.since(at))
		}
	}
	for p := range r.shelf.packed {
		r.restore(p)
	}
	r.shelf.spill.close()
	r.finished = true
	return r.run
}

// Peek calls read with the run as it stands at that moment. Recording waits
// meanwhile, so read must be quick and keep no reference.
func (r *Recorder) Peek(at time.Time, read func(*Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording() {
		r.endPhase(at)
	}
	read(r.run)
}

// endPhase moves the end of the phase in progress to at.
func (r *Recorder) endPhase(at time.Time) {
	if r.current < 0 {
		return
	}
	p := r.run.Phases[r.current]
	p.End = max(r.since(at), p.Start)
	p.index(p.End)
	for _, proxy := range r.proxies {
		proxy.advance(p.End)
	}
}

func (r *Recorder) recording() bool { return r.current >= 0 && !r.finished }

func (r *Recorder) since(at time.Time) time.Duration { return at.Sub(r.run.Start) }

// Request records a finished attempt.
func (r *Recorder) Request(s Sample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.recording() {
		return
	}
	key := tallyKey{s.Phase, s.Request, s.Outcome, s.Retry, s.OwnDeadline}
	p, t := r.phase(s.Phase), r.tally(key)
	due := r.since(s.Due)
	i := p.index(due)
	b := reach(&t.Buckets, i)
	t.Count++
	b.Count++
	if s.Cause != "" {
		if len(t.Causes) >= maxCauses && t.Causes[s.Cause] == 0 {
			s.Cause = otherCauses
		}
		t.addCause(s.Cause, 1)
	}
	if s.Sent.IsZero() {
		return
	}
	sent, end := r.since(s.Sent), r.since(s.End)
	s.Outcome = t.effect()
	if s.ID != "" {
		r.answered(s.ID, answer{s.Request, sent, end, s.Outcome == Abandoned || s.Outcome == Timeout})
	}
	r.catch(s, sent, end)
	p.Lag.Record(sent - due)
	p.connected(s.Connect)
	t.Resent += int64(s.Resent)
	t.addEvents(s.Events)
	if sent-due > disturbingLag || r.inWake(sent) {
		t.Disturbed++
		b.Disturbed++
	}
	if s.Outcome != Unsent {
		net := max(end-sent-s.Stalled, 0)
		t.Latency.Record(end - due)
		t.Net.Record(net)
		t.addEarly(Early{due, net, s.Met})
		r.addLatest(t, Span{sent, end})
		if b.Latency.hdr == nil {
			r.expanded.add(t, i)
		}
		b.Latency.record(end-due, coarseDigits)
		b.Late += end - due - net
		b.Met += int64(s.Met)
		b.MetSquares += float64(s.Met) * float64(s.Met)
	}
	r.inFlight(key, t, sent, end)
}

// inFlight adds an attempt to the timeline of every phase that it lived through.
func (r *Recorder) inFlight(key tallyKey, t *Tally, sent, end time.Duration) {
	for {
		p := r.phase(key.phase)
		last := key.phase == r.current || end <= p.End
		until := p.End
		if last {
			until = end
		}
		p.spread(sent, until, func(i int, overlap time.Duration) { reach(&t.Buckets, i).InFlight += overlap })
		if last {
			i := p.index(end - 1)
			reach(&t.Buckets, i).Done++
			return
		}
		key.phase++
		t = r.tally(key)
	}
}

func (r *Recorder) tally(key tallyKey) *Tally {
	if r.last != nil && key == r.lastKey {
		return r.last
	}
	t := r.tallies[key]
	if t == nil {
		t = &Tally{Request: key.request, Outcome: key.outcome, Retry: key.retry, OwnDeadline: key.ownDeadline}
		r.tallies[key] = t
		p := r.run.Phases[key.phase]
		p.Tallies = append(p.Tallies, t)
	}
	r.lastKey, r.last = key, t
	return t
}

// Stall records that our own process stood still. Stalls come in order, and
// before the samples that were sent after them.
func (r *Recorder) Stall(from, to time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.recording() {
		return
	}
	stall := Span{r.since(from), r.since(to)}
	length := stall.To - stall.From
	r.run.Stalled += length
	r.run.addStall(stall)
	if length <= disturbingLag {
		return
	}
	wake := Span{stall.From, stall.To + WakeFactor*length}
	if n := len(r.wakes); n > 0 && wake.From <= r.wakes[n-1].To {
		r.wakes[n-1].To = max(r.wakes[n-1].To, wake.To)
		return
	}
	r.wakes = append(r.wakes[max(len(r.wakes)+1-maxStalls, 0):], wake)
}

func (r *Recorder) inWake(at time.Duration) bool {
	for i := len(r.wakes) - 1; i >= 0 && at <= r.wakes[i].To; i-- {
		if at >= r.wakes[i].From {
			return true
		}
	}
	return false
}

func (r *Run) addStall(stall Span) {
	r.Stalls = append(r.Stalls, stall)
	if len(r.Stalls) > maxStalls {
		shortest := slices.MinFunc(r.Stalls, func(a, b Span) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
		at := slices.Index(r.Stalls, shortest)
		r.Stalls = slices.Delete(r.Stalls, at, at+1)
	}
}

// Exit records that a started service ended by itself.
func (r *Recorder) Exit(service string, at time.Time, status string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording() {
		r.run.Exits = append(r.run.Exits, Exit{service, r.since(at), status})
	}
}
