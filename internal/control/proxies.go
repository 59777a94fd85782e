package control

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/overload/overload/faults"
)

// proxyJSON is a proxy on the wire. The fields from Protocol on are ours, and absent unless used.
type proxyJSON struct {
	Name        string          `json:"name"`
	Listen      string          `json:"listen"`
	Upstream    string          `json:"upstream"`
	Enabled     *bool           `json:"enabled"`
	Protocol    string          `json:"protocol,omitempty"`
	Faults      json.RawMessage `json:"faults,omitempty"`
	TLS         bool            `json:"tls,omitempty"`
	UpstreamTLS bool            `json:"upstream_tls,omitempty"` // never a map, with which a client could have our files read
}

type proxyView struct {
	proxyJSON
	Toxics []toxic `json:"toxics"`
}

func (p proxy) view() proxyView {
	v := proxyView{proxyJSON{Name: p.Name, Listen: p.Listen, Upstream: p.Upstream, Enabled: new(!p.Disabled)}, append([]toxic{}, p.toxics...)}
	v.TLS, v.UpstreamTLS = p.TLS, p.UpstreamTLS != nil
	if p.HTTP {
		v.Protocol = protocolName(true)
	}
	if text := p.Faults.String(); text != (faults.Set{}).String() {
		v.Faults, _ = json.Marshal(text)
	}
	slices.SortStableFunc(v.Toxics, func(a, b toxic) int { return cmp.Compare(b.stream(), a.stream()) }) // upstream first
	return v
}

// spec reads a proxy. place says which one, in a list.
func (j proxyJSON) spec(place string) (spec Spec, err error) {
	switch {
	case j.Name == "":
		return spec, fmt.Errorf("missing required field: name%s", place)
	case j.Upstream == "":
		return spec, fmt.Errorf("missing required field: upstream%s", place)
	}
	spec = Spec{Name: j.Name, Listen: j.Listen, Upstream: j.Upstream, Disabled: j.Enabled != nil && !*j.Enabled, TLS: j.TLS}
	if j.UpstreamTLS {
		spec.UpstreamTLS = new(tls.Config)
	}
	if spec.HTTP, err = ParseProtocol(j.Protocol); err != nil {
		return spec, err
	}
	text := string(j.Faults)            // JSON is YAML
	_ = json.Unmarshal(j.Faults, &text) // and a string holds YAML
	if text != "" && text != "null" {
		spec.Faults, err = faults.Parse(text)
	}
	return spec, err
}

func (s *Server) withProxy(serve func(request, proxy) (int, any, error)) route {
	return func(r request) (int, any, error) {
		p, found := s.proxies[r.PathValue("proxy")]
		if !found {
			return 0, nil, &apiError{"proxy not found", http.StatusNotFound}
		}
		return serve(r, p)
	}
}

func (s *Server) listProxies(request) (int, any, error) {
	views := map[string]proxyView{}
	for name, p := range s.proxies {
		views[name] = p.view()
	}
	return http.StatusOK, views, nil
}

func showProxy(_ request, p proxy) (int, any, error) { return http.StatusOK, p.view(), nil }

func (s *Server) createProxy(r request) (int, any, error) {
	var given proxyJSON
	if err := decode(r.body, &given); err != nil {
		return 0, nil, err
	}
	spec, err := given.spec("")
	if err == nil {
		err = s.add(spec)
	}
	return http.StatusCreated, s.proxies[spec.Name].view(), err
}

func (s *Server) updateProxy(r request, p proxy) (int, any, error) {
	given := p.view().proxyJSON
	err := decode(r.body, &given)
	if err != nil {
		return 0, nil, err
	}
	given.Name = p.Name
	old := p.Spec
	if p.Spec, err = given.spec(""); err == nil {
		p.toxics = old.toxics
		if given.UpstreamTLS {
			p.UpstreamTLS = cmp.Or(old.UpstreamTLS, p.UpstreamTLS)
		}
		err = s.put(p)
	}
	return http.StatusOK, s.proxies[p.Name].view(), err
}

func (s *Server) deleteProxy(_ request, p proxy) (int, any, error) {
	s.remove(p.Name)
	return http.StatusNoContent, nil, nil
}

func (s *Server) reset(request) (int, any, error) {
	var first error
	for _, name := range s.names() {
		p := s.proxies[name]
		p.Disabled, p.toxics, p.Faults = false, nil, faults.Set{}
		first = cmp.Or(first, s.put(p))
	}
	return http.StatusNoContent, nil, first
}

// populate reports a failure beside the proxies that it had made by then.
func (s *Server) populate(r request) (int, any, error) {
	var reply struct {
		*apiError
		Proxies []proxyView `json:"proxies"`
	}
	specs, err := readSpecs(r.body)
	for _, spec := range specs {
		// A suite populates before every test, and expects a proxy that is already there to be left alone.
		if old := s.proxies[spec.Name]; !old.listensOn(spec.Listen) || old.Upstream != spec.Upstream || spec.HTTP && !old.HTTP ||
			spec.TLS && !old.TLS || spec.UpstreamTLS != nil && old.UpstreamTLS == nil {
			if err = s.put(proxy{Spec: spec}); err != nil {
				break
			}
		}
		reply.Proxies = append(reply.Proxies, s.proxies[spec.Name].view())
	}
	status := http.StatusCreated
	if err != nil {
		reply.apiError = asAPIError(err)
		status = reply.Status
	}
	return status, reply, nil
}

func readSpecs(body []byte) ([]Spec, error) {
	var given []proxyJSON
	if err := decode(body, &given); err != nil {
		return nil, err
	}
	specs := make([]Spec, len(given))
	for i, one := range given {
		var err error
		if specs[i], err = one.spec(fmt.Sprintf(" at proxy %d", i+1)); err != nil {
			return nil, err
		}
	}
	return specs, nil
}
