package plan

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// flow writes a check or a fault, filled in, as the one line of YAML that assert and faults read.
func (r *reader) flow(n *yaml.Node) (string, bool) {
	before := r.raised
	filled := r.fill(n)
	if r.raised != before {
		return "", false
	}
	if filled.Kind == yaml.MappingNode && len(filled.Content) == 2 {
		filled.Style = 0 // `latency: 200ms` reads better without braces
	}
	text, err := yaml.Marshal(filled)
	return strings.TrimSpace(string(text)), r.check(n, err)
}

// fill copies a tree. The encoder quotes what needs it, so a var cannot change the structure.
func (r *reader) fill(n *yaml.Node) *yaml.Node {
	filled := &yaml.Node{Kind: n.Kind, Style: yaml.FlowStyle}
	switch n.Kind {
	case yaml.MappingNode:
		for _, e := range r.entries(n) {
			filled.Content = append(filled.Content, oneLine(e.name), r.fill(e.value))
		}
	case yaml.SequenceNode:
		for _, item := range n.Content {
			filled.Content = append(filled.Content, r.fill(item))
		}
	default:
		if isNull(n) {
			return scalar("null")
		}
		text, _ := r.text(n)
		return oneLine(text)
	}
	return filled
}

func oneLine(text string) *yaml.Node {
	n := scalar(strings.TrimSpace(text))
	if strings.Contains(n.Value, "\n") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
