package runner

import (
	"fmt"
	"strings"
	"testing"
)

func TestReadyTakesTheWayOfTheRequests(t *testing.T) {
	const connectTo, socket = "connect_to: 127.0.0.1:2", "unix_socket: api.sock"
	for _, c := range []struct{ target, way, ready, network, address string }{
		{"http://api.test/${seq}", connectTo, "http://API.test/health", "tcp", "127.0.0.1:2"},
		{"http://localhost", socket, "http://localhost/health", "unix", "api.sock"},
		{"http://api.test", "", "http://api.test/health", "", ""},
		{"http://api.test", connectTo, "http://api.test:81/health", "", ""},
		{"http://api.test:81", connectTo, "api.test:81", "", ""},
		{"http://localhost:81", connectTo, "http://localhost:81/health", "", ""},
	} {
		p := mustRead(t, fmt.Sprintf("target: %s\n%s\nservices: {api: {run: api, ready: %q}}\nphases: [{burst: 1}]", c.target, c.way, c.ready))
		if got := routeReady(p.Services[0], p.Config); got.Network != c.network || !strings.HasSuffix(got.Address, c.address) {
			t.Errorf("%+v: goes to %s %s", c, got.Network, got.Address)
		}
	}
}
