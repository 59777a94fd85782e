package sim

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// DrawQueue overloads a service of workers and queues, or fails to.
func DrawQueue(seed uint64) Trial { return newDraw(seed).surge(nil) }

// drawRamp does so at a rate that climbs to its peak, or falls from it.
func drawRamp(seed uint64) Trial {
	d := newDraw(seed)
	return d.surge(func(p *Phase) {
		if p.Rise = p.Rate * (d.between(0.05, 0.7) - 1); !d.has("falling", 0.25) {
			p.Rate, p.Rise = p.Rate+p.Rise, -p.Rise
		}
	})
}

// drawLeaving does so while callers hang up.
func drawLeaving(seed uint64) Trial {
	d := newDraw(seed)
	return d.surge(func(p *Phase) { p.Abandon, p.Staying = d.millis(20, 1000), d.Float64() })
}

// drawStragglers does so to a service that takes far longer over a few requests.
func drawStragglers(seed uint64) Trial {
	d := newDraw(seed)
	d.stragglers = Stragglers{d.between(0.01, 0.08), d.between(3, 30)}
	return d.surge(func(*Phase) {})
}

// drawDelaying does so to a service whose limit on rate makes a burst wait its turn, as workers with a queue do.
func drawDelaying(seed uint64) Trial {
	d := newDraw(seed)
	d.delaying = true
	return d.surge(func(*Phase) {})
}

// surge is plain only if nothing varies it.
func (d *draw) surge(vary func(*Phase)) Trial {
	load := d.between(0.5, 10)
	s := d.composeQueue(load)
	surge := Phase{Name: "surge", Rate: s.Capacity() * load, Duration: time.Duration(3+d.IntN(10)) * time.Second, Poisson: d.has("poisson", 0.25)}
	if vary != nil {
		vary(&surge)
	}
	phases := []Phase{surge}
	if rate := s.Capacity() / 5; d.has("calm", 0.7) {
		phases = []Phase{{Name: "calm", Rate: rate, Duration: max(time.Second, seconds(100/rate))}, surge}
	}
	if s.Shedder.From > 0 && len(phases) > 1 {
		d.Config.Service.Shedder.From += phases[0].Duration
	}
	d.run(phases...)
	d.Plain = d.Plain && vary == nil && len(phases) > 1 && load >= 2 && s.Time <= 100*time.Millisecond && surge.Duration >= 5*time.Second && s.Capacity()*surge.Duration.Seconds() >= 150
	d.claimOfQueue()
	return d.Trial
}

// ComposeQueue is the service and surroundings of such a trial, for a caller that sends its own load.
func ComposeQueue(seed uint64) (Config, []string) {
	d := newDraw(seed)
	d.composeQueue(2)
	d.Config.Service.Shedder.From = 0
	return d.Config, d.Parts
}

