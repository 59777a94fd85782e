package queueing

import (
	"math"
	"slices"

	"github.com/overload/overload/history"
)

// failing are the faults that end a call in an error, where others make it wait.
var failing = []string{"status", "refuse", "reset", "truncate"}

// passedOn is a fault of ours on a dependency that may be why the service turned so many away, if there is one.
func (s Stretch) passedOn() *history.Fault {
	for _, f := range s.Faults {
		calls, failed := float64(s.CallsTo(f.Proxy).Calls), 0.0
		switch {
		case f.Proxy == history.Target || f.Share == 0:
		case slices.Contains(failing, f.Kind):
			if failed = f.Share * calls; f.Share == 1 { // a breaker then turns requests away with no call
				failed = math.Inf(1)
			}
		case f.Kind == "bottleneck" || s.lateRejections(): // it was full, or the service gave up on it
			each := 1.0
			if first := s.at(0); !first.Under(f.Proxy) && first.CallsTo(f.Proxy).Calls > 0 {
				each = first.CallsTo(f.Proxy).PerRequest(first.Load())
			}
			failed = calls - each*float64(s.Admitted.Count) // those that the answers did not need
		}
		if failed > float64(s.Shed.Count)/2 {
			return &f
		}
	}
	return nil
}

// OtherCause names a signal, or a fault on another dependency that the first phase did not have, which may
// have kept requests from calling that proxy, or made them wait. It is "" if there is none.
func (s Stretch) OtherCause(proxy string) string {
	for _, signal := range s.Run.Signals {
		if signal.Phase == s.Index && signal.Name != "HUP" {
			return signal.Name + " to " + signal.Service
		}
	}
	return s.otherFault(proxy, func(history.Fault) bool { return true })
}

func (s Stretch) otherFault(proxy string, matters func(history.Fault) bool) string {
	for _, f := range s.Faults {
		if f.Proxy != proxy && f.Proxy != history.Target && f.Share > Outliers && (s.Index == 0 || !slices.Contains(s.Run.Phases[0].Faults, f)) && matters(f) {
			return "the fault on " + f.Proxy
		}
	}
	return ""
}

// FailedElsewhere is such a fault that fails over a share of its calls. A request may end there, and cancel its calls to that proxy, or never make them.
func (s Stretch) FailedElsewhere(proxy string, share float64) string {
	return s.otherFault(proxy, func(f history.Fault) bool {
		calls := s.CallsTo(f.Proxy)
		byOthers := s.Request != "" && len(calls.Traces) > 0 && calls.AllTraced() && len(calls.RequestTraces()) == 0
		tooSlow := s.countsCalls(f.Proxy) && Ratio(calls.HungUp, calls.Calls) > max(share-Outliers, Outliers) // the last ones may end in the next phase
		return f.Share > share && !byOthers && (slices.Contains(failing, f.Kind) || f.Kind == "blackhole" || calls.Abandoned.Count() > 0 || tooSlow)
	})
}

// ByPaths reports that its paths had different faults. A request may then end at one, and cancel its calls to another.
func (c Calls) ByPaths() bool {
	faults := FaultsOn(c.Stretch.Phase, c.proxy)
	return slices.ContainsFunc(faults, func(f history.Fault) bool { return f.Path != faults[0].Path && f.Kind != faults[0].Kind })
}

// EndedEarly is [Stretch.FailedElsewhere], or else a timeout on another of its own paths.
func (c Calls) EndedEarly(share float64) string {
	if c.ByPaths() && max(c.HungUp, c.Abandoned.Count()) >= Few {
		return "a timeout on another of its paths"
	}
	return c.Stretch.FailedElsewhere(c.proxy, share)
}

// VariedElsewhere is such a fault that varies, on a dependency that each attempt may call too.
func (s Stretch) VariedElsewhere(proxy string) string {
	return s.otherFault(proxy, func(f history.Fault) bool {
		return f.Varies && float64(s.CallsTo(f.Proxy).Calls) > (1+Unlike)*float64(s.Scheduled())
	})
}

// WentElsewhere reports that, in a window, requests spent most of their time in calls to another dependency, as a fallback makes.
func (c Calls) WentElsewhere(w Window) bool {
	s := c.Stretch.Only("")
	inFlight := s.InFlight(s.Sent).In(w).Mean()
	return slices.ContainsFunc(s.Run.Proxies, func(p history.Proxy) bool {
		return p.HTTP && p.Name != c.proxy && p.Name != history.Target && s.CallsTo(p.Name).Open(w).Mean() > inFlight/2
	})
}
