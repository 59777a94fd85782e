package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

func drawProtection(seed uint64) Trial {
	const health = "health"
	d := newDraw(seed)
	s := Service{Workers: int(d.between(1, 17)), Queue: Unlimited, Spread: Spread(d.IntN(4)), Cancels: d.IntN(2) == 0}
	s.Time = seconds(float64(s.Workers) / d.between(60, 200))
	wait, load := d.millis(20, 400), d.between(0.5, 4)
	d.limitQueue(&s, wait, int(wait.Seconds()*s.Capacity()))
	s.NewestFirst = s.Adaptive == 0 && s.CoDel == 0 && d.has("newest first", 0.15)
	d.admit(&s, 10)
	rate, shared := s.Capacity()*load, false
	// The attacker deals requests like a shuffled deck.
	for deck := int(rate/d.between(5, 25)) + 2; len(d.Config.Mix) < 5000; {
		d.Config.Mix = append(d.Config.Mix, slices.Insert(slices.Repeat([]string{Request}, deck), d.IntN(deck+1), health)...)
	}
	switch d.oneOf("shared", "shared", "route of its own", "priority") {
	case "shared":
		shared = true
	case "priority":
		d.Config.Priority = Priority{health, d.has("served first", 0.5)}
	default:
		s.Routes = map[string]Service{health: {Workers: 100, Queue: Unlimited, Time: d.millis(0.1, 50)}}
	}
	d.Config.Service = s
	phases := []Phase{{Name: "surge", Rate: rate, Duration: time.Duration(3+d.IntN(6)) * time.Second, Poisson: d.has("poisson", 0.25)}}
	if d.has("calm", 0.7) {
		phases = slices.Insert(phases, 0, Phase{Name: "calm", Rate: s.Capacity() / 5, Duration: 2 * time.Second})
	}
	d.run(phases...)
	states := d.during(d.last(), 0)
	pressed := grew(states, func(s State) int { return s.TurnedAway + s.Ignored }) > 0 || median(states, func(s State) int { return s.Pools[0].Backlog }) > 0
	lost := 1 - float64(d.last().Tally(health, history.OK).Count)/float64(d.last().Tally(health).Count)
	d.Plain = d.Plain && load >= 2 && s.Shedder.Share == 0
	d.claim(Claim{"protects: {request: health}", shared || !pressed || lost > 0.0101, !pressed && s.Shedder.Share == 0 || !shared && lost <= 0.01})
	return d.Trial
}

func drawShutdown(seed uint64) Trial {
	d := newDraw(seed)
	s, within := Service{Workers: 1000, Queue: Unlimited, Time: d.millis(5, 600), Spread: Spread(d.IntN(4))}, d.millis(800, 2500).Round(time.Millisecond)
	d.Config.Service, d.Config.Timeout = s, 20*time.Second
	shutdown := &d.Config.Shutdown
	switch d.oneOf("exits at once", "sleeps", "drains", "drains", "drains for a while") {
	case "sleeps":
		shutdown.Grace, shutdown.Listens = d.millis(10, 2000), d.has("listens", 0.7)
	case "drains":
		shutdown.Waits = true
	case "drains for a while":
		shutdown.Waits, shutdown.Grace = true, d.millis(10, 2000)
	}
	if shutdown.Then = d.millis(0.1, 20); d.has("slow to exit", 0.25) {
		shutdown.Then = d.millis(200, 10000)
	}
	rate, poisson := d.between(10, 200), d.has("poisson", 0.25)
	d.run(Phase{Name: "calm", Rate: rate, Duration: 2 * time.Second, Poisson: poisson}, Phase{Name: "deploy", Rate: rate, Duration: 3 * time.Second, Poisson: poisson, Signal: true})
	stop := d.sim.stop
	late := stop.exited == 0 || stop.exited-stop.at > within
	d.Plain = d.Plain && rate*s.Time.Seconds() >= 8 && s.Time >= 100*time.Millisecond
	d.claim(Claim{fmt.Sprintf("drains: {service: api, within: %s}", within), stop.cut > 0 || late || *shutdown == Shutdown{Then: shutdown.Then}, stop.cut == 0 && !late})
	return d.Trial
}

// drawWindow has a service that is down for a moment, or is not.
func drawWindow(seed uint64) Trial {
	d := newDraw(seed)
	s := Service{Workers: 1000, Queue: Unlimited, Time: d.millis(1, 50), Spread: Spread(d.IntN(4))}
	length := time.Duration(3+d.IntN(8)) * time.Second
	if d.has("outage", 0.7) {
		from := seconds(d.Float64() * length.Seconds())
		s.Shedder = Shedder{Share: min(d.between(0.1, 3), 1), From: from, Until: from + d.millis(20, 1500)}
	}
	d.Config.Service = s
	d.run(Phase{Name: "steady", Rate: d.between(25, 200), Duration: length, Poisson: d.has("poisson", 0.25)})
	// The least share of ok among the requests that reached it in any stretch of that length, were it a second long.
	least := func(length time.Duration) float64 {
		replies, least := slices.SortedFunc(slices.Values(d.sim.replies), func(a, b reply) int { return int(a.at - b.at) }), 1.0
		for i, first := range replies {
			var n, lost float64
			for _, r := range replies[i:] {
				if r.at >= first.at+time.Second {
					break
				}
				if n++; r.outcome != history.OK && r.at < first.at+length {
					lost++
				}
			}
			if first.at+time.Second < d.last().Duration || length >= time.Second {
				least = min(least, 1-lost/n)
			}
		}
		return least
	}
	// A pause bunches arrivals, so then only a service that lost nothing is sure to hold.
	worst := least(800 * time.Millisecond)
	d.claim(Claim{"ok.share >= 90% per 1s", worst < 0.87 && d.Plain || worst < 0.4, least(time.Second) >= 0.93 && d.Plain || least(time.Second) == 1})
	return d.Trial
}

// drawCapacity has a service that may keep a permit when its caller hangs up.
func drawCapacity(seed uint64) Trial {
	d := newDraw(seed)
	c := &Client{Takes: d.millis(100, 300), Bulkhead: 10 + d.IntN(20), Cancels: true}
	if d.has("keeps permits", 0.6) {
		c.KeepsPermits = 1 + d.IntN(c.Bulkhead)
	}
	d.Config.Service, d.Config.Correlate = Service{Workers: 1000, Queue: Unlimited, Time: time.Microsecond, Client: c}, true
	capacity := float64(c.Bulkhead) / c.Takes.Seconds()
	d.run(Phase{Name: "leaving", Rate: capacity / 2, Duration: 2 * time.Second, Abandon: c.Takes / 2},
		Phase{Name: "filling", Rate: 3 * capacity, Duration: time.Second}, Phase{Name: "surge", Rate: 3 * capacity, Duration: 4 * time.Second})
	d.Run.Capacity = capacity
	kept := d.sim.State().PermitsKept
	d.claim(Claim{"ok.rate >= 0.8x capacity", 4*kept > c.Bulkhead, kept == 0 && len(d.Config.Pauses) == 0})
	return d.Trial
}
