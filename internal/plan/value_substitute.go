package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/plan/ports"
	"github.com/overload/overload/internal/suggest"
)

// value is a string of a plan with its ${…} filled in.
type value struct {
	text     string
	template string // for attack, which fills in what differs from one request to the next
	shown    string // with ${env.NAME} as it was written

	env        string // the first environment variable in it
	perRequest string // the first such value in it, as in ${seq}
}

func literal(text string) value {
	return value{text: text, template: attack.Literal(text), shown: text}
}

// errReported stands for a problem that was noted where it arose, such as in the var that a value uses.
var errReported = errors.New("reported already")

var (
	referenceName = regexp.MustCompile(`^(?:[\pL\pM\pN_.-]{1,200}|data\.[\pL\pM\pN_. -]{1,200}|random ?[:(].{0,100})$`)
	randomRange   = regexp.MustCompile(`^random:-?\d+\.\.-?\d+$`)
)

// perRequest is a value that attack fills in.
func perRequest(reference string) value {
	mark := "${" + reference + "}"
	return value{text: mark, template: mark, shown: mark, perRequest: mark}
}

// substitute fills in a string. What it fills in is never searched again.
func (r *reader) substitute(text string) (value, error) {
	var parts []value
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return join(append(parts, literal(text)))
		}
		if plain, escaped := strings.CutSuffix(before, "$"); escaped {
			parts, text = append(parts, literal(plain+"${")), after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if name = strings.TrimSpace(name); !closed || !referenceName.MatchString(name) {
			return value{}, errors.New("a ${ must begin a name and end with }, as in ${var.rate}: write $${ for the characters themselves")
		}
		part, err := r.lookUp(name)
		if err != nil {
			return value{}, err
		}
		if r.filled += len(part.template) + len(part.shown); r.filled > 2*maxTextBytes {
			return value{}, fmt.Errorf("over %d MiB with every ${…} filled in, the limit for a plan", maxTextBytes>>20)
		}
		parts, text = append(parts, literal(before), part), rest
	}
}

// join escapes each constant stretch as a whole, or two parts could spell ${seq} between them.
func join(parts []value) (value, error) {
	var text, template, shown strings.Builder
	var joined value
	constant := 0 // where in text the stretch that is not yet in template begins
	for _, part := range parts {
		joined.env, joined.perRequest = cmp.Or(joined.env, part.env), cmp.Or(joined.perRequest, part.perRequest)
		if part.perRequest != "" {
			template.WriteString(attack.Literal(text.String()[constant:]))
			if strings.HasSuffix(template.String(), "$") && strings.HasPrefix(part.template, "${") {
				return value{}, fmt.Errorf("%s cannot follow a value that ends in $: put a character between them", part.perRequest)
			}
			template.WriteString(part.template)
			constant = text.Len() + len(part.text)
		}
		text.WriteString(part.text)
		shown.WriteString(part.shown)
	}
	template.WriteString(attack.Literal(text.String()[constant:]))
	joined.text, joined.template, joined.shown = text.String(), template.String(), shown.String()
	return joined, nil
}

func (r *reader) lookUp(reference string) (value, error) {
	kind, name, _ := strings.Cut(reference, ".")
	written := "${" + reference + "}"
	switch {
	case reference == "seq" || reference == "random":
		return perRequest(reference), nil
	case strings.HasPrefix(reference, "random") && strings.ContainsAny(reference, ":("):
		if reference = strings.ReplaceAll(reference, " ", ""); !randomRange.MatchString(reference) {
			return value{}, fmt.Errorf("%s is not a range of whole numbers: write one such as ${random:1..5000}", written)
		}
		return perRequest(reference), nil
	case kind == "data" || kind == "setup":
		return r.column(kind, name)
	case reference == "overload":
		return r.program()
	case reference == "ca_file":
		return r.caFile()
	case name == "":
	case kind == "env":
		return r.env(name)
	case kind == "var":
		return r.variable(name)
	case kind == "port":
		port, err := r.ports.get(name)
		return literal(strconv.Itoa(port)), err
	case kind == "proxy":
		return r.proxyAddress(name)
	}
	if near, ok := suggest.Nearest(kind, []string{"var", "env", "port", "proxy", "data", "setup"}); ok && name != "" {
		return value{}, fmt.Errorf("unknown name %s: did you mean ${%s.%s}?", written, near, name)
	}
	if near, ok := suggest.Nearest(reference, []string{"seq", "random", "overload", "ca_file"}); ok {
		return value{}, fmt.Errorf("unknown name %s: did you mean ${%s}?", written, near)
	}
	if _, isVar := r.vars[reference]; isVar {
		return value{}, fmt.Errorf("unknown name %s: did you mean ${var.%s}?", written, reference)
	}
	return value{}, fmt.Errorf("unknown name %s: use ${var.NAME}, ${env.NAME}, ${port.NAME}, ${proxy.NAME}, ${data.NAME.COLUMN}, ${setup.NAME.CAPTURE}, ${overload}, ${ca_file}, ${seq} or ${random}, or write $${ for the characters themselves", written)
}

func (r *reader) program() (value, error) {
	if !r.source.Embedded {
		path, err := os.Executable()
		return literal(path), err
	}
	path, err := exec.LookPath("overload")
	if err != nil {
		return value{}, errors.New("${overload} needs the overload program on PATH, since this plan is run from Go")
	}
	return literal(path), nil
}

func (r *reader) env(name string) (value, error) {
	text, set := os.LookupEnv(name)
	if !set {
		return value{}, fmt.Errorf("${env.%s} is not set: export %[1]s first", name)
	}
	r.secrets.AddEnv(name, text)
	v := literal(text)
	v.shown, v.env = "${env."+name+"}", name
	return v, nil
}

func (r *reader) variable(name string) (value, error) {
	v, known := r.vars[name]
	if !known {
		names := slices.Sorted(maps.Keys(r.vars))
		if _, near := suggest.Nearest(name, names); near {
			return value{}, suggest.Unknown("var", name, names)
		}
		return value{}, fmt.Errorf("${var.%s} is not set: add it to vars, or pass --set %[1]s=VALUE", name)
	}
	v.used = true
	if isNull(v.node) {
		r.problem(v.node, "the var %s has no value: pass --set %[1]s=VALUE", name)
		return value{}, errReported
	}
	return r.evaluate(v)
}

func (r *reader) proxyAddress(name string) (value, error) {
	listen, known := r.listens[name]
	if !known {
		return value{}, suggest.Unknown("proxy", name, slices.Sorted(maps.Keys(r.listens)))
	}
	listen.used = true
	if listen.node != nil {
		return r.evaluate(listen)
	}
	port, err := r.ports.get("the proxy " + name) // which no ${port.NAME} can spell
	return literal("127.0.0.1:" + strconv.Itoa(port)), err
}

// namedPorts holds the free port chosen for each name.
type namedPorts map[string]int

func (p namedPorts) get(name string) (int, error) {
	if port, ok := p[name]; ok {
		return port, nil
	}
	if len(p) == maxPorts {
		return 0, fmt.Errorf("more than %d ports, the limit for a plan", maxPorts)
	}
	port, err := ports.Free()
	if err == nil {
		p[name] = port
	}
	return port, err
}
