package audit

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
)

// Each of these lengthens the audit.
const maxRequests, maxDependencies = 20, 50

// startedService is the name of the one that --run starts.
const startedService = "service"

// Subject is what is audited: a plan without phases.
type Subject struct {
	// Only keys holds credentials that were typed in. It is run, and savedKeys is written.
	keys, savedKeys *yaml.Node
	toSet           []string // comments on the credentials that savedKeys lacks
	source          plan.Source
	plan            *plan.Plan
	dependencies    []*dependency
	urls            []string // of the requests, for display
}

// Start says how to start the service behind some URLs.
type Start struct {
	Run          string
	EnvFile      string
	Dependencies []string // each NAME=URL
}

// FromRequests gives the subject for requests that came from flags. It sends nothing.
func FromRequests(requests []*plan.Request, start Start, maxRate string) (*Subject, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s := &Subject{source: plan.Source{File: "audit", Dir: dir, MaxRate: maxRate}}
	names := requestNames(requests)
	s.keys = s.join(requests, names, (*plan.Request).TypedYAML)
	s.savedKeys = s.join(requests, names, (*plan.Request).YAML)
	if start.Run == "" {
		if start.EnvFile != "" || len(start.Dependencies) > 0 {
			return nil, errors.New("--env-file and --dependency need --run, the command that starts the service: only then can it be pointed at a proxy")
		}
		return s, s.read()
	}
	var own []string
	for _, request := range requests {
		own = append(own, addressOf(request))
	}
	s.edit(func(keys *yaml.Node) {
		service := section(section(keys, "services"), startedService)
		set(service, "run", text(start.Run))
		if requests[0].Config.UnixSocket == "" {
			set(service, "ready", text(own[0]))
		}
		set(service, "ready_timeout", text("1m"))
		if start.EnvFile != "" {
			set(service, "env_file", verbatim(start.EnvFile))
		}
	})
	if err := s.findDependencies(start, own); err != nil {
		return nil, err
	}
	return s, s.read()
}

// FromPlan gives the subject for a plan, whose proxies are its dependencies. The source has what the
// command line added, and a timeout that is not empty replaces the plan's.
func FromPlan(p *plan.Plan, source plan.Source, timeout string) (*Subject, error) {
	source.Dir = p.Dir()
	s := &Subject{keys: parse(p.YAML()), savedKeys: parse(p.YAML()), source: source}
	s.edit(func(keys *yaml.Node) {
		flatten(keys)
		if timeout != "" {
			set(keys, "timeout", text(timeout))
		}
		remove(get(keys, "proxies"), history.Target)
		for _, request := range values(get(keys, "requests")) {
			remove(request, "retry") // ours would be counted as the service's
		}
		for _, proxy := range values(get(keys, "proxies")) {
			remove(proxy, "correlate")
		}
	})
	for _, proxy := range p.Proxies {
		if proxy.Name != history.Target {
			host, _, _ := net.SplitHostPort(proxy.Upstream)
			s.dependencies = append(s.dependencies, &dependency{name: proxy.Name, upstream: proxy.Upstream, http: proxy.HTTP, remote: !isLocal(host), named: true})
		}
	}
	return s, s.read()
}

func (s *Subject) edit(change func(keys *yaml.Node)) {
	change(s.keys)
	change(s.savedKeys)
}

// read finds what is wrong with the subject before anything is started.
func (s *Subject) read() (err error) {
	if s.source.MaxRate != "" {
		s.edit(func(keys *yaml.Node) { set(keys, "max_rate", text(s.source.MaxRate)) })
	}
	source := s.source
	source.Data, source.ForProbe = []byte(encode(s.keys)), true
	if s.plan, err = plan.Read(source); err != nil {
		return withoutLines(err)
	}
	if n := len(s.plan.Config.Requests); n > maxRequests || len(s.dependencies) > maxDependencies {
		return fmt.Errorf("an audit takes up to %d requests and %d dependencies, and was given %d and %d: keep those that matter most", maxRequests, maxDependencies, n, len(s.dependencies))
	}
	for _, request := range s.plan.Config.Requests {
		first := request.Targets[0]
		s.urls = append(s.urls, cmp.Or(first.Method, "GET")+" "+s.plan.RedactURL(first.URL))
	}
	return nil
}

