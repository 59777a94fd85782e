package queueing

import (
	"math"
	"time"
)

// Shape is the workers and the slots behind a reading.
type Shape struct {
	Service    ServiceTime
	Work       time.Duration // for which a request keeps a worker
	Capacity   Interval
	Workers    Interval
	Held       float64 // running plus waiting, when it is full
	Queued     bool    // some of those were waiting
	Idle       bool    // it shed with room to spare, as no limit on slots does
	Quick      float64 // the share that needs no worker, as hits in a cache do; the other figures are the rest's
	Crowded    bool    // requests wait before the limiter, as they do for a processor
	Stragglers Stragglers
	Unqueued   float64 // answers that did not wait
}

// Crowded reports that rejections are late, each by a different time, and not for having waited in the queue.
func (r Reading) Crowded() bool {
	return r.LateRejections && r.PushBack != Deadline && !r.onATimer(r.Shed.Net)
}

// QueuedInFront reports a backlog before the limiter: rejections have most of the wait of an answer, and are more than pauses explain.
func (r Reading) QueuedInFront() bool {
	return (r.Queued || r.Overrun) && r.ShedShare() > OverloadShare && r.Crowded() && 2*r.Shed.Net.Percentile(50) > r.Served.Net.Percentile(50)
}

// Shape reads an overload of a service whose unloaded time is that of the light stretches.
func (r Reading) Shape(light ...Stretch) Shape {
	s := Shape{Service: ServiceTimeOf(light...), Capacity: r.Goodput, Crowded: r.Crowded()}
	goodput := r.Goodput.Value
	if r.Overflowed() {
		goodput = max(goodput, r.goodputBeforeRetries())
	}
	if misses, quick := r.missesAtWork(light[0]); quick > 0 {
		s.Service, s.Quick = misses, quick
		answers, _ := r.Steady.Latency(r.Served)
		// Our own lateness makes a hit look slow, and only the whole phase has times without it.
		goodput = min(float64(answers.Over(misses.Least))/r.Length(r.Steady).Seconds(), float64(r.Served.Net.Over(misses.Least))/r.Duration.Seconds())
	}
	// A rejection takes no work, so the quickest show how much of an answer is the way there and back.
	var network time.Duration
	counts := (r.PushBack.DependsOnLoad() || r.OneInOneOut()) && r.PushBack != Deadline
	if counts {
		network = min(r.Shed.Latency.Percentile(100*SustainedShare), s.Service.Mean, r.slowTrip())
	}
	s.Work = s.Service.Mean - network
	busy := goodput * s.Work.Seconds()
	if counts {
		s.Held = r.heldWhenFull(goodput, network, s.Crowded)
		s.Idle = r.Cycles.HadRoom || max(busy, r.InFlight(r.Admitted).In(r.Steady).Mean()-goodput*network.Seconds()) < leastBusy || s.Held < busy/2
		// With no queue, a worker is free until the next request comes, so fewer are busy than held.
		spare := s.Held - busy
		s.Queued = spare > min(Ratio(goodput, r.Offered())+leastBusy, 1-Outliers)+busy*s.Service.Doubt(s.Service.Samples)/2 && r.waiting(s, goodput) > leastBusy*spare
		if !s.Queued && !s.Idle {
			if loaded := ServiceTimeOf(r.Stretch); s.Quick == 0 && (!s.Service.Fixed() || loaded.Mean < s.Service.Mean) {
				s.Service, s.Work = loaded, loaded.Mean-network // many more samples, and none of them waited
			}
			busy = math.Round(s.Held)
			goodput = max(goodput, Ratio(busy, s.Work.Seconds()))
		}
	}
	doubt := s.Service.Doubt(r.busy().Done(r.Served))
	s.Workers = around(busy, math.Hypot(doubt, s.Service.Doubt(s.Service.Samples)))
	if s.Quick > 0 {
		doubt = Likely / math.Sqrt(s.Service.Samples)
	}
	if r.Order(s) != NewestFirst { // which overtakes its oldest too
		doubt = max(doubt, r.stragglersDoubt())
	}
	s.Capacity = around(goodput/(1-s.Quick), doubt)
	if after := s.Service.Mean - r.Shed.Net.Percentile(50); r.LateRejections && counts && !s.Crowded && after > 0 {
		s.Workers.Low = min(s.Workers.Low, goodput*after.Seconds()) // a rejection's time may be work before the limiter
	}
	s.Unqueued = s.unqueued(r.Stretch)
	return r.withStragglers(r.withUnqueued(s))
}

func (s Shape) unqueued(in Stretch) float64 {
	return float64(in.Served.Count - in.Served.Latency.Over(s.Service.Mean+s.Work/4))
}

