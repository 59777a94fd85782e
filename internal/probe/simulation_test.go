package probe

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

const (
	ms        = time.Millisecond
	unlimited = math.MaxInt32
)

// model is a service, the network in front of it and the machine that probes it.
type model struct {
	workers, slots int
	service        time.Duration
	distribution   string // "", "exponential" or "lognormal"
	newestFirst    bool
	deadline       time.Duration // after which a waiting request is rejected
	shed           float64
	rate, burst    float64         // a token bucket in front of the workers
	window         time.Duration   // in place of the bucket: it counts every arrival in so long, rejected or not
	fixedWindow    time.Duration   // in place of the bucket: it admits so many in a window, which the first of them opens
	sampled        time.Duration   // it rejects what it takes up, for so long after it was busy for so long
	shutUntil      time.Duration   // it rejects everything at first
	paced          bool            // the bucket delays up to burst requests, and lets them through at its rate
	shedAs         history.Outcome // if not Rejected
	backlog        bool            // a full queue drops the attempt, and the caller repeats it each second
	resend         time.Duration   // a worker waits so long for the request of a repeated attempt
	full           history.Outcome // what a full queue answers, if not Rejected
	thrash         float64         // each waiting request makes work this much slower

	roundTrip, jitter time.Duration
	stallEvery, stall time.Duration // of the prober
	stallsEnd         time.Duration // if they do
	timeout           time.Duration
	maxInFlight       int
	fastest           float64 // requests per second that the prober can send
}

func (m model) String() string {
	text := fmt.Sprintf("W%d C%d %s %s", m.workers, m.slots, m.service, m.distribution)
	if m.deadline > 0 {
		text += " deadline " + m.deadline.String()
	}
	if m.newestFirst {
		text += " newest first"
	}
	return text
}

func (m model) capacity() float64 { return float64(m.workers) / m.service.Seconds() }

// simulation is a sender that runs a model in simulated time.
type simulation struct {
	model
	recorder *history.Recorder
	random   *rand.Rand
	epoch    time.Time
	clock    time.Duration
	events   events
	order    int

	running  int
	waiting  []*call
	tokens   float64
	arrivals []time.Duration
	filled   time.Duration
	worked   map[time.Duration]time.Duration // in each sample
	inFlight map[*call]bool
	lastSent time.Duration
	dues     []time.Duration
	stalls   int // recorded so far
	mostHeld int
}

type call struct {
	history.Sample
	sent     time.Duration
	accepted bool
	repeated bool
}

// simulate runs a probe of the model.
func simulate(ctx context.Context, m model, seed uint64, p *prober) (*history.Run, *simulation, error) {
	if m.timeout == 0 {
		m.timeout = 5 * time.Second
	}
	run := &history.Run{Timeout: m.timeout, Requests: []string{"get"}}
	s := newSimulation(m, seed, run)
	err := p.record(ctx, s, run, s.recorder)
	s.finish()
	return run, s, err
}

func newSimulation(m model, seed uint64, run *history.Run) *simulation {
	return &simulation{
		model: m, recorder: history.NewRecorder(run), random: rand.New(rand.NewPCG(seed, 1)),
		epoch: time.Unix(1e9, 0), tokens: m.burst, worked: map[time.Duration]time.Duration{}, inFlight: map[*call]bool{},
	}
}

func (s *simulation) finish() {
	for c := range s.inFlight {
		s.end(c, history.Unsent, causeInterrupt)
	}
	s.recorder.Finish(s.now())
}

func (s *simulation) now() time.Time { return s.epoch.Add(s.clock) }

func (s *simulation) send(ctx context.Context, phase int, start time.Time, n int, d time.Duration) error {
	from := start.Sub(s.epoch)
	for i := range n {
		due := from + d*time.Duration(i)/time.Duration(n)
		at := s.awake(max(due, s.lastSent+duration(ratio(1, s.fastest))))
		if d > 0 && at > due || s.lastSent > due {
			at = s.awake(max(at, s.lastSent+d/time.Duration(2*n))) // catching up is at twice the rate
		}
		s.advance(at)
		s.lastSent, s.dues = s.clock, append(s.dues, due)
		s.launch(&call{Sample: history.Sample{Phase: phase, Request: "get", Due: s.epoch.Add(due)}})
	}
	s.advance(s.awake(from + d))
	return ctx.Err()
}

func (s *simulation) drain(_ context.Context, deadline time.Time) {
	for len(s.inFlight) > 0 {
		if !deadline.IsZero() && s.events[0].at > deadline.Sub(s.epoch) {
			s.advance(deadline.Sub(s.epoch))
			return
		}
		s.advance(s.events[0].at)
	}
}

func (s *simulation) sleep(_ context.Context, until time.Time) {
	if until.After(s.now()) {
		s.advance(s.awake(until.Sub(s.epoch)))
	}
}

// awake is the first moment from then on at which the prober is not stalled.
func (s *simulation) awake(at time.Duration) time.Duration {
	if s.stall > 0 && at >= s.stallEvery && at == s.whileStalling(at) && at%s.stallEvery < s.stall {
		return at - at%s.stallEvery + s.stall
	}
	return at
}

// whileStalling is that moment, or the last before the stalls end.
func (s *simulation) whileStalling(at time.Duration) time.Duration {
	return min(at, cmp.Or(s.stallsEnd, math.MaxInt64)-1)
}

func (s *simulation) stalledBy(at time.Duration) time.Duration {
	at = s.whileStalling(at)
	if s.stall == 0 || at < s.stallEvery {
		return 0
	}
	return (at/s.stallEvery-1)*s.stall + min(at%s.stallEvery, s.stall)
}

