package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/service"
	"github.com/overload/overload/internal/suggest"
)

type declaredProxy struct {
	entry
	fields fields
	sound  bool
}

// declareProxies makes ${proxy.NAME} and ${ca_file} known before any value is read.
func (r *reader) declareProxies(n *yaml.Node) []declaredProxy {
	var all []declaredProxy
	for _, e := range r.named(n, "proxy", maxNamed) {
		f, sound := r.fields(e.value, "proxy")
		r.listens[e.name] = &definition{node: f["listen"]}
		if f["tls"] != nil {
			r.declareCAFile()
		}
		all = append(all, declaredProxy{e, f, sound})
	}
	return all
}

func (r *reader) readProxies(declared []declaredProxy) {
	listening := map[string]string{}
	for _, d := range declared {
		proxy := Proxy{node: d.key, Upstream: r.address(d.fields["upstream"])}
		proxy.Name, proxy.HTTP = d.name, r.choice(d.fields["protocol"], "tcp", "http") == "http"
		if d.fields["listen"] != nil {
			proxy.Listen = r.address(d.fields["listen"])
		} else if address, err := r.proxyAddress(d.name); r.check(d.key, err) {
			proxy.Listen = address.text
		}
		r.readCorrelate(&proxy, d.fields["correlate"])
		r.readUncounted(&proxy, d.fields["uncounted"])
		r.readProxyTLS(&proxy, d.fields)
		switch other := listening[proxy.Listen]; {
		case d.name == history.Target && d.fields["upstream"] != nil:
			r.problem(d.key, "the proxy named target takes no upstream, as it stands in front of the target: give another proxy another name")
		case d.name != history.Target && d.fields["upstream"] == nil && d.sound:
			r.problem(d.key, "the proxy %s needs upstream: the host:port that it passes calls on to", d.name)
		case proxy.Listen == "":
		case proxy.Listen == proxy.Upstream:
			r.problem(d.key, "the proxy %s would call itself: listen and upstream are the same", d.name)
		case other != "":
			r.problem(d.key, "the proxies %s and %s listen on the same address", other, d.name)
		}
		listening[proxy.Listen] = d.name
		r.plan.Proxies = append(r.plan.Proxies, proxy)
	}
}

func (r *reader) readCorrelate(proxy *Proxy, n *yaml.Node) {
	header, ok := r.text(n)
	stamped := func(other string) bool { return strings.EqualFold(header, other) }
	switch {
	case !ok:
		return
	case !proxy.HTTP:
		r.check(n, errors.New("only an http proxy reads headers: add `protocol: http`"))
	case !httpguts.ValidHeaderFieldName(header):
		r.check(n, fmt.Errorf("%.100q is not a header's name, such as X-Request-Id", header))
	case !slices.ContainsFunc(r.plan.Config.Correlate, stamped):
		r.plan.Config.Correlate = append(r.plan.Config.Correlate, header)
	}
	proxy.Correlate = header
}

func (r *reader) readUncounted(proxy *Proxy, n *yaml.Node) {
	for _, item := range items(n) {
		switch path, ok := r.text(item); {
		case !ok:
		case !proxy.HTTP:
			r.check(item, errors.New("only an http proxy reads paths: add `protocol: http`"))
		case !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?#*, "):
			r.check(item, fmt.Errorf("%.100q is not one whole path with no query: write /healthz, or [/healthz, /ready]", path))
		default:
			proxy.Uncounted = append(proxy.Uncounted, path)
		}
	}
}

func (r *reader) readFaults(n *yaml.Node) map[string]faults.Set {
	if n != nil && n.Kind != yaml.MappingNode {
		r.check(n, errors.New("name the proxy that each fault goes on, as in `faults: {target: refuse}`"))
		return nil
	}
	sets := map[string]faults.Set{}
	for _, e := range r.entries(n) {
		proxy, err := r.proxyFor(e)
		if err != nil {
			r.problem(e.key, "%v", err)
			continue
		}
		text, ok := r.flow(e.value)
		if !ok {
			continue
		}
		if set, err := faults.Parse(text); r.check(e.value, err) {
			r.check(e.value, set.Validate(proxy.HTTP))
			sets[e.name] = set // even so, or the checks would ask for the fault that is there
		}
	}
	return sets
}

// proxyFor finds the proxy that a fault names. The one in front of the target needs no declaring.
func (r *reader) proxyFor(e entry) (Proxy, error) {
	if at := r.plan.proxyIndex(e.name); at >= 0 {
		return r.plan.Proxies[at], nil
	}
	if e.name == history.Target {
		proxy := Proxy{Proxy: history.Proxy{Name: history.Target}, node: e.key}
		r.plan.Proxies = append(r.plan.Proxies, proxy)
		return proxy, nil
	}
	if slices.Contains(faults.Names(), e.name) {
		return Proxy{}, fmt.Errorf("name the proxy that %s goes on, as in `faults: {target: {%[1]s: …}}`", e.name)
	}
	if slices.ContainsFunc(r.plan.Services, func(s service.Config) bool { return s.Name == e.name }) {
		return Proxy{}, fmt.Errorf("%s is a service, and faults go on a proxy: declare one in front of it under proxies", e.name)
	}
	names := slices.Sorted(maps.Keys(r.listens))
	if r.listens[history.Target] == nil {
		names = append(names, history.Target)
	}
	return Proxy{}, suggest.Unknown("proxy", e.name, names)
}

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
