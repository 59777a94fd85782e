package plan

import (
	"cmp"

	"github.com/overload/overload/history"
)

// aimTargetProxy points the proxy in front of the target at where the requests would have gone.
func (r *reader) aimTargetProxy() {
	at := r.plan.proxyIndex(history.Target)
	if at < 0 {
		return
	}
	proxy, config := &r.plan.Proxies[at], r.plan.Config
	if config.UnixSocket != "" {
		r.problem(proxy.node, "the proxy in front of the target speaks TCP, so it cannot go with unix_socket")
	}
	upstream := ""
	for _, request := range config.Requests {
		for _, target := range request.Targets {
			u, err := parseURL(target.URL)
			if err != nil || u.Host == "" {
				continue // noted where it was read
			}
			if proxy.HTTP && isTLS(u) {
				r.problem(proxy.node, "an http proxy cannot read the requests to an https or grpcs target: make it tcp")
			}
			address := cmp.Or(config.ConnectTo, hostPort(u))
			if upstream != "" && address != upstream {
				r.problem(proxy.node, "the proxy in front of the target leads to one server, and the requests go to several: declare a proxy for each")
			}
			upstream = address
		}
	}
	if proxy.Upstream = upstream; upstream != "" && upstream == proxy.Listen {
		r.problem(proxy.node, "the proxy named target would call itself: give the target's own address as target, and requests go through the proxy")
	}
}
