package control

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/textfile"
)

const fileExample = `[{"name": "db", "listen": "127.0.0.1:15432", "upstream": "127.0.0.1:5432"}]`

// ReadFile reads proxies: toxiproxy's JSON config file, its reply to GET /proxies, or the same in YAML.
func ReadFile(path string) ([]Spec, error) {
	text, err := textfile.Read(path, maxBody)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if text, err = textfile.Decode(path, text); err != nil {
		return nil, err
	}
	specs, err := parseFile(text, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return specs, nil
}

var jsonEscape = regexp.MustCompile(`\\(?:u[Dd][89ABab]..\\u[Dd][C-Fc-f]..|.)`)

// asYAML rewrites the one thing in JSON that YAML lacks: a character as a pair of surrogates.
func asYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if len(escape) > 2 && json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &character) == nil {
			return []byte(character)
		}
		return escape
	})
}

// proxyItems gives the proxies of a list, or of a map from their names.
func proxyItems(root *yaml.Node) (items []*yaml.Node, ok bool) {
	if root.Kind != yaml.MappingNode {
		return root.Content, root.Kind == yaml.SequenceNode
	}
	for pair := range slices.Chunk(root.Content, 2) {
		if pair[1].Kind != yaml.MappingNode {
			return nil, false
		}
		items = append(items, pair[1])
	}
	return items, true
}

// parseFile takes the folder from which paths count.
func parseFile(text []byte, dir string) ([]Spec, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(asYAML(text)))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	var items []*yaml.Node
	ok := len(document.Content) > 0 && errors.Is(decoder.Decode(new(yaml.Node)), io.EOF)
	if ok {
		items, ok = proxyItems(document.Content[0])
	}
	if !ok {
		return nil, errors.New("it must hold one list of proxies, such as " + fileExample)
	}
	if len(items) > maxProxies {
		return nil, fmt.Errorf("%d proxies are too many: the limit is %d", len(items), maxProxies)
	}
	var specs []Spec
	for _, item := range items {
		spec, err := parseSpec(item, dir)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(specs, func(other Spec) bool { return other.Name == spec.Name }) {
			return nil, fmt.Errorf("line %d: a second proxy is named %q: give each its own name", item.Line, spec.Name)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func parseSpec(item *yaml.Node, dir string) (spec Spec, err error) {
	if item.Kind == yaml.MappingNode {
		var seen []string
		for pair := range slices.Chunk(item.Content, 2) {
			key := strings.ToLower(pair[0].Value)
			if err = spec.read(key, pair[1], dir); slices.Contains(seen, key) {
				err = fmt.Errorf("%s is given twice: keep one", key)
			}
			if err != nil {
				return spec, fmt.Errorf("line %d: %w", pair[0].Line, err)
			}
			seen = append(seen, key)
		}
	}
	if err = spec.Faults.Validate(spec.HTTP); spec.Name == "" || spec.Upstream == "" {
		err = errors.New("a proxy needs a name and an upstream, as in " + fileExample)
	}
	if err != nil {
		return spec, fmt.Errorf("line %d: %w", item.Line, err)
	}
	return spec, nil
}

func (spec *Spec) read(key string, node *yaml.Node, dir string) (err error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.ShortTag() == "!!null" {
		node = &yaml.Node{Kind: yaml.ScalarNode}
	}
	text := strings.TrimSpace(node.Value)
	switch key {
	case "faults":
		if node.Kind != yaml.ScalarNode {
			written, _ := yaml.Marshal(node) // if this fails, Parse says that nothing is there
			text = string(written)
		}
		spec.Faults, err = faults.Parse(text)
		return err
	case "toxics":
		return spec.readToxics(node)
	case "upstream_tls":
		if node.Kind != yaml.ScalarNode || text != "" {
			spec.UpstreamTLS, err = plan.UpstreamTLS(dir, node)
		}
		return err
	case "logger": // toxiproxy writes one into each proxy that it shows
		return nil
	case "name":
		spec.Name = text
	case "listen":
		spec.Listen = text
	case "upstream":
		spec.Upstream = text
	case "protocol":
		var http bool
		http, err = ParseProtocol(text)
		spec.HTTP = spec.HTTP || http // a toxic may have brought it
	case "enabled":
		var enabled bool
		enabled, err = parseSwitch(key, cmp.Or(text, "true"))
		spec.Disabled = !enabled
	case "tls":
		spec.TLS, err = parseSwitch(key, cmp.Or(text, "false"))
	default:
		return suggest.Unknown("key", key, []string{"name", "listen", "upstream", "enabled", "protocol", "faults", "toxics", "tls", "upstream_tls"})
	}
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("%s takes one value, not a list or a map", key)
	}
	return err
}

func parseSwitch(key, text string) (bool, error) {
	on := strings.EqualFold(text, "true")
	if !on && !strings.EqualFold(text, "false") {
		return false, fmt.Errorf("%s is %.100q: use true or false", key, text)
	}
	return on, nil
}

// readToxics reads each toxic as the API would.
func (spec *Spec) readToxics(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode && (list.Value != "" || len(list.Content) > 0) {
		return errors.New(`toxics is a list, such as [{"type": "latency", "attributes": {"latency": 200}}]`)
	}
	for i, item := range list.Content {
		var fields map[string]any
		if item.Decode(&fields) != nil {
			return fmt.Errorf("toxic %d is not a map with a type and attributes, each given once", i+1)
		}
		for key := range fields {
			if known := []string{"name", "type", "stream", "toxicity", "attributes"}; !slices.Contains(known, strings.ToLower(key)) {
				return fmt.Errorf("toxic %d: %w", i+1, suggest.Unknown("key", key, known))
			}
		}
		body, err := json.Marshal(fields)
		if err == nil {
			err = spec.addToxic(body)
		}
		if err != nil {
			return fmt.Errorf("toxic %d: %w", i+1, err)
		}
	}
	return nil
}