// withoutLines drops the line numbers of a plan that the user has never seen.
func withoutLines(err error) error {
	problems, _ := errors.AsType[plan.Problems](err)
	for i := range problems {
		problems[i].Line = 0
	}
	return err
}

// join makes one plan of several that differ in their URL.
func (s *Subject) join(requests []*plan.Request, names []string, keysOf func(*plan.Request) string) *yaml.Node {
	var joined *yaml.Node
	all := mapping()
	for i, request := range requests {
		source := keysOf(request)
		if comment, rest, _ := strings.Cut(source, "\n"); strings.HasPrefix(comment, "#") {
			if source = rest; !slices.Contains(s.toSet, comment) {
				s.toSet = append(s.toSet, comment)
			}
		}
		keys := parse(source)
		own := cmp.Or(get(get(keys, "requests"), "default"), mapping())
		if target := get(keys, "target"); target != nil && get(own, "requests_file") == nil {
			set(own, "url", target)
		}
		set(all, names[i], own)
		joined = cmp.Or(joined, keys)
	}
	set(joined, "requests", all)
	return joined
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// requestNames are taken from the paths, as in orders_7.
func requestNames(requests []*plan.Request) (names []string) {
	for _, request := range requests {
		base := "root"
		if u, err := url.Parse(request.Target); err == nil {
			words := u.Path
			if len(words) > 24 {
				words = path.Base(words)
			}
			words = strings.Trim(notInName.ReplaceAllString(words, "_"), "_")
			base = cmp.Or(words[:min(len(words), 24)], base)
		}
		name := base
		for i := 2; slices.Contains(names, name); i++ {
			name = base + "_" + strconv.Itoa(i)
		}
		names = append(names, name)
	}
	return names
}

// addressOf is the host:port that a request goes to.
func addressOf(request *plan.Request) string {
	origin := strings.SplitN(request.Config.Requests[0].Targets[0].URL, "/", 4)
	address, _ := findAddress("", strings.Join(origin[:min(len(origin), 3)], "/"))
	return cmp.Or(request.Config.ConnectTo, address.HostPort())
}

// Files are those that the audit reads.
func (s *Subject) Files() []string { return s.plan.Files }

func (s *Subject) requests() (names []string) {
	for _, request := range s.plan.Config.Requests {
		names = append(names, request.Name)
	}
	return names
}

// service is the started one that takes the requests, or "" if there is none.
func (s *Subject) service() string {
	if len(s.plan.Services) == 0 {
		return ""
	}
	_, port, _ := net.SplitHostPort(addressOf(&s.plan.Request))
	for _, service := range s.plan.Services {
		if ready, ok := findAddress("", service.Ready); ok && ready.Port == port {
			return service.Name
		}
	}
	// One that is ready at another port may be a dependency of a service that was running already.
	if last := s.plan.Services[len(s.plan.Services)-1]; last.Ready == "" || !slices.ContainsFunc(s.dependencies, func(d *dependency) bool {
		ready, _ := findAddress("", last.Ready)
		return strings.HasSuffix(d.upstream, ":"+ready.Port)
	}) {
		return last.Name
	}
	return ""
}

// Describe lists what the audit will load and break.
func (s *Subject) Describe() string {
	var lines []string
	for _, request := range s.urls {
		lines = append(lines, "  load     "+request)
	}
	if name := s.service(); name != "" {
		lines = append(lines, "  restart  "+name+", for each question")
	}
	for _, d := range s.dependencies {
		if d.skipped == "" {
			lines = append(lines, "  break    the calls to "+d.name+", at a proxy in front of it")
		}
	}
	return "The audit will:\n" + strings.Join(lines, "\n")
}

// Remote lists the dependencies that are on another host.
func (s *Subject) Remote() (names []string) {
	for _, d := range s.dependencies {
		if d.remote {
			names = append(names, d.name)
		}
	}
	return names
}
