package queueing

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// A black hole cannot see its callers. These tell whether a request may have been answered with no connect.

// Besides is how long a request usually took outside its calls to a proxy, and how long it may, in the quickest earlier phase with no fault.
// A tcp proxy does not show when a call is open, so there it is the whole time.
func (s Stretch) Besides(proxy string) (usual, longest time.Duration) {
	for i := range s.Index {
		calm := s.at(i)
		ok, _ := calm.Load().Part(1, 2).Latency(calm.Of(history.OK)) // once it had warmed up
		if len(calm.Faults) > 0 || ok.Count() == 0 {
			continue
		}
		share, all := 1.0, calm.Only("")
		if s.countsCalls(proxy) {
			share = max(1-Ratio(all.CallsTo(proxy).Open(all.Load()).Sum(), all.InFlight(all.Sent).In(all.Load()).Sum()), 0)
		}
		p50, p90 := share*ok.Percentile(50).Seconds(), share*ok.Percentile(90).Seconds()
		if most := Seconds(p50 + Few*(p90-p50)); longest == 0 || most < longest {
			usual, longest = Seconds(p50), most
		}
	}
	return usual, longest
}

// SeldomCalled reports that many requests made next to no calls to an http proxy in the phase before, as behind a warm cache.
func (s Stretch) SeldomCalled(proxy string) bool {
	if s.Index == 0 || !s.countsCalls(proxy) {
		return false
	}
	before := s.at(s.Index - 1)
	return !before.Under(proxy) && before.Sent.Count >= MinSamples && before.CallsTo(proxy).Calls < Few
}

// ResetAtStart is how many calls to an http proxy the fault broke as it began. They count in the phase before, which had none.
func (s Stretch) ResetAtStart(proxy string) int64 {
	resets := slices.ContainsFunc(FaultsOn(s.Phase, proxy), func(f history.Fault) bool { return f.Connect })
	if !resets || s.Index == 0 || !s.countsCalls(proxy) || s.at(s.Index-1).Under(proxy) {
		return 0
	}
	return s.at(s.Index - 1).CallsTo(proxy).Faulted
}

// SlowAnyway reports that its answers over d may be the slow few of the first phase: they were no slower, no more,
// not the first, and not the only ones to go wrong.
func (s Stretch) SlowAnyway(d time.Duration) bool {
	calm, first := s.at(0).Of(history.OK).Net, s.Sent.Earliest
	firstWaited := len(first) >= firstFew && !slices.ContainsFunc(first[:firstFew], func(e history.Early) bool { return e.Net < d })
	wrong := s.Of(append([]history.Outcome{history.Degraded, history.Rejected}, Errors...)...).Net
	return s.Sent.Net.Max() <= noSlower(calm.Max()) && !MoreOver(s.Sent.Net, calm, d) && !firstWaited && wrong.Percentile(50) < d
}