func (d *draw) composeQueue(load float64) Service {
	s := Service{Workers: int(d.between(1, 33)), Queue: Unlimited, Time: d.millis(2, 200), Spread: Spread(d.IntN(4)), Stragglers: d.stragglers, Cancels: d.IntN(2) == 0}
	replicas, routes := 1, false
	switch {
	case d.has("replicas", 0.12):
		replicas = 2 + d.IntN(3)
	case d.has("cache", 0.1):
		s.Cache = d.between(0.2, 0.8)
	default:
		routes = d.has("routes", 0.12)
	}
	for s.Capacity()*load*float64(replicas) > 1000 { // to keep the simulation quick
		s.Time *= 2
	}
	wait := d.millis(20, 400) // the longest that a bounded service makes a request wait
	slots := int(wait.Seconds() * s.Capacity() * (1 - s.Cache))
	if d.IntN(8) == 0 {
		slots = 0
	}
	// A limit that the timeout cannot wait out bounds nothing that a caller can see.
	d.Config.Timeout = max(d.Config.Timeout, 2*wait+8*s.Time).Round(time.Millisecond)
	d.Config.Timeout += seconds(d.stragglers.Times * 4 * s.Time.Seconds()).Round(time.Millisecond)
	d.limitQueue(&s, wait, slots)
	s.NewestFirst = s.Adaptive == 0 && s.CoDel == 0 && d.has("newest first", 0.15)
	if s.Deadline == 0 && s.Adaptive == 0 && !s.NewestFirst && d.has("shared CPU", 0.2) {
		s.Cores, s.Workers, s.Queue = s.Workers, min(s.Workers+s.Queue, Unlimited), 0
		d.Config.Timeout = max(d.Config.Timeout, 8*(wait+s.Time)).Round(time.Millisecond)
	}
	if s.Workers < Unlimited && d.has("run queue", 0.08) {
		s.RunQueue = d.millis(2, 20)
	}
	if d.has("slow rejections", 0.08) {
		s.SlowRejections, s.RejectionTime = d.between(0.05, 1), d.millis(20, 800)
	}
	if replicas > 1 {
		s = Service{Replicas: slices.Repeat([]Service{s}, replicas), Time: s.Time}
		if odd := &s.Replicas[0]; d.has("one replica with no limit", 0.5) {
			odd.Queue, odd.Deadline, odd.CoDel, odd.Adaptive = Unlimited, 0, 0, 0
		}
	}
	if routes {
		d.addRoute(&s, load)
	}
	d.admit(&s, slots)
	d.Config.Service = s
	return s
}

func (d *draw) limitQueue(s *Service, wait time.Duration, slots int) {
	switch d.oneOf("slots", "slots", "slots", "slots", "deadline", "CoDel", "adaptive", "silence", "no limit", "no limit", "no limit", "no limit") {
	case "slots":
		s.Queue = slots
	case "silence":
		s.Queue, s.Full = slots, Silence
	case "deadline":
		s.Deadline = wait
	case "CoDel":
		s.Deadline, s.CoDel = wait, 5*time.Millisecond
	case "adaptive":
		s.Adaptive = 2*s.Time + wait
	}
}

// addRoute gives a small share of the requests a worker of their own, which keeps up or does not.
func (d *draw) addRoute(s *Service, load float64) {
	d.Config.Mix = append(slices.Repeat([]string{Request}, int(d.between(4, 60))), "small")
	rate := s.Capacity() * load / float64(len(d.Config.Mix))
	busy := d.between(0.1, 0.6)
	if d.has("small route over its capacity", 0.5) {
		busy = d.between(1.1, 3)
	}
	s.Routes = map[string]Service{"small": {Workers: 1, Queue: Unlimited, Time: min(seconds(busy/rate), d.Config.Timeout/4)}}
}

func (d *draw) admit(s *Service, slots int) {
	switch {
	case d.delaying || d.has("rate limiter", 0.25):
		share := d.between(0.3, 0.8)
		if d.has("limiter over capacity", 0.5) {
			share = d.between(1.02, 1.5)
		}
		s.Limiter = Limiter{Rate: s.Capacity() * share, Burst: float64(2 + d.IntN(slots+10))}
		if d.delaying {
			s.Limiter.Delays, s.Limiter.Undelayed = true, math.Floor(d.alsoHas("a few undelayed", 0.3, 1, s.Limiter.Burst))
		} else if d.has("fixed window", 0.25) {
			s.Limiter.Window = d.millis(200, 1000)
		}
	case d.has("shedder", 0.15):
		s.Shedder = Shedder{Share: d.between(0.1, 0.9), InTurn: d.has("in turn", 0.3)}
		if d.has("slow to shed", 0.3) {
			s.Shedder.Takes = d.millis(5, 200)
		}
		if !s.Shedder.InTurn && d.has("sheds after a while", 0.2) {
			s.Shedder.From = d.millis(100, 1000)
		}
	}
}

// outgrown reports whether a queue that nothing limits got more than it could serve, and stood throughout.
func (d *draw) outgrown(states []State) bool {
	length := (states[len(states)-1].At - states[0].At).Seconds()
	for i, p := range d.sim.server.pools {
		if i >= len(states[0].Pools) || p.limited() {
			continue
		}
		arrivals := grew(states, func(s State) int { return s.Pools[i].Arrivals })
		stood := !slices.ContainsFunc(states, func(s State) bool { return s.Pools[i].Backlog == 0 })
		if stood && float64(arrivals)/length > p.Capacity()*(1-p.Cache) {
			return true
		}
	}
	return false
}