// withStragglers allows for stragglers that the light load was too short to show. They may keep a worker meanwhile, or not.
func (r Reading) withStragglers(s Shape) Shape {
	order := r.Order(s)
	if s.Quick > 0 || s.Crowded || r.PushBack == Deadline || order != FirstIn && (order != UnknownOrder || s.Held == 0 || !s.Shallow()) {
		return s
	}
	// Where a queue stands, one that a pause of its thread or replica held up is overtaken too, but not by a whole turn.
	usual := s.Service
	usual.Slow = max(usual.Slow, r.Served.Net.Percentile(50)/2)
	if s.Stragglers = r.Stragglers(usual); s.Stragglers.Share == 0 {
		return s
	}
	work := (s.Work + s.Stragglers.Mean()).Seconds()
	s.Workers.High = max(s.Workers.High, s.Workers.Value*work/s.Work.Seconds())
	if s.Service.Fixed() && order == FirstIn {
		s.Workers.Value, s.Workers.High = max(s.Workers.Value, s.Unqueued), max(s.Workers.High, s.Unqueued)
	}
	s.Capacity.Low, s.Capacity.High = min(s.Capacity.Low, s.Workers.Value/work), max(s.Capacity.High, s.Workers.Value/s.Work.Seconds())
	return s
}

// withUnqueued counts the answers that did not wait. Where service times are fixed and the first in is
// served first, that is one for each worker. Fewer than goodput implies means that the network passed
// for work; more, that work slowed down.
func (r Reading) withUnqueued(s Shape) Shape {
	seen, busy := s.Unqueued, s.Workers.Value
	switch {
	case !s.Service.Fixed() || s.Quick > 0 || r.Order(s) != FirstIn || r.Offered() < 2*s.Capacity.Value:
	case s.Held == 0 && seen >= 1 && seen < (1-Outliers)*busy-1:
		s.Workers.Low = seen
	case seen > (1+Outliers)*math.Round(busy) && seen <= lumpFactor*busy+1:
		s.Workers.High, s.Capacity.High = seen, Ratio(seen, s.Work.Seconds())
	}
	return s
}

// heldWhenFull is what shed requests found in flight, less those that were only on their way.
func (r Reading) heldWhenFull(goodput float64, network time.Duration, crowded bool) float64 {
	w, shed := r.Steady, r.shedInFlight()
	if r.busy().To < w.To {
		w = r.firstShedding()
	}
	if crowded {
		network = r.Shed.Net.Mean()
	}
	// Pauses on either side only ever add to what is in flight.
	return r.whenShed(w, func(i int) float64 { return shed(i) + goodput*network.Seconds() }).Quantile(0.25)
}

// waiting is how many waited on average. The slowest few are left out, or one pause would pass for a short queue.
func (r Reading) waiting(s Shape, goodput float64) float64 {
	if busy := goodput * s.Service.Mean.Seconds(); s.Held-busy >= firstFew {
		return r.admittedHeld().In(r.Steady).Mean() - busy
	}
	var times Series
	for p := 1.0; p < 100-100*SustainedShare; p += 2 {
		times = append(times, r.Served.Latency.Percentile(p).Seconds())
	}
	return goodput * (times.Mean() - s.Service.Mean.Seconds())
}

// Shallow reports whether its queue, if any, is so short that pauses could have made it up.
func (s Shape) Shallow() bool {
	return !s.Queued || s.Held-s.Workers.Value < max(firstFew, s.Capacity.Value*OwnLag.Seconds())
}

// Room is the most that slots would let in at once, with our doubt.
func (s Shape) Room() float64 {
	if s.Service.Fixed() {
		return (1+Alike)*s.Held + 1
	}
	return 2*s.Held + firstFew*math.Sqrt(s.Held)
}

// Overfills reports that more of a spike got in than there is room for, as a limit on rate lets a burst in.
func (s Shape) Overfills(spike Stretch) bool { return float64(spike.Served.Count) > s.Room() }

// Outruns reports that more of a spike began at once than it has workers, as the burst of a limit on rate lets them.
func (s Shape) Outruns(spike Stretch) bool { return s.Queued && s.unqueued(spike) > s.Together() }

// Together is the most that its workers would begin at once, with our doubt.
func (s Shape) Together() float64 { return math.Ceil(lumpFactor*max(s.Workers.High, s.Unqueued)) + 1 }

// Paces reports that a spike's requests, which had a worker each, were yet answered
// one after another, about as far apart as in overload. A pause of the service would hold up the first as well.
func (s Shape) Paces(spike Stretch) bool {
	gap := Ratio(1, s.Capacity.Value) - Ratio(1, spike.Offered())
	wait, first := spike.Served.Net.Mean()-s.Service.Mean, spike.Served.Net.Percentile(0)-s.Service.Mean
	return s.Queued && s.Service.Fixed() && first < wait/2 && wait > max(Seconds(gap*float64(spike.Sent.Count-1)/4), Hiccup/2)
}
