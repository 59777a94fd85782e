package assert

import (
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/suggest"
)

// scope is what a check looks at: one phase of one run, and one request or all.
type scope struct {
	earlier []*history.Run
	run     *history.Run
	index   int
	request string
}

func (s scope) phase() *history.Phase { return s.run.Phases[s.index] }

// at is the same view of another phase.
func (s scope) at(index int) scope {
	s.index = index
	return s
}

func (s scope) tally(outcomes ...history.Outcome) *history.Tally {
	return s.phase().Tally(s.request, outcomes...)
}

func (s scope) retried(outcomes ...history.Outcome) *history.Tally {
	return s.phase().Retries(s.request, outcomes...)
}

// sent is every request that we saw through.
func (s scope) sent() *history.Tally {
	return s.tally(slices.DeleteFunc(history.Outcomes(), func(o history.Outcome) bool { return o == history.Unsent })...)
}

// load is the buckets in which requests fell due; a drain comes after them.
func (s scope) load() window {
	p := s.phase()
	return window{0, min(max(int(p.Duration/p.Width), 1), p.Buckets())}
}

// from is the part of the load that begins d into the phase, or just after.
func (s scope) from(d time.Duration) window {
	w := s.load()
	w.from = min(int((d+s.phase().Width-1)/s.phase().Width), w.to)
	return w
}

func (s scope) length(w window) time.Duration { return time.Duration(w.size()) * s.phase().Width }

// inFlight is the average number of attempts in flight in each bucket, retries included.
func (s scope) inFlight(outcomes ...history.Outcome) series {
	first, again := s.tally(outcomes...), s.retried(outcomes...)
	values := make(series, len(first.Buckets))
	for i := range values {
		values[i] = float64(first.Buckets[i].InFlight+again.Buckets[i].InFlight) / float64(s.phase().Width)
	}
	return values
}

// longestStall is the longest that our own process stood still from the start of the phase until its requests had ended.
func (s scope) longestStall() time.Duration {
	var longest time.Duration
	for _, stall := range s.run.Stalls {
		if stall.To > s.phase().Start && stall.From < s.phase().End+s.run.Timeout {
			longest = max(longest, stall.To-stall.From)
		}
	}
	return longest
}

// listsEveryStall is false for a run with so many that its history kept only the longest.
func (s scope) listsEveryStall() bool {
	var sum time.Duration
	for _, stall := range s.run.Stalls {
		sum += stall.To - stall.From
	}
	return sum >= s.run.Stalled
}

func (s scope) earlierPhase(name string) (int, error) {
	var names []string
	for i, p := range s.run.Phases {
		switch {
		case p.Name == name && i < s.index:
			return i, nil
		case p.Name == name:
			return unset, fmt.Errorf("phase %q does not come before this one", name)
		case i < s.index:
			names = append(names, p.Name)
		}
	}
	return unset, suggest.Unknown("earlier phase", name, names)
}

func (s scope) proxyNames() []string {
	var names []string
	for _, p := range s.run.Proxies {
		names = append(names, p.Name)
	}
	return names
}

func (s scope) proxy(name string) history.Proxy {
	if at := slices.Index(s.proxyNames(), name); at >= 0 {
		return s.run.Proxies[at]
	}
	return history.Proxy{Name: name}
}

// traffic is what a proxy saw, with a bucket for each of the phase's.
func (s scope) traffic(proxy string) history.Traffic {
	var t history.Traffic
	if seen := s.phase().Traffic[proxy]; seen != nil {
		t = *seen
	}
	t.Buckets = slices.Concat(t.Buckets, make([]history.TrafficBucket, s.phase().Buckets()))[:s.phase().Buckets()]
	return t
}

// faults lists the faults on a proxy that are of one of the kinds, or of any if none is given.
func (s scope) faults(proxy string, kinds ...string) []history.Fault {
	return slices.DeleteFunc(slices.Clone(s.phase().Faults), func(f history.Fault) bool {
		return f.Proxy != proxy || f.Share == 0 || len(kinds) > 0 && !slices.Contains(kinds, f.Kind)
	})
}

func (s scope) under(proxy string, kinds ...string) bool { return len(s.faults(proxy, kinds...)) > 0 }

// hidden is an error if a fault keeps the proxy from seeing its callers.
func (s scope) hidden(proxy string) error {
	for _, f := range s.faults(proxy, "refuse", "blackhole") {
		return fmt.Errorf("calls to %s are not observable under %s in phase %q, because they never reach the proxy: use reset or hang",
			proxy, f.Kind, s.phase().Name)
	}
	return nil
}
