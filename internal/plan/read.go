package plan

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/datafile"
	"github.com/overload/overload/internal/plan/secrets"
)

// DefaultMaxRate is the ceiling on measured rates, per second, of a plan that sets none.
const DefaultMaxRate = 5000

// Source is a plan's text, and what the command line adds to it.
type Source struct {
	File string // for messages
	Dir  string // where its paths start
	Data []byte

	Set     map[string]string // --set
	Target  string            // --target
	MaxRate string            // --max-rate

	// ForProbe is for a probe, which has steps of its own and so needs no phases.
	ForProbe bool
	// Embedded says that this process is not overload, so that ${overload} must not start it again.
	Embedded bool
	Notes    io.Writer // for remarks on the files that it reads; nil is standard error

	files  map[string][]byte
	tables map[string]*datafile.Table
}

// ReadFile gives the source of the plan in a file.
func ReadFile(path string) (Source, error) {
	data, err := readAtMost(path, maxPlanBytes)
	if err != nil {
		return Source{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	return Source{File: path, Dir: dir, Data: data}, err
}

// Read reads a plan. Its error is [Problems]. It sends nothing, and starts nothing.
func Read(source Source) (*Plan, error) {
	root, err := parse(source.File, source.Data)
	if err != nil {
		return nil, err
	}
	if source.files == nil {
		source.files, source.tables = map[string][]byte{}, map[string]*datafile.Table{}
	}
	r := newReader(source)
	r.readPlan(root)
	r.plan.source = source
	if r.raised == 0 && !source.ForProbe && !r.plan.Sends() {
		r.problem(root, "no phase sends a request, so nothing would be tested: a rate of 0/s is a pause, and there is no unlimited rate")
	}
	if len(r.ports) > 0 {
		r.plan.renew = func() (*Plan, error) { return Read(source) }
	}
	return r.result()
}

// reader holds what is known while one plan is read.
type reader struct {
	source  Source
	plan    *Plan
	secrets *secrets.Secrets

	problems Problems
	noted    map[Problem]bool
	raised   int                   // problems so far, repeats included
	keyOf    map[*yaml.Node]string // the key that a value stands under
	flags    map[*yaml.Node]string // the flag that a value came from

	vars      map[string]*definition
	listens   map[string]*definition // by proxy
	tables    map[string]dataFile
	broken    map[string]bool // tables with a problem of their own, so what reads them keeps quiet
	ports     namedPorts
	target    value
	badTarget bool // it has a problem of its own, so what needs it keeps quiet

	depth, filled, loaded int // against the limits
}

func newReader(source Source) *reader {
	p := new(Plan)
	return &reader{
		source: source, plan: p, secrets: &p.Secrets,
		noted: map[Problem]bool{}, keyOf: map[*yaml.Node]string{}, flags: map[*yaml.Node]string{},
		vars: map[string]*definition{}, listens: map[string]*definition{},
		tables: map[string]dataFile{}, broken: map[string]bool{},
		ports: namedPorts{},
	}
}

func (r *reader) result() (*Plan, error) {
	if err := r.err(); err != nil {
		return nil, err
	}
	return r.plan, nil
}

func (r *reader) readPlan(root *yaml.Node) {
	if root.Kind != yaml.MappingNode {
		r.problem(root, "not a plan: expected keys such as target and phases, and found %s", describe(root))
		return
	}
	f, sound := r.fields(root, "plan")
	if r.source.Target != "" {
		f["target"] = r.flag("--target", r.source.Target)
	}
	if r.source.MaxRate != "" {
		f["max_rate"] = r.flag("--max-rate", r.source.MaxRate)
	}
	// What values may refer to comes first.
	r.readVars(f["vars"])
	proxies := r.declareProxies(f["proxies"])

	r.plan.Name = r.name(f["name"])
	r.plan.MaxRate = parsed(r, f["max_rate"], DefaultMaxRate, parseCeiling)
	r.plan.SetsMaxRate = !absent(f["max_rate"])
	r.readRequest(root, f, sound)
	r.readServices(f["services"])
	r.readProxies(proxies)
	r.readGauges(f["gauges"])
	if f["phases"] != nil {
		r.readPhases(f["phases"], r.poisson(f["arrivals"]))
	} else if sound && !r.source.ForProbe {
		r.problem(root, "a plan needs phases, as in `phases: [{rate: 100/s, duration: 10s}]`")
	}
	r.defaultReadiness()
	r.aimTargetProxy()
	r.validateChecks(root)
	for name := range r.source.Set {
		if r.vars[name].used && !slices.Contains(r.plan.Vars, name) {
			r.plan.Vars = append(r.plan.Vars, name)
		}
	}
}

func (r *reader) name(n *yaml.Node) string {
	base := filepath.Base(r.source.File)
	return parsed(r, n, strings.TrimSuffix(base, filepath.Ext(base)), func(text string) (string, error) {
		if text == "" || len(text) > 2*maxName || strings.ContainsFunc(text, unicode.IsControl) {
			return "", errors.New("use one line of up to 200 characters")
		}
		return text, nil
	})
}
