package queueing

import (
	"cmp"
	"slices"

	"github.com/overload/overload/history"
)

// A lapsed login is refused, or redirected to a form, which is ok unless the plan expects otherwise.
var (
	unauthenticated = []string{"401", "UNAUTHENTICATED"}
	redirects       = []string{"301", "302", "303", "307", "308"}
	loginReplies    = map[history.Outcome][]string{
		history.Failed: slices.Concat(unauthenticated, redirects), history.Rejected: unauthenticated, history.OK: redirects,
	}
)

// LapsedLogin is a reply that a request seldom had at first, and has to the end of this stretch, and that keeps it from the service's work. It is "" if there is none.
func (s Stretch) LapsedLogin() (reply string) {
	for _, name := range s.Run.Requests {
		first := slices.IndexFunc(s.Run.Phases[:s.Index], func(p *history.Phase) bool { return p.Count(name) >= Few })
		if first >= 0 && s.Count(name) > 0 {
			one := s.Only(name)
			reply = cmp.Or(reply, one.lapsedSince(one.at(first)))
		}
	}
	return reply
}

func (s Stretch) lapsedSince(first Stretch) string {
	end := s.Load().Part(LeastBuckets-1, LeastBuckets)
	for _, o := range history.Outcomes() {
		for _, reply := range loginReplies[o] {
			n := s.Of(o).Causes[reply]
			share, before := Ratio(n, s.Sent.Count), Ratio(first.Of(o).Causes[reply], first.Sent.Count)
			// It may be how the service answers a fault, as on the dependency that checks logins. Only those that the fault spared are then ok.
			otherwise := s.Sent.Count - n
			if o != history.OK && !slices.ContainsFunc(s.Faults, func(f history.Fault) bool { return f.Share == 1 }) {
				otherwise -= s.Of(history.OK).Count
			}
			meant := len(s.Faults) > 0 && otherwise < Few || o == history.OK && slices.Contains(s.Run.Redirected, s.Request)
			if share > Outliers && rarer(before, share, float64(first.Sent.Count)) >= TailDeviations && end.Due(s.Of(o)) > LastingShare*end.Due(s.Sent) && !meant {
				return reply
			}
		}
	}
	return ""
}
