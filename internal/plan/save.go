package plan

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/plan/secrets"
)

// YAML gives a request that came from flags as the top-level keys of a plan.
// Paths are made absolute, since the plan may be saved anywhere. A credential
// that was typed in becomes an ${env.NAME}, and a comment lists those to set.
func (r *Request) YAML() string {
	flags := *r.flags
	var s saver
	flags.URL = s.url(flags.URL)
	flags.Headers = slices.Clone(flags.Headers)
	for i, header := range flags.Headers {
		if name, text, _ := strings.Cut(header, ":"); !secrets.PublicHeader(strings.TrimSpace(name)) {
			flags.Headers[i] = name + ": " + s.hide(name, text)
		}
	}
	flags.Values = maps.Clone(flags.Values)
	delete(flags.Values, "max-rate") // a probe's ceiling, not the request's
	for flag, path := range flags.Values {
		if flag == "requests-file" && path == "-" {
			continue // standard input
		}
		if (strings.HasSuffix(flag, "-file") || slices.Contains([]string{"unix-socket", "proto", "proto-path"}, flag)) && !strings.HasPrefix(path, "${") {
			if absolute, err := filepath.Abs(path); err == nil {
				flags.Values[flag] = absolute
			}
		}
	}
	return s.encode(tagged(flags.requestKeys(flags.reader())))
}

// tagged keeps a string such as "null" a string.
func tagged(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" {
		n.Tag = "!!str"
	}
	for _, child := range n.Content {
		tagged(child)
	}
	return n
}

// saver names the environment variables that take the place of credentials.
type saver struct{ names []string }

var (
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
	// What holds no credential of its own: references, after at most a scheme such as Bearer.
	onlyReferences = regexp.MustCompile(`^(?:[A-Za-z]{1,10}[ =])?(?:\$\{[^}]+\}[:-]?)*$`)
)

func (s *saver) hide(after, text string) string {
	if text = strings.TrimSpace(text); text == "" || strings.Contains(text, "${") && onlyReferences.MatchString(text) {
		return text
	}
	base := cmp.Or(strings.Trim(notInName.ReplaceAllString(strings.ToUpper(after), "_"), "_"), "VALUE")
	name := base
	for i := 2; slices.Contains(s.names, name); i++ {
		name = base + "_" + strconv.Itoa(i)
	}
	s.names = append(s.names, name)
	return "${env." + name + "}"
}

func (s *saver) url(text string) string {
	parts := secrets.SplitURL(text)
	parts.Userinfo = s.hide("userinfo", parts.Userinfo)
	for i, parameter := range parts.Query {
		at := strings.Index(parameter, "=") + 1
		parts.Query[i] = parameter[:at] + s.hide("query "+parameter[:at], parameter[at:])
	}
	return parts.String()
}

// YAML gives all of the plan but its name and phases, with what the command line changed. Its paths still start at [Plan.Dir].
func (p *Plan) YAML() string {
	root, _ := parse(p.source.File, p.source.Data) // as it did before
	r := newReader(p.source)
	f, _ := r.fields(root, "plan")
	var s saver
	if p.source.Target != "" {
		f["target"] = scalar(s.url(p.source.Target))
	}
	vars := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range r.entries(f["vars"]) {
		if _, set := p.source.Set[e.name]; !set {
			vars.Content = append(vars.Content, e.key, e.value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.source.Set)) {
		value := tagged(scalar(p.source.Set[name]))
		if secrets.NamesCredential(name) {
			value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"} // to be set again
		}
		vars.Content = append(vars.Content, scalar(name), value)
	}
	f["vars"] = vars
	kept := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range keys["plan"] {
		if f[key] != nil && key != "name" && key != "phases" && key != "arrivals" {
			put(kept, key, f[key])
		}
	}
	return s.encode(kept)
}

// Dir is where the plan's paths start.
func (p *Plan) Dir() string { return p.source.Dir }

func (s *saver) encode(n *yaml.Node) string {
	var text strings.Builder
	if len(s.names) > 0 {
		text.WriteString("# Credentials are not saved. Set these before a run: " + strings.Join(s.names, ", ") + "\n")
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(n) // strings, written to memory
	return text.String()
}

// TypedYAML is [Request.YAML] with the credentials as they were typed, for a plan that is run and never written.
func (r *Request) TypedYAML() string {
	return new(saver).encode(tagged(r.flags.requestKeys(r.flags.reader())))
}