func (s *simulation) advance(to time.Duration) {
	for len(s.events) > 0 && s.events[0].at <= to {
		e := heap.Pop(&s.events).(event)
		s.clock = max(s.clock, e.at)
		e.happen()
	}
	s.clock = max(s.clock, to)
	for ; s.stall > 0 && time.Duration(s.stalls+1)*s.stallEvery+s.stall <= s.whileStalling(s.clock); s.stalls++ {
		from := s.epoch.Add(time.Duration(s.stalls+1) * s.stallEvery)
		s.recorder.Stall(from, from.Add(s.stall))
	}
}

func (s *simulation) at(moment time.Duration, happen func()) {
	s.order++
	heap.Push(&s.events, event{moment, s.order, happen})
}

func (s *simulation) oneWay() time.Duration {
	return s.clock + s.roundTrip/2 + time.Duration(s.random.ExpFloat64()*float64(s.jitter)/2)
}

func (s *simulation) launch(c *call) {
	if s.maxInFlight > 0 && len(s.inFlight) >= s.maxInFlight {
		c.Outcome, c.Cause = history.Unsent, causeMaxInFlight
		s.recorder.Request(c.Sample)
		return
	}
	c.sent, c.Sent, c.Met = s.clock, s.now(), len(s.inFlight)
	s.inFlight[c] = true
	s.at(s.oneWay(), func() { s.arrive(c) })
	s.at(s.awake(s.clock+s.timeout), func() {
		s.end(c, history.Timeout, map[bool]string{true: "response", false: causeConnect}[c.accepted])
	})
}

func (s *simulation) end(c *call, outcome history.Outcome, cause string) {
	if s.inFlight[c] {
		delete(s.inFlight, c)
		c.Outcome, c.Cause, c.End, c.Stalled = outcome, cause, s.now(), s.stalledBy(s.clock)-s.stalledBy(c.sent)
		s.recorder.Request(c.Sample)
	}
}

func (s *simulation) reply(c *call, outcome history.Outcome) {
	status := map[history.Outcome]string{history.OK: "200", history.Rejected: "503", history.Failed: "500"}[outcome]
	s.at(s.awake(s.oneWay()), func() { s.end(c, outcome, status) })
}

func (s *simulation) arrive(c *call) {
	c.accepted = true
	switch {
	case s.random.Float64() < s.shed:
		s.reply(c, cmp.Or(s.shedAs, history.Rejected))
	case s.clock < s.shutUntil || !s.takeToken():
		s.reply(c, history.Rejected)
	case s.paced:
		s.at(s.clock+duration((s.burst-1-s.tokens)/s.rate), func() { s.running++; s.work(c) })
	case s.running < s.workers:
		s.running++
		s.work(c)
	case len(s.waiting) < s.slots:
		s.wait(c)
	case s.backlog:
		if c.accepted, c.repeated = false, true; s.inFlight[c] {
			s.at(s.clock+synRetry+time.Duration(s.random.Float64()*float64(30*ms)), func() { s.arrive(c) })
		}
	case s.full != "":
		s.reply(c, s.full)
	default:
		s.reply(c, history.Rejected)
	}
	s.mostHeld = max(s.mostHeld, s.running+len(s.waiting))
}

func (s *simulation) takeToken() bool {
	if s.rate == 0 {
		return true
	}
	if s.fixedWindow > 0 {
		if s.clock >= s.filled {
			s.tokens, s.filled = math.Round(s.rate*s.fixedWindow.Seconds()), s.clock+s.fixedWindow
		}
		s.tokens--
		return s.tokens >= 0
	}
	if s.window > 0 {
		s.arrivals = append(s.arrivals, s.clock)
		for s.arrivals[0] <= s.clock-s.window {
			s.arrivals = s.arrivals[1:]
		}
		return float64(len(s.arrivals)) <= s.rate*s.window.Seconds()
	}
	s.tokens, s.filled = min(s.tokens+s.rate*(s.clock-s.filled).Seconds(), s.burst), s.clock
	if s.tokens < 1-1e-9 {
		return false
	}
	s.tokens--
	return true
}

func (s *simulation) wait(c *call) {
	s.waiting = append(s.waiting, c)
	if s.deadline > 0 {
		s.at(s.clock+s.deadline, func() {
			if len(s.waiting) > 0 && s.waiting[0] == c {
				s.waiting = s.waiting[1:]
				s.reply(c, history.Rejected)
			}
		})
	}
}

func (s *simulation) work(c *call) {
	scale := 1 + s.thrash*float64(len(s.waiting))
	switch s.distribution {
	case "exponential":
		scale *= s.random.ExpFloat64()
	case "lognormal":
		scale *= math.Exp(0.8*s.random.NormFloat64() - 0.32)
	}
	if c.repeated {
		scale += float64(s.resend) / float64(s.service)
	}
	outcome := history.OK
	if s.sampled > 0 {
		if sample := s.clock / s.sampled; s.worked[sample-1] > s.sampled*9/10 {
			outcome, scale = history.Rejected, 0.01
		} else {
			s.worked[sample] += s.service
		}
	}
	s.at(s.clock+time.Duration(scale*float64(s.service)), func() {
		s.reply(c, outcome)
		if len(s.waiting) == 0 {
			s.running--
			return
		}
		i := 0
		if s.newestFirst {
			i = len(s.waiting) - 1
		}
		next := s.waiting[i]
		s.waiting = slices.Delete(s.waiting, i, i+1)
		s.work(next)
	})
}

type event struct {
	at     time.Duration
	order  int
	happen func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].order < e[j].order
}
func (e *events) Push(x any) { *e = append(*e, x.(event)) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
