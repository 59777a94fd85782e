package plan

// keys lists the keys of each kind of map in a plan. Tests hold the schema and docs/plans.md to it.
var keys = map[string][]string{
	"plan": {
		"name", "vars", "services", "proxies", "target", "timeout", "rejections", "requests", "requests_file", "rehost", "data", "setup", "gauges", "phases",
		"arrivals", "max_rate", "max_in_flight", "protocol", "keep_alive", "connect_to", "unix_socket", "tls", "connections", "proto", "proto_path",
	},
	"tls":     {"ca_file", "cert_file", "key_file", "server_name", "insecure"},
	"service": {"run", "env", "env_file", "via", "dir", "ready", "ready_timeout"},
	"proxy":   {"upstream", "listen", "protocol", "correlate", "uncounted", "upstream_tls", "tls"},
	"request": {
		"url", "method", "headers", "body", "body_file", "requests_file", "rehost", "weight", "expect", "degraded", "rejected", "retry", "timeout", "keep_alive", "stream",
	},
	"setup":   {"url", "method", "headers", "body", "body_file", "expect", "rejected", "retry", "timeout", "keep_alive", "capture", "each", "every"},
	"capture": {"field", "header", "cookie"},
	"abandon": {"after", "share"},
	"reply":   {"status", "header", "body_contains"},
	"retry":   {"attempts", "backoff", "jitter"},
	"gauge":   {"url", "metric", "field", "headers"},
	"phase":   {"name", "rate", "duration", "burst", "arrivals", "drain", "abandon", "signals", "faults", "compare", "assert"},
	"variant": {"faults", "assert"},
}
