package plan

import (
	"slices"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/gauge"
)

func (r *reader) readGauges(n *yaml.Node) {
	for _, e := range r.named(n, "gauge", maxNamed) {
		f, sound := r.fields(e.value, "gauge")
		if sound && f["url"] == nil {
			r.problem(e.key, "the gauge %s needs url: where its figure is published", e.name)
		}
		if sound && (f["metric"] == nil) == (f["field"] == nil) {
			r.problem(e.key, "the gauge %s needs either metric, for Prometheus text, or field, for JSON", e.name)
		}
		config := gauge.Config{Name: e.name, TLS: r.sideTLS(), Metric: parsed(r, f["metric"], nil, gauge.ParseSelector)}
		if field, ok := r.text(f["field"]); ok && field == "" {
			r.problem(f["field"], "field is empty: name one, such as queue.length")
		} else {
			config.Field = field
		}
		if v, ok := r.secret(f["url"]); ok {
			v = r.resolve(v)
			r.check(f["url"], r.checkURL(v))
			config.URL = v.text
			r.followRequests(&config)
		}
		config.Header = r.header(f["headers"], false)
		r.plan.Gauges = append(r.plan.Gauges, config)
	}
}

// followRequests makes a gauge on a server of the requests travel as they do.
func (r *reader) followRequests(g *gauge.Config) {
	config := r.plan.Config
	onServer := func(target vegeta.Target) bool { return sameServer(target.URL, g.URL) }
	if !sameServer(r.target.text, g.URL) && !slices.ContainsFunc(config.Requests, func(request attack.Request) bool {
		return slices.ContainsFunc(request.Targets, onServer)
	}) {
		return
	}
	g.TLS, g.Network, g.Address = config.TLS, "tcp", config.ConnectTo
	if config.UnixSocket != "" {
		g.Network, g.Address = "unix", config.UnixSocket
	}
}

func sameServer(a, b string) bool {
	first, errA := parseURL(a)
	second, errB := parseURL(b)
	return errA == nil && errB == nil && first.Scheme == second.Scheme && strings.EqualFold(hostPort(first), hostPort(second))
}
