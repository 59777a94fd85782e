// Package sim is a seeded discrete-event simulation of load on a service that is
// composed of parts. It writes a real history, for the real checks and the real
// probe, and knows from its own state what they must not say of it.
package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// Request is the name of the request that a simulation sends, beside one for each route.
const Request = "work"

// Config is the service and its surroundings.
type Config struct {
	Service  Service
	Priority Priority
	Shutdown Shutdown
	Mix      []string // the requests, sent in this order over and over; by default only Request
	Seed     uint64
	Timeout  time.Duration  // default 2s
	Network  time.Duration  // the least round trip; default 0.1ms
	Jitter   time.Duration  // the mean that is added to it; default 0.1ms
	Pauses   []history.Span // of the server; disjoint and in order
	Stalls   []history.Span // of our own process; likewise

	Correlate   bool    // requests carry an id
	MaxInFlight int     // if any
	Fastest     float64 // the most that we can send in a second, if there is a most
	Shards      int     // the load comes from this many recorders, merged at the end

	Run *history.Run // to fill in, if it is not a new one
}

// Phase is one stretch of load.
type Phase struct {
	Name       string
	Rate       float64
	Rise       float64 // is added to the rate, evenly through the phase; less than 0 is a fall
	Duration   time.Duration
	Poisson    bool
	Burst      int // in place of a rate
	Drain      bool
	Fault      string        // on the dependency: status, hang, hang: body or blackhole
	RetryAfter time.Duration // that status asks for
	Abandon    time.Duration // after which callers hang up
	Staying    float64       // the share of them who do not
	Signal     bool          // for the service to stop
	Checks     []string
}

// Sim is a simulation in progress.
type Sim struct {
	config  Config
	clock   clock
	random  *rand.Rand
	server  *server
	service part
	states  []State
	replies []reply
	current Phase
	stop    *stopping
	sender
}

// reply is what the service made of a request, in its own time.
type reply struct {
	outcome history.Outcome
	at      time.Duration // when the request arrived
	took    time.Duration
}

var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// Run simulates the phases, and drains the last.
func Run(config Config, phases ...Phase) *history.Run { return New(config).Run(phases...) }

// New starts a simulation, to which load is added a phase or a few requests at a time.
func New(config Config) *Sim {
	config.Timeout = cmp.Or(config.Timeout, 2*time.Second)
	config.Network, config.Jitter = cmp.Or(config.Network, 100*time.Microsecond), cmp.Or(config.Jitter, 100*time.Microsecond)
	if config.Mix == nil {
		config.Mix = []string{Request}
	}
	s := &Sim{config: config, random: rand.New(rand.NewPCG(config.Seed, 1))}
	s.startSender()
	s.server = &server{process: newProcess(&s.clock, config.Pauses), random: s.random, dependency: &dependency{clock: &s.clock, callers: map[string]*flight{}}}
	s.service = s.server.priority(config.Priority, s.server.compose(config.Service))
	if config.Service.Client != nil {
		proxy := history.Proxy{Name: Proxy, HTTP: true}
		if config.Correlate {
			proxy.Correlate = "X-Id"
		}
		s.shards[0].run.Proxies = []history.Proxy{proxy}
		s.server.dependency.recorder = s.Recorder().Proxy(Proxy)
	}
	s.look()
	return s
}

// Now is the simulated time.
func (s *Sim) Now() time.Time { return origin.Add(s.clock.now) }

// Run adds the phases, drains the last, and finishes.
func (s *Sim) Run(phases ...Phase) *history.Run {
	for i, p := range phases {
		p.Drain = p.Drain || i == len(phases)-1
		s.phase(p)
	}
	return s.Finish()
}

func (s *Sim) phase(p Phase) {
	load := fmt.Sprintf("%s for %s", units.Rate(p.Rate), units.Duration(p.Duration))
	if p.Burst > 0 {
		load = fmt.Sprintf("a burst of %d", p.Burst)
	}
	var faults []history.Fault
	s.current, s.server.dependency.retryAfter = p, p.RetryAfter
	if s.server.dependency.fault = p.Fault; p.Fault != "" {
		kind, _, _ := strings.Cut(p.Fault, ":")
		faults = []history.Fault{{Proxy: Proxy, Kind: kind, Text: p.Fault, Share: 1, Connect: p.Fault == "blackhole", RetryAfter: p.RetryAfter}}
	}
	var index int
	for _, sh := range s.shards {
		index = sh.recorder.Begin(s.Now(), &history.Phase{
			Name: p.Name, Load: load, Duration: p.Duration, Burst: p.Burst > 0, Drain: p.Drain, Abandons: p.Abandon > 0, Faults: faults, Checks: p.Checks,
		})
	}
	start := s.clock.now
	if p.Signal {
		s.signal(index)
	}
	for range p.Burst {
		s.dispatch(index, start, 0)
	}
	for n, offset := 0, time.Duration(0); p.Rate > 0 && offset < p.Duration; {
		rate := p.Rate + p.Rise*offset.Seconds()/p.Duration.Seconds()
		s.dispatch(index, start+offset, seconds(1/rate))
		switch n++; {
		case p.Poisson:
			offset += seconds(s.random.ExpFloat64() / rate)
		case p.Rise != 0:
			offset += seconds(1 / rate)
		default:
			offset = time.Duration(math.Ceil(float64(n) / p.Rate * float64(time.Second)))
		}
	}
	s.clock.runUntil(start + p.Duration)
	if p.Drain {
		s.Drain(time.Time{})
	}
}

// Finish leaves behind what is in flight, and returns the run.
func (s *Sim) Finish() *history.Run {
	for f := range s.flights {
		s.end(f, history.Unsent, "interrupt")
	}
	var runs []*history.Run
	for _, sh := range s.shards {
		runs = append(runs, sh.recorder.Finish(s.Now()))
	}
	merged, err := history.Merge(runs)
	if err != nil {
		panic(err) // the shards are ours, and alike
	}
	return merged[0]
}

// arrive hands a request to the service.
func (s *Sim) arrive(f *flight) {
	state, at, began := &s.server.state, s.clock.now, s.server.now()
	if s.closed(f) {
		return
	}
	state.Held++
	if f.held = true; f.id != "" {
		s.server.dependency.callers[f.id] = f
	}
	f.reply = func(outcome history.Outcome) {
		if !f.held && s.stop != nil {
			return // it has exited
		}
		state.Held--
		f.held = false
		s.exitIfDrained()
		s.replies = append(s.replies, reply{outcome, at, s.server.now() - began})
		s.clock.at(s.ours.later(s.clock.now+s.hop(), 0), func() { s.end(f, outcome, causes[outcome]) })
	}
	s.service(&f.job)
	state.MostHeld = max(state.MostHeld, state.Held)
}

var causes = map[history.Outcome]string{history.OK: "200", history.Degraded: "200", history.Rejected: "503", history.Failed: "500"}

// hop is the time that a message takes one way.
func (s *Sim) hop() time.Duration {
	return (s.config.Network + seconds(s.config.Jitter.Seconds()*s.random.ExpFloat64())) / 2
}
