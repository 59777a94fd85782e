package plan

import (
	"crypto/tls"

	"go.yaml.in/yaml/v3"
)

// readUpstreamTLS reads true, false, or a map as the plan's tls. It gives nil for no TLS.
func (r *reader) readUpstreamTLS(n *yaml.Node) *tls.Config {
	if n != nil && n.Kind == yaml.MappingNode {
		return r.readTLS(n)
	}
	if r.boolean(n, false) {
		return new(tls.Config)
	}
	return nil
}

// UpstreamTLS reads an upstream_tls that stands in a file other than a plan. Its error is [Problems].
func UpstreamTLS(dir string, n *yaml.Node) (*tls.Config, error) {
	r := newReader(Source{Dir: dir, files: map[string][]byte{}})
	config := r.readUpstreamTLS(n)
	for i := range r.problems {
		r.problems[i].Line = 0 // the caller names the place
	}
	return config, r.err()
}

// UpstreamTLS reads the flags --upstream-ca-file and so on, which stand for the keys of tls. Its error is [Problems].
func (flags Flags) UpstreamTLS() (*tls.Config, error) {
	r, n := flags.reader(), &yaml.Node{Kind: yaml.MappingNode}
	for _, k := range flagKeys {
		if text, given := flags.Values["upstream-"+k.flag]; given && k.section == "tls" {
			put(n, k.key, r.flag("--upstream-"+k.flag, text))
		}
	}
	config := r.readUpstreamTLS(n)
	return config, r.err()
}
