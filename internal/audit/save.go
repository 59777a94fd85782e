package audit

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
)

// planFor gives the plan that is run.
func (s *Subject) planFor(d *draft, asked []string) (*plan.Plan, error) {
	source, name := s.source, planName(d.step, d.dependency)
	if d.step == gracefulStop {
		name = d.step
	}
	source.Data = []byte(encode(d.write(s.keys, name+d.suffix, asked, false)))
	p, err := plan.Read(source)
	return p, withoutLines(err)
}

// speaksHTTP1 reports that a request can be given a connection of its own.
func (s *Subject) speaksHTTP1() bool {
	return s.plan.Config.Protocol != attack.HTTP2 && !slices.ContainsFunc(s.plan.Config.Requests, attack.Request.CallsGRPC)
}

// saved gives the plan that repeats one question, for a file in dir.
func (s *Subject) saved(d *draft, q history.Question, dir string) string {
	keys := d.only([]string{q.Name}).write(s.savedKeys, planName(q.Name, q.Dependency), []string{q.Name}, true)
	s.movePaths(keys, dir)
	lines := append([]string{fmt.Sprintf("# Written by overload audit. If it fails: %s", questions[rank(q.Name)].cure)}, s.toSet...)
	return strings.Join(lines, "\n") + "\n" + encode(keys)
}

// movePaths makes a plan's paths start at another folder. They stay relative, so that the plan can be committed.
func (s *Subject) movePaths(keys *yaml.Node, dir string) {
	dir, _ = filepath.Abs(dir)
	back, err := filepath.Rel(dir, s.source.Dir)
	if err != nil {
		back = s.source.Dir
	}
	move := func(in *yaml.Node, names ...string) {
		for _, name := range names {
			for _, path := range values(get(in, name)) {
				if !filepath.IsAbs(path.Value) && !strings.HasPrefix(path.Value, "${") && path.Value != "-" {
					*path = *text(filepath.ToSlash(filepath.Join(back, path.Value)))
				}
			}
		}
	}
	certificates := []string{"ca_file", "cert_file", "key_file"}
	move(keys, "requests_file", "data", "proto", "proto_path", "unix_socket")
	move(get(keys, "tls"), certificates...)
	for _, proxy := range values(get(keys, "proxies")) {
		move(get(proxy, "upstream_tls"), certificates...)
	}
	for _, request := range slices.Concat(values(get(keys, "requests")), values(get(keys, "setup"))) {
		move(request, "body_file", "requests_file")
	}
	for _, service := range values(get(keys, "services")) {
		if get(service, "dir") == nil {
			set(service, "dir", text("."))
		}
		move(service, "dir", "env_file")
	}
}

// underEachFailure joins the plans of retries into one, with a variant for each failure, and the longest of their watches.
func underEachFailure(drafts []*draft) *draft {
	joined := *drafts[0]
	failing := joined.phases[joined.at(phaseFailing)].under("")
	joined.phases = slices.Clone(joined.phases[:joined.at("calm")+1])
	for _, d := range drafts {
		own, v := d.phases[d.at(phaseFailing)], d.failure.variant
		if own.isSingle() != failing.isSingle() { // only one of the two runs met a call in the background
			continue
		}
		if at := d.at("closing"); at >= 0 {
			joined.phases = append(joined.phases, d.phases[at])
		}
		if own.duration > failing.duration {
			failing.rates, failing.duration = own.rates, own.duration
		}
		v.checks = own.checks
		failing.variants = append(failing.variants, v)
	}
	joined.phases = append(joined.phases, failing)
	return &joined
}
