package runner

import (
	"net"
	"net/url"
	"strings"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/service"
)

// routeReady has a ready URL on a server of the requests travel as they do.
func routeReady(config service.Config, way attack.Config) service.Config {
	if way.ConnectTo+way.UnixSocket != "" && sharesServer(config.Ready, way.Requests) {
		config.TLS, config.Network, config.Address = way.TLS, "tcp", way.ConnectTo
		if way.UnixSocket != "" {
			config.Network, config.Address = "unix", way.UnixSocket
		}
	}
	return config
}

// sharesServer leaves out a port on loopback. That is the service itself, and the
// requests may reach it through another that has yet to start.
func sharesServer(ready string, requests []attack.Request) bool {
	u, err := url.Parse(ready)
	if err != nil || u.Host == "" || u.Port() != "" && isLocal(u.Hostname()) {
		return false
	}
	for _, request := range requests {
		for _, target := range request.Targets {
			if to, err := url.Parse(target.URL); err == nil && to.Scheme == u.Scheme && strings.EqualFold(to.Host, u.Host) {
				return true
			}
		}
	}
	return false
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}
