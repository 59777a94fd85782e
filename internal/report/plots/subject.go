package plots

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/figures"
)

// subjectOf is what a check looks at, as far as the charts need to know.
type subject struct {
	Gauge, Proxy, Request string
	MaxHeld               *float64 `yaml:"max_held"`
	MaxTrials             *float64 `yaml:"max_trials"`

	concurrent bool // it is about the calls open at the proxy, not about how many were made
}

// subjectOf is empty for a check that names nothing.
func subjectOf(c figures.Check) subject {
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
func failedOn(r *figures.Run, is func(subject) bool) bool {
	return slices.ContainsFunc(r.Phases, func(p *figures.Phase) bool {
		return slices.ContainsFunc(figures.Having(p.Checks, assert.Fail), func(c figures.Check) bool {
			s := subjectOf(c)
			return is(s) && figures.HiddenBy(p.History, s.Proxy) == ""
		})
	})
}
