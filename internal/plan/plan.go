// Package plan reads a plan: it fills in every ${…}, and finds all that is wrong
// at once, each problem with its file, its line and the likely fix.
//
// plan.go, phase.go, rate.go and setup.go are what the runner is given. read.go leads through the
// read_ files, one for each section of a plan. They walk the tree with the yaml files, and take each
// value through the value files. flags.go makes a plan of a command line, and save.go writes one.
package plan

import (
	"crypto/tls"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/gauge"
	"github.com/overload/overload/internal/plan/secrets"
	"github.com/overload/overload/internal/service"
)

// Plan is a valid plan, ready to run.
type Plan struct {
	Request
	Name     string
	Services []service.Config
	Setup    []Setup
	Proxies  []Proxy
	Gauges   []gauge.Config
	Variants []Variant // at least one
	MaxRate  float64   // the ceiling for measuring capacity, and for its multiples
	// SetsMaxRate is false where MaxRate is only the default, since a probe has another.
	SetsMaxRate bool

	Vars  []string // the names that --set may give
	Files []string // that it reads

	source Source
	renew  func() (*Plan, error) // nil if it has no free ports
}

// Request is the part of a plan that says what to send, and where.
type Request struct {
	secrets.Secrets
	Config attack.Config
	Target string // for display

	flags *Flags // that it came from, if it did
}

// Run is the start of a history for this request, with no phases yet.
func (r *Request) Run(name string) *history.Run {
	run := &history.Run{Plan: name, Target: r.Target, Seed: r.Config.Seed, MaxInFlight: r.Config.MaxInFlight}
	r.Config.Describe(run)
	return run
}

// Renewed is the same plan on ports that are free now. One that a stopped
// service has just left is closed to many programs for a minute.
func (p *Plan) Renewed() (*Plan, error) {
	if p.renew == nil {
		return p, nil
	}
	renewed, err := p.renew()
	if err == nil {
		renewed.Name = p.Name // which the caller may have changed
	}
	return renewed, err
}

// Measured reports whether a rate or a threshold depends on the target's capacity.
func (p *Plan) Measured() bool {
	return slices.ContainsFunc(p.Variants[0].Phases, func(phase Phase) bool { return phase.Measured() || len(phase.Compared) > 0 })
}

// Sends reports whether any phase has load.
func (p *Plan) Sends() bool {
	return slices.ContainsFunc(p.Variants[0].Phases, func(phase Phase) bool {
		return phase.Burst > 0 || phase.Measured() || phase.Peak(0) > 0
	})
}

// Skeleton is the history of a variant as far as it is known before the run.
func (p *Plan) Skeleton(variant Variant) *history.Run {
	run := p.Run(p.Name)
	run.Variant = variant.Name
	for _, proxy := range p.Proxies {
		run.Proxies = append(run.Proxies, proxy.Proxy)
	}
	for _, g := range p.Gauges {
		run.Gauges = append(run.Gauges, g.Name)
	}
	for _, s := range p.Services {
		run.Services = append(run.Services, s.Name)
	}
	for _, phase := range variant.Phases {
		run.Phases = append(run.Phases, phase.skeleton())
		run.Signals = append(run.Signals, phase.Signals...)
		run.Planned = append(run.Planned, p.Planned(phase, 0))
	}
	return run
}

// Planned is how many of each request are expected to fall due in a phase, or nil if that needs a capacity that is not known.
func (p *Plan) Planned(phase Phase, capacity float64) []int64 {
	if !phase.known(capacity) {
		return nil
	}
	return phase.Load(capacity).Planned(p.Config.Requests)
}

// Proxy is one of a plan's proxies. The one named [history.Target] stands in front of the target.
type Proxy struct {
	history.Proxy
	Listen   string // "" is any free port
	Upstream string

	Uncounted []string // paths

	UpstreamTLS *tls.Config
	TLS         bool   // it serves TLS
	CAFile      string // where the run puts the certificate of its authority, if the proxy has the key tls

	node *yaml.Node
}

func (p *Plan) proxyIndex(name string) int {
	return slices.IndexFunc(p.Proxies, func(proxy Proxy) bool { return proxy.Name == name })
}
