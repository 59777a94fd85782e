package assert

import (
	"fmt"
	"slices"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/suggest"
)

// scope is what a check looks at: one phase of one run, and one request or all.
type scope struct {
	earlier []*history.Run
	run     *history.Run
	index   int
	request string

	readings map[view]queueing.Reading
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

func (s scope) retried() *history.Tally {
	return s.phase().Retries(s.request)
}

func (s scope) only(request string) scope {
	s.request = request
	return s
}

// view names a stretch, so that the checks of a phase share one reading of it.
type view struct {
	phase   *history.Phase
	request string
}

func (s scope) queue() queue {
	at := view{s.phase(), s.request}
	if _, read := s.readings[at]; !read {
		s.readings[at] = queueing.Read(queueing.StretchOf(s.run, s.index, s.request))
	}
	return queue{s.readings[at]}
}

func (s scope) stretch() queueing.Stretch { return s.queue().Stretch }

func (s scope) calls(proxy string) queueing.Calls { return s.stretch().CallsTo(proxy) }

func (s scope) usual(proxy string) queueing.Usual { return s.stretch().UsualAt(proxy) }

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

func (s scope) faults(proxy string, kinds ...string) []history.Fault {
	return queueing.FaultsOn(s.phase(), proxy, kinds...)
}

func (s scope) under(proxy string, kinds ...string) bool { return len(s.faults(proxy, kinds...)) > 0 }

// standsIn reports that our proxy answers requests in the service's place, or keeps them from it.
func (s scope) standsIn() bool {
	return s.under(history.Target, ownAnswers...) || s.under(history.Target, "hang", "blackhole")
}

// heldUpNext reports that the next phase keeps the service from answering the last requests of this one.
func (s scope) heldUpNext() bool {
	next := s.at(s.index + 1)
	stops := func(signal history.Signal) bool { return signal.Name == "STOP" }
	return !s.phase().Drain && next.index < len(s.run.Phases) && (next.standsIn() || slices.ContainsFunc(next.signals(), stops))
}

// hidden is an error if a fault keeps the proxy from seeing its callers.
func (s scope) hidden(proxy string) error {
	for _, f := range s.faults(proxy, "refuse", "blackhole") {
		return fmt.Errorf("calls to %s are not observable under %s in phase %q, because they never reach the proxy: use reset or hang",
			proxy, f.Kind, s.phase().Name)
	}
	return nil
}
