package assert

import (
	"slices"

	"github.com/overload/overload/history"
)

// multiplexed is the gap left by a tcp proxy that cannot tell calls apart, if there is one.
func (s scope) multiplexed(proxy string) *Result {
	if s.proxy(proxy).HTTP || !slices.ContainsFunc(s.run.Phases, func(p *history.Phase) bool { return p.Traffic[proxy] != nil && p.Traffic[proxy].HTTP2 }) {
		return nil
	}
	return new(inconclusive("the service speaks HTTP/2 to proxy %s, which sees only connections, and not the calls that share them", proxy).advise("Give the proxy protocol: http."))
}

// byConnections adds to a fail what else a tcp proxy takes for a call.
func (s scope) byConnections(proxy string, result Result) Result {
	if result.Verdict == Fail && !s.proxy(proxy).HTTP {
		result.Advice += " Every connection counts here, even one that refills a pool, cancels a query or repeats a connect."
	}
	return result
}

// callsAreAttempts requires that each attempt shows at the proxy. On a tcp one it does only if each needs a new connection.
func (s *settings) callsAreAttempts(proxy string, in scope) {
	s.require(s.proxy(proxy).HTTP || in.under(proxy, "reset", "hang"),
		"a tcp proxy sees connections, not the calls on them: give %s protocol: http, or use reset or hang", proxy)
}
