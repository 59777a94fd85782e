package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// Usual is how a service uses a dependency when all is well.
type Usual struct {
	Calls     float64       // for each request
	ForOne    float64       // that makes any, as far as ids show
	Repeats   bool          // it makes several to one path
	Together  bool          // and those at once
	PerSecond float64       // 0 if no earlier phase showed it, and the rest is assumed
	Own       float64       // calls in a second that carried no id, as health checks do not
	Falling   bool          // its calls were still getting fewer, as they do while a cache fills
	Lull      time.Duration // the longest with no call, as where a cache or a batch makes them come in clumps
	OK        float64
	Times     history.Histogram // of its ok answers
	Mix       Series            // how that of this stretch differs from the one that showed it
}

// UsualAt takes it from the first phase in which an http proxy had calls and no fault.
func (s Stretch) UsualAt(proxy string) Usual {
	for i, p := range s.Run.Phases[:s.Index] {
		if !s.countsCalls(proxy) || !p.Began() || len(FaultsOn(p, proxy)) > 0 {
			continue
		}
		calm, ok := s.at(i), p.Tally(s.Request, history.OK)
		calls := calm.CallsTo(proxy)
		w := Window{calls.lead(), calm.Load().To}
		if perRequest := calls.PerRequest(w); perRequest > 0 {
			each, repeats, together := calls.callsForOne()
			return Usual{
				Calls: perRequest, ForOne: max(each, perRequest), Repeats: repeats, Together: together,
				PerSecond: calls.Begun(w).Mean() / p.Width.Seconds(), Own: Ratio(calls.Untraced(), (p.End - p.Start).Seconds()),
				Falling: calls.falling(w), Lull: calls.lull(w), OK: Ratio(ok.Count, p.Count(s.Request)), Times: ok.Net, Mix: s.MixAgainst(calm.Phase),
			}
		}
	}
	if s.Request == "" {
		return Usual{Calls: 1 / float64(max(len(s.Run.Requests), 1)), OK: 1, Mix: Series{1}}
	}
	return Usual{Calls: 1, OK: 1, Mix: Series{1}}
}

func (s Stretch) countsCalls(proxy string) bool {
	return slices.ContainsFunc(s.Run.Proxies, func(p history.Proxy) bool { return p.Name == proxy && p.HTTP })
}

// lead is the buckets before its first call: where a request works before it calls, a first phase has none for that long.
func (c Calls) lead() int {
	s := c.Stretch
	return min(max(slices.IndexFunc(c.Begun(s.Load()), func(n float64) bool { return n > 0 }), 0), int(s.Of(history.OK).Net.Percentile(50)/s.Width))
}

// OfItsOwn is how many calls the phase's own requests made, less those that the last phase's made in it, and with those that its own made in the next.
func (c Calls) OfItsOwn() float64 {
	s, first := c.Stretch, c.Stretch.at(0).CallsTo(c.proxy)
	lead := first.Stretch.Length(Window{To: first.lead()})
	yetToCall := func(in Stretch) float64 {
		if in.Drain {
			return 0
		}
		return in.Offered() * min(lead, in.Duration).Seconds()
	}
	callers := float64(s.Sent.Count) - yetToCall(s)
	if s.Index > 0 {
		callers += yetToCall(s.at(s.Index - 1))
	}
	return float64(c.Calls) * Ratio(float64(s.Sent.Count), callers)
}

func (c Calls) falling(w Window) bool {
	expected, made := c.PerRequest(w.Part(0, 3))*w.Part(2, 3).Due(c.Stretch.Sent), c.Begun(w.Part(2, 3)).Sum()
	return expected > (1+Unlike)*made && expected-made > TailDeviations*math.Sqrt(expected+made)
}

func (c Calls) lull(w Window) time.Duration {
	var quiet, longest int
	for _, n := range c.Begun(w) {
		if quiet++; n > 0 {
			quiet = 0
		}
		longest = max(longest, quiet)
	}
	return c.Stretch.Length(Window{To: longest})
}

// MixAgainst has, for each request that another phase sent, how many times as large a share of this stretch it is.
// Where chance explains every difference, it is a single 1.
func (s Stretch) MixAgainst(other *history.Phase) Series {
	var times Series
	var differs bool
	for _, name := range s.Run.Requests {
		if was := Ratio(other.Count(name), other.Scheduled()); was > 0 && s.Request == "" {
			now, both := Ratio(s.Count(name), s.Scheduled()), Ratio(other.Count(name)+s.Count(name), other.Scheduled()+s.Scheduled())
			chance := math.Sqrt(both * (1 - both) * (Ratio(1, other.Scheduled()) + Ratio(1, s.Scheduled())))
			times, differs = append(times, now/was), differs || math.Abs(now-was) > Sure*chance
		}
	}
	if !differs {
		return Series{1}
	}
	return times
}

// LuckAgainst is how many times the other's load this stretch was sent, if arrivals at random explain that. Otherwise it is 1.
func (s Stretch) LuckAgainst(other Stretch) float64 {
	times, chance := Ratio(s.Offered(), other.Offered()), math.Sqrt(Ratio(1, s.Sent.Count)+Ratio(1, other.Sent.Count))
	if due := s.Load().DueEach(s.Only("").Sent); due.Quantile(1-Stray)-due.Quantile(Stray) <= 1 || math.Abs(math.Log(times)) > Sure*chance {
		return 1
	}
	return times
}
