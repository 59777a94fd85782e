package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/units"
)

// Renewals are sent beside the load and are not counted in it, so they must stay few.
const leastEvery = 100 * time.Millisecond

func (r *reader) readSetup(n *yaml.Node) {
	shown := r.plan.Target
	for _, e := range r.named(n, "setup request", maxNamed) {
		f, sound := r.fields(e.value, "setup")
		s := Setup{
			Request: r.request(e.name, e.key, f, sound),
			Table:   "setup." + e.name,
			Every:   parsed(r, f["every"], 0, durationIn(leastEvery, maxDuration)),
			line:    Problem{Place: r.source.File, Line: e.key.Line},
		}
		if name, ok := r.text(f["each"]); ok {
			s.Table = "data." + name
			if s.each, ok = r.each(f["each"], name); !ok {
				r.brokenSetup(s)
				continue
			}
		}
		before := r.raised
		for _, c := range r.named(f["capture"], "capture", maxNamed) {
			s.Captures = append(s.Captures, r.capture(c))
			r.check(c.key, r.data().AddVariable(s.Table, c.name))
		}
		if !sound || r.raised > before {
			r.brokenSetup(s)
		}
		r.plan.Setup = append(r.plan.Setup, s)
	}
	r.plan.Target = shown // a report names where the load goes, not the login
}

// connectSetup comes once the requests are read. A login on another server does not take the way that leads to theirs.
func (r *reader) connectSetup() {
	for i, s := range r.plan.Setup {
		config := r.plan.Config
		if len(s.Request.Targets) == 1 && !r.getsLoad(s.Request.Targets[0].URL) {
			config.ConnectTo, config.UnixSocket, config.Protocol, config.TLS = "", "", attack.HTTP1, r.sideTLS()
		}
		config.Requests, config.Correlate, config.Connections = []attack.Request{s.Request}, nil, 0
		r.plan.Setup[i].Config = config
	}
}

// getsLoad reports whether a URL is on the target's server, or on that of a request.
func (r *reader) getsLoad(url string) bool {
	onServer := func(target vegeta.Target) bool { return sameServer(target.URL, url) }
	return sameServer(r.target.text, url) || slices.ContainsFunc(r.plan.Config.Requests, func(request attack.Request) bool {
		return slices.ContainsFunc(request.Targets, onServer)
	})
}

// brokenSetup keeps quiet about every value that the request may have been meant to capture.
func (r *reader) brokenSetup(s Setup) {
	r.broken["setup."+s.Request.Name] = true
	for name := range r.tables {
		r.broken["data."+name] = true
	}
}

func (r *reader) each(n *yaml.Node, name string) (dataFile, bool) {
	file, known := r.tables[name]
	switch {
	case r.broken["data."+name]:
		return file, r.check(n, errReported)
	case !known:
		return file, r.check(n, suggest.Unknown("data file", strings.TrimSpace(name), slices.Sorted(maps.Keys(r.tables))))
	case file.Len() > maxEach:
		return file, r.check(n, fmt.Errorf("%s has %s rows, and the limit for a setup request is %s: keep the users in a shorter file",
			name, units.Count(int64(file.Len())), units.Count(maxEach)))
	}
	return file, true
}

func (r *reader) capture(e entry) Capture {
	c := Capture{Name: e.name, line: e.key.Line}
	var f fields
	sound := true
	if e.value.Kind == yaml.MappingNode {
		f, sound = r.fields(e.value, "capture")
	}
	if len(f) != 1 && sound {
		r.problem(e.key, "say where the capture %s is, with one of {field: PATH}, {header: NAME} and {cookie: NAME}", e.name)
	}
	for from, n := range f {
		c.from, c.where = from, parsed(r, n, "", func(text string) (string, error) {
			if text == "" || from != "field" && !httpguts.ValidHeaderFieldName(text) {
				return "", fmt.Errorf("%.100q cannot name a %s", text, from)
			}
			if path, dollar := strings.CutPrefix(text, "$."); dollar {
				return "", fmt.Errorf("a path begins with its first key: write %.100s", path)
			}
			return text, nil
		})
	}
	return c
}
