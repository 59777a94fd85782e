package audit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Plans are built as YAML nodes: those keep the order of services, and a user's text stays one value.

func text(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }

// verbatim is text in which a plan fills nothing in.
func verbatim(s string) *yaml.Node { return text(strings.ReplaceAll(s, "${", "$${")) }

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// parse reads YAML that was written by us.
func parse(source string) *yaml.Node {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(source), &document); err != nil {
		panic(err)
	}
	return document.Content[0]
}

func encode(n *yaml.Node) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(n) // strings, written to memory
	return out.String()
}

func keyAt(n *yaml.Node, key string) int {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// get is nil for a key that is not there.
func get(n *yaml.Node, key string) *yaml.Node {
	if at := keyAt(n, key); at >= 0 {
		return n.Content[at+1]
	}
	return nil
}

func set(n *yaml.Node, key string, value *yaml.Node) {
	if at := keyAt(n, key); at >= 0 {
		n.Content[at+1] = value
	} else {
		n.Content = append(n.Content, text(key), value)
	}
}

func remove(n *yaml.Node, key string) {
	if at := keyAt(n, key); at >= 0 {
		n.Content = slices.Delete(n.Content, at, at+2)
	}
}

// section is the map under a key, which it makes if there is none.
func section(n *yaml.Node, key string) *yaml.Node {
	if under := get(n, key); under == nil || under.Kind != yaml.MappingNode {
		set(n, key, mapping())
	}
	return get(n, key)
}

// values are those of a map, the items of a list, or a lone value itself.
func values(n *yaml.Node) (all []*yaml.Node) {
	switch {
	case n == nil:
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			all = append(all, pair[1])
		}
	case n.Kind == yaml.SequenceNode:
		all = n.Content
	default:
		all = append(all, n)
	}
	return all
}

// flatten writes out each <<, so that every key can be found and changed in its own map.
func flatten(n *yaml.Node) {
	n.Anchor = ""
	for _, child := range n.Content {
		flatten(child)
	}
	merged := get(n, "<<")
	if merged == nil {
		return
	}
	remove(n, "<<")
	sources := []*yaml.Node{merged}
	if merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	for _, source := range sources {
		for pair := range slices.Chunk(source.Content, 2) {
			if keyAt(n, pair[0].Value) < 0 {
				n.Content = append(n.Content, pair...)
			}
		}
	}
}
