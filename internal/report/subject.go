package report

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/assert"
)

// subject is what a check looks at, as far as the charts need to know.
type subject struct {
	Gauge, Proxy, Request string
	MaxHeld               *float64 `yaml:"max_held"`
	MaxTrials             *float64 `yaml:"max_trials"`

	concurrent bool // it is about the calls open at the proxy, not about how many were made
}

// subject is empty for a check that names nothing.
func (c check) subject() subject {
	var named map[string]subject
	if yaml.Unmarshal([]byte(c.Text), &named) == nil {
		s := named[c.Check]
		s.concurrent = c.Check == "concurrency_limit" || c.Check == "gives_up" || c.Check == "drops_abandoned" || s.MaxTrials != nil
		return s
	}
	switch metric := strings.SplitN(strings.TrimSpace(c.Text), ".", 3); {
	case len(metric) == 3 && metric[0] == "gauge":
		return subject{Gauge: metric[1]}
	case len(metric) == 3 && metric[0] == "proxy":
		return subject{Proxy: metric[1], concurrent: strings.HasPrefix(metric[2], "concurrent")}
	}
	return subject{}
}

// failedOn leaves out a check whose proxy saw nothing, since its evidence is then on the callers' side.
func (r *run) failedOn(is func(subject) bool) bool {
	return slices.ContainsFunc(r.Phases, func(p *phase) bool {
		return slices.ContainsFunc(having(p.Checks, assert.Fail), func(c check) bool {
			s := c.subject()
			return is(s) && hiddenBy(p.history, s.Proxy) == ""
		})
	})
}
