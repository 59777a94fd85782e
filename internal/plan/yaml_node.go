package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/suggest"
)

// entry is one pair of a map.
type entry struct {
	name       string
	key, value *yaml.Node
}

func absent(n *yaml.Node) bool { return n == nil || isNull(n) }

// entries lists a map's pairs in written order, followed by those merged in with <<.
func (r *reader) entries(n *yaml.Node) []entry {
	if absent(n) {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.check(n, fmt.Errorf("expected a map of `key: value`, and found %s", describe(n)))
		return nil
	}
	var all, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch first, twice := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.problem(key, "expected a key, and found %s", describe(key))
		case key.Tag == "!!merge":
			for _, base := range items(value) {
				merged = append(merged, r.entries(base)...)
			}
		case twice:
			r.problem(key, "%.100q is given twice: it is on line %d too", key.Value, first)
		default:
			lines[key.Value] = key.Line
			all = append(all, entry{key.Value, key, value})
			r.keyOf[value] = key.Value
		}
	}
	for _, e := range merged {
		if _, own := lines[e.name]; !own {
			lines[e.name] = e.key.Line
			all = append(all, e)
		}
	}
	return all
}

// fields holds the values of a map with fixed keys. A key with no value is left out.
type fields map[string]*yaml.Node

// fields reads a map whose keys are those of a kind. It is not sound if the map is
// none or has an unknown key: a key that seems to be missing may then be the misspelt one.
func (r *reader) fields(n *yaml.Node, kind string) (found fields, sound bool) {
	before := r.raised
	found = fields{}
	for _, e := range r.entries(n) {
		key := strings.ToLower(e.name)
		switch {
		case !slices.Contains(keys[kind], key):
			r.problem(e.key, "%v", unknownKey(kind, e.name))
		case found[key] != nil:
			r.problem(e.key, "%q is given twice", key)
		case !isNull(e.value):
			found[key] = e.value
		}
	}
	return found, r.raised == before
}

func unknownKey(kind, key string) error {
	if name, _, colon := strings.Cut(key, ":"); colon {
		return fmt.Errorf("put a space after %q", name+":")
	}
	for _, home := range []string{"phase", "request", "plan", "setup"} {
		if _, near := suggest.Nearest(key, keys[kind]); !near && slices.Contains(keys[home], key) {
			return fmt.Errorf("%q is a key of a %s, not of a %s: move it, or check its indentation", key, home, kind)
		}
	}
	return suggest.Unknown(kind+" key", key, keys[kind])
}

// Names appear in checks, where a dot or a space ends them.
var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_-]*$`)

func checkName(kind, name string) error {
	if len(name) > maxName || !validName.MatchString(name) {
		return fmt.Errorf("%.100q cannot name a %s: use up to %d letters, digits, _ and -", name, kind, maxName)
	}
	return nil
}

// named reads a map whose keys are names of the user's choosing.
func (r *reader) named(n *yaml.Node, kind string, limit int) []entry {
	all := r.entries(n)
	if len(all) > limit {
		r.problem(all[limit].key, "this is %s number %d, and the limit for a plan is %d", kind, limit+1, limit)
		all = all[:limit]
	}
	for _, e := range all {
		r.check(e.key, checkName(kind, e.name))
	}
	return all
}

// items lists a sequence. A lone value is a list of one.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case absent(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// describe never gives the value, which may be a credential in the wrong place.
func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a map"
	case yaml.SequenceNode:
		return "a list"
	}
	return "a single value"
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// flag makes a value whose problems are laid at a flag, not at a line.
func (r *reader) flag(name, text string) *yaml.Node {
	n := scalar(text)
	r.flags[n] = name
	return n
}
