package queueing

import (
	"slices"

	"github.com/overload/overload/history"
)

// An earlier phase can leave a breaker open, a budget spent or a cache warm, and each then passes for a defence.

// IncidentSince reports a fault or a signal in any phase from that one to this.
func (s Stretch) IncidentSince(index int) bool {
	return slices.ContainsFunc(s.Run.Phases[index:s.Index+1], func(p *history.Phase) bool { return len(p.Faults) > 0 }) ||
		slices.ContainsFunc(s.Run.Signals, func(signal history.Signal) bool { return signal.Phase >= index && signal.Phase <= s.Index })
}

func (s Stretch) faultedBefore(proxy string) bool {
	return slices.ContainsFunc(s.Run.Phases[:s.Index], func(p *history.Phase) bool { return len(FaultsOn(p, proxy)) > 0 })
}

// downSinceIncident reports that nothing has been served from the end of a phase with a fault or a signal to the end of this one.
func (s Stretch) downSinceIncident() bool {
	for i := s.Index - 1; i >= 0 && s.Served.Count == 0; i-- {
		if s = s.at(i); s.IncidentSince(i) {
			return s.Load().Part(2, 3).Due(s.Served) == 0
		}
	}
	return false
}

// ShutOut reports that nearly all that it shed was of requests that it did not serve at all, as under an open breaker.
// A service that is full of others does that too, so it must have been nearly empty, or a fault must explain it.
func (r Reading) ShutOut() bool {
	if r.AmongOthers() { // a latency that lasts may keep it full of others
		return r.downSinceIncident() && !slices.ContainsFunc(r.Faults, func(f history.Fault) bool {
			return f.Kind == "latency" && r.CallsTo(f.Proxy).Open(r.Steady).Median() >= Few
		})
	}
	empty, shed := r.InFlight(r.Admitted).In(r.Steady).Median() < 1, 0.0
	for _, name := range r.Mixed() {
		if one := r.Only(name); one.downSinceIncident() || one.Served.Count == 0 && len(r.Faults) > 0 || empty && r.Steady.Due(one.Served) == 0 {
			shed += r.Steady.Due(one.Shed)
		}
	}
	return shed > (1-Outliers)*r.Steady.Due(r.Shed)
}

// otherwiseFaulted reports that a lighter phase had faults, and not this one's.
func (s Stretch) otherwiseFaulted(light Stretch) bool {
	return len(light.Faults) > 0 && !slices.Equal(light.Faults, s.Faults)
}

// stillLight is the lighter phases, less those under other faults once a later one has shown what those left behind.
func (s Stretch) stillLight() []Stretch {
	var kept, faulted []Stretch
	for light := range s.lighter {
		if s.otherwiseFaulted(light) {
			faulted = append(faulted, light)
		} else if kept = append(kept, light); light.Sent.Count >= MinSamples {
			faulted = nil
		}
	}
	return append(kept, faulted...)
}

// ShedUnderEarlierFault reports that it shed a light load under another fault, and was not seen to stop.
func (s Stretch) ShedUnderEarlierFault() bool {
	return slices.ContainsFunc(s.stillLight(), func(light Stretch) bool { return s.otherwiseFaulted(light) && light.Shed.Count >= Few })
}

// LowBefore reports that calls had fallen already by the end of the phase before, and did not plainly fall further in a window of this one.
func (c Calls) LowBefore(w Window, usual Usual) bool {
	s := c.Stretch
	if s.Index == 0 || slices.Equal(s.at(s.Index-1).Faults, s.Faults) {
		return false
	}
	before := s.at(s.Index - 1)
	calls, end := before.CallsTo(c.proxy), Window{max(before.Load().To-max(Few, before.BucketsIn(2*usual.Lull)), 0), before.Load().To}
	last := before.Load().Part(1, 2)
	signalled := slices.ContainsFunc(s.Run.Signals, func(signal history.Signal) bool { return signal.Phase == before.Index })
	if signalled && c.Begun(Window{To: w.From}).Sum() >= Few {
		return false // it was the signal that stopped them, and they began again
	}
	if !before.Under(c.proxy, "hang") && calls.Open(end).Quantile(Outliers) > 1.5 && calls.HungUp == 0 && last.Done(before.Served) > 0 {
		return false // slow calls had filled its pool, and they ended well
	}
	if usual.PerSecond == 0 { // only the answers show it
		return s.faultedBefore(c.proxy) && end.Due(before.Sent) > 0 && before.OKIn(end) < 1-usual.Calls/2 && !Read(before).Queued
	}
	if calls.Begun(end).Sum() >= ManyCalls*min(usual.Calls*end.Due(before.Sent), usual.PerSecond*before.Length(end).Seconds()) {
		return false
	}
	return calls.Begun(end).Sum() == 0 || rarer(c.PerRequest(w), ManyCalls*calls.PerRequest(last), w.Due(s.Sent)) < Likely
}

// Spent reports that an earlier fault may have used up a budget: the first requests here gave up sooner than later ones, or than any did under that same fault.
func (c Calls) Spent(traces []*history.Trace) bool {
	s, byCalls := c.Stretch, func(a, b *history.Trace) int { return a.Calls - b.Calls }
	if !s.faultedBefore(c.proxy) {
		return false
	}
	worst := slices.MaxFunc(traces, byCalls)
	for i, p := range s.Run.Phases[:s.Index] {
		if earlier := s.at(i).CallsTo(c.proxy).RequestTraces(); slices.Equal(p.Faults, s.Faults) && len(earlier) > 0 && slices.MaxFunc(earlier, byCalls).Calls > worst.Calls {
			return true
		}
	}
	alike := slices.DeleteFunc(slices.Clone(traces), func(t *history.Trace) bool { return t.Request != worst.Request || t.Sent < s.Start })
	return slices.ContainsFunc(alike[:min(len(alike), Few)], func(t *history.Trace) bool { return t.Calls < worst.Calls && t.Faulted>>(t.Calls-1)&1 == 1 })
}

// BehindOverload reports that the phase before left an overload to this one.
func (s Stretch) BehindOverload() bool { return s.Carried() > 0 && Read(s.at(s.Index-1)).Saturated() }