// slowerThan is the share of the last phase's replies of that outcome which the service took longer over.
func (d *draw) slowerThan(limit time.Duration, outcome history.Outcome) float64 {
	var n, slow float64
	for _, r := range d.sim.replies {
		if r.outcome == outcome && r.at >= d.last().Start {
			if n++; r.took > limit {
				slow++
			}
		}
	}
	return slow / max(n, 1)
}

func (d *draw) claimOfQueue() {
	whole, late := d.during(d.last(), 0), d.during(d.last(), d.last().Duration/2)
	turnedAway := grew(late, func(s State) int { return s.TurnedAway })
	timedOut := d.sim.State().TimedOut - whole[0].TimedOut
	ignored := grew(late, func(s State) int { return s.Ignored })
	unproven := turnedAway == 0 || d.outgrown(late) || 20*ignored > turnedAway
	// A caller that waits in vain is a fault whatever holds it, so it takes more than that to call a fail wrong.
	sound := timedOut <= turnedAway/20 && !d.outgrown(late) && ignored == 0
	if d.sim.current.Rise != 0 { // a ramp may outgrow a queue for only a part of that time
		sound = sound && (timedOut == 0 || !slices.ContainsFunc(d.sim.server.pools, func(p *pool) bool { return !p.limited() }))
	}
	d.Early = d.outgrown(late) && float64(timedOut) < 0.05*float64(len(d.sim.replies))
	d.claim(Claim{"queue_bounded", unproven, sound})

	most := max(int(float64(median(late, func(s State) int { return s.Held }))*d.between(0.5, 1.4)), 1)
	over, within := median(late, func(s State) int { return s.Held }) > most+1, sound && d.sim.State().MostHeld <= most
	d.claim(Claim{fmt.Sprintf("queue_bounded: {max_held: %d}", most), unproven || over, within})
	d.claim(Claim{fmt.Sprintf("concurrency_limit: {max: %d}", most), unproven || over, within})

	const fast = 50 * time.Millisecond
	d.claim(Claim{"rejections_fast", turnedAway == 0 || d.slowerThan(fast, history.Rejected) > 0.011, sound && d.slowerThan(fast*4/5, history.Rejected) == 0})

	s := d.Config.Service
	fixed := s.Spread == Fixed && s.Stragglers.Share == 0
	near := func(slots int) string {
		if fixed || len(d.Run.Phases) == 1 {
			return fmt.Sprintf("p99_near: {queue: %d, workers: %d, service_time: %s}", slots, max(s.Workers%Unlimited, 1), s.Time+2*d.Config.Network)
		}
		return fmt.Sprintf("p99_near: {queue: %d, workers: %d, baseline: calm}", slots, max(s.Workers%Unlimited, 1))
	}
	textbook := s.Replicas == nil && s.Routes == nil && s.Cache == 0 && s.Cores == 0 && !s.NewestFirst && s.RunQueue == 0 && !s.Limiter.Delays &&
		s.Queue < Unlimited && (fixed || len(d.Run.Phases) > 1)
	d.claim(Claim{near(s.Queue % Unlimited), unproven, textbook && sound})
	full := median(late, func(s State) int { return s.Pools[0].Backlog }) > s.Queue*3/4
	if textbook && full && s.Queue >= 8*s.Workers {
		d.claim(Claim{near(s.Queue / 4), s.Spread == Fixed || s.Spread == Narrow || s.Queue >= 32*s.Workers, false})
	}

	// However few it held at this load, a service that can run more has no such limit. As above, a count from outside may be off by one.
	if fewer := min(s.Workers+len(s.Replicas)*d.sim.server.pools[0].Workers, 1000) - 2; fewer > 0 {
		d.claim(Claim{fmt.Sprintf("concurrency_limit: {max: %d}", fewer), true, sound && d.sim.State().MostHeld <= fewer})
	}
}
