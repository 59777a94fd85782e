package control

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/internal/suggest"
)

const maxToxics = 100

// attributes is a JSON object whose values are not yet read.
type attributes map[string]json.RawMessage

type toxic struct {
	Attributes attributes `json:"attributes"`
	Name       string     `json:"name"`
	Type       string     `json:"type"`
	Stream     string     `json:"stream"`
	Toxicity   float32    `json:"toxicity"`

	set     faults.Set
	ignored []string // the attributes last given that its type does not have
}

func (t toxic) stream() string { return strings.ToLower(t.Stream) }

func (spec *Spec) toxicNamed(name string) int {
	return slices.IndexFunc(spec.toxics, func(t toxic) bool { return t.Name == name })
}

// withToxic hands serve a proxy whose toxics it may change, and the index of the one in the path.
func (s *Server) withToxic(serve func(request, proxy, int) (int, any, error)) route {
	return s.withProxy(func(r request, p proxy) (int, any, error) {
		i := p.toxicNamed(r.PathValue("toxic"))
		if i < 0 {
			return 0, nil, &apiError{"toxic not found", http.StatusNotFound}
		}
		p.toxics = slices.Clone(p.toxics)
		return serve(r, p, i)
	})
}

func listToxics(_ request, p proxy) (int, any, error) { return http.StatusOK, p.view().Toxics, nil }

func showToxic(_ request, p proxy, i int) (int, any, error) { return http.StatusOK, p.toxics[i], nil }

func (s *Server) createToxic(r request, p proxy) (int, any, error) {
	if err := p.addToxic(r.body); err != nil {
		return 0, nil, err
	}
	return s.putToxic(p, p.toxics[len(p.toxics)-1])
}

func (spec *Spec) addToxic(body []byte) error {
	t := toxic{Stream: "downstream", Toxicity: 1}
	if err := decode(body, &t); err != nil {
		return err
	}
	t.Name = cmp.Or(t.Name, t.Type+"_"+t.Stream)
	_, theirs := translations[t.Type]
	switch {
	case t.stream() != "upstream" && t.stream() != "downstream":
		return errors.New("stream was invalid, can be either upstream or downstream")
	case !theirs && !slices.Contains(faults.Names(), t.Type):
		return errors.New("invalid toxic type")
	case spec.toxicNamed(t.Name) >= 0:
		return &apiError{"toxic already exists", http.StatusConflict}
	case len(spec.toxics) == maxToxics:
		return fmt.Errorf("the proxy has %d toxics already, which is the limit: remove some", maxToxics)
	}
	given := t.Attributes
	t.Attributes = nil
	spec.toxics = append(slices.Clone(spec.toxics), t)
	return spec.setToxic(len(spec.toxics)-1, given)
}

func (s *Server) updateToxic(r request, p proxy, i int) (int, any, error) {
	given := toxic{Toxicity: p.toxics[i].Toxicity}
	if err := decode(r.body, &given); err != nil {
		return 0, nil, err
	}
	p.toxics[i].Toxicity = given.Toxicity
	if err := p.setToxic(i, given.Attributes); err != nil {
		return 0, nil, err
	}
	return s.putToxic(p, p.toxics[i])
}

func (spec *Spec) setToxic(i int, given attributes) error {
	t := &spec.toxics[i]
	err := t.translate(given)
	// Toxiproxy's clients cannot ask for a protocol, so a toxic that needs http brings it.
	spec.HTTP = spec.HTTP || t.set.Validate(false) != nil
	return err
}

func (s *Server) putToxic(p proxy, t toxic) (int, any, error) {
	s.warnOfIgnored(p.Name, t)
	return http.StatusOK, t, s.put(p)
}

// warnOfIgnored cannot refuse, since toxiproxy does not. But a misspelt latency is none, and a test would pass on it.
func (s *Server) warnOfIgnored(proxy string, t toxic) {
	for _, key := range t.ignored {
		s.log.Warn("ignoring an "+suggest.Unknown("attribute", key, translations[t.Type].attributes).Error(), "proxy", proxy, "toxic", t.Name)
	}
}

func (s *Server) deleteToxic(_ request, p proxy, i int) (int, any, error) {
	p.toxics = slices.Delete(p.toxics, i, i+1)
	return http.StatusNoContent, nil, s.put(p)
}
