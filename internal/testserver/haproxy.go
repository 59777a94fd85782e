package testserver

import (
	"fmt"
	"time"
)

// HAProxy runs HAProxy in http mode with those sections, one of which has `bind ${addr}`.
func HAProxy(sections string) Program {
	return Program{name: "haproxy", args: []string{"-db", "-f", "${dir}/config"}, files: map[string]string{"config": `
global
	nbthread 1
	maxconn 4096
	no strict-limits
	noreuseport
defaults
	mode http
	retries 0
	timeout connect 5s
	timeout client 60s
	timeout server 60s
` + sections + "\n"}}
}

// HAProxyQueue lets maxconn requests at once through to upstream (host:port).
// The rest wait in a queue with no limit, and get a 503 after timeoutQueue.
func HAProxyQueue(upstream string, maxconn int, timeoutQueue time.Duration) Program {
	return HAProxy(fmt.Sprintf(`
listen service
	bind ${addr}
	timeout queue %dms
	server upstream %s maxconn %d`, timeoutQueue.Milliseconds(), upstream, maxconn))
}
